"""Turns a running sampler off and on in a moment, through its perf events."""

import contextlib
import ctypes
import fcntl
import os
import signal
from collections.abc import Iterator
from pathlib import Path

SYS_PIDFD_GETFD = 438
PERF_EVENT_IOC_ENABLE = 0x2400
PERF_EVENT_IOC_DISABLE = 0x2401


def perf_events(pid: int) -> Iterator[int]:
    """Their descriptors in that process."""
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if str(path.readlink()) == "anon_inode:[perf_event]":
                yield int(path.name)


def enable_own(events: list[int], on: bool) -> None:
    for event in events:
        fcntl.ioctl(event, PERF_EVENT_IOC_ENABLE if on else PERF_EVENT_IOC_DISABLE)


def enable(pid: int, on: bool) -> None:
    libc = ctypes.CDLL(None)
    process = os.pidfd_open(pid)
    for number in perf_events(pid):
        # An event may have closed with its thread.
        if (event := libc.syscall(SYS_PIDFD_GETFD, process, number, 0)) >= 0:
            with contextlib.suppress(OSError):
                enable_own([event], on)
            os.close(event)
    os.close(process)


def enable_and_run(pid: int, on: bool) -> None:
    """For jprof, which would replace an event that it found off, as if its CPU had been offline."""
    if not on:
        os.kill(pid, signal.SIGSTOP)
    enable(pid, on)
    if on:
        os.kill(pid, signal.SIGCONT)
