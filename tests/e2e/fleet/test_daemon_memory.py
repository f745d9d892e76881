"""The daemon frees what it no longer needs of a process, and its profiles are none the worse."""

import contextlib
import os
from pathlib import Path

import pytest
from wire import read_pprof

from harness import (
    default_jdk,
    java_command,
    parse_folded,
    run_jprof,
    start,
    start_java,
    start_workload,
    wait_until,
)
from harness.cgroup import in_cgroup, temporary_cgroup
from harness.daemon import Daemon, clean_environment, windows
from harness.process import stat_field
from oracle.bytecode import Bytecode
from oracle.tally import Tally

SERVICE = b"OTEL_SERVICE_NAME=first"
ENV_START = 50


def overwrite_service(pid):
    """As a program does that sets its own title."""
    with open(f"/proc/{pid}/environ", "rb") as environ:
        address = stat_field(pid, ENV_START) + environ.read().index(SERVICE)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(address)
        memory.write(b"x" * len(SERVICE))


@pytest.mark.sanitize
def test_stacks_waits_and_labels_outlive_the_caches(store):
    jdk = default_jdk()
    named = clean_environment(OTEL_SERVICE_NAME="first")
    with (
        start_workload("javac", jdk) as one,
        start_workload("javac", jdk) as two,
        start_java(jdk, "Waiting", 1, "still") as parked,
        start(["sh", "-c", "echo ready; read line"], env=named) as shell,
    ):
        pids = ",".join(str(process.pid) for process in (one, two, parked, shell))
        options = ("-p", pids, "-e", "cpu,wall", "-F", 1999, "--interval", "500ms")
        with Daemon(store, *options) as daemon:
            daemon.await_windows(2)
            overwrite_service(shell.pid)
            daemon.await_metric("jprof_cache_renewals_total")
            daemon.await_windows(2)
            first = len(windows(store))
            daemon.await_windows(4)
            daemon.stop()
    later = windows(store)[first:]

    def report(event):
        options = ("-e", event, "--lines", "--annotate", "--all-frames", "-o", "-")
        return parse_folded(run_jprof("report", *later, *options).stdout)

    stacks = report("cpu")
    assert stacks.matching(r"JavaCompiler\.compile"), stacks.describe()
    Tally(stacks, Bytecode(jdk, stacks).check).require(right=0.9, wrong=0.005)
    assert report("wall").matching(r"Thread\.run.*Waiting\.parkedThroughout.*LockSupport\.park")
    # These slept all through, in the processes whose frames were renumbered.
    finalizers = report("wall").matching(r"FinalizerThread\.run")
    assert len({stack[0] for stack in finalizers}) == 3, finalizers.describe()
    assert finalizers.matching(r"ReferenceQueue\.remove") == finalizers
    samples = [sample for path in later for sample in read_pprof(path.read_bytes()).samples]
    labels = [sample.labels for sample in samples if sample.labels.get("pid") == str(shell.pid)]
    assert {each["service"] for each in labels} == {"first"}


@pytest.mark.parametrize("events", ["cpu", "wall,lock,alloc"])
def test_a_jvm_that_has_ended_is_let_go(store, events):
    """Also where a window is briefer than the time between two readings of its figures."""

    def is_held():
        links = []
        for descriptor in Path(f"/proc/{daemon.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                links.append(os.readlink(descriptor))
        return f"/proc/{jvm.pid}/mem" in links

    with (
        temporary_cgroup() as cgroup,
        Daemon(store, "--cgroup", cgroup, "--interval", "200ms", "-e", events) as daemon,
    ):
        with start([*in_cgroup(cgroup), *java_command(default_jdk(), "Spin")]) as jvm:
            wait_until(lambda: daemon.metric("jprof_jvms_total"), "the JVM")
            seen = daemon.metric("jprof_windows_total")
            wait_until(lambda: daemon.metric("jprof_windows_total") > seen + 5, "windows")
            assert is_held()
        wait_until(lambda: not is_held(), "its memory to be closed", 20)
        daemon.stop()
