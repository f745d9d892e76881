"""Writing and reading folded and pprof files of 100,000 distinct stacks, and of ten times that.

The stacks are those of the flame_graph benchmark. Each figure is a whole `jprof report`, the
reading of its input included, and the best of three.
"""

import shutil
import tempfile
from pathlib import Path

from bench.benchmarks.flame_graph import LINEAR, SIZES, run_command, write_stacks
from bench.table import Table, verdict
from harness import JPROF

Cost = tuple[float, float]


def best_of(*command: object) -> Cost:
    return min(run_command(*command) for _ in range(3))


def measure(folder: Path, size: int) -> dict[str, Cost]:
    folded, pprof = folder / f"{size}.folded", folder / f"{size}.pb.gz"
    write_stacks(folded, size)
    jobs: dict[str, list[object]] = {
        "folded to pprof": [folded, "-o", pprof],
        "pprof to pprof": [pprof, "-o", folder / "copy.pb.gz"],
        "pprof to folded": [pprof, "-o", "-"],
        "pprof to table": [pprof, "--top", 20],
        "diff to table": [pprof, "--base", pprof, "--top", 20],
    }
    return {name: best_of(JPROF, "report", *arguments) for name, arguments in jobs.items()}


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = (measure(folder, size) for size in SIZES)
        headings = ["100,000", "Under 1 s", "1,000,000", "Time growth", "Memory growth"]
        table = Table("Job".ljust(15), *(heading.ljust(16) for heading in headings))
        for job, cost in small.items():
            growth = [after / before for before, after in zip(cost, large[job], strict=True)]
            table.row(
                job,
                "{:.2f} s, {:.0f} MB".format(*cost),
                verdict(cost[0] < 1),
                "{:.2f} s, {:.0f} MB".format(*large[job]),
                *(f"{factor:.1f}x: {verdict(factor <= LINEAR)}" for factor in growth),
            )
        if shutil.which("go"):
            run_command("go", "tool", "-n", "pprof")  # may have to build it first
            peer = run_command("go", "tool", "pprof", "-top", folder / f"{SIZES[0]}.pb.gz")
            ratios = (
                theirs / ours for theirs, ours in zip(peer, small["pprof to table"], strict=True)
            )
            print(
                "\n`go tool pprof -top` on 100,000: {:.1f} s and {:.0f} MB, "
                "{:.0f} and {:.0f} times jprof's table".format(*peer, *ratios)
            )
