"""What the perf-map writer costs a JVM, beside an agent that ignores the same events."""

import contextlib
import os
import resource
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import WORKLOADS, Jdk, Process, default_jdk, java_command, start
from harness.code_maps import agent_flag
from harness.compile import compile_jni, run_tool
from harness.jdks import jdks_from
from harness.workloads import SOURCES

from ..table import Table, spread, verdict

ROUNDS = int(os.environ.get("ROUNDS", "3"))
WARMUP, SECONDS = 40, 10
TARGET_PERCENT = 1.0

Flags = list[str]


def cpu_ms(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run_tool(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def new_table(title: str, last: str) -> Table:
    return Table(title.ljust(42), *(f"{name:22}" for name in ("Plain", "Idle", "Writer")), last)


def short_runs(jdk: Jdk, agents: Sequence[Flags], folder: Path) -> None:
    table = new_table("Short runs", "Writer adds")

    def compare(name: str, runs: int, measure: Callable[[Flags], float]) -> None:
        """The three take turns, so that drift hits them alike."""
        sides = list(zip(*([measure(flags) for flags in agents] for _ in range(runs)), strict=True))
        change = 100 * (statistics.median(sides[-1]) / statistics.median(sides[0]) - 1)
        table.row(name, *(spread(side, 0) for side in sides), f"{change:+.1f}%")

    def javac(flags: Flags) -> float:
        options = [f"-J{flag}" for flag in flags]
        return cpu_ms(jdk.tool("javac"), *options, "-d", folder, SOURCES / "JavacLoop.java")

    compare("java -version, CPU ms", 7 * ROUNDS, lambda flags: cpu_ms(jdk.java, *flags, "-version"))
    compare("javac of one file, CPU ms", 3 * ROUNDS, javac)
    for modern in jdks_from(21):

        def yields(flags: Flags, jdk: Jdk = modern) -> float:
            flags = [*flags, "-Djdk.virtualThreadScheduler.parallelism=1"]
            output = run_tool(*java_command(jdk, SOURCES / "Yields.java", flags=flags))
            return float(output.partition("=")[2])

        compare(f"virtual thread yield, ns, {modern}", ROUNDS, yields)


def thread_ns(jvm: Process) -> tuple[int, int]:
    """CPU time so far: of the thread that delivers JVMTI's events, and of all threads."""
    service = total = 0
    for task in Path(f"/proc/{jvm.pid}/task").iterdir():
        spent = int((task / "schedstat").read_text().split()[0])
        total += spent
        service += spent if (task / "comm").read_text().startswith("Service Thread") else 0
    return service, total


def javac_loop(jdk: Jdk, flags: Flags) -> tuple[float, float, float]:
    """That thread's share during the warm-up and after it, and the throughput."""
    flags = [*flags, "-XX:-UseDynamicNumberOfCompilerThreads"]
    with start(WORKLOADS["javac"].command(jdk, SECONDS, WARMUP, flags)) as jvm:
        warm = thread_ns(jvm)
        with contextlib.suppress(TimeoutError):
            jvm.expect("^ops", timeout=SECONDS - 1)
        last = thread_ns(jvm)
        rate = float(jvm.expect("ops_per_s=(.*)")[1])
    return 100 * warm[0] / warm[1], 100 * (last[0] - warm[0]) / (last[1] - warm[1]), rate


def long_runs(jdk: Jdk, agents: Sequence[Flags]) -> None:
    """Throughput varies by more than 1% between runs, so the target is judged by CPU time."""
    runs = [[javac_loop(jdk, flags) for flags in agents] for _ in range(ROUNDS)]
    table = new_table("javac in a loop", "Under 1%")
    names = [
        f"events' thread, % of CPU, first {WARMUP} s",
        "events' thread, % of CPU, after that",
        "compilations per second",
    ]
    for index, name in enumerate(names):
        sides = [[run[side][index] for run in runs] for side in range(len(agents))]
        added = statistics.median(sides[-1]) - statistics.median(sides[0])
        judged = verdict(added < TARGET_PERCENT) if "%" in name else ""
        table.row(name, *(spread(side, 2) for side in sides), judged)


def run() -> None:
    jdk = default_jdk()
    idle = compile_jni(SOURCES / "idle_agent.c", jdk)
    with tempfile.TemporaryDirectory() as folder:
        agents = [[], [f"-agentpath:{idle}"], [agent_flag(f"dir={folder}")]]
        short_runs(jdk, agents, Path(folder))
        print()
        long_runs(jdk, agents)
