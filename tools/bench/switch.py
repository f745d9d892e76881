"""Turns a running sampler off and on in a moment, through its perf events."""

import contextlib
import ctypes
import fcntl
import os
import struct
from collections.abc import Iterator
from pathlib import Path

SYS_PIDFD_GETFD = 438
PERF_EVENT_IOC_ENABLE = 0x2400
PERF_EVENT_IOC_DISABLE = 0x2401
PERF_EVENT_IOC_PERIOD = 0x40082404
NEVER_NS = 10**15


def perf_events(pid: int) -> Iterator[int]:
    """Their descriptors in that process."""
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if str(path.readlink()) == "anon_inode:[perf_event]":
                yield int(path.name)


def _tell_events(pid: int, request: int, argument: int = 0) -> None:
    libc = ctypes.CDLL(None)
    process = os.pidfd_open(pid)
    for number in perf_events(pid):
        # An event may have closed with its thread, or have no period.
        if (event := libc.syscall(SYS_PIDFD_GETFD, process, number, 0)) >= 0:
            with contextlib.suppress(OSError):
                fcntl.ioctl(event, request, struct.pack("Q", argument) if argument else 0)
            os.close(event)
    os.close(process)


def enable_own(events: list[int], on: bool) -> None:
    for event in events:
        fcntl.ioctl(event, PERF_EVENT_IOC_ENABLE if on else PERF_EVENT_IOC_DISABLE)


def enable(pid: int, on: bool) -> None:
    _tell_events(pid, PERF_EVENT_IOC_ENABLE if on else PERF_EVENT_IOC_DISABLE)


def set_rate(pid: int, rate: int, on: bool) -> None:
    """For jprof, which takes a disabled event for a CPU that was offline, and opens another."""
    _tell_events(pid, PERF_EVENT_IOC_PERIOD, 10**9 // rate if on else NEVER_NS)
