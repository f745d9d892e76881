"""jprof and its peers as context managers: each samples a JVM for the length of its block.

Each yields a `Sampling`, whose stacks are filled when the block ends.
"""

import contextlib
import ctypes
import os
import re
import signal
import struct
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench.switch import enable, enable_and_run, enable_own, perf_events
from harness import Folded, Jdk, Process, Profiler, need_program, parse_folded, wait_until
from harness.compile import run_tool
from harness.cpu import CPU
from jfr.recordings import async_profiler_library

PERF_TYPE_SOFTWARE = 1
PERF_COUNT_SW_CPU_CLOCK = 0
PERF_ATTR_SIZE = 64


@dataclass
class Sampling:
    switch: Callable[[bool], None] | None  # on or off
    stacks: Folded = field(default_factory=Folded)


def load_agent(jdk: Jdk, pid: int, library: Path, options: str) -> None:
    answer = run_tool(jdk.tool("jcmd"), pid, "JVMTI.agent_load", library, f'"{options}"')
    if "return code: 0" not in answer:
        raise RuntimeError(f"{library.name} refused {options}: {answer}")


@contextlib.contextmanager
def async_profiler(jdk: Jdk, pid: int, rate: int, event: str = "") -> Iterator[Sampling]:
    """`event` replaces the options that ask for CPU samples."""
    tell = partial(load_agent, jdk, pid, async_profiler_library())
    sampling = Sampling(partial(enable, pid))
    with tempfile.NamedTemporaryFile(suffix=".collapsed") as output:
        tell("start," + (event or f"event=cpu-clock,interval={10**9 // rate}"))
        yield sampling
        tell(f"stop,collapsed,file={output.name}")
        sampling.stacks.update(parse_folded(Path(output.name).read_text()))


def _has_perf_events(process: Process) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return bool(list(perf_events(process.pid)))
    return False


@contextlib.contextmanager
def running_jprof(pid: int, rate: int, *flags: object) -> Iterator[Profiler]:
    """Sampling starts a moment after the block does. The caller stops it."""
    with Profiler("-p", pid, "-F", rate, *flags) as profiler:
        wait_until(lambda: _has_perf_events(profiler), "jprof to start")
        yield profiler


@contextlib.contextmanager
def jprof(pid: int, rate: int, *flags: object) -> Iterator[Sampling]:
    with running_jprof(pid, rate, *flags) as profiler:
        sampling = Sampling(partial(enable_and_run, profiler.pid))
        yield sampling
        profiler.signal(signal.SIGCONT)
        sampling.stacks.update(profiler.stop().stacks)


@contextlib.contextmanager
def perf(jdk: Jdk, pid: int, rate: int) -> Iterator[Sampling]:
    """By frame pointers and a perf map. The JVM needs -XX:+PreserveFramePointer."""
    stacks = Folded()
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "perf.data")
        options = ["-e", "cpu-clock", "-F", rate, "-g", "-N", "--no-bpf-event", "-o", data]
        with Process([need_program("perf"), "record", *options, "-p", pid]) as recorder:
            wait_until(lambda: _has_perf_events(recorder), "perf to start")
            yield Sampling(partial(enable, recorder.pid), stacks)
            recorder.signal(signal.SIGINT)
            recorder.wait()
        run_tool(jdk.tool("jcmd"), pid, "Compiler.perfmap")
        text = run_tool("perf", "script", "-i", data, "-F", "ip,sym")
        Path(f"/tmp/perf-{pid}.map").unlink()
    for sample in text.strip().split("\n\n"):
        stacks[tuple(reversed(re.findall(r"([\w.$]+)(?:\(.*)?$", sample, re.M)))] += 1


@contextlib.contextmanager
def jfr(jdk: Jdk, pid: int) -> Iterator[Sampling]:
    """Only its method sampler, at its shortest period, with its default depth of 64."""
    stacks = Folded()
    event = "+jdk.ExecutionSample#"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "run.jfr")
        settings = ["settings=none", f"{event}enabled=true", f"{event}period=1ms"]
        run_tool(jdk.tool("jcmd"), pid, "JFR.start", "name=bench", *settings)
        yield Sampling(None, stacks)
        run_tool(jdk.tool("jcmd"), pid, "JFR.stop", "name=bench", f"filename={file}")
        summary = run_tool(jdk.tool("jfr"), "summary", file)
    stacks[("jdk.ExecutionSample",)] = int(re.findall(r"jdk\.ExecutionSample +(\d+)", summary)[0])


@contextlib.contextmanager
def bare_timer(rate: int, tids: Sequence[int] = ()) -> Iterator[Sampling]:
    """The interrupt that every sampler pays for, recording nothing: on threads or each CPU."""
    fields = (PERF_TYPE_SOFTWARE, PERF_ATTR_SIZE, PERF_COUNT_SW_CPU_CLOCK, 10**9 // rate)
    attributes = ctypes.create_string_buffer(struct.pack("IIQQ", *fields), PERF_ATTR_SIZE)
    any_cpu = any_thread = no_group = -1
    no_flags = ctypes.c_ulong(0)
    libc = ctypes.CDLL(None, use_errno=True)
    each_cpu = [(any_thread, cpu) for cpu in os.sched_getaffinity(0)]
    events = []
    with contextlib.ExitStack() as stack:
        for tid, cpu in [(tid, any_cpu) for tid in tids] or each_cpu:
            event = libc.syscall(CPU.sys_perf_event_open, attributes, tid, cpu, no_group, no_flags)
            if event < 0:
                raise OSError(ctypes.get_errno(), "perf_event_open failed")
            stack.callback(os.close, event)
            events.append(event)
        yield Sampling(partial(enable_own, events))
