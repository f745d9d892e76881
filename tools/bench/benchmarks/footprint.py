"""Lost samples with the cores busy, and jprof's own memory and CPU."""

import statistics
import tempfile
import time

from bench.meters import peak_mib, status_mib
from bench.table import Table, spread, verdict
from harness import (
    JPROF,
    Jdk,
    Process,
    Profiler,
    default_jdk,
    start_java,
    start_workload,
)

SECONDS = 10
MAX_MIB = 64
MAX_SECONDS_OVER = 0.3
NOISE_MIB = 0.1
ROUNDS = 5
# A JVM's own heap in C grows for about this long after it starts.
SETTLE_SECONDS = 25
CASES = [("javac", 99), ("javac", 999), ("javac", 4999), ("tomcat", 4999)]


def one_command(jvm: Process) -> tuple[float, float]:
    """The seconds that `jprof -p PID -d 10 -o x.html` takes beyond those ten, and its peak MiB."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        with Process([JPROF, "-p", jvm.pid, "-d", SECONDS, "-o", f"{folder}/x.html"]) as profiler:
            peak = peak_mib(profiler)
            over = time.monotonic() - began - SECONDS
            assert profiler.wait() == 0, profiler.output
    return over, peak


def cost_to_the_user(jdk: Jdk) -> None:
    with start_workload("javac", jdk, warmup=10) as jvm:
        overs, peaks = zip(*(one_command(jvm) for _ in range(ROUNDS)), strict=True)
    met = statistics.median(overs) <= MAX_SECONDS_OVER and max(peaks) <= MAX_MIB
    table = Table("Program", f"{'Milliseconds over':24}", "Peak MiB", "Targets")
    table.row("javac", spread([1000 * over for over in overs]), f"{max(peaks):.0f}", verdict(met))


def cost_to_the_target(jdk: Jdk) -> None:
    """A program that allocates and compiles nothing, beside a twin that is not profiled."""
    flags = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch", "-Xlog:safepoint"]
    with start_java(jdk, "Spin", flags=flags) as jvm, start_java(jdk, "Spin", flags=flags) as twin:
        time.sleep(SETTLE_SECONDS)
        before = [(status_mib(each.pid, "RssAnon"), len(each.lines)) for each in (jvm, twin)]
        one_command(jvm)
        gains = [
            (
                status_mib(each.pid, "RssAnon") - memory,
                sum("Safepoint" in line for line in each.lines[lines:]),
            )
            for each, (memory, lines) in zip((jvm, twin), before, strict=True)
        ]
    table = Table("Program        ", "MiB gained", "Safepoints")
    for name, (memory, safepoints) in zip(("profiled", "its twin"), gains, strict=True):
        table.row(name, f"{memory:.2f}", safepoints)
    met = gains[0][0] - gains[1][0] < NOISE_MIB and gains[0][1] <= gains[1][1]
    print(f"\nNothing added: {verdict(met)}")


def run() -> None:
    jdk = default_jdk()
    print(f"{jdk}, {SECONDS} s. Targets: nothing lost, and at most {MAX_MIB} MiB.\n")
    table = Table(
        "Program", "Hz", "Its cores", "Samples", "Lost", "jprof's CPU", "Peak MiB", "Targets"
    )
    for name, rate in CASES:
        with start_workload(name, jdk, warmup=2) as jvm:
            before, began = jvm.cpu_seconds(), time.monotonic()
            with Profiler("-p", jvm.pid, "-d", SECONDS, "-F", rate) as profiler:
                peak = peak_mib(profiler)
                stats = profiler.result().stats
            cores = (jvm.cpu_seconds() - before) / (time.monotonic() - began)
        peak = max(peak, stats["max_rss_bytes"] / 2**20)
        cells = [name, rate, f"{cores:.1f}", stats["samples"], stats["lost"]]
        met = stats["lost"] == 0 and peak <= MAX_MIB
        table.row(*cells, f"{stats['cpu_seconds']:.2f} s", f"{peak:.0f}", verdict(met))
    print(f"\nWriting a flame graph. Targets: {MAX_SECONDS_OVER} s over, and nothing added.\n")
    cost_to_the_user(jdk)
    print()
    cost_to_the_target(jdk)
