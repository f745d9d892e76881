"""The JVM's own figures, held against its logs, its MXBeans and jstat.

`make bench ONLY=jvm_figures` does the same on every JDK and collector.
"""

import contextlib
import ctypes
import os
import re
import signal
import struct
from pathlib import Path

import pytest

from harness import (
    Jdk,
    Process,
    Profiler,
    find_jdk,
    java_command,
    profile,
    report_stacks,
    run_jprof,
    start_java,
    wait_until,
)
from harness.compile import run_tool
from harness.cpu import CPU, need_pause_watchpoint
from harness.daemon import Daemon, windows
from harness.figures import (
    MS,
    collector_flags,
    compare_heap,
    compare_pauses,
    during,
    log_flags,
    logged_pauses,
    read_figures,
    record_command,
    start_pauses,
    tell,
)
from harness.findings import report_findings, share_in
from harness.retries import chance_may_spoil, retried
from harness.stripped_jdk import stripped_copy
from harness.vmstructs import VmStructs

MIB = 1 << 20
# These leave a counted loop without a poll, and compile it before it is timed.
SLOW_LOOPS = ["-XX:+UseSerialGC", "-XX:-UseCountedLoopSafepoints", "-XX:-TieredCompilation"]
SLOW_LOOPS += ["-Xbatch", "-Xmx400m"]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "jvm.log"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.pb.gz"


@pytest.mark.parametrize(
    ("major", "collector"),
    [
        (8, "G1 +ExplicitGCInvokesConcurrent"),
        (11, "Parallel +PerfDisableSharedMem MaxHeapSize=48m"),
        (21, "Shenandoah"),
        (25, "Serial"),
        (25, "Z"),
    ],
)
@retried
def test_pauses_and_the_heap(major, collector, log, path):
    jdk = find_jdk(major)
    with start_pauses(jdk, collector, log) as jvm:
        figures = record_command(jvm, "churn 300", path)
        if CPU.watches_pauses:
            compare_pauses(figures, logged_pauses(jdk, log))
            assert "System.gc()" in {pause.cause for pause in figures.pauses}
            assert not figures.lacks_pauses
        assert all(pause.collector and pause.pid == jvm.pid for pause in figures.pauses)
        reading, _, committed = compare_heap(jvm, path)
    # The MXBean leaves out an empty survivor space.
    with chance_may_spoil():
        assert committed - MIB <= reading["heap_committed"] <= committed * 1.2


@retried
def test_a_command_has_its_pauses_to_the_last_and_a_summary(any_jdk, log, path):
    need_pause_watchpoint()
    flags = [*collector_flags("G1"), *log_flags(any_jdk, "G1", log)]
    command = java_command(any_jdk, "Pauses", "churn 400", "collect 1", flags=flags)
    with Profiler("-e", "lock", "-o", path, "--", *command) as profiler:
        profiler.result()
    figures, logged = read_figures(path), logged_pauses(any_jdk, log)
    assert sum(pause.count for pause in figures.pauses) == len(logged)
    assert figures.pauses[-1].cause == "System.gc()"
    assert "full" in figures.pauses[-1].collector

    printed = run_jprof("report", path, "--top", 1)
    summary = re.search(
        r"pauses: (\d+), ([\d.]+) ms in all, longest \D*([\d.]+) ms", printed.stderr
    )
    assert "pauses" not in printed.stdout
    with chance_may_spoil():
        assert summary, printed.stderr
        total, longest = (kind(pause.duration for pause in logged) / MS for kind in (sum, max))
        assert int(summary[1]) == len(logged)
        assert float(summary[2]) == pytest.approx(total, rel=0.15, abs=3)
        assert float(summary[3]) == pytest.approx(longest, rel=0.15, abs=1)
    assert "safepoints, until last read: " in printed.stderr or not figures.moved("safepoints")
    assert re.search(r"heap in use, when read: \d+ to \d+ MiB, of up to \d+ MiB", printed.stderr)


def test_merged_runs_have_only_their_own_safepoints(any_jdk, log, tmp_path):
    paths = [tmp_path / "first.pb.gz", tmp_path / "second.pb.gz"]
    with start_pauses(any_jdk, "Serial", log) as jvm:
        first = record_command(jvm, "collect 2", paths[0])
        tell(jvm, "collect 5")
        second = record_command(jvm, "collect 3", paths[1], "-e", "cpu,wall")
    safepoints = first.moved("safepoints") + second.moved("safepoints")
    merged = run_jprof("report", *paths, "--top", 1).stderr
    assert "pauses: 5, " in merged and f"safepoints: {safepoints}, " in merged
    chosen = run_jprof("report", paths[1], "--top", 1, "--match", f"pid={jvm.pid}").stderr
    assert "pauses: 3, " in chosen
    assert "pauses" not in run_jprof("report", paths[1], "--top", 1, "--match", "pid=1").stderr


