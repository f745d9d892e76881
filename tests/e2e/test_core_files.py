"""`jprof stack --core`: crashes, other machines' cores, and damaged ones."""

import gzip
import os
import platform
import shutil
import signal
import struct
from pathlib import Path

import pytest
from cli_support import as_nobody, assert_refused, public_folder
from dump_support import CORE_OPTIONS, DEBUGGED_FRAMES, crash_in_jni, start_sleepers

from harness import JPROF, ROOT, compile_c, default_jdk, run_jprof, start, wait_until
from harness.thread_dump import gcore, jprof_stack, kernel_core, need_kernel_cores, parse_dump

SLEEPERS = ROOT / "tests/native/sleepers.c"
PT_LOAD, PT_NOTE = 1, 4
NOTE_HEADER = 20


@pytest.fixture(scope="module")
def crash():
    with public_folder() as folder:
        yield crash_in_jni(default_jdk(), folder)


def native_core(folder):
    """The core of a copy of the program, and that copy."""
    need_kernel_cores()
    program = Path(shutil.copy(compile_c(SLEEPERS), folder))
    with start_sleepers(program, cwd=folder, **CORE_OPTIONS) as process:
        process.signal(signal.SIGABRT)
        process.wait()
    return kernel_core(folder), program


def segments(core):
    """The type, place in the file, address and size of each."""
    with core.open("rb") as file:
        start, count = struct.unpack_from("<32xQ16xH", file.read(64))
        file.seek(start)
        return list(struct.iter_unpack("<I4xQQ8xQ16x", file.read(56 * count)))


def own_frames(thread):
    frames = (frame.rstrip(")").split("(") for frame in thread.frames() if "Debugged" in frame)
    return [(name, int(place.split(":")[1]) if ":" in place else None) for name, place in frames]


def test_crashing_thread_comes_first_through_the_signal_frame(jdk, scratch):
    core = crash_in_jni(jdk, scratch)
    dump = jprof_stack("--core", core)
    first = dump.threads[0]
    assert 'Killed by SIGABRT in thread "main"' in dump.text
    assert first.name == "main"
    names = [frame.partition("(")[0] for frame in first.frames()]
    assert names.index("abort") < names.index("crash_here") == names.index("Java_Debugged_leaf") - 1
    assert own_frames(first) == DEBUGGED_FRAMES
    assert dump.messages == f"jprof: {len(dump.threads)} threads, {len(dump.threads)} complete\n"

    # With no Java at all. From JDK 11 on, a JVM has its libraries written to its core.
    (scratch / "empty").mkdir()
    alone = jprof_stack("--core", core, "--sysroot", scratch / "empty")
    assert "cannot be opened, such as /" in alone.messages
    if jdk.major == 8:
        assert "libjvm.so is neither at hand nor in the core" in alone.messages
        assert "Debugged.java" not in alone.text
    else:
        assert own_frames(alone.threads[0]) == DEBUGGED_FRAMES
        assert "[incomplete" not in alone.text


def test_needs_no_root(crash):
    crash.chmod(0o644)
    done = as_nobody("stack", "--core", crash)
    assert own_frames(parse_dump(done.stdout).threads[0]) == DEBUGGED_FRAMES


