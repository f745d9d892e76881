"""The modes beyond CPU, on programs that measure their own truth."""

from collections import Counter
from collections.abc import Sequence

from harness import Folded, Jdk, Process, Profiler, Run, start_java

Truth = Counter[str]
WAITING_LEAVES = ("[sleeping]", "[runnable]", "[throttled]")


def play_round(program: Process, amount: int) -> Truth:
    program.send(str(amount))
    pairs = (pair.split("=") for pair in program.expect("^truth (.*)")[1].split())
    return Counter({key: int(value) for key, value in pairs})


def profile_round(program: Process, amount: int, *options: object) -> tuple[Run, Truth]:
    """Profiles from before a round until after it."""
    with Profiler("-p", program.pid, *options) as profiler:
        profiler.expect("profiling ")
        truth = play_round(program, amount)
        return profiler.stop(), truth


def wall(jdk: Jdk, millis: int, rate: int) -> dict[str, float]:
    """Percentages of the time of the thread that is busy for a quarter of it."""
    with start_java(jdk, "Waiting", 1) as jvm:
        run, truth = profile_round(jvm, millis, "-e", "wall", "-F", rate)
    quarter = run.stacks.matching("Waiting.quarter")
    return {
        "busy": 100 * quarter.share(lambda stack: "Waiting.busy" in stack),
        "true busy": 100 * truth["busy"] / truth["elapsed"],
        "running": 100 * quarter.share(lambda stack: stack[-1] not in WAITING_LEAVES),
        "true running": 100 * truth["cpu"] / truth["elapsed"],
        "parked": 100 * run.stacks.matching("Waiting.parkedThroughout").total() / quarter.total(),
    }


def locks(jdk: Jdk, millis: int, rate: int, flags: Sequence[str] = ()) -> tuple[Run, Truth]:
    with start_java(jdk, "Contention", flags=flags) as jvm:
        return profile_round(jvm, millis, "-e", "lock", "-F", rate)


def lock_percentages(stacks: Folded, truth: Truth) -> dict[str, float]:
    """What was seen of each kind of wait, as a percentage of the truth."""
    return {
        "monitor": 100 * stacks.matching("Contention.useMonitor").total() / truth["monitor"],
        "lock": 100 * stacks.matching("Contention.useLock").total() / truth["lock"],
    }


def allocations(jdk: Jdk, walks: int, flags: Sequence[str] = ()) -> tuple[Folded, Truth]:
    stacks, truth = Folded(), Truth()
    with start_java(jdk, "Allocations", flags=["-Xmx256m", "-Xmn32m", *flags]) as jvm:
        while walks > 0:
            run, known = profile_round(jvm, min(max(walks * 2, 500), 2500), "-e", "alloc")
            assert run.stats["walks"], run.messages
            stacks.update(run.stacks.matching("Allocations.round"))
            truth.update(known)
            walks -= run.stats["walks"]
    return stacks, truth


def allocation_percentages(stacks: Folded, truth: Truth) -> dict[str, float]:
    """The share of the larger of two sites, and totals as percentages of the truth."""
    three, one = (stacks.matching(f"Allocations.{site};").total() for site in ("three", "one"))
    return {
        "three": 100 * three / (three + one),
        "bytes": 100 * stacks.total() / truth["bytes"],
        "huge": 100 * stacks.matching("Allocations.huge;").total() / truth["huge"],
    }
