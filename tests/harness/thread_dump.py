"""Takes thread dumps and core files, and parses jstack's layout, whoever wrote it."""

import contextlib
import re
import resource
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from .compile import run_tool
from .jdks import Jdk
from .jprof import run_jprof
from .requirements import need, need_program

# These keep a core at about 200 MB, most of it holes.
SMALL_JVM = [
    "-Xmx32m",
    "-XX:CompressedClassSpaceSize=16m",
    "-XX:ReservedCodeCacheSize=16m",
    "-XX:ActiveProcessorCount=2",
]
SMALL_MALLOC = {"MALLOC_ARENA_MAX": "1"}
HEADER = re.compile(
    r'"(?P<name>.*)" (?:#(?P<id>\d+) (?:\[\d+\] )?(?P<daemon>daemon )?prio=(?P<priority>\d+) )?'
    r".*tid=(?P<address>0x\w+) nid=(?P<tid>\w+) "
)
JAVA_PLACE = re.compile(r"\((Native Method|Unknown Source|.*\.java(:\d+)?)\)$")


@dataclass
class Thread:
    name: str
    tid: int
    # Its Java id, whether it is a daemon, its priority and its JavaThread; () for other threads.
    identity: tuple[object, ...]
    state: str = ""
    # "at ..." for a frame, "- ..." for a lock, and whatever else is indented by a tab.
    lines: list[str] = field(default_factory=list)

    def frames(self) -> list[str]:
        return [line[3:] for line in self.lines if line.startswith("at ")]

    def java_frames(self) -> list[str]:
        return [frame for frame in self.frames() if JAVA_PLACE.search(frame)]

    def java_lines(self) -> list[str]:
        """What jstack would show: the Java frames, and the locks between them."""
        return [line for line in self.lines if line[0] == "-" or JAVA_PLACE.search(line)]

    def user_lines(self) -> list[str]:
        return [line for line in self.lines if not line.endswith("(kernel)")]


@dataclass
class Dump:
    text: str
    messages: str
    threads: list[Thread]
    deadlocks: set[frozenset[str]]

    def __getitem__(self, name: str) -> Thread:
        (thread,) = [thread for thread in self.threads if thread.name == name]
        return thread


def _stable(line: str) -> str:
    """Leaves out what jprof does not print: modules, and the numbers of generated classes."""
    line = re.sub(r"\([\w.]+@[^/]*/", "(", line)
    line = re.sub(r"(\$\$Lambda|LambdaForm\$\w+)(\$\d+)?/\w+", r"\1", line)
    return re.sub(r"\(a \[L(.*);\)", r"(a \1[])", line).replace("(a [I)", "(a int[])")


def parse_dump(text: str, messages: str = "") -> Dump:
    """Of the platform threads."""
    listing, *cycles = text.split("Found one Java-level deadlock:")
    threads = []
    for line in listing.split("\nVirtual threads: ")[0].splitlines():
        if header := HEADER.match(line):
            identity = header.group("id", "daemon", "priority", "address") if header["id"] else ()
            threads.append(Thread(header["name"], int(header["tid"], 0), identity))
        elif state := re.match(r" +java.lang.Thread.State: (.*)", line):
            threads[-1].state = state[1]
        elif line.startswith("\t"):
            threads[-1].lines.append(_stable(line.strip()))
    deadlocks = {frozenset(re.findall(r'which is held by "(.*)"', cycle)) for cycle in cycles}
    return Dump(text, messages, threads, deadlocks)


def jprof_stack(*args: object) -> Dump:
    done = run_jprof("stack", *args)
    assert done.returncode == 0, done.stderr
    return parse_dump(done.stdout, done.stderr)


def jstack(jdk: Jdk, pid: int) -> Dump:
    quick = ["-J-XX:TieredStopAtLevel=1", "-J-Dfile.encoding=UTF-8", "-J-Dstdout.encoding=UTF-8"]
    return parse_dump(run_tool(jdk.tool("jstack"), *quick, pid))


def gcore(pid: int, folder: Path) -> Path:
    run_tool(
        need_program("gdb"),
        "-nx",
        "-batch",
        "--readnever",
        "-p",
        pid,
        "-ex",
        f"gcore {folder}/gcore",
    )
    return folder / "gcore"


def allow_core() -> None:
    """For preexec_fn. `need_kernel_cores` tells whether it can."""
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_CORE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def need_kernel_cores() -> None:
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    need(pattern.startswith("core"), "a kernel.core_pattern of core, or one that starts so")
    # sudo lowers the hard limit to 0.
    may_dump = subprocess.run(["sh", "-c", "ulimit -c unlimited"], check=False).returncode == 0
    need(may_dump, "CAP_SYS_RESOURCE, to lift the limit on core files")


def kernel_core(folder: Path) -> Path:
    """The core of a process that has died in this folder."""
    (core,) = folder.glob("core*")
    return core
