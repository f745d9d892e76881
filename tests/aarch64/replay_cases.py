"""Adds the aarch64 cases that tests/replay lacks, from an arm64 guest."""

import argparse
from collections.abc import Callable

from harness import Folded, compile_java
from harness.jdks import LONG_TERM
from oracle import inlining
from oracle.replay_cases import GENERATED_KINDS, INTERPRETED, Check, choose_cases
from oracle.scenarios import check_virtual

from . import guest
from .trial import FAR_CODE, SIGNING, bytecode, checker_for, generated_command, java

SIGNAL = {"signal": r"NullChecks\.read:\d+[^;]*;(\[vdso\]|__kernel_rt_sigreturn)"}
FROZEN = {"virtual": r"VirtualDeep\.compute"}
INFERRED = {"inferred": GENERATED_KINDS["inlined"]}
# Each JDK has one of the traps, or none.
FLAGS = {8: [FAR_CODE], 17: [FAR_CODE], 25: [SIGNING]}


def refresh(major: int) -> None:
    flags = FLAGS.get(major, [])
    exact = [*flags, *inlining.FLAGS]

    def generated(is_exact: bool) -> Callable[[Folded], Check]:
        return lambda stacks: checker_for(major, 1, stacks, is_exact).check

    def by_bytecode(stacks: Folded) -> Check:
        return bytecode(major, stacks, [compile_java("NullChecks")]).check

    # A command, how many seconds it runs before it is sampled and while it is, and what is kept.
    runs = [(generated_command(major, 1, exact), 3, 1.5, GENERATED_KINDS, generated(True))]
    runs.append(
        (generated_command(major, 1, [*exact, "-Xint"]), 0, 0.2, INTERPRETED, generated(True))
    )
    if major == 25:
        null_checks = java(major, "NullChecks", flags=[*exact, "-XX:TieredStopAtLevel=1"])
        runs.append((null_checks, 0, 0.3, SIGNAL, by_bytecode))
        runs.append((generated_command(major, 1, flags), 4, 0.3, INFERRED, generated(False)))
    if major >= 21:
        virtual = java(major, "VirtualDeep", flags=[*exact, "-Xmx128m"])
        runs.append((virtual, 0, 0.3, FROZEN, lambda _: check_virtual))
    # A case takes long to save, so the JVM is stopped in time, and jprof catches up afterwards.
    script = "".join(
        f"""
        start jvm{number} {command}; sleep {warmup}
        jprof -p $pid -F 49 -o /tmp/out.folded --save-samples {number} 2>jprof{number}.log &
        until grep -qs profiling jprof{number}.log; do sleep 0.05; done
        sleep {seconds}; kill -STOP $pid; kill -INT $!; wait $!; stop
        """
        for number, (command, warmup, seconds, _, _) in enumerate(runs)
    )
    done = guest.run_script(script, f"cases-{major}", [major])
    for number, (_, _, _, kinds, judge) in enumerate(runs):
        choose_cases(f"aarch64-jdk{major}", done.folder / str(number), kinds, judge)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/aarch64/refresh-cases", description=__doc__)
    parser.add_argument("--jdk", type=int, nargs="+", default=LONG_TERM, help="major versions")
    for major in parser.parse_args().jdk:
        refresh(major)


if __name__ == "__main__":
    main()
