"""A dump of 2,000 threads, against jstack and jhsdb."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bench.table import Table, spread, verdict
from harness import JPROF, Jdk, Process, need, need_root, start_java
from harness.jdks import every_build
from harness.workloads import SOURCES

THREADS = 2000
ROUNDS = 9
JHSDB_PATIENCE = 100
ROOT_FRAME = b"ManyThreads.lambda$main"
# jhsdb often ends a stack inside libc, so only the name is asked of it.
THREAD_NAME = b'"worker-'


class Round(NamedTuple):
    seconds: float
    gap_ms: float
    woken: int


def switches(pid: int) -> dict[str, str]:
    """How often each worker has been on a CPU."""
    return {
        task.name: (task / "schedstat").read_text().split()[2]
        for task in Path(f"/proc/{pid}/task").glob("*")
        if (task / "comm").read_text().startswith("worker-")
    }


def set_clock_thread_apart(pid: int) -> None:
    """Otherwise its gaps would be time slices that it lost to the tool."""
    own, *others = sorted(os.sched_getaffinity(0))
    need(others, "two CPUs")
    for task in Path(f"/proc/{pid}/task").glob("*"):
        is_clock = (task / "comm").read_text() == "clock\n"
        os.sched_setaffinity(int(task.name), [own] if is_clock else others)
    os.sched_setaffinity(0, others)


def longest_gap_ms(jvm: Process) -> float:
    jvm.send("")
    return int(jvm.expect(r"^longest_gap_ns=(\d+)")[1]) / 1e6


def jhsdb_command(jdk: Jdk, jvm: Process) -> list[str]:
    return [str(jdk.tool("jhsdb")), "jstack", "--mixed", "--pid", str(jvm.pid)]


def has_working_jhsdb(jdk: Jdk) -> bool:
    """That of conda-forge's builds ends with an InternalError."""
    if not jdk.tool("jhsdb").exists():
        return False
    with start_java(jdk, SOURCES / "ManyThreads.java", 1) as jvm:
        done = subprocess.run(jhsdb_command(jdk, jvm), capture_output=True, check=False)
    return done.returncode == 0


def timed(command: Sequence[object], per_thread: bytes = ROOT_FRAME) -> float:
    """Each worker must put per_thread in the output, unless it is empty."""
    began = time.monotonic()
    try:
        done = subprocess.run(
            list(map(str, command)), capture_output=True, check=True, timeout=JHSDB_PATIENCE
        )
    except subprocess.TimeoutExpired:
        print(f"{command[0]} was ended after {JHSDB_PATIENCE} s, so its time is a lower bound.")
        return JHSDB_PATIENCE
    seconds = time.monotonic() - began
    if per_thread and done.stdout.count(per_thread) < THREADS:
        raise AssertionError(f"{command} left threads out:\n{done.stderr.decode()}")
    return seconds


def one_round(jvm: Process, command: Sequence[object], per_thread: bytes = ROOT_FRAME) -> Round:
    before = switches(jvm.pid)
    longest_gap_ms(jvm)
    seconds = timed(command, per_thread)
    gap = longest_gap_ms(jvm)
    return Round(seconds, gap, len(switches(jvm.pid).items() - before.items()))


def run() -> None:
    need_root()
    jdk = next(filter(has_working_jhsdb, every_build()), None)
    need(jdk, "a JDK whose jhsdb works")
    assert jdk
    allowed = os.sched_getaffinity(0)
    with start_java(jdk, SOURCES / "ManyThreads.java", THREADS) as jvm:
        time.sleep(2)
        try:
            # It may use every CPU, and takes so long that once is enough.
            jhsdb = one_round(jvm, jhsdb_command(jdk, jvm), THREAD_NAME)
            ours = [JPROF, "stack", "-p", jvm.pid]
            seconds = [timed(ours) for _ in range(ROUNDS)]
            set_clock_thread_apart(jvm.pid)
            rounds = {
                "nothing": [one_round(jvm, ["sleep", 0.3], b"") for _ in range(ROUNDS)],
                "jprof stack": [one_round(jvm, ours) for _ in range(ROUNDS)],
                "jstack": [one_round(jvm, [jdk.tool("jstack"), jvm.pid]) for _ in range(3)],
                "jhsdb jstack --mixed": [jhsdb],
            }
        finally:
            os.sched_setaffinity(0, allowed)

    print(f"{jdk}. Medians and ranges. All but jhsdb are kept off the spinning thread's CPU.\n")
    table = Table(
        "Tool".ljust(20), "Seconds".ljust(24), "Longest gap, ms".ljust(32), "Sleepers woken"
    )
    for name, taken in rounds.items():
        times, gaps, woken = zip(*taken, strict=True)
        table.row(name, spread(times, 2), spread(gaps, 2), spread(woken, 0))
    median = statistics.median(seconds)
    gap = statistics.median(taken.gap_ms for taken in rounds["jprof stack"])
    print(
        f"\nOn any CPU, jprof takes {spread(seconds, 2)} s; under 0.5 s: {verdict(median < 0.5)}."
    )
    print(
        f"It is {jhsdb.seconds / median:.0f} times as fast as jhsdb; "
        f"ten times: {verdict(jhsdb.seconds >= 10 * median)}."
    )
    print(f"No thread held for over 1 ms: {verdict(gap < 1)}.")
