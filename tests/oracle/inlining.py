"""Judges inferred inlining by the records of DebugNonSafepoints, in a stopped JVM."""

import signal
import subprocess
from collections import Counter
from pathlib import Path

from harness import BUILD, Process, wait_until

FLAGS = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
OUTCOMES = ("right", "unresolved", "false")


def stop(jvm: Process) -> None:
    def is_stopped(task: Path) -> bool:
        return (task / "stat").read_text().rpartition(")")[2].split()[0] in "TZX"

    jvm.signal(signal.SIGSTOP)
    tasks = Path(f"/proc/{jvm.pid}/task")
    wait_until(lambda: all(map(is_stopped, tasks.glob("*"))), "the JVM to stop")


def ask(mode: str, jvm: Process, samples: str = "") -> bytes:
    """The modes are listed in tests/hotspot/inlining_oracle.c."""
    command = [str(BUILD / "tests/inlining_oracle"), mode, str(jvm.pid)]
    return subprocess.check_output(command, input=samples.encode())


def table(mode: str, jvm: Process, samples: str = "") -> list[tuple[str, Counter[str]]]:
    return parse_table(ask(mode, jvm, samples).decode())


def parse_table(text: str) -> list[tuple[str, Counter[str]]]:
    """Reads lines of the form `NAME KEY=NUMBER...`."""
    rows = (line.split() for line in text.splitlines())
    return [
        (name, Counter({key: int(value) for key, value in (pair.split("=") for pair in pairs)}))
        for name, *pairs in rows
    ]


def shares(tally: Counter[str]) -> list[float]:
    """In percent, for each of OUTCOMES."""
    total = sum(tally[outcome] for outcome in OUTCOMES)
    return [100 * tally[outcome] / max(total, 1) for outcome in OUTCOMES]