@retried
def test_without_counters_there_are_still_pauses(any_jdk, log, path):
    need_pause_watchpoint()
    with start_pauses(any_jdk, "G1 -UsePerfData", log) as jvm:
        figures = record_command(jvm, "churn 300", path)
    compare_pauses(figures, logged_pauses(any_jdk, log))
    assert {(pause.collector, pause.cause) for pause in figures.pauses} == {("G1", "")}
    assert not figures.readings


def stop_in_a_pause(jvm):
    tables = VmStructs(jvm.pid)
    [flag] = [name for name in tables.names() if name.endswith("_gc_active")]
    collecting = tables.read(tables["Universe::_collectedHeap"]) + tables[flag]

    def is_stopped_in_a_pause():
        jvm.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, jvm.pid, os.WSTOPPED)
        return tables.read(collecting, 1) or jvm.signal(signal.SIGCONT)

    jvm.send("collect 1000000")
    wait_until(is_stopped_in_a_pause, "a pause")


def test_a_pause_that_outlasts_the_run_is_cut_to_it(any_jdk, log, path):
    need_pause_watchpoint()
    with start_pauses(any_jdk, "Serial", log) as jvm:
        stop_in_a_pause(jvm)
        profile("-p", jvm.pid, "-d", 0.1, "-o", path)
    figures = read_figures(path)
    assert [(p.start, p.start + p.duration) for p in figures.pauses] == [
        (figures.start, figures.end)
    ]
    assert not any("heap_used" in reading for reading in figures.readings)


