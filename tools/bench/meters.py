"""What a running process costs, by the kernel's account."""

import contextlib
import ctypes
import os
import re
import resource
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import Process
from harness.cpu import CPU

BPF_ENABLE_STATS = 32


@dataclass
class Cost:
    seconds: float = 0
    bpf_seconds: float = 0
    own_seconds: float = 0


def cpu_seconds(pid: int) -> float:
    """Of all its threads, to the nanosecond."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def children_seconds() -> float:
    """The CPU time of the processes that this one has waited for, from exec to exit."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _bpf_seconds(pid: int) -> float:
    total = 0
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += sum(map(int, re.findall(r"^run_time_ns:\s*(\d+)", info.read_text(), re.M)))
    return total / 1e9


@contextlib.contextmanager
def metered(process: Process) -> Iterator[Cost]:
    """The time in its BPF programs and in its own threads, filled in when the block ends."""
    attributes = ctypes.create_string_buffer(8)
    statistics = ctypes.CDLL(None, use_errno=True).syscall(
        CPU.sys_bpf, BPF_ENABLE_STATS, attributes, 8
    )
    if statistics < 0:
        raise OSError(ctypes.get_errno(), "cannot turn on BPF statistics")
    try:
        cost = Cost(time.monotonic(), _bpf_seconds(process.pid), cpu_seconds(process.pid))
        yield cost
        cost.seconds = time.monotonic() - cost.seconds
        cost.bpf_seconds = _bpf_seconds(process.pid) - cost.bpf_seconds
        cost.own_seconds = cpu_seconds(process.pid) - cost.own_seconds
    finally:
        os.close(statistics)


def status_mib(pid: int, field: str) -> float:
    """A field such as VmHWM; 0 once the process has ended."""
    with contextlib.suppress(ProcessLookupError):
        found = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        return int(found[0]) / 1024 if found else 0
    return 0


def peak_mib(process: Process) -> float:
    """Waits for its end."""
    peak = 0.0
    while process.alive():
        peak = max(peak, status_mib(process.pid, "VmHWM"))
        time.sleep(0.01)
    return peak
