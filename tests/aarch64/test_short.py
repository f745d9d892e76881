"""The build for aarch64, in brief: the oracle on two JDKs, and each build on the other's files."""

import shutil

import pytest

from e2e.dump_support import crash_in_jni
from harness import JPROF, ROOT, default_jdk, need_program
from harness.compile import JAVA_SOURCES, run_tool
from harness.thread_dump import SMALL_JVM, parse_dump
from oracle.tally import RIGHT, WRONG, require_of

from . import guest
from .trial import FAR_CODE, SIGNING, Trial, java, jni_library

pytestmark = pytest.mark.guest
CALLS = ["Java_Debugged_leaf", *(f"Debugged.{name}" for name in ("leaf", "inner", "outer", "up"))]
CALLS += ["Java_Debugged_down", "Debugged.down", "Debugged.main"]


def by_both_builds(*args):
    """What they print, which must be the same."""
    own = run_tool(JPROF, *args)
    assert run_tool(need_program("qemu-aarch64"), guest.STATIC_JPROF, *args) == own
    return own


@pytest.mark.parametrize(("major", "flag"), [(17, FAR_CODE), (25, SIGNING)], ids=["far", "signed"])
def test_generated_program(major, flag):
    def trial():
        tally = Trial(major, 8, [flag]).generated()
        tally.demand(tally.samples > 1000, "too few samples")
        return tally

    require_of(trial, RIGHT, WRONG)


def test_both_builds_replay_every_case_alike():
    cases = sorted((ROOT / "tests/replay").glob("*.json.gz"))
    assert sum(case.name.startswith("aarch64") for case in cases) >= 20
    assert len(by_both_builds("replay", *cases).splitlines()) == len(cases)


def check_crash(*args):
    text = by_both_builds("stack", "--core", *args)
    names = [frame.partition("(")[0] for frame in parse_dump(text).threads[0].frames()]
    assert [name for name in names if "Debugged" in name] == CALLS
    assert names.index("abort") < names.index("crash_here")
    assert "[incomplete" not in text


def test_both_builds_read_a_core_of_this_machine(tmp_path):
    check_crash(crash_in_jni(default_jdk(), tmp_path))


def check_core_of_the_guest(**machine):
    library = jni_library(JAVA_SOURCES / "debugged.c").resolve()
    command = java(25, "Debugged", library, "crash", flags=[*SMALL_JVM, "-Xbatch", SIGNING])
    script = f"""
        mkdir root; cp -L --parents {library} /usr/lib/aarch64-linux-gnu/{{libc.so.6,ld-*}} root
        ulimit -c unlimited
        (cd /tmp; MALLOC_ARENA_MAX=1 {command} >log 2>&1) || cp /tmp/core* core
    """
    done = guest.run_script(script, "core", [25], **machine)
    root = done.folder / "root"
    shutil.copytree(guest.jdk_files(25), root / guest.jdk_home(25).relative_to("/"), symlinks=True)
    check_crash(done.folder / "core", "--sysroot", root)
    shutil.rmtree(done.folder)


def test_both_builds_read_a_core_of_the_guest():
    check_core_of_the_guest()
