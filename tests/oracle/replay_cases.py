"""Saves samples of known programs, and keeps the smallest right one of each kind as a test case."""

import argparse
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import (
    ROOT,
    Folded,
    Jdk,
    Process,
    Stack,
    all_jdks,
    compile_java,
    find_jdk,
    incomplete_reason,
    profile,
    run_jprof,
    start_java,
)

from .bytecode import Bytecode
from .frames import Fault
from .generator import generate
from .scenarios import check_virtual
from .trial import checker_for, start_program

CASES = ROOT / "tests/replay"
# Each pattern is searched for in a folded stack.
INTERPRETED = {"interpreted": r"Oracle\.m\d+:\d+_\[0\]$"}
GENERATED_KINDS = {
    "c1": r"Oracle\.m\d+:\d+_\[1\]$",
    "c2": r"Oracle\.m\d+:\d+_\[j\]$",
    "inlined": r"Oracle\.\w+:\d+_\[i\];[^;]+_\[i\]$",
    "osr": r"Oracle\.loop\d+:\d+_\[j\]$",
    "jni": r"Java_Oracle_\w+(;oracle_grind\d+)?$",
    "upcall": r"Java_Oracle_\w+;.*call_stub;.*Oracle\.",
    "dispatch": r"[vi]table stub$",
    "intrinsic": r"(arraycopy|squareToLen|multiplyToLen|updateBytesCRC32|implCompress)$",
    "runtime": r"_\[[01j]\];([^;]+;)?(InterpreterRuntime|OptoRuntime|Runtime1|SharedRuntime)::",
    "method-handle": r"LambdaForm\$\w+\.[^;]+;Oracle\.",
}
Check = Callable[[Stack], Fault | None]


def choose_cases(
    name: str, folder: Path, kinds: dict[str, str], judge: Callable[[Folded], Check]
) -> None:
    """A case that exists is never replaced: what a release saved must go on opening."""
    files = sorted(folder.iterdir(), key=lambda file: file.stat().st_size)
    lines = run_jprof("replay", *files).stdout.splitlines()
    stacks = [tuple(line.removesuffix(" 1").split(";")) for line in lines]
    check = judge(Folded(stacks))
    for kind, pattern in kinds.items():
        case = CASES / f"{name}-{kind}.json.gz"
        if case.exists():
            continue
        for file, stack in zip(files, stacks, strict=True):
            fits = re.search(pattern, ";".join(stack)) and not incomplete_reason(stack)
            if fits and not check(stack):
                shutil.copyfile(file, case)
                break
        else:
            print(f"{name}: no right sample of kind {kind}")


def keep_cases(
    name: str, jvm: Process, seconds: float, kinds: dict[str, str], judge: Callable[[Folded], Check]
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        profile("-p", jvm.pid, "-d", seconds, "-F", 199, "--save-samples", folder)
        choose_cases(name, Path(folder), kinds, judge)


def refresh(jdk: Jdk, prefix: str) -> None:
    def by_bytecode(name: str) -> Callable[[Folded], Check]:
        return lambda stacks: Bytecode(jdk, stacks, [compile_java(name)]).check

    program = generate(1)
    with start_program(program, jdk, ["-Xmx256m"]) as jvm:
        keep_cases(
            prefix, jvm, 5, GENERATED_KINDS, lambda stacks: checker_for(program, jdk, stacks).check
        )
    with start_program(program, jdk, ["-Xmx256m", "-Xint"]) as jvm:
        keep_cases(
            prefix, jvm, 0.3, INTERPRETED, lambda stacks: checker_for(program, jdk, stacks).check
        )
    with start_java(jdk, "NullChecks", flags=["-XX:TieredStopAtLevel=1"]) as jvm:
        signal = {"signal": r"NullChecks\.read:\d+[^;]*;__restore_rt"}
        keep_cases(prefix, jvm, 0.5, signal, by_bytecode("NullChecks"))
    # Only a CPU without SHA instructions runs the stub that reuses the frame pointer.
    if jdk.major == 21 and "sha_ni" not in Path("/proc/cpuinfo").read_text():
        with start_java(jdk, "Intrinsics") as jvm:
            stub = {"sha-avx2": r"sha256_implCompressMB$"}
            keep_cases(prefix, jvm, 2, stub, by_bytecode("Intrinsics"))
    if jdk.major >= 21:
        with start_java(jdk, "VirtualDeep", flags=["-Xmx128m"]) as jvm:
            frozen = {"virtual": r"VirtualDeep\.compute"}
            keep_cases(prefix, jvm, 0.5, frozen, lambda _: check_virtual)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/replay/refresh", description=__doc__)
    parser.add_argument("--jdk", type=int, nargs="+", help="major versions (default: long-term)")
    parser.add_argument("--tag", help="goes in the names, for new cases beside the old")
    options = parser.parse_args()
    for jdk in map(find_jdk, options.jdk) if options.jdk else all_jdks():
        refresh(jdk, f"{jdk}-{options.tag}" if options.tag else str(jdk))


if __name__ == "__main__":
    main()
