"""Starts programs, reads what they print, and always ends them."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from .compile import compile_java
from .jdks import Jdk

T = TypeVar("T")
# Only a broken test waits this long, so it can be generous to a loaded machine.
TIMEOUT = 120.0


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = TIMEOUT) -> T:
    """Polls until `probe` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:.0f} s for {what}")
        time.sleep(0.02)
    return result


def stat_field(pid: int, number: int) -> int:
    """Numbered as in proc(5). The name, field 2, may hold spaces and brackets."""
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[number - 3])


def cpu_ticks(pid: int) -> int:
    return stat_field(pid, 14) + stat_field(pid, 15)


class Process:
    """A child in a process group of its own, which leaving the `with` block kills.

    Its stdout and stderr gather in `lines`. Other keywords go to subprocess.Popen.
    """

    def __init__(self, command: Sequence[object], **popen: Any) -> None:
        self.command = [str(word) for word in command]
        self.lines: list[str] = []
        self._next_line = 0
        self.popen = subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            **popen,
        )
        self.pid = self.popen.pid
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self.popen.stdout
        with self.popen.stdout as output:
            for line in output:
                self.lines.append(line.rstrip("\n"))

    @property
    def output(self) -> str:
        return "\n".join(self.lines)

    def alive(self) -> bool:
        return self.popen.poll() is None

    def expect(self, pattern: str, timeout: float = TIMEOUT) -> re.Match[str]:
        """Waits for the next line in which `pattern` is found."""

        def next_match() -> re.Match[str] | None:
            ended = not self._reader.is_alive()
            while self._next_line < len(self.lines):
                self._next_line += 1
                if match := re.search(pattern, self.lines[self._next_line - 1]):
                    return match
            if ended:
                raise RuntimeError(f"{self.command} ended before {pattern!r}:\n{self.output}")
            return None

        return wait_until(next_match, f"{pattern!r} from {self.command}", timeout)

    def send(self, line: str) -> None:
        assert self.popen.stdin
        print(line, file=self.popen.stdin, flush=True)

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def cpu_seconds(self) -> float:
        return cpu_ticks(self.pid) / os.sysconf("SC_CLK_TCK")

    def wait(self, timeout: float = TIMEOUT) -> int:
        """Waits for the exit status and the last output."""
        status = self.popen.wait(timeout)
        self._reader.join(5)
        return status

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()
        with contextlib.suppress(BrokenPipeError):
            assert self.popen.stdin
            self.popen.stdin.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def start(command: Sequence[object], ready: str | None = "^ready", **popen: Any) -> Process:
    """Starts a command and, unless `ready` is None, waits for a line that matches it."""
    process = Process(command, **popen)
    try:
        if ready is not None:
            process.expect(ready)
    except BaseException:
        process.kill()
        raise
    return process


def java_command(
    jdk: Jdk,
    program: str | Path,
    *args: object,
    flags: Sequence[str] = (),
    classpath: Sequence[Path] = (),
) -> list[str]:
    """The command that runs tests/java/PROGRAM.java, or a source file, compiled if need be."""
    path = ":".join(map(str, [compile_java(program, classpath=classpath), *classpath]))
    return [str(jdk.java), *flags, "-cp", path, Path(program).stem, *map(str, args)]


def start_java(
    jdk: Jdk,
    program: str | Path,
    *args: object,
    flags: Sequence[str] = (),
    classpath: Sequence[Path] = (),
    ready: str | None = "^ready",
    **popen: Any,
) -> Process:
    command = java_command(jdk, program, *args, flags=flags, classpath=classpath)
    return start(command, ready, **popen)
