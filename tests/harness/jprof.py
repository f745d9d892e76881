"""Runs the jprof under test."""

import json
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .folded import Folded, parse_folded
from .paths import JPROF
from .process import TIMEOUT, Process
from .requirements import need_root


def run_jprof(*args: object, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs any jprof command to its end, whatever its status. Keywords go to subprocess.run."""
    options = {"timeout": TIMEOUT, "encoding": "utf-8", **options}
    return subprocess.run([JPROF, *map(str, args)], capture_output=True, check=False, **options)


def report_stacks(*args: object) -> Folded:
    """The stacks of `jprof report ARGS`, which must succeed."""
    done = run_jprof("report", *args, "-o", "-")
    if done.returncode != 0:
        raise AssertionError(done.stderr)
    return parse_folded(done.stdout)


@dataclass
class Run:
    stacks: Folded
    stats: dict[str, Any]
    # All that jprof, and a command that it started, printed.
    messages: str


class Profiler(Process):
    """jprof in the background, asked for folded stacks and --stats. `prefix` wraps the command."""

    def __init__(self, *args: object, prefix: Sequence[object] = (), **popen: Any) -> None:
        need_root()
        self._folder = tempfile.TemporaryDirectory(prefix="jprof-test-")
        self._folded = Path(self._folder.name, "out.folded")
        self._stats = Path(self._folder.name, "stats.json")
        outputs = ["-o", self._folded, "--stats", self._stats]
        super().__init__([*prefix, JPROF, *outputs, *args], **popen)

    def result(self, status: int = 0, timeout: float = TIMEOUT) -> Run:
        """Waits for jprof to end with this exit status."""
        if self.wait(timeout) != status:
            raise AssertionError(f"{self.command} gave {self.popen.returncode}:\n{self.output}")
        stacks = parse_folded(self._folded.read_text(encoding="utf-8"))
        return Run(stacks, json.loads(self._stats.read_text()), self.output)

    def stop(self) -> Run:
        """Presses Ctrl-C."""
        self.signal(signal.SIGINT)
        return self.result()

    def kill(self) -> None:
        super().kill()
        self._folder.cleanup()


def profile(*args: object, status: int = 0, **options: Any) -> Run:
    """Runs `jprof ARGS` to its end."""
    with Profiler(*args, **options) as profiler:
        return profiler.result(status)


def profile_until(enough: Callable[[Folded], object], *args: object, rounds: int = 30) -> Folded:
    """Adds up runs of `jprof ARGS` until there is enough: a loaded machine only takes longer."""
    stacks = Folded()
    for _ in range(rounds):
        stacks.update(profile(*args).stacks)
        if enough(stacks):
            return stacks
    raise AssertionError(f"not enough after {rounds} runs:\n{stacks.describe()}")
