"""Requests of 100 µs read under constant collections: every JDK, collector and object layout."""

import os
import subprocess
from collections.abc import Iterator

from harness import Jdk, all_jdks, installed_jdks
from harness.spelled import COLLECTORS, LAYOUTS
from harness.traced import counts_of, judge, start_requests

from ..table import Table, percent, verdict

UNLOCKED = ["-XX:+UnlockExperimentalVMOptions", "-XX:+UnlockDiagnosticVMOptions"]
LEAST_SHARE = 0.99
# Shows the collector, and gives the flags and the workload's options.
Setting = tuple[str, list[str], list[str]]


def collectors(major: int) -> Iterator[Setting]:
    for name in ("g1", "parallel", "serial"):
        yield name, [*COLLECTORS[name], "-Xmn4m"], []
    full = ("g1", "parallel", "serial")[major % 3]
    yield f"{full}, full", COLLECTORS[full], ["collects"]
    if major < 17:
        return
    names = ["shenandoah", "aggressive-shenandoah"] + ["generational-shenandoah"] * (major >= 25)
    names += ["single-zgc", "generational-zgc"] if 21 <= major < 24 else ["zgc", "zgc-in-place"]
    for name in names:
        yield name, COLLECTORS[name], []


def layouts(major: int, collector: str) -> list[str]:
    headers = ["compact", "full-headers"] if major >= 24 else ["default"]
    return headers if "zgc" in collector else [*headers, "wide", *["wide-classes"] * (major < 25)]


def starts_with(jdk: Jdk, flags: list[str]) -> bool:
    command = [str(jdk.java), *flags, "-version"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def measure(table: Table, jdk: Jdk, setting: Setting, turn: int) -> tuple[bool, bool]:
    """Layouts and kinds of thread take turns. Returns whether none was wrong, and enough right."""
    collector, flags, options = setting
    choices = layouts(jdk.major, collector)
    layout = choices[turn % len(choices)]
    threads = "virtual" if jdk.major >= 21 and turn // len(choices) % 2 else "platform"
    flags = [*UNLOCKED, "-Xmx64m", *flags, *LAYOUTS[layout]]
    if not starts_with(jdk, flags):
        table.row(jdk.major, collector, layout, "not in this build", *[""] * 6)
        return True, True
    with start_requests(jdk, "allocates", "naps", threads, *options, flags=flags) as jvm:
        _, before = counts_of(jvm)
        seen, _ = judge(jvm.pid, "cpu,wall", "-d", 3, "-F", 3999)
        _, after = counts_of(jvm)
    cpu, wall = seen["cpu"], seen["wall"]
    cells = [
        cell
        for each in (cpu, wall)
        for cell in (each.right, percent(each.right, each.right + each.unlabelled))
    ]
    wrong = cpu.wrong + wall.wrong
    table.row(jdk.major, collector, layout, threads, after - before, *cells, len(wrong))
    for sample in wrong[:2]:
        print(sample)
    return not wrong, min(cpu.share, wall.share) >= LEAST_SHARE


def run() -> None:
    table = Table(
        "JDK",
        "Collector".ljust(23),
        "Layout".ljust(12),
        "Threads ",
        "Collections",
        "CPU samples",
        "Labelled",
        "Wall samples",
        "Labelled",
        "Wrong",
    )
    jdks = all_jdks() if "JPROF_MAJORS" in os.environ else installed_jdks()
    results = [
        measure(table, jdk, setting, turn)
        for jdk in jdks
        for turn, setting in enumerate(collectors(jdk.major), jdk.major)
    ]
    print(f"\nTarget, none wrong: {verdict(all(right for right, _ in results))}")
    print(f"Target, 99% labelled: {verdict(all(enough for _, enough in results))}")
