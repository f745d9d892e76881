"""Names and lines of native frames, wherever they are kept, through the real profiler."""

import os
import platform
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from cli_support import attributed

from harness import (
    ROOT,
    Folded,
    Profiler,
    compile_c,
    incomplete_reason,
    java_command,
    need,
    need_program,
    need_root,
    profile,
    profile_until,
    start,
    wait_until,
)
from harness.compile import cached, run_tool
from harness.stripped_jdk import stripped_copy

NATIVE = ROOT / "tests/native"
NAMED = "^_start;.*;main;use;run;outer;spin"
STRIPPED = r"^_start;.*;main;use;run;\[libchain.so\];\[libchain.so\]"
QUICK = ["-F", 999, "-d", 0.2]


def chain(*flags, compiler="gcc"):
    flags = ["-g", "-shared", "-fPIC", *flags]
    return compile_c(NATIVE / "chain.c", *flags, name="libchain.so", compiler=compiler)


def host(compiler="gcc"):
    return compile_c(NATIVE / "library_host.c", compiler=compiler)


def sample(*args, **options):
    """The stacks and the messages of as many short runs as give 30 samples."""
    stacks = Folded()
    for _ in range(100):
        run = profile(*args, **options)
        stacks.update(attributed(run.stacks))
        if stacks.total() >= 30:
            return stacks, run.messages
    raise AssertionError(f"too few samples:\n{run.messages}")


def sample_library(library, *args, **options):
    with start([host(), library]) as target:
        return sample("-p", target.pid, *QUICK, *args, **options)


def assert_mostly(stacks, pattern):
    assert stacks.matching(pattern).total() > 0.8 * stacks.total(), stacks.describe()


def split(library, folder, debug_file, *, link=False):
    """A stripped copy of `library` in `folder`, and its debug information in `debug_file`."""
    stripped = folder / library.name
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run_tool("objcopy", "--only-keep-debug", "--compress-debug-sections", library, debug_file)
    extra = [f"--add-gnu-debuglink={debug_file}"] if link else []
    run_tool("objcopy", "--strip-all", *extra, library, stripped)
    return stripped


def build_id(library):
    return re.search(r"Build ID: (\w+)", run_tool("readelf", "-n", library))[1]


def chain_with_lines():
    """The pattern of the chain's stack under --lines, from the marks in its source."""
    source = (NATIVE / "chain.c").read_text().splitlines()
    marks = ((re.search(r"line: (\w+)", text), n) for n, text in enumerate(source, 1))
    line = {mark[1]: n for mark, n in marks if mark}
    return ";".join(f"{name}:{line[name]}" for name in ["run", "outer", "inlined", "spin"])


def test_a_stripped_library_keeps_its_exported_names():
    assert_mostly(sample_library(chain("-s"))[0], STRIPPED)


@pytest.mark.parametrize(
    ("compiler", "flag"), [("gcc", "-gdwarf-5"), ("gcc", "-gdwarf-4"), ("clang", "-gdwarf-5")]
)
def test_lines_and_inlined_functions(compiler, flag):
    stacks, _ = sample_library(chain(flag, compiler=compiler), "--lines")
    assert_mostly(stacks, chain_with_lines())


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_is_demangled(compiler):
    library = compile_c(NATIVE / "codec.cpp", "-g", "-shared", "-fPIC", compiler=compiler)
    box = "codec::Box<int>::"
    stacks, _ = sample_library(library, "--lines")
    assert_mostly(stacks, rf"run:\d+;codec::grind:\d+;{box}stir:\d+;{box}churn")


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("place", "flag"), [(".", "-Wl,--build-id"), (".debug", "-Wl,--build-id=none")]
)
def test_debuglink(tmp_path, place, flag):
    library = split(chain(flag), tmp_path, tmp_path / place / "libchain.debuginfo", link=True)
    assert_mostly(sample_library(library, "--lines")[0], chain_with_lines())


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_debug_file_of_another_build_is_named_and_not_used(tmp_path, flag):
    debug_file = tmp_path / "libchain.debuginfo"
    library = split(chain(flag), tmp_path, debug_file, link=True)
    run_tool("objcopy", "--only-keep-debug", chain(flag, "-DSPIN=impostor"), debug_file)
    stacks, messages = sample_library(library)
    assert_mostly(stacks, STRIPPED)
    assert f"{debug_file} does not match" in messages


