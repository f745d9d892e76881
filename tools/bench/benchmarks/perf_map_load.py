"""Loading a perf map of a million lines."""

import random
import tempfile
from pathlib import Path

from harness import profile, start

from ..table import Table, verdict

LINES = 1_000_000
BASE = 0x7F00_0000_0000
# The bytes over which the lines are scattered.
SHAPES = {"no lines": 0, "4 MB, nearly all superseded": 4 << 20, "2 GB, most kept": 2 << 30}


def write_map(path: Path, space: int) -> None:
    draw = random.Random(1).randrange
    with path.open("w") as file:
        for line in range(LINES if space else 0):
            name = f"void com.example.Service{line}.handle(int)"
            file.write(f"0x{BASE + draw(space):016x} 0x{draw(32, 1024):016x} {name}\n")


def run() -> None:
    table = Table("Lines scattered over".ljust(28), "CPU s added", "MB added", "Under 1 s")
    with tempfile.TemporaryDirectory() as folder, start(["sleep", 600], ready=None) as idle:
        path, empty = Path(folder, "perf.map"), None
        for name, space in SHAPES.items():
            write_map(path, space)
            stats = profile("-p", idle.pid, "-d", 0.01, "--code-map", path).stats
            empty = empty or stats
            seconds = stats["cpu_seconds"] - empty["cpu_seconds"]
            megabytes = (stats["max_rss_bytes"] - empty["max_rss_bytes"]) / 1e6
            if space:
                table.row(name, f"{seconds:.2f}", f"{megabytes:.0f}", verdict(seconds < 1))
