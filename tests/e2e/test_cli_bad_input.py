"""Whatever is wrong gets one line with its cause and its fix, before profiling starts."""

import os
import threading
from pathlib import Path

import pytest
from cli_support import (
    NO_PID,
    as_nobody,
    assert_refused,
    in_altered_host,
    pretend_file,
    run,
    start_burner,
)

from harness import JPROF, need_root, run_jprof, start, wait_until

USAGE_ERRORS = {
    "": "nothing to profile",
    "-p": "-p needs a value",
    "-p 0": "-p takes pids",
    "-p -5": "-p takes pids",
    "-p PID,": "-p takes pids",
    "-p 4294967297": "-p takes pids",
    "-p PID -d 0": "above zero",
    "-p PID -d -1": "such as 30, 0.5, 500ms or 2m, not '-1'",
    "-p PID -d 5x": "not '5x'",
    "-p PID -F 0": "-F takes a whole number from 1",
    "-p PID -F 99.5": "not '99.5'",
    "-p PID -e cpuu": "unknown event 'cpuu'",
    "-p PID --stack-limit 17M": "from 4K to 16M",
    "-p PID --stack-limit lots": "such as 8192, 64K or 1M",
    "-p PID --include (": "--include",
    "-p PID -o out.png": ".folded",
    "-p PID -o same.txt --stats same.txt": "its own file",
    "-p PID --cgroup /nowhere": "exclude each other",
    "-p PID -- true": "a command excludes",
    "-p PID --": "needs a command",
    "-p PID --thraeds": "did you mean '--threads'?",
    "-p PID -threads": "did you mean '--threads'?",
    "-p PID --durration=5": "did you mean '--duration'?",
    "-p PID --threads=4": "--threads takes no value",
    "-p PID --xyzzy": "unknown option '--xyzzy': see 'jprof --help'",
    "-p PID list": "'list' must come first",
    "4242": "-p PID",
    "java -cp . Main": "put -- before it",
    "docter": "did you mean 'doctor'?",
    "doctor --pdi PID": "did you mean '--pid'?",
    "list extra": "see 'jprof list --help'",
    "report --bsae x": "did you mean '--base'?",
    "--\x1b[31m": "'--?[31m'",
}


@pytest.fixture(scope="module")
def idle():
    need_root()
    with start_burner("idle") as process:
        yield process.pid


@pytest.mark.sanitize
@pytest.mark.parametrize("line", USAGE_ERRORS)
def test_wrong_usage(line, tmp_path):
    done = run_jprof(*line.replace("PID", str(NO_PID)).split(), cwd=tmp_path)
    assert_refused(done, 2, USAGE_ERRORS[line])


@pytest.mark.sanitize
def test_no_such_process(idle, tmp_path):
    done = run_jprof("-p", f"{idle},{NO_PID}", "-o", tmp_path / "out.folded")
    assert_refused(done, 1, "no such process", str(NO_PID), "jprof list")
    assert list(tmp_path.iterdir()) == []


def test_zombie():
    need_root()
    with start(["true"], ready=None) as zombie:
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        assert_refused(run_jprof("-p", zombie.pid), 1, "has exited")


def test_thread_id_for_a_pid():
    need_root()
    finished = threading.Event()
    thread = threading.Thread(target=finished.wait)
    thread.start()
    try:
        done = run_jprof("-p", wait_until(lambda: thread.native_id, "the thread's id"))
    finally:
        finished.set()
    assert_refused(done, 1, "is a thread", f"-p {os.getpid()}")


def test_name_that_matches_no_jvm():
    assert_refused(run_jprof("-p", "NoSuchMainClass"), 1, "no JVM matches", "jprof list")


def test_bad_cgroup_or_code_map(idle, tmp_path):
    assert_refused(run_jprof("--cgroup", tmp_path), 1, "not a cgroup v2 folder", "findmnt")
    assert_refused(run_jprof("--cgroup", tmp_path / "gone"), 1, "No such file", "/sys/fs/cgroup")
    assert_refused(run_jprof("-p", idle, "--code-map", "lvie"), 1, "auto, live, agent")


