"""jprof and its peers as context managers: each samples a JVM for the length of its block.

Each yields a profile, which is filled when the block ends.
"""

import contextlib
import ctypes
import os
import struct
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from harness import Folded, Jdk, Profiler, need_program, parse_folded
from harness.compile import cached, run_tool

ASYNC_PROFILER = "tools.profiler:async-profiler:4.5"
SYS_PERF_EVENT_OPEN = 298
PERF_TYPE_SOFTWARE = 1
PERF_COUNT_SW_CPU_CLOCK = 0
PERF_ATTR_SIZE = 64


def async_profiler_library() -> Path:
    def fetch(folder: Path) -> None:
        where = [f"-Dartifact={ASYNC_PROFILER}", f"-DoutputDirectory={folder}"]
        run_tool(need_program("mvn"), "--quiet", "--batch-mode", "dependency:copy", *where)
        with zipfile.ZipFile(next(folder.glob("*.jar"))) as jar:
            jar.extract(member, folder)

    member = "linux-x64/libasyncProfiler.so"
    return cached("async-profiler", [ASYNC_PROFILER], fetch) / member


@contextlib.contextmanager
def async_profiler(jdk: Jdk, pid: int, rate: int) -> Iterator[Folded]:
    def tell(options: str) -> None:
        library = async_profiler_library()
        answer = run_tool(jdk.tool("jcmd"), pid, "JVMTI.agent_load", library, f'"{options}"')
        if "return code: 0" not in answer:
            raise RuntimeError(f"async-profiler refused {options}: {answer}")

    stacks = Folded()
    with tempfile.NamedTemporaryFile(suffix=".collapsed") as output:
        tell(f"start,event=cpu-clock,interval={10**9 // rate}")
        yield stacks
        tell(f"stop,collapsed,file={output.name}")
        stacks.update(parse_folded(Path(output.name).read_text()))


@contextlib.contextmanager
def jprof(pid: int, rate: int) -> Iterator[Folded]:
    """Sampling starts a moment after the block does."""
    stacks = Folded()
    with Profiler("-p", pid, "-F", rate) as profiler:
        yield stacks
        stacks.update(profiler.stop().stacks)


@contextlib.contextmanager
def bare_timer(tid: int, rate: int) -> Iterator[Folded]:
    """The timer interrupt that every sampler pays for, on one thread, recording nothing."""
    fields = (PERF_TYPE_SOFTWARE, PERF_ATTR_SIZE, PERF_COUNT_SW_CPU_CLOCK, 10**9 // rate)
    attributes = ctypes.create_string_buffer(struct.pack("IIQQ", *fields), PERF_ATTR_SIZE)
    any_cpu = no_group = -1
    libc = ctypes.CDLL(None, use_errno=True)
    event = libc.syscall(SYS_PERF_EVENT_OPEN, attributes, tid, any_cpu, no_group, ctypes.c_ulong(0))
    if event < 0:
        raise OSError(ctypes.get_errno(), "perf_event_open failed")
    try:
        yield Folded()
    finally:
        os.close(event)