def test_a_symbol_table_with_no_functions_does_not_hide_the_debug_file(tmp_path):
    library = split(chain(), tmp_path, tmp_path / "libchain.debuginfo", link=True)
    run_tool("objcopy", "--add-symbol", "variable=.data:0,global,object", library)
    assert ".symtab" in run_tool("readelf", "-S", library)
    assert_mostly(sample_library(library)[0], NAMED)


def test_no_process_chooses_the_debug_file_of_another(tmp_path):
    libraries = [tmp_path / name / "libchain.so" for name in ("forger", "victim")]
    debug_files = [library.with_suffix(".debuginfo") for library in libraries]
    split(chain(), libraries[0].parent, debug_files[0], link=True)
    libraries[1].parent.mkdir()
    os.link(libraries[0], libraries[1])
    shutil.copy(debug_files[0], debug_files[1])
    run_tool("objcopy", "--redefine-sym", "spin=forged", debug_files[0])
    with start([host(), libraries[0]]) as forger, start([host(), libraries[1]]) as victim:
        options = ("-p", f"{forger.pid},{victim.pid}", *QUICK)
        stacks = profile_until(lambda seen: seen.matching(";outer;").total() > 200, *options)
    for process, leaf in [(forger, "forged"), (victim, "spin")]:
        own = stacks.matching(rf"^[^;]*\b{process.pid}\b.*;outer;")
        assert own.total() == own.matching(f";outer;{leaf}").total() > 0, stacks.describe()


def test_dwarf_that_dwz_has_moved_to_a_shared_file(tmp_path):
    libraries = [shutil.copy(chain(), tmp_path / name) for name in ["a.so", "b.so"]]
    run_tool(need_program("dwz"), "-m", tmp_path / "shared.debug", *libraries)
    assert_mostly(sample_library(libraries[0], "--lines")[0], chain_with_lines())


def test_minidebuginfo(tmp_path):
    symbols = tmp_path / "symbols"
    library = split(chain(), tmp_path, symbols)
    run_tool("objcopy", "--strip-debug", symbols)
    run_tool("xz", symbols)
    run_tool("objcopy", "--add-section", f".gnu_debugdata={symbols}.xz", library)
    assert_mostly(sample_library(library)[0], NAMED)


def test_a_container_with_musl_and_a_build_id_folder_of_its_own(tmp_path):
    need_root()
    library = chain("-Wl,--build-id", compiler=need_program("musl-gcc"))
    name = build_id(library)
    split(library, tmp_path, tmp_path / f"usr/lib/debug/.build-id/{name[:2]}/{name[2:]}.debug")
    (tmp_path / "lib").mkdir()
    shutil.copy(f"/lib/ld-musl-{platform.machine()}.so.1", tmp_path / "lib")
    shutil.copy(host("musl-gcc"), tmp_path)
    inside = ["unshare", "--mount", f"--root={tmp_path}", "--setuid=65534"]
    tmp_path.chmod(0o755)
    with start([*inside, "/library_host", "/libchain.so"]) as target:
        assert_mostly(sample("-p", target.pid, *QUICK)[0], NAMED)


def test_the_hosts_build_id_folder_names_libc():
    name = build_id(f"/lib/{platform.machine()}-linux-gnu/libc.so.6")
    need(Path(f"/usr/lib/debug/.build-id/{name[:2]}/{name[2:]}.debug").exists(), "libc6-dbg")
    assert_mostly(sample_library(chain())[0], "__libc_start_main;__libc_start_call_main;main")


