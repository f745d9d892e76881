"""Pauses against the GC log, and the heap against Runtime, on every JDK and collector."""

import subprocess
import tempfile
from pathlib import Path

from harness import Jdk, installed_jdks
from harness.figures import (
    collector_flags,
    compare_heap,
    compare_pauses,
    logged_pauses,
    record_command,
    start_pauses,
)
from harness.retries import retried

from ..table import Table

COLLECTORS = ["Serial", "Parallel", "ConcMarkSweep", "G1", "Z", "Z +ZGenerational", "Shenandoah"]
COLLECTORS += ["Shenandoah ShenandoahGCMode=generational"]
COLLECTORS += [f"{name} +ExplicitGCInvokesConcurrent" for name in ("ConcMarkSweep", "G1")]
# In a tight heap, one pause may hold several collections.
COLLECTORS += [f"{name} MaxHeapSize=48m" for name in ("Serial", "Parallel", "G1", "Shenandoah")]


def has_collector(jdk: Jdk, collector: str) -> bool:
    command = [str(jdk.java), *collector_flags(collector), "-version"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode == 0 and "Ignoring option" not in done.stdout + done.stderr


@retried
def measure(table: Table, jdk: Jdk, collector: str, folder: Path) -> None:
    log, path = folder / "gc.log", folder / "run.pb.gz"
    with start_pauses(jdk, collector, log) as jvm:
        figures = record_command(jvm, "churn 600", path)
        # These log a full collection as part of the young one that led to it.
        joins = collector.startswith("Serial") and jdk.major <= 11
        pauses = compare_pauses(figures, logged_pauses(jdk, log), joins)
        reading, used, _ = compare_heap(jvm, path)
    table.row(
        jdk.major,
        collector,
        pauses.count,
        f"{pauses.length / 1000:.0f}",
        f"{pauses.place / 1000:.0f}",
        f"{abs(reading['heap_used'] - used) >> 10}",
    )


def run() -> None:
    headings = "Pauses", "Length off, µs", "Start off, µs", "Heap off, KiB"
    table = Table("JDK", "Collector".ljust(42), *headings)
    for jdk in installed_jdks():
        for collector in COLLECTORS:
            if has_collector(jdk, collector):
                with tempfile.TemporaryDirectory() as folder:
                    measure(table, jdk, collector, Path(folder))
