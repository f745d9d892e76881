"""wall, lock and alloc against programs whose answer is known."""

from bench.table import Table, verdict
from harness import all_jdks
from oracle import modes

RATE = 99


def run() -> None:
    table = Table("JDK", f"{'Figure, in percent':44}", "Target ", "Seen", "Verdict")
    for jdk in all_jdks():
        wall = modes.wall(jdk, 5000, RATE)
        lock_run, truth = modes.locks(jdk, 2000, RATE)
        lock = modes.lock_percentages(lock_run.stacks, truth)
        alloc = modes.allocation_percentages(*modes.allocations(jdk, 1200))
        for name, target, margin, seen in (
            ("Samples in the method that is busy 25%", 25, 5, wall["busy"]),
            ("Samples of that thread that are running", 25, 5, wall["running"]),
            ("A parked thread's weight, of that one's", 100, 10, wall["parked"]),
            ("Monitor waits, of the truth", 100, 10, lock["monitor"]),
            ("ReentrantLock waits, of the truth", 100, 10, lock["lock"]),
            ("The larger of two sites that allocate 3 : 1", 75, 6, alloc["three"]),
            ("Bytes, of the JVM's own count", 100, 10, alloc["bytes"]),
        ):
            met = abs(seen - target) <= margin
            table.row(jdk.major, name, f"{target}±{margin}", f"{seen:.1f}", verdict(met))