def test_user_without_privileges(idle):
    assert_refused(as_nobody("-p", idle), 1, "needs root", "sudo")
    assert_refused(as_nobody("--", "echo", "ran"), 1, "needs root", "sudo")


def test_root_without_capabilities(idle):
    done = run("setpriv", "--bounding-set=-sys_admin,-bpf", JPROF, "-p", idle)
    assert_refused(done, 1, "lacks CAP_BPF: add", "--cap-add")
    done = run("setpriv", "--bounding-set=-sys_admin,-perfmon", JPROF, "-p", idle)
    assert_refused(done, 1, "lacks CAP_PERFMON: add", "--cap-add")


def test_root_of_a_user_namespace(idle):
    done = run("unshare", "--map-root-user", JPROF, "-p", idle)
    assert_refused(done, 1, "refuses BPF", "on the host")


def test_no_btf(idle):
    done = in_altered_host("mount -t tmpfs none /sys/kernel/btf", "-p", idle)
    assert_refused(done, 1, "no BTF", "CONFIG_DEBUG_INFO_BTF")


def test_lockdown(idle):
    script = """mount -t tmpfs none /sys/kernel; mkdir /sys/kernel/security
        echo 'none integrity [confidentiality]' > /sys/kernel/security/lockdown"""
    assert_refused(in_altered_host(script, "-p", idle), 1, "lockdown=integrity")


def test_kernel_that_can_freeze(idle, tmp_path):
    script = pretend_file(tmp_path, "/proc/sys/kernel/osrelease", "6.1.0-9-amd64")
    script += pretend_file(tmp_path, "/proc/sys/kernel/version", "#1 SMP Debian 6.1.27-1")
    done = in_altered_host(script, "-p", idle)
    assert_refused(done, 1, "6.1.27 can freeze", "6.1.36", "--allow-unsafe-kernel")

    done = in_altered_host(script, "-p", idle, "-d", "10ms", "--allow-unsafe-kernel")
    assert done.returncode == 0, done.stderr


def test_the_kernel_is_known_with_its_sysctls_hidden():
    done = in_altered_host("mount -t tmpfs none /proc/sys", "doctor")
    assert "Linux {}.{}.".format(*os.uname().release.split(".")) in done.stdout


def test_rate_above_the_kernels_limit(idle):
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    done = run_jprof("-p", idle, "-F", limit + 1)
    assert_refused(done, 1, "above the kernel's limit", "kernel.perf_event_max_sample_rate")


@pytest.mark.parametrize("option", ["-o", "--stats"])
@pytest.mark.parametrize("name", ["missing/out.folded", "folder.folded", "/proc/out.folded"])
def test_unwritable_output(option, name, tmp_path):
    (tmp_path / "folder.folded").mkdir()
    done = run_jprof(option, name, "--", "touch", "ran", cwd=tmp_path)
    assert_refused(done, 1, f"cannot write {name}", "another path")
    assert [path.name for path in tmp_path.iterdir()] == ["folder.folded"]


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("no-such-program", "full path"),
        ("./data", "must be an executable"),
        ("./script", "interpreter is missing"),
        ("data", "put ./ before it"),
    ],
)
def test_command_that_cannot_run(command, fix, tmp_path):
    need_root()
    (tmp_path / "data").touch()
    (tmp_path / "script").write_text("#!/no/such/shell\n")
    (tmp_path / "script").chmod(0o755)
    (tmp_path / "out.folded").write_text("earlier 1\n")
    done = run_jprof("-o", "out.folded", "--", command, cwd=tmp_path, env={"PATH": "/usr/bin"})
    assert_refused(done, 1, f"cannot run '{command}'", fix)
    assert (tmp_path / "out.folded").read_text() == "earlier 1\n"
