"""What reading requests adds to the time inside BPF and to a start, and that memory stays flat."""

import contextlib
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import JPROF, WORKLOADS, Jdk, Process, Profiler, start, start_java, wait_until
from harness.daemon import Daemon
from harness.jdks import jdks_from
from harness.traced import agent_flags, counts_of, start_requests

from ..meters import children_seconds, metered, status_mib
from ..table import Table, spread, verdict

RATE = 1999
ROUNDS = 7
ROUND_SECONDS = 1
MOST_ADDED = 0.2
# The noise of two profilers that do the same.
NOTHING_ADDED = 0.03
STARTS = 15
REQUESTS = 4_000_000
WINDOW_SECONDS = 2
MEMORY_READINGS = 40
MOST_MIB_GAINED = 2


def tomcat(jdk: Jdk, *flags: str) -> Process:
    return start(WORKLOADS["tomcat"].command(jdk, 600, 20, [*agent_flags(), *flags]))


def programs(jdk: Jdk) -> Iterator[tuple[str, float, Callable[[], Process]]]:
    yield "No SDK", NOTHING_ADDED, lambda: start_java(jdk, "Spin")
    yield "SDK, G1", MOST_ADDED, lambda: start_requests(jdk, flags=["-XX:+UseG1GC"])
    yield "SDK, ZGC", MOST_ADDED, lambda: start_requests(jdk, flags=["-XX:+UseZGC"])
    yield "SDK, virtual threads", MOST_ADDED, lambda: start_requests(jdk, "virtual")
    yield "Tomcat, agent, G1", MOST_ADDED, lambda: tomcat(jdk, "-XX:+UseG1GC")
    yield "Tomcat, agent, ZGC", MOST_ADDED, lambda: tomcat(jdk, "-XX:+UseZGC")


def measure_bpf(table: Table, name: str, target: float, jvm: Process) -> None:
    """Both profilers sample at once, each by its own timers, so the noise is the same for both."""
    options = ["-p", jvm.pid, "-F", RATE]
    ratios, seconds = [], [0.0, 0.0]
    with Profiler(*options) as reading, Profiler(*options, "--no-traces") as plain:
        time.sleep(2)
        for _ in range(ROUNDS):
            with metered(reading) as more, metered(plain) as less:
                time.sleep(ROUND_SECONDS)
            ratios.append(more.bpf_seconds / less.bpf_seconds - 1)
            seconds = [seconds[0] + more.bpf_seconds, seconds[1] + less.bpf_seconds]
        stats, _ = reading.stop().stats, plain.stop()
    samples = stats["samples"] * ROUNDS * ROUND_SECONDS / stats["duration_seconds"]
    table.row(
        name,
        f"{100 * stats['in_requests'] / stats['samples']:.0f}%",
        f"{1e6 * seconds[1] / samples:.2f}",
        f"{1e6 * seconds[0] / samples:.2f}",
        spread([100 * ratio for ratio in ratios]),
        verdict(statistics.median(ratios) <= target),
    )


def time_inside_bpf(jdk: Jdk) -> None:
    headings = ["In requests", "µs without", "µs with", "Added, %".ljust(22), "Target"]
    table = Table("Program".ljust(20), *headings)
    for name, target, launch in programs(jdk):
        with launch() as jvm:
            measure_bpf(table, name, target, jvm)


def start_ms(jvm: Process, *options: str) -> float:
    before = children_seconds()
    with Process([JPROF, "-p", jvm.pid, "-d", 0.1, "-o", "-", *options]) as profiler:
        assert profiler.wait() == 0, profiler.output
    return 1000 * (children_seconds() - before)


def time_to_start(jdk: Jdk) -> None:
    table = Table("CPU of a brief run", "ms without".ljust(24), "ms with".ljust(24))
    for name, _, launch in list(programs(jdk))[:2]:
        with launch() as jvm:
            pairs = [(start_ms(jvm, "--no-traces"), start_ms(jvm)) for _ in range(STARTS)]
        table.row(name, *(spread(times) for times in zip(*pairs, strict=True)))


def memory_through_windows(pid: int) -> list[float]:
    """It rises as a window fills and falls as that is written, so one reading shows no trend."""
    readings = []
    for _ in range(MEMORY_READINGS):
        readings.append(status_mib(pid, "RssAnon"))
        time.sleep(2 * WINDOW_SECONDS / MEMORY_READINGS)
    return readings


def memory(jdk: Jdk) -> None:
    """Each request has a name of its own, so every bound is met by the first reading."""
    with contextlib.ExitStack() as stack:
        store = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        jvm = stack.enter_context(start_requests(jdk, "names", flags=["-Drequest_ns=10000"]))
        options = ("-p", jvm.pid, "-F", 3999, "--interval", WINDOW_SECONDS)
        daemon = stack.enter_context(Daemon(store, *options))
        table = Table("Requests", "Samples in requests", "Daemon's MiB".ljust(24))
        sizes = []
        for due in range(REQUESTS // 4, REQUESTS + 1, REQUESTS // 4):
            wait_until(lambda due=due: counts_of(jvm)[0] >= due, "requests", 900)  # type: ignore[misc]
            readings = memory_through_windows(daemon.pid)
            sizes.append(statistics.median(readings))
            labelled = daemon.metric("jprof_samples_in_requests_total")
            table.row(due, f"{labelled:.0f}", spread(readings))
    print(f"\nFlat: {verdict(sizes[-1] - sizes[0] <= MOST_MIB_GAINED)}")


def run() -> None:
    jdk = jdks_from(21)[-1]
    for part in (time_inside_bpf, time_to_start, memory):
        part(jdk)
        print()