def test_a_fifo_in_place_of_a_debug_file_holds_nothing_up(tmp_path):
    debug_file = tmp_path / "libchain.debuginfo"
    library = split(chain(), tmp_path, debug_file, link=True)
    debug_file.unlink()
    os.mkfifo(debug_file)
    assert_mostly(sample_library(library)[0], STRIPPED)


def debuginfod_environment(tmp_path, port):
    return {
        "PATH": os.environ["PATH"],
        "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
        "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
    }


# The server has no option to listen on loopback alone, so it gets a network of its own.
PRIVATE_NETWORK = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_debuginfod(tmp_path):
    need_root()
    library = split(chain(), tmp_path, tmp_path / "served/libchain.debug")
    server = [need_program("debuginfod"), "-d", ":memory:", "-p", 8002, "-F", tmp_path / "served"]
    bare = {"PATH": os.environ["PATH"]}
    with start([*PRIVATE_NETWORK, *server], ready="started http", env=bare) as daemon:
        there = ["nsenter", f"--net=/proc/{daemon.pid}/ns/net"]
        url = f"http://127.0.0.1:8002/buildid/{build_id(library)}/debuginfo"
        probe = [*there, "curl", "--noproxy", "*", "-sfo", "/dev/null", url]
        wait_until(lambda: subprocess.run(probe, check=False).returncode == 0, "the index")
        options = {"prefix": there, "env": debuginfod_environment(tmp_path, 8002)}
        # On a loaded machine the download may outlast a run.
        wait_until(lambda: sample_library(library, **options)[0].matching(NAMED), "names")