@pytest.mark.sanitize
def test_truncated_core_gives_what_it_holds(crash, scratch):
    whole = jprof_stack("--core", crash)
    cut = Path(shutil.copy(crash, scratch))
    loaded = [segment for segment in segments(crash) if segment[0] == PT_LOAD]

    # The launcher's stack is the last thing in the file.
    (launcher,) = [thread for thread in whole.threads if "JLI_Launch" in str(thread.lines)]
    sp = int(whole.text.split(f"nid={launcher.tid:#x} ")[1].split("[")[1].split("]")[0], 16)
    os.truncate(cut, next(at for _, at, address, size in loaded if 0 <= sp - address < size))
    dump = jprof_stack("--core", cut)
    assert f"the last {crash.stat().st_size - cut.stat().st_size} of its" in dump.messages
    assert f"lacks the stacks of 1 of its {len(whole.threads)} threads" in dump.messages
    for thread, before in zip(dump.threads, whole.threads, strict=True):
        lost = [before.lines[0], "[incomplete: stack page absent]"]
        assert thread.lines == (lost if before is launcher else before.lines)

    os.truncate(cut, loaded[0][1])
    dump = jprof_stack("--core", cut)
    assert {thread.tid for thread in dump.threads} == {thread.tid for thread in whole.threads}
    assert "no Java frames" in dump.messages

    ((_, notes, _, size),) = [segment for segment in segments(crash) if segment[0] == PT_NOTE]
    os.truncate(cut, notes + size // 2)
    dump = jprof_stack("--core", cut)
    assert 0 < len(dump.threads) < len(whole.threads)
    assert "threads and libraries may be missing" in dump.messages

    os.truncate(cut, notes)
    assert_refused(run_jprof("stack", "--core", cut), 1, "truncated", "list of threads")


@pytest.mark.sanitize
def test_sysroot_and_other_builds(scratch):
    core, program = native_core(scratch)
    right = jprof_stack("--core", core)
    assert "in_epoll(sleepers)" in right.text

    sysroot = scratch / "sysroot"
    for path in (
        program,
        *Path(f"/usr/lib/{platform.machine()}-linux-gnu").glob("l[di][-b][lc][i.]*[26]"),
    ):
        copy = sysroot / path.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    # The same code at the same addresses: only the build id tells.
    shutil.copy(
        compile_c(SLEEPERS, "-Din_epoll=impostor", "-Wl,--build-id=0x" + "42" * 20), program
    )
    wrong = jprof_stack("--core", core)
    assert wrong.messages.count(f"{program} is not the build") == 1
    assert "impostor" not in wrong.text
    assert "epoll_wait(libc.so.6)" in wrong.text

    moved = jprof_stack("--core", core, "--sysroot", sysroot)
    assert "warning" not in moved.messages
    for thread, before in zip(moved.threads, right.threads, strict=True):
        assert len(thread.lines) == len(before.lines)
    assert "in_epoll(sleepers)" in moved.text


def test_gcore_of_a_native_process(scratch):
    with start_sleepers() as process:
        core = gcore(process.pid, scratch)
    dump = jprof_stack("--core", core)
    assert dump.messages == "jprof: 3 threads, 3 complete\n"
    assert "in_timed_receive(sleepers)" in dump.text
    assert "Killed" not in dump.text


def test_a_small_core_with_too_many_frames_is_refused(scratch):
    need_kernel_cores()
    program = compile_c(ROOT / "tests/e2e/fleet/hostile.c", "-w")
    with start([program, "circle"], cwd=scratch, **CORE_OPTIONS) as process:
        wait_until(lambda: process.cpu_seconds() > 0.1, "it to reach its loop")
        process.signal(signal.SIGABRT)
        process.wait()
    core = kernel_core(scratch)
    assert "[incomplete: walk too long]" in jprof_stack("--core", core).text

    # The first segment holds the notes, and the first note is the thread with the endless stack.
    (kind, at, _, size), image = segments(core)[0], bytearray(core.read_bytes())
    assert kind == PT_NOTE
    thread = image[at : at + NOTE_HEADER + struct.unpack_from("<4xI", image, at)[0]]
    notes = image[at : at + size] + thread * 2000
    (table,) = struct.unpack_from("<32xQ", image)
    struct.pack_into("<Q", image, table + 8, len(image))
    struct.pack_into("<Q", image, table + 32, len(notes))
    core.write_bytes(image + notes)
    assert_refused(run_jprof("stack", "--core", core), 1, "over 2^24 frames")


def test_files_that_are_not_our_cores(scratch):
    core, _ = native_core(scratch)
    with core.open("rb") as file:
        head = file.read(65536)
    cases = {
        b"": "not a core file",
        b"A fatal error has been detected by the Java Runtime Environment" * 9: "not a core file",
        JPROF.read_bytes()[:4096]: "a program or a library",
        gzip.compress(head): "gzip -d",
        head[:18] + struct.pack("<H", 243) + head[20:]: "a core of another architecture",
        head[:4] + b"\1" + head[5:]: "32-bit",
    }
    for content, phrase in cases.items():
        (scratch / "bad").write_bytes(content)
        assert_refused(run_jprof("stack", "--core", scratch / "bad"), 1, phrase)
    os.mkfifo(scratch / "fifo")
    assert_refused(run_jprof("stack", "--core", scratch / "fifo"), 1, "not a regular file")
    assert_refused(run_jprof("stack", "--core", scratch / "missing"), 1, "No such file")
    assert_refused(run_jprof("stack", "--core", core, "--sysroot", core), 1, "give a folder")
