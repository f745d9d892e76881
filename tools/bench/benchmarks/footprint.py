"""Lost samples with the cores busy, and jprof's own memory and CPU."""

import tempfile
import time

from bench.meters import peak_mib, status_mib
from bench.table import Table, verdict
from harness import (
    JPROF,
    WORKLOADS,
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
CASES = [("javac", 99), ("javac", 999), ("javac", 4999), ("tomcat", 4999)]


def one_command(jdk: Jdk) -> None:
    """What `jprof -p PID -d 10 -o x.html` costs its user and its target."""
    flags = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch", "-Xlog:safepoint"]
    table = Table("Program", "Seconds over", "Peak MiB", "Target gains", "Safepoints", "Targets")
    with tempfile.TemporaryDirectory() as folder:
        # Only a program that allocates and compiles nothing shows what jprof adds to it.
        for name in ("javac", "Spin"):
            with (
                start_workload(name, jdk, flags=flags)
                if name in WORKLOADS
                else start_java(jdk, name, flags=flags) as jvm
            ):
                time.sleep(3)
                memory, lines, began = (
                    status_mib(jvm.pid, "RssAnon"),
                    len(jvm.lines),
                    time.monotonic(),
                )
                command = [JPROF, "-p", jvm.pid, "-d", SECONDS, "-o", f"{folder}/x.html"]
                with Process(command) as profiler:
                    peak = peak_mib(profiler)
                    over = time.monotonic() - began - SECONDS
                    assert profiler.wait() == 0, profiler.output
                gain = status_mib(jvm.pid, "RssAnon") - memory
                safepoints = sum("Safepoint" in line for line in jvm.lines[lines:])
            met = over <= MAX_SECONDS_OVER and peak <= MAX_MIB
            if name in WORKLOADS:
                table.row(name, f"{over:.2f}", f"{peak:.0f}", "", "", verdict(met))
            else:
                met = met and gain < 0.1 and not safepoints
                table.row(
                    name, f"{over:.2f}", f"{peak:.0f}", f"{gain:.2f} MiB", safepoints, verdict(met)
                )


def run() -> None:
    jdk = default_jdk()
    print(f"{jdk}, {SECONDS} s. Targets: nothing lost, and at most {MAX_MIB} MiB.\n")
    table = Table(
        "Program", "Hz", "Its cores", "Samples", "Lost", "jprof's CPU", "Peak MiB", "Targets"
    )
    for name, rate in CASES:
        with start_workload(name, jdk, warmup=2) as jvm:
            before = jvm.cpu_seconds()
            with Profiler("-p", jvm.pid, "-d", SECONDS, "-F", rate) as profiler:
                peak = peak_mib(profiler)
                stats = profiler.result().stats
            cores = (jvm.cpu_seconds() - before) / SECONDS
        peak = max(peak, stats["max_rss_bytes"] / 2**20)
        cells = [name, rate, f"{cores:.1f}", stats["samples"], stats["lost"]]
        met = stats["lost"] == 0 and peak <= MAX_MIB
        table.row(*cells, f"{stats['cpu_seconds']:.2f} s", f"{peak:.0f}", verdict(met))
    print(f"\nWriting a flame graph. Targets: {MAX_SECONDS_OVER} s over, and nothing added.\n")
    one_command(jdk)