@contextlib.contextmanager
def every_watchpoint_taken(pid):
    """As by a debugger."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    [tid] = [int(task.name) for task in tasks if (task / "comm").read_text() == "VM Thread\n"]
    breakpoint_type, only_user_mode, on_write = 5, 0x60, 2
    fields = (breakpoint_type, 72, 0, 0, 0, 0, only_user_mode, 0, on_write, 0x1000, 1)
    attributes = struct.pack("IIQQQQQIIQQ", *fields)
    syscall = ctypes.CDLL(None).syscall
    with contextlib.ExitStack() as opened:
        while (fd := syscall(CPU.sys_perf_event_open, attributes, tid, -1, -1, 0)) >= 0:
            opened.callback(os.close, fd)
        yield


def test_without_a_watchpoint_a_pause_that_outlasts_the_run_is_said_to_lack(any_jdk, log, path):
    with start_pauses(any_jdk, "Serial", log) as jvm, every_watchpoint_taken(jvm.pid):
        stop_in_a_pause(jvm)
        profile("-p", jvm.pid, "-d", 0.1, "-o", path)
    assert read_figures(path).lacks_pauses


@retried
def test_without_a_watchpoint_pauses_are_summed(any_jdk, log, path):
    with start_pauses(any_jdk, "Parallel", log, "-Xmn4m") as jvm, every_watchpoint_taken(jvm.pid):
        figures = record_command(jvm, "churn 300", path)
    logged = during(figures, logged_pauses(any_jdk, log))
    assert sum(pause.count for pause in figures.pauses) == len(logged) == figures.moved("pauses")
    assert sum(pause.duration for pause in figures.pauses) == figures.moved("pause_ns")
    with chance_may_spoil():
        assert any(pause.count > 1 for pause in figures.pauses)
        for pause in figures.pauses:
            ends = [other.start + other.duration - pause.start for other in logged]
            assert sum(0 < end < pause.within + MS for end in ends) >= pause.count
        [full] = [pause for pause in figures.pauses if "full" in pause.collector]
        assert full.within == full.duration


def test_the_daemon_sums_short_pauses_and_loses_none(any_jdk, log, tmp_path):
    with (
        start_pauses(any_jdk, "Serial", log, "-Xmn1m") as jvm,
        Daemon(tmp_path / "store", "-p", jvm.pid, "--interval", 1) as daemon,
    ):
        tell(jvm, "churn 400")
        daemon.await_windows(1)
        tell(jvm, "collect 1")
        daemon.stop()
    each = [read_figures(window) for window in windows(tmp_path / "store")]
    logged = [pause for pause in logged_pauses(any_jdk, log) if pause.start > each[0].start]
    pauses = [pause for window in each for pause in window.pauses]
    assert sum(pause.count for pause in pauses) == len(logged) > 400
    assert sum(window.moved("pauses") for window in each) == len(logged)
    assert all(len(window.readings) == 2 for window in each)
    assert all(sum(p.duration < 10 * MS for p in window.pauses) <= 101 for window in each)


def logged_safepoints(log, figures):
    """For each of the run: its whole time, and that to reach it."""
    text = log.read_text()
    old = re.findall(
        r"\[(\d+)ns\].*stopped: ([\d.]+) seconds, Stopping threads took: ([\d.]+)", text
    )
    new = re.findall(r"\[(\d+)ns\].*Reaching safepoint: (\d+) ns.*Total: (\d+) ns", text)
    every = [(int(at), float(whole) * 1e9, float(wait) * 1e9) for at, whole, wait in old]
    every += [(int(at), int(whole), int(wait)) for at, wait, whole in new]
    return [times for at, *times in every if figures.start < at < figures.end]


def start_slow(jdk, log):
    logging = [f"-Xlog:safepoint:file={log}:timenanos:filecount=0"] if jdk.major > 8 else []
    timeout = ["-XX:+SafepointTimeout", "-XX:SafepointTimeoutDelay=20"]
    return start_java(jdk, "Pauses", flags=[*SLOW_LOOPS, *logging, *timeout])


def awaited_stacks(path, *options):
    return report_stacks(path, "--threads", "--match", "safepoint=awaited", *options)


def of_thread(name):
    return lambda stack: stack[0].startswith(f"[{name} ")


@contextlib.contextmanager
def a_rival_for_its_cpu(pid):
    cpu = str(min(os.sched_getaffinity(0)))
    run_tool("taskset", "-apc", cpu, pid)
    with Process(["taskset", "-c", cpu, "sh", "-c", "while :; do :; done"]):
        yield


@pytest.mark.jdks(11, 25)
@retried
def test_the_thread_that_holds_up_safepoints(jdk, log, path):
    with start_slow(jdk, log) as jvm, a_rival_for_its_cpu(jvm.pid):
        tell(jvm, "warm 1")
        figures = record_command(jvm, "loop 6", path, "-e", "wall", "-F", 999)
    assert '"culprit"' in jvm.output + log.read_text()
    wholes, waits = zip(*logged_safepoints(log, figures), strict=True)
    awaited = awaited_stacks(path)
    culprit = sum(count for stack, count in awaited.items() if of_thread("culprit")(stack))
    with chance_may_spoil():
        assert figures.moved("safepoints") == len(waits)
        assert figures.moved("to_safepoint_ns") == pytest.approx(sum(waits), rel=0.01)
        assert figures.moved("safepoint_ns") == pytest.approx(sum(wholes), rel=0.01)
        # The JVM's wait is all the culprit's, whether that runs or waits for a CPU.
        assert culprit * MS == pytest.approx(sum(waits), rel=0.2)
        assert awaited.share(lambda stack: stack[-1] == "[sleeping]") < 0.02
        assert awaited.share(lambda stack: stack[-1] == "[runnable]") > 0.2
        assert awaited.share(of_thread("culprit")) > 0.6
        assert f"safepoints: {len(waits)}, " in run_jprof("report", path, "--top", 1).stderr
        line = report_findings(path).get("safepoint", ["", ""])[1]
        assert re.match(r'The thread "culprit" caused .* in Pauses\.countedLoop', line)
        assert share_in(line) > 0.9


@pytest.mark.parametrize("scene", ["jdk8-copy", "stripped-loop"])
@retried
def test_innocent_threads_are_not_blamed(scene, log, path, tmp_path_factory):
    jdk = find_jdk(8 if scene == "jdk8-copy" else 21)
    if scene == "stripped-loop":
        home = tmp_path_factory.mktemp("stripped") / "jdk"
        stripped_copy(jdk, home)
        jdk = Jdk(jdk.major, home)
    with start_slow(jdk, log) as jvm:
        tell(jvm, "warm 100" if scene == "jdk8-copy" else "warm 1")
        command = "copy 20" if scene == "jdk8-copy" else "loop 6"
        figures = record_command(jvm, command, path, "-F", 999)
    awaited, every = awaited_stacks(path), report_stacks(path, "--threads")
    method = "Pauses.hugeCopy" if scene == "jdk8-copy" else "Pauses.countedLoop"
    with chance_may_spoil():
        assert 20 < awaited.total() < 1.2 * figures.moved("to_safepoint_ns") / MS
        assert awaited.share(lambda s: of_thread("culprit")(s) and method in s) > 0.9
        assert every.share(of_thread("innocent-java")) > 0.02
        assert every.share(of_thread("innocent-native")) > 0.02
        assert every.share(of_thread("culprit")) * every.total() > awaited.total()


@retried
def test_compilation_is_what_jstat_says(any_jdk, log, path):
    with start_pauses(any_jdk, "Serial", log, "-Xbatch") as jvm:
        figures = record_command(jvm, "warm 1", path)
        table = run_tool(any_jdk.tool("jstat"), "-compiler", jvm.pid)
    jstat = dict(zip(*(line.split() for line in table.splitlines()), strict=False))
    assert figures.moved("compilations") > 0
    with chance_may_spoil():
        assert figures.readings[-1]["compilations"] == int(jstat["Compiled"])
        seconds = figures.readings[-1]["compilation_ns"] / 1e9
        assert seconds == pytest.approx(float(jstat["Time"]), abs=0.006)
    assert "safepoint" not in report_findings(path)
