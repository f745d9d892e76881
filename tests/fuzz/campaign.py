"""Runs the fuzz targets in turns, until each has had its CPU time or has found a fault.

Corpora, faults and the time spent so far are kept in build/fuzz, so a campaign can be resumed.
"""

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import ROOT, Jdk, Process, all_jdks, start_java
from harness.jdks import jdks_from
from harness.spelled import COLLECTORS, start_spelled
from harness.spelled import command as tell
from harness.traced import start_requests
from jfr import tiny

FOLDER = ROOT / "build/fuzz"
TURN_SECONDS = 60
LIMITS = ["-rss_limit_mb=1024", "-malloc_limit_mb=256", "-timeout=30", "-max_len=8192"]


@dataclass
class Tally:
    cpu_seconds: float = 0
    executions: int = 0
    edges: int = 0
    faults: int = 0


def start_specimens(program: str, jdks: Sequence[Jdk]) -> Iterator[Process]:
    """The JVMs of which a target takes snapshots."""
    if program == "vmstructs_fuzz":
        yield from (start_java(jdk, "Spin") for jdk in jdks)
    if program == "heap_fuzz":
        for jdk, collector in zip(jdks_from(21)[::-1], ("zgc", "g1"), strict=False):
            jvm = start_spelled(jdk, 8, 3, 2, 2, flags=["-Dbits=2", *COLLECTORS[collector]])
            tell(jvm, "collect")
            yield jvm
    if program == "requests_fuzz":
        for jdk, collector in zip(jdks_from(21)[::-1], ("zgc", "g1"), strict=False):
            yield start_requests(jdk, "sleepers", flags=["-Dworkers=0", *COLLECTORS[collector]])


def make_seeds(program: Path, folder: Path, jdks: Sequence[Jdk]) -> None:
    (folder / "corpus").mkdir(parents=True)
    for number, seed in enumerate(tiny.seeds() if program.name == "jfr_fuzz" else ()):
        (folder / "corpus" / f"tiny-{number}").write_bytes(seed)
    with contextlib.ExitStack() as stack:
        jvms = [stack.enter_context(jvm) for jvm in start_specimens(program.name, jdks)]
        for jvm in jvms:
            jvm.signal(signal.SIGSTOP)
        added = {"FUZZ_FOLDER": str(folder), "FUZZ_PIDS": " ".join(str(jvm.pid) for jvm in jvms)}
        command = [program, "--seeds", folder / "corpus"]
        subprocess.run(list(map(str, command)), cwd=ROOT, env=os.environ | added, check=True)


def run_fuzzer(program: Path, folder: Path, *options: str) -> tuple[Tally, str]:
    """Runs on the corpus in `folder`, where faults are kept too. Also returns what it printed."""
    corpus, log = folder / "corpus", folder / "log"
    environment = os.environ | {"FUZZ_FOLDER": str(folder)}
    command = [str(program), *LIMITS, "-print_final_stats=1", f"-artifact_prefix={folder}/"]
    with log.open("w") as output:
        child = subprocess.Popen(
            [*command, *options, corpus], cwd=ROOT, env=environment, stderr=output
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
    lines = log.read_text(errors="replace").splitlines(keepends=True)
    text = "".join(line for line in lines if not line.startswith("jprof: "))

    def last(pattern: str) -> int:
        return int(["0", *re.findall(pattern, text)][-1])

    tally = Tally(
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        executions=last(r"number_of_executed_units: (\d+)"),
        edges=last(r" cov: (\d+)"),
        faults=int(status != 0),
    )
    return tally, text


def tally_of(name: str) -> Tally:
    path = FOLDER / name / "tally.json"
    return Tally(**json.loads(path.read_text())) if path.exists() else Tally()


def take_turn(name: str) -> bool:
    """False if it found a fault."""
    program = FOLDER / f"tests/{name}_fuzz"
    if not (FOLDER / name).exists():
        make_seeds(program, FOLDER / name, all_jdks())
    turn, text = run_fuzzer(program, FOLDER / name, f"-max_total_time={TURN_SECONDS}")
    total = tally_of(name)
    total.cpu_seconds += turn.cpu_seconds
    total.executions += turn.executions
    total.edges = turn.edges or total.edges
    total.faults += turn.faults
    (FOLDER / name / "tally.json").write_text(json.dumps(asdict(total)))
    if turn.faults:
        print(re.sub(r"(?m)^#\d+\t.*\n", "", text))
    print(
        f"{name}: {total.cpu_seconds:.0f} s of CPU, {total.executions} executions, "
        f"{total.edges} edges{', FAULT' if turn.faults else ''}",
        flush=True,
    )
    return not turn.faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--seconds", type=float, required=True, help="of CPU, for each")
    parser.add_argument("--turns", type=int, default=sys.maxsize, help="stop after so many")
    arguments = parser.parse_args()
    sound = list(arguments.targets)
    for _ in range(arguments.turns):
        due = [name for name in sound if tally_of(name).cpu_seconds < arguments.seconds]
        if not due:
            break
        name = min(due, key=lambda name: tally_of(name).cpu_seconds)
        if not take_turn(name):
            sound.remove(name)
    for name in arguments.targets:
        print(f"{name}: {tally_of(name)}")
    return int(sound != arguments.targets)


if __name__ == "__main__":
    sys.exit(main())
