"""What tests must know of the CPU that they run on."""

import platform
from dataclasses import dataclass
from pathlib import Path

from .requirements import Missing


@dataclass(frozen=True)
class Cpu:
    # What a uprobe puts at the start of a function.
    breakpoint: bytes
    # The kernel's functions that take a uprobe's trap, and any system call.
    trap_handler: str
    syscall_handler: str
    # As GDB names it.
    frame_pointer: str
    sys_bpf: int
    sys_perf_event_open: int
    # The folder of its library in async-profiler's jar.
    async_profiler: str
    # Whether jprof puts a watchpoint on a JVM, to see each collection pause.
    watches_pauses: bool


CPU = {
    "x86_64": Cpu(
        breakpoint=b"\xcc",
        trap_handler="exc_int3",
        syscall_handler="do_syscall_64",
        frame_pointer="rbp",
        sys_bpf=321,
        sys_perf_event_open=298,
        async_profiler="linux-x64",
        watches_pauses=True,
    ),
    "aarch64": Cpu(
        breakpoint=b"\xa0\x00\x20\xd4",
        trap_handler="el0_dbg",
        syscall_handler="el0_svc",
        frame_pointer="x29",
        sys_bpf=280,
        sys_perf_event_open=241,
        async_profiler="linux-arm64",
        watches_pauses=False,
    ),
}[platform.machine()]


def need_x86_64(why: str) -> None:
    """Skips on another CPU, under CI=true too: nothing that is installed there would help."""
    if platform.machine() != "x86_64":
        raise Missing(f"needs x86-64: {why}")


def need_steppable_atomics(is_musl: bool) -> None:
    """A single step makes Arm's store-exclusive fail, so a loop of it never ends.

    musl always uses it, and glibc does on a CPU that lacks the atomics of Armv8.1.
    """
    if is_musl or "atomics" not in Path("/proc/cpuinfo").read_text().split():
        need_x86_64("this C library's atomics cannot be single-stepped")


def need_pause_watchpoint() -> None:
    if not CPU.watches_pauses:
        raise Missing(f"jprof has no watchpoint for pauses on {platform.machine()}")
