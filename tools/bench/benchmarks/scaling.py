"""jprof's CPU and memory with ten times the threads, depth, processes, stacks or duration."""

import contextlib
import dataclasses
import time

from bench.meters import metered, status_mib
from bench.table import Table, verdict
from harness import Jdk, Profiler, default_jdk, start_java
from harness.workloads import SOURCES

RATE = 1999
# The timeline has a bounded number of buckets, each with an entry for each stack seen in it.
TIMELINE_MIB = 1


@dataclasses.dataclass(frozen=True)
class Size:
    threads: int = 4
    depth: int = 100
    processes: int = 1
    stacks: int = 1
    seconds: int = 3


# The larger run of each has ten times the one figure.
STARTS = {
    "threads": Size(threads=20),
    "depth": Size(),
    "processes": Size(threads=1, processes=2),
    "stacks": Size(stacks=1000),
    "seconds": Size(),
}


def cost(jdk: Jdk, size: Size) -> tuple[float, float]:
    """CPU milliseconds while it samples, and private MiB at the end: start-up would hide both."""
    arguments = (size.threads, size.depth, size.stacks)
    with contextlib.ExitStack() as stack:
        jvms = [
            stack.enter_context(
                start_java(jdk, SOURCES / "Crowd.java", *arguments, flags=["-Xmx32m"])
            )
            for _ in range(size.processes)
        ]
        time.sleep(1)
        pids = ",".join(str(jvm.pid) for jvm in jvms)
        with Profiler("-p", pids, "-F", RATE) as profiler:
            profiler.expect(r"^jprof: profiling")
            with metered(profiler) as spent:
                time.sleep(size.seconds)
            memory = status_mib(profiler.pid, "RssAnon")
            stats = profiler.stop().stats
    assert stats["complete"] > 0.9 * RATE * size.seconds, stats
    return 1000 * (spent.own_seconds + spent.bpf_seconds), memory


def run() -> None:
    jdk = default_jdk()
    print(f"{jdk}, {RATE} Hz. Target: at most ten times the cost; for duration, the same memory.\n")
    table = Table("Ten times the", "From", f"{'CPU, ms':14}", f"{'Private MiB':14}", "Target")
    for name, size in STARTS.items():
        value = getattr(size, name)
        small, large = cost(jdk, size), cost(jdk, dataclasses.replace(size, **{name: 10 * value}))
        memory_limit = small[1] + TIMELINE_MIB if name == "seconds" else 10 * small[1]
        met = large[0] <= 10 * small[0] and large[1] <= memory_limit
        cells = f"{small[0]:.0f} to {large[0]:.0f}", f"{small[1]:.1f} to {large[1]:.1f}"
        table.row(name, value, *cells, verdict(met))
