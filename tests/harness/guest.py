"""Runs a command in a QEMU guest that sees this machine's files, and judges the guest's console.

The guest cannot change those files and has no network. What it writes to RESULTS is kept.
"""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from .cpu import need_x86_64
from .paths import CACHE, JPROF, ROOT
from .process import Process
from .requirements import need, need_program, need_root
from .workloads import JARS

RESULTS = Path("/run/results")
IN_GUEST = "JPROF_IN_GUEST" in os.environ
PYTEST = ("/usr/bin/python3", "-m", "pytest", "-v")
# With a thread for each CPU, QEMU runs stale int3s of the kernel's patching, with no jprof too.
MACHINE = "-accel tcg,thread=single -smp 2 -nodefaults -nic none -display none -no-reboot"
# Every warning and stall reaches the console.
KERNEL_PARAMETERS = "loglevel=5 oops=panic panic=-1 mitigations=off cryptomgr.notests"
# On a busy host the boot would take a late timer for a broken one.
KERNEL_PARAMETERS += " no_timer_check"
# The guest's clock counts instructions, so a busy host makes no timeout and no stall.
OWN_CLOCK = "-icount shift=1"
SILENT_SECONDS = 600
FAULT = re.compile(
    r"\bOops\b|\bBUG\b|WARNING:|KASAN:|UBSAN:|Kernel panic|general protection fault|Call Trace:"
    r"|detected (expedited )?stalls?|blocked for more than|soft lockup|hard LOCKUP"
    r"|DEADLOCK|turning off the locking correctness validator"
)


def kernel_faults(console: str) -> list[str]:
    """The lines with which a kernel reports an oops, a warning, a bad access, lock or stall."""
    return [line for line in console.splitlines() if FAULT.search(line)]


def debian_kernel(name: str) -> Path:
    """One of those in tests/guest/build.mk."""
    need_x86_64("the guests run this machine's programs on an x86-64 kernel")
    kernel = CACHE / f"vmlinuz-{name}"
    need(kernel.exists(), f"the {name} kernel that `make guests` fetches")
    return kernel


@dataclass(frozen=True)
class Board:
    """What a guest runs on."""

    qemu: str = "qemu-system-x86_64"
    # The older board finds its interrupts with a loop that takes a debug kernel minutes.
    options: str = "-M q35 -cpu Nehalem"
    console: str = "ttyS0"
    # For another CPU than this machine's: the folders that make up its root, the first on top.
    layers: tuple[Path, ...] = ()
    jprof: Path = JPROF


LIKE_THIS_MACHINE = Board()


@dataclass
class GuestRun:
    folder: Path

    def read(self, name: str) -> str:
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def status(self) -> int | None:
        """The command's, or None if the guest ended first."""
        return int(self.read("status")) if self.read("status") else None

    def check_kernel(self) -> None:
        """Fails if the kernel reported a fault, or did not last as long as the command."""
        console = self.read("console")
        if faults := kernel_faults(console):
            raise AssertionError(f"the guest's kernel reported {faults[0]!r}:\n{console[-20000:]}")
        if self.status is None:
            raise AssertionError(f"the guest stopped:\n{console}\n{self.read('output')[-5000:]}")

    def test_outcomes(self) -> dict[str, ElementTree.Element | None]:
        """By "module::test", the failure, error or skip in junit.xml, or None for a pass."""
        cases = ElementTree.parse(self.folder / "junit.xml").iter("testcase")
        return {
            f"{case.get('classname')}::{case.get('name')}": next(
                (part for part in case if part.tag in ("failure", "error", "skipped")), None
            )
            for case in cases
            if case.get("name")  # one that was interrupted has none
        }


def _make_initramfs(kernel: Path, folder: Path, board: Board) -> Path:
    root = folder / "initramfs.d"
    for name in ("bin", "dev", "modules"):
        (root / name).mkdir(parents=True)
    busybox = board.layers[-1] / "bin/busybox" if board.layers else need_program("busybox")
    shutil.copy(busybox, root / "bin")
    (root / "bin/sh").symlink_to("busybox")
    shutil.copy(ROOT / "tests/guest/shared-root-init", root / "init")
    (root / "trees").write_text("".join(f"{tree}\n" for tree in (ROOT, CACHE.resolve(), JARS)))
    (root / "layers").write_text("".join(f"{layer.resolve()}\n" for layer in board.layers))
    for module in Path(f"{kernel}.modules").glob("*.ko"):
        shutil.copy(module, root / "modules")
    script = "find . | cpio --quiet -o -H newc >../initramfs"
    subprocess.run(script, shell=True, cwd=root, check=True)
    shutil.rmtree(root)
    return folder / "initramfs"


def _job(command: Sequence[object], board: Board) -> str:
    settings = {name: os.environ.get(name) for name in ("CI", "JAVA_HOME", "JPROF_JDKS", "PATH")}
    settings |= {"JPROF": str(board.jprof), "PYTHONPATH": "tests:tools", "JPROF_IN_GUEST": "1"}
    settings |= {"HOME": "/root", "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
    words = [f"{name}={value}" for name, value in settings.items() if value]
    words = ["env", "--default-signal", "-C", str(ROOT), *words, *map(str, command)]
    return f"echo $$ >pid\nexec {shlex.join(words)}\n"


def _wait_while_it_lives(qemu: Process, run: GuestRun, seconds: float) -> None:
    """A kernel that hangs with its interrupts off says nothing, but its heartbeat ends."""
    beat, heard, deadline = "", time.monotonic(), time.monotonic() + seconds
    while qemu.alive() and time.monotonic() - heard < SILENT_SECONDS:
        time.sleep(0.5)
        if time.monotonic() > deadline:
            (run.folder / "enough").touch()
        if time.monotonic() > deadline + SILENT_SECONDS:
            return
        if beat != (beat := run.read("heartbeat")):
            heard = time.monotonic()


def run_in_guest(
    kernel: Path,
    command: Sequence[object],
    folder: Path,
    parameters: str = "",
    seconds: float = 3600,
    own_clock: bool = True,
    board: Board = LIKE_THIS_MACHINE,
) -> GuestRun:
    """Runs it as root, in the checkout. `folder` gets `console`, `output` and the RESULTS.

    After `seconds` on this machine's clock, the command gets a SIGINT.
    """
    need_root()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "job").write_text(_job(command, board))
    share = "local,security_model=none,multidevs=remap"
    words: list[object] = [need_program(board.qemu), *MACHINE.split(), *board.options.split()]
    words += OWN_CLOCK.split() if own_clock else []
    words += ["-m", "4G", "-serial", f"file:{folder}/console"]
    words += ["-virtfs", f"{share},path=/,mount_tag=host,readonly=on"]
    words += ["-virtfs", f"{share},path={folder},mount_tag=results"]
    words += ["-kernel", kernel, "-initrd", _make_initramfs(kernel, folder, board)]
    words += ["-append", f"console={board.console} {KERNEL_PARAMETERS} {parameters}"]
    run = GuestRun(folder)
    with Process(words) as qemu:
        _wait_while_it_lives(qemu, run, seconds)
        if not qemu.alive() and qemu.wait() != 0:
            raise AssertionError(f"QEMU failed:\n{qemu.output}")
    return run
