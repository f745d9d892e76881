"""The daemon's limits, and those of samples that wait for a file."""

import contextlib
import ctypes
import os
import signal
import time
import urllib.error
from pathlib import Path

import pytest
from backends import Otlp, Pyroscope, Refusal
from programs import HERE
from stores import add_window, sample
from wire import stored, totals

from harness import compile_c, incomplete_reason, run_jprof, start, wait_until
from harness.daemon import Daemon, clean_environment, http

LOADING = "file still loading"
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207


@pytest.mark.parametrize(("asked", "minutes"), [(59 * 60, 59), (24 * 3600, 60)])
def test_retry_after_is_obeyed_up_to_an_hour(asked, minutes, store, idle):
    def refuse(_request):
        raise Refusal(429, headers={"Retry-After": asked})

    add_window(store, 1, [sample("main")])
    env = {"LD_PRELOAD": str(compile_c(HERE / "long_waits.c", "-shared", "-fPIC"))}
    with Otlp(refuse) as backend, Daemon(store, *idle, *backend.option, env=env) as daemon:
        wait_until(lambda: "waiting for" in daemon.output, "the uploader to rest")
        daemon.stop()
    assert f"waiting for {minutes} minutes" in daemon.output


@pytest.mark.sanitize
def test_a_label_may_have_1024_bytes(store, busy):
    longest = "é" * 512
    args = ("daemon", "--store", store, *busy, "-d", "100ms", "--label", f"note={longest}x")
    done = run_jprof(*args, env=clean_environment())
    assert (done.returncode, "1 to 1024 bytes" in done.stderr) == (2, True), done.stderr
    with (
        Pyroscope() as backend,
        Daemon(store, *busy, *backend.option, "--label", f"note={longest}") as daemon,
    ):
        wait_until(lambda: backend.samples, "a sample")
        daemon.stop()
    assert {each.labels["note"] for each in [*backend.samples, *stored(store)]} == {longest}


@contextlib.contextmanager
def first_thread_stopped(pid):
    """As by a debugger. A signal would stop the other threads too."""

    def ptrace(request):
        assert ctypes.CDLL(None).ptrace(request, pid, None, None) == 0

    ptrace(PTRACE_SEIZE)
    ptrace(PTRACE_INTERRUPT)
    os.waitpid(pid, 0)
    try:
        yield
    finally:
        ptrace(PTRACE_DETACH)


def test_healthz_fails_while_sampling_is_stalled(store, idle):
    def health():
        # Asking costs CPU time, and the answer takes half a minute to change.
        time.sleep(0.5)
        try:
            return 200, http(f"{daemon.url}/healthz")
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    with Daemon(store, *idle) as daemon:
        assert health() == (200, b"ok\n")
        with first_thread_stopped(daemon.pid):
            wait_until(lambda: health() == (503, b"sampling has stalled\n"), "a failure")
        wait_until(lambda: health() == (200, b"ok\n"), "the recovery")
        daemon.stop()


@contextlib.contextmanager
def after_samples_in_a_hanging_file(count, daemon, cgroup, folder):
    """Enters once the daemon has that many, of 64 KiB each, and no more can come."""

    def received():
        metrics = daemon.metrics()
        return metrics["jprof_samples_taken_total"] - metrics["jprof_samples_lost_total"]

    frame = compile_c(HERE / "large_frame.c", "-c", name="large_frame.o")
    program = compile_c(HERE / "hostile.c", "-w", "-Wl,--wrap=main", frame)
    with start(["unshare", "--mount", program, "files", folder]) as process:
        (cgroup / "cgroup.procs").write_text(str(process.pid))
        wait_until(lambda: received() >= count or time.sleep(0.1), "samples")
        process.signal(signal.SIGSTOP)
        wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text(), "its stop")
        yield


def assert_marked_as_loading(store):
    assert LOADING in map(incomplete_reason, totals(stored(store)))


def test_a_sample_does_not_wait_for_its_file_for_ever(cgroup, store, tmp_path):
    # Too few samples to reach 8 MiB, and no window's end to hurry them.
    with Daemon(store, "--cgroup", cgroup, "-F", 5, "--interval", "1h") as daemon:
        with after_samples_in_a_hanging_file(3, daemon, cgroup, tmp_path):
            wait_until(
                lambda: (
                    daemon.metric("jprof_samples_incomplete_total", reason=LOADING)
                    or time.sleep(0.5)
                ),
                "a sample to give up",
            )
        daemon.stop()
    assert_marked_as_loading(store)


def test_only_8_mib_of_samples_wait_for_a_file(cgroup, store, tmp_path):
    fitting = (8 << 20) // (64 << 10)
    with Daemon(store, "--cgroup", cgroup, "-F", 499, "--interval", "200ms") as daemon:
        with after_samples_in_a_hanging_file(2 * fitting, daemon, cgroup, tmp_path):
            daemon.await_windows(3)
            metrics = daemon.metrics()
        daemon.stop()
    settled = metrics["jprof_samples_total"] + metrics["jprof_samples_lost_total"]
    assert metrics["jprof_samples_taken_total"] - settled <= fitting
    assert_marked_as_loading(store)
