"""Runs scripts in an emulated arm64 machine, with Debian's kernels and JDKs."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from harness import ROOT, need
from harness.guest import Board, GuestRun, run_in_guest
from harness.paths import CACHE

PARTS = CACHE / "aarch64"
BUILD = ROOT / "build/aarch64"
STATIC_JPROF = BUILD / "static/jprof"
COMPILER = "aarch64-linux-gnu-gcc"
# It signs return addresses, with a cipher that is cheap to emulate.
CPU = "max,pauth-impdef=on,sve=off"
# With two CPUs, QEMU may starve the one that jprof is on. This has one, on its fastest clock.
PROMPT = "-smp 1 -icount shift=0"


def part(name: str) -> Path:
    """One of those that tests/aarch64/fetch knows."""
    need((PARTS / name).exists(), f"the arm64 guest's {name}, which `make test-aarch64` fetches")
    return PARTS / name


def kernel_image(kernel: str) -> Path:
    """Debian's for "4k" and "16k". Anything else is the path of one."""
    if kernel in ("4k", "16k"):
        return part(f"kernel-{kernel}") / "vmlinuz"
    return Path(kernel).resolve(strict=True)


def jdk_home(major: int) -> Path:
    """As the guest sees it."""
    return Path(f"/usr/lib/jvm/java-{major}-openjdk-arm64")


def jdk_files(major: int) -> Path:
    """The same folder on this machine."""
    return part(f"jdk-{major}") / jdk_home(major).relative_to("/")


def run(
    command: Sequence[object],
    name: str,
    majors: Sequence[int] = (),
    *,
    kernel: str = "4k",
    root: str = "root",
    cpu: str = CPU,
    seconds: float = 1800,
    jprof: Path = STATIC_JPROF,
    prompt: bool = False,
) -> GuestRun:
    """Runs it with these JDKs installed. What it leaves is in build/aarch64/guests/NAME."""
    need(jprof.exists(), f"{jprof}, which `make ARCH=aarch64 all static` builds")
    # Debian 12's own C library serves the JDKs that are older than it.
    libc = [] if majors and set(majors) <= {11, 17} else ["new-libc"]
    layers = tuple(map(part, [*(f"jdk-{major}" for major in majors), *libc, root]))
    options = f"-M virt -cpu {cpu} {PROMPT if prompt else ''}"
    board = Board("qemu-system-aarch64", options, "ttyAMA0", layers, jprof)
    folder = BUILD / "guests" / name
    shutil.rmtree(folder, ignore_errors=True)
    image = kernel_image(kernel)
    done = run_in_guest(image, command, folder, seconds=seconds, own_clock=not prompt, board=board)
    done.check_kernel()
    return done


def run_script(
    script: str,
    name: str,
    majors: Sequence[int] = (),
    *,
    kernel: str = "4k",
    root: str = "root",
    cpu: str = CPU,
) -> GuestRun:
    """Runs lines of bash that must succeed, after tests/aarch64/prelude."""
    command = ["bash", "-c", f". tests/aarch64/prelude\n{script}"]
    done = run(command, name, majors, kernel=kernel, root=root, cpu=cpu)
    if done.status != 0:
        raise AssertionError(f"the script failed in {done.folder}:\n{done.read('output')[-5000:]}")
    return done
