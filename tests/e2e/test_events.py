"""alloc, perf events, tracepoints and functions; several events at once; and bad input to -e."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import (
    ROOT,
    Profiler,
    compile_c,
    incomplete_reason,
    need_program,
    need_root,
    parse_folded,
    profile,
    profile_until,
    report_stacks,
    run_jprof,
    start,
    start_java,
    wait_until,
)
from harness.breakpoints import has_uprobe
from harness.cpu import CPU
from harness.process import java_command
from harness.retries import chance_may_spoil, retried
from oracle import modes

WRITES = "syscalls:sys_enter_write"


def storm(*arguments):
    return start([compile_c(ROOT / "tests/native/event_storm.c", "-O2"), *arguments])


def line_of(comment):
    lines = (ROOT / "tests/java/Calls.java").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(comment))


def test_allocations_match_the_jvms_own_counter(jdk):
    stacks, truth = modes.allocations(jdk, walks=1200)
    seen = modes.allocation_percentages(stacks, truth)
    assert seen["three"] == pytest.approx(75, abs=6)
    assert seen["bytes"] == pytest.approx(100, abs=10)
    for site, name in {"three": "byte[]", "one": "long[]", "huge": "java.lang.String[][]"}.items():
        leaves = {stack[-2:] for stack in stacks.matching(f"Allocations.{site};")}
        assert leaves == {(f"Allocations.{site}", name)}
    assert stacks.share(incomplete_reason) < 0.01


def test_allocations_of_a_jvm_that_jprof_starts(any_jdk):
    with Profiler("-e", "alloc=4M", "--", *java_command(any_jdk, "Allocations")) as jvm:
        jvm.expect("^ready")
        while modes.play_round(jvm, 200)["bytes"] < 100 << 20:
            pass
        jvm.popen.stdin.close()
        run = jvm.result()
    assert run.stacks.matching(r"Allocations.three;byte\[\]$")
    assert run.stats["totals"]["alloc"]["sampled"] > 0.75 * run.stats["samples"] * (4 << 20)


@pytest.mark.stress
def test_cpu_samples_in_the_trap_of_a_uprobe_are_whole(any_jdk):
    with start_java(any_jdk, "Allocations", flags=["-XX:TLABSize=4k", "-XX:-ResizeTLAB"]) as jvm:
        jvm.send("1000000")
        options = ("-p", jvm.pid, "-d", 0.5, "-F", 1999, "-e", "cpu,alloc", "--probe-limit", 100)
        stacks = profile_until(lambda seen: seen.matching(CPU.trap_handler).total() > 100, *options)
    trapped = stacks.matching(CPU.trap_handler)
    assert trapped.matching("MemAllocator.*;AllocTracer::").total() > 0.97 * trapped.total()


@pytest.mark.sanitize
def test_which_line_makes_a_system_call(any_jdk, tmp_path):
    """One run of three kinds of event, each with a known count."""
    events, saved, count = f"{WRITES},page-faults=10,libc:malloc", tmp_path / "all.pb.gz", 15
    with start_java(any_jdk, "Calls") as jvm:
        modes.play_round(jvm, 1)
        run, truth = modes.profile_round(jvm, count, "-e", events, "--lines", "-o", saved)
    assert run.stacks.matching(f"Calls.write:{line_of('// once')};").total() == count
    assert run.stacks.matching(f"Calls.write:{line_of('// thrice')};").total() == 3 * count
    assert run.stacks.matching("Calls.write:").share(lambda stack: stack[-1].endswith("_[k]")) == 1
    faults = report_stacks(saved, "-e", "page-faults").matching("Calls.touch")
    pages = truth["pages"] * 4096 / os.sysconf("SC_PAGE_SIZE")
    assert 10 * faults.total() == pytest.approx(pages, rel=0.2)
    mallocs = report_stacks(saved, "-e", "libc:malloc").matching(
        "Calls.touch.*Unsafe_AllocateMemory"
    )
    assert {stack[-1] for stack in mallocs} == {"malloc"}
    assert mallocs.total() == pytest.approx(truth["buffers"], abs=3)


@pytest.mark.parametrize("period", [1, 1000])
@retried
def test_a_flood_is_thinned_and_keeps_its_total(period):
    count = 3_000_000
    with storm() as program:
        event = f"syscalls:sys_enter_getppid={period}"
        run, _ = modes.profile_round(program, count, "-e", event)
    assert run.stats["walks"] < count / 30
    assert period > 1 or "thinned" in run.messages
    # While jprof is kept from its ring, a few samples come to stand for most of the calls.
    with chance_may_spoil():
        assert period * run.stacks.total() == pytest.approx(count, rel=0.05)
        assert run.stacks.share(lambda stack: "often" in stack) == pytest.approx(0.75, abs=0.1)


def is_probed(program):
    return has_uprobe(program.pid, Path(program.command[0]).name, "probed")


@pytest.mark.stress
def test_a_costly_probe_is_removed_and_touches_no_other_process():
    with storm("calls") as program, storm("calls") as other:
        event = f"{program.command[0]}:probed"
        with Profiler("-p", program.pid, "-e", event, "--probe-limit", 5) as profiler:
            profiler.expect("profiling ")
            assert is_probed(program)
            assert not is_probed(other)
            program.send(str(10**15))
            cost = profiler.expect(r"uprobes take \d+% .* at ([\d.]+) us each")
            profiler.expect("removed the uprobes from process .*--probe-limit")
            wait_until(lambda: not is_probed(program), "no probe")
            run = profiler.stop()
    assert 0.05 < float(cost[1]) < 100
    assert run.stats["probes_given_up"] == 1
    assert run.stacks.share(lambda stack: stack[-2:] == ("main", "probed")) == 1


def test_a_function_of_a_command_is_counted_from_its_first_call():
    script = "for i in 1 2 3 4 5 6 7; do cd /; done"
    assert profile("-e", "libc:chdir", "--", "sh", "-c", script).stacks.total() == 7


@pytest.mark.sanitize
def test_several_events_make_one_pprof_file_and_one_page(any_jdk, tmp_path):
    saved, page = tmp_path / "all.pb.gz", tmp_path / "all.html"
    with start_java(any_jdk, "Contention") as jvm:
        options = ("-e", "cpu,wall", "-e", "offcpu,lock", "-F", 999, "-o", saved, "-o", page)
        run, truth = modes.profile_round(jvm, 700, *options)
    assert report_stacks(saved) == run.stacks == report_stacks(saved, "-e", "cpu")
    wall, offcpu, lock = (report_stacks(saved, "-e", name) for name in ("wall", "offcpu", "lock"))
    assert wall.where(lambda stack: stack[-1] not in modes.WAITING_LEAVES) == run.stacks
    waiting = wall.total() - run.stacks.total()
    assert waiting * 10**9 / 999 == pytest.approx(offcpu.total(), rel=0.02)
    assert modes.lock_percentages(lock, truth)["monitor"] == pytest.approx(100, abs=10)
    assert page.stat().st_size


@pytest.mark.parametrize(("name", "warns"), [("a.HTM", False), ("a.html.folded", True)])
def test_a_warning_if_the_output_has_only_one_event(name, warns, tmp_path):
    need_root()
    done = run_jprof("-e", "cpu,wall", "-o", tmp_path / name, "--", "sleep", 0.1)
    assert (done.returncode, "only the first event" in done.stderr) == (0, warns)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ("wal", "did you mean wall"),
        ("page-fault", "did you mean page-faults"),
        ("load-misses", "LLC-load-misses"),
        ("sys_enter_write", WRITES),
        ("syscalls:sys_enter_wrte", WRITES),
        ("syscall:sys_enter_write", WRITES),
        ("zzzzzz", "-e takes cpu, wall, offcpu, lock, alloc"),
        ("cpu,", "unknown event ''"),
        ("libc:", "unknown event 'libc:'"),
        ("cpu,lock,cpu", "given twice"),
        ("wall=10", "set its rate with -F"),
        ("page-faults=0", "from 1 to"),
        ("cycles=5", "from 1000 to"),
        ("alloc=much", "takes a size"),
        ("alloc=1G", "at most 512M"),
        ("libjvm:os::malloc", "not a linker's name"),
        ("cpu,wall,offcpu,lock,alloc,cs,faults,minor-faults,major-faults", "at most 8 events"),
        ("x" * 600, "at most 511 bytes"),
    ],
    ids=lambda value: value[:24],
)
def test_a_wrong_event_is_a_usage_error(events, message):
    need_root()
    done = run_jprof("-p", os.getpid(), "-d", 0.1, "-e", events)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert message in done.stderr


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("alloc", "not a JVM, which -e alloc needs: use -e libc:malloc"),
        ("lock", "not a JVM, which -e lock needs: use -e offcpu"),
        ("libabsent:open", "no library or program called libabsent"),
        ("libc:absent", "has no function absent"),
        ("libc:environ", "has no function environ"),
        ("libc:strlen", "has no function strlen"),
    ],
)
def test_what_a_process_lacks_is_named(event, message):
    need_root()
    with storm() as program:
        done = run_jprof("-p", program.pid, "-d", 0.1, "-e", event)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert message in done.stderr


def test_cycles_are_sampled_or_said_to_be_missing():
    need_root()
    with start(["sh", "-c", "echo ready; while :; do :; done"]) as program:
        done = run_jprof("-p", program.pid, "-d", 0.5, "-e", "cycles=1000003")
    # Arm's counters are named after the model of the core, and list the CPUs that have them.
    sources = Path("/sys/bus/event_source/devices")
    if [*sources.glob("cpu*"), *sources.glob("*/cpus")]:
        assert parse_folded(done.stdout), done.stderr
    else:
        assert done.returncode == 1
        assert "no hardware counter for cycles" in done.stderr
        assert "use -e cpu" in done.stderr


def test_a_missing_tracefs_is_named():
    """In a mount namespace of its own, and without the right to mount."""
    need_root()
    script = 'mount -t tmpfs none /sys/kernel && exec setpriv --bounding-set -sys_admin "$@"'
    with Profiler(
        "-e", WRITES, "--", "true", prefix=["unshare", "-m", "sh", "-c", script, "-"]
    ) as run:
        assert run.wait() == 1
    assert "tracefs, which is not mounted" in run.output
    assert "mount -t tracefs" in run.output


@pytest.mark.jdks(8)
def test_a_stripped_libjvm_is_named(jdk, tmp_path):
    need_root()
    library = next(jdk.home.rglob("server/libjvm.so"))
    stripped = shutil.copy(library, tmp_path)
    subprocess.run([need_program("strip"), stripped], check=True)
    script = 'mount --bind "$0" "$1" && shift && exec "$@"'
    command = ["unshare", "-m", "sh", "-c", script, stripped, library]
    with start([*command, *java_command(jdk, "Allocations")]) as jvm:
        done = run_jprof("-p", jvm.pid, "-d", 0.1, "-e", "alloc")
    assert done.returncode == 1
    assert "stripped" in done.stderr
    assert "debug symbols" in done.stderr
