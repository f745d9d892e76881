"""Tells whether a function of a running process has a uprobe."""

import os
from pathlib import Path

from .compile import run_tool
from .cpu import CPU
from .requirements import need_program


def has_uprobe(pid: int, file_name: str, symbol: str) -> bool:
    """`file_name` is that of a position-independent file which the process has mapped."""
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    first = next(line for line in maps if line.endswith(f"/{file_name}"))
    table = run_tool(need_program("nm"), "-p", first.split(maxsplit=5)[5]).splitlines()
    offset = next(int(line[:16], 16) for line in table if line.endswith(f" {symbol}"))
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        address = int(first.split("-")[0], 16) + offset
        return os.pread(memory.fileno(), len(CPU.breakpoint), address) == CPU.breakpoint