def test_a_debuginfod_that_never_answers_costs_only_names(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = debuginfod_environment(tmp_path, silent.getsockname()[1])
        assert_mostly(sample_library(chain("-s"), env=environment)[0], STRIPPED)


@pytest.mark.parametrize("replacement", [None, "-DSPIN=impostor"], ids=["deleted", "replaced"])
def test_a_library_that_has_left_the_disk(tmp_path, replacement):
    library = Path(shutil.copy(chain(), tmp_path))
    with start([host(), library]) as target:
        library.unlink()
        if replacement:
            shutil.copy(chain(replacement), library)
        assert_mostly(sample("-p", target.pid, *QUICK)[0], NAMED)


def test_a_jvm_whose_libjvm_was_stripped_and_then_replaced(tmp_path, any_jdk):
    home = tmp_path / "jdk"
    libjvm = stripped_copy(any_jdk, home)
    with start([home / "bin/java", *java_command(any_jdk, "Spin")[1:]]) as jvm:
        libjvm.unlink()
        shutil.copy(chain(), libjvm)
        assert f"{libjvm} (deleted)" in Path(f"/proc/{jvm.pid}/maps").read_text()
        stacks = profile_until(lambda s: s.matching("Spin").total() > 30, "-p", jvm.pid, *QUICK)
    assert stacks.share(incomplete_reason) < 0.1, stacks.describe()


@pytest.mark.sanitize
@pytest.mark.sanitize
@pytest.mark.parametrize("late", [False, True], ids=["prompt", "late"])
def test_libraries_opened_in_turn_at_one_address(late):
    first, second = chain(), chain("-DSPIN=second")
    # A jprof that is stopped meanwhile has loaded no library by the time that it is replaced.
    delay = ["sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID', "sh"] if late else []
    stacks, _ = sample("-F", 999, "--", *delay, host(), 30, first, second, first, second)
    named = stacks.matching(";run;outer;(spin|second)")
    assert_mostly(stacks.matching(";use;(run|\\[)"), "_start;.*;run;outer;(spin|second)")
    assert 0.15 < named.share(lambda stack: "second" in stack) < 0.85


@pytest.mark.parametrize(("compiler", "overlay"), [("gcc", False), ("musl-gcc", True)])
def test_processes_that_are_gone_before_their_samples_are_walked(tmp_path, compiler, overlay):
    for folder in ["lower", "upper", "merged"]:
        (tmp_path / folder).mkdir()
    for file in [host(compiler), chain(compiler=compiler)]:
        shutil.copy(file, tmp_path / "lower")
    script = "for i in $(seq 20); do ./library_host 2 ./libchain.so; done"
    mount = "mount -t overlay overlay -o lowerdir=upper:lower merged && cd merged"
    enter = f"{mount if overlay else 'cd lower'} && echo ready && read line"
    stacks = Folded()
    # Like a container, the namespace and the shell outlive them. Else no path leads to the files.
    with start(["unshare", "--mount", "sh", "-c", enter], cwd=tmp_path) as holder:
        shell = ["nsenter", "--target", holder.pid, "--mount", "--wd", "sh", "-c"]

        def enough():
            with Profiler("-F", 999, "--", *shell, f"{script}; echo done; read line") as profiler:
                profiler.expect("^done")
                profiler.signal(signal.SIGINT)
                stacks.update(profiler.result(128 + signal.SIGINT).stacks)
            return stacks.matching(r";run|libchain").total() >= 30

        wait_until(enough, "30 samples")
    assert_mostly(stacks.matching(r";run|libchain"), "_start;.*;main;use;run;outer;spin")


def test_endless_mappings_leave_the_other_process_whole():
    script = (
        "import mmap\n"
        "kept = [mmap.mmap(-1, 4096, prot=mmap.PROT_EXEC) for _ in range(20000)]\n"
        "print('ready', flush=True)\n"
        "while True: mmap.mmap(-1, 4096, prot=mmap.PROT_EXEC)"
    )
    with start([sys.executable, "-c", script]) as hog, start([host(), chain()]) as target:
        pids = f"{hog.pid},{target.pid}"
        stacks = profile_until(
            lambda s: attributed(s).matching("library_host").total() > 30, "-p", pids, *QUICK
        )
    assert_mostly(attributed(stacks).matching("library_host"), r"\];_start;.*;run;outer;spin")


def test_a_library_with_a_damaged_header_ends_only_its_own_walks(tmp_path):
    library = Path(shutil.copy(chain(), tmp_path))
    with start([host(), library]) as target:
        with library.open("r+b") as file:
            file.write(b"junk")
        stacks, _ = sample("-p", target.pid, *QUICK)
    assert_mostly(stacks, r"\[libchain.so\]")
    assert {incomplete_reason(stack) for stack in stacks} <= {None, "unreadable file"}


@pytest.mark.parametrize("flags", ["", "-s -w"], ids=["plain", "stripped"])
def test_go(flags):
    source = NATIVE / "gopher.go"
    command = [need_program("go"), "build", f"-ldflags={flags}", "-o"]
    folder = cached(
        "gopher", [flags, source.read_bytes()], lambda out: run_tool(*command, out, source)
    )
    with start([folder / "gopher"]) as target:
        stacks, _ = sample("-p", target.pid, *QUICK)
    assert_mostly(stacks, "^runtime.goexit;runtime.main;main.main;main.outer;main.spin")


def test_kernel_frames_have_names_and_lose_only_those_without_cap_syslog():
    with start(["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M"], ready=None) as target:
        named, _ = sample("-p", target.pid, *QUICK)
        without = ["setpriv", "--bounding-set=-syslog", "--inh-caps=-syslog"]
        hidden, messages = sample("-p", target.pid, *QUICK, prefix=without)
    assert_mostly(named, r";read;.*;vfs_read_\[k\]")
    if "hides its addresses" in messages:
        assert_mostly(hidden, r";read;\[unknown\]_\[k\]")
    else:
        assert_mostly(hidden, r";read;.*;vfs_read_\[k\]")
