"""`-o x.jfr`, as the JDK's jfr, Mission Control, async-profiler's converter and jprof read it."""

import re
import subprocess
from collections import defaultdict

import pytest

from harness import (
    BUILD,
    ROOT,
    Folded,
    default_jdk,
    find_jdk,
    java_command,
    need,
    profile,
    report_stacks,
    run_jprof,
    start_java,
)
from harness.compile import compile_java, run_tool
from jfr.recordings import HERE, converted, nanoseconds, printed_events
from report.reporting import refusal

EVENTS = {
    "jdk.ExecutionSample": "cpu",
    "profiler.WallClockSample": "wall",
    "jdk.ObjectAllocationSample": "alloc",
    "jdk.JavaMonitorEnter": "lock",
    "jdk.ThreadPark": "lock",
    "jprof.Sample": "offcpu",
}
STATES = {"[sleeping]", "[runnable]", "[throttled]"}
FULL = ["--threads", "--lines", "--sig"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One run of every event, saved as pprof and as JFR."""
    folder = tmp_path_factory.mktemp("written")
    paths = folder / "run.pb.gz", folder / "run.jfr"
    events = "cpu,wall,alloc=256k,lock,offcpu"
    program = java_command(default_jdk(), HERE / "Recorded.java", 3, flags=["-Xmx64m"])
    done = profile("-e", events, "-F", 299, "-o", paths[0], "-o", paths[1], "--", *program)
    assert "JFR has no type for offcpu" in done.messages
    return paths


def simplified(stacks):
    """Each reader has its own way to show a state, a kernel function or an unresolved frame."""
    merged = Folded()
    for stack, value in stacks.items():
        names = [re.sub(r"_\[.\]$", "", name).replace("/", ".") for name in stack]
        names = [re.sub(r".* (?=\[self or inlined\])", "", name) for name in names]
        merged[tuple(name for name in names if name not in STATES)] += value
    return merged


def expected(path, event, *flags):
    stacks = simplified(report_stacks(path, "-e", event, *flags))
    assert stacks.matching(r"Recorded\.")
    return stacks


def by_thread_name(stacks):
    merged = Folded()
    for (thread, *frames), value in stacks.items():
        name = re.fullmatch(r"\[(.*) tid=\d+\]", thread)
        merged[(name[1], *frames) if name else ("[tid=0]", thread, *frames)] += value
    return merged


def source_name(name):
    primitives = {"B": "byte", "C": "char", "I": "int", "J": "long", "S": "short", "Z": "boolean"}
    primitives |= {"D": "double", "F": "float"}
    element = name.lstrip("[")
    brackets = "[]" * (len(name) - len(element))
    return primitives.get(element, element[1:-1]) + brackets if brackets else name


def frame_name(frame):
    method = frame["method"]
    is_java = not method["descriptor"].endswith(")L;")
    return f"{method['type']['name']}.{method['name']}" if is_java else method["name"]


def frames_of(event):
    return [frame_name(frame) for frame in reversed(event["stackTrace"]["frames"])]


def test_the_jdk_reads_every_stack(run):
    read = defaultdict(Folded)
    events = printed_events(run[1], *EVENTS)
    for kind, event in events:
        thread = event.get("eventThread") or event["sampledThread"]
        named = [event[key] for key in event if key.endswith("Class") and event[key]]
        stack = [thread["javaName"], *frames_of(event), *(source_name(c["name"]) for c in named)]
        amount = event.get("weight", event.get("samples", 1))
        read[EVENTS[kind]][tuple(stack)] += nanoseconds(event.get("duration")) or amount
    for event in set(EVENTS.values()):
        assert simplified(read[event]) == by_thread_name(expected(run[0], event, "--threads"))
    waiters = {
        (kind, event["eventThread"]["javaName"]) for kind, event in events if "address" in event
    }
    assert ("jdk.ThreadPark", "locker") in waiters
    assert ("jdk.JavaMonitorEnter", "wächter 漢") in waiters


@pytest.mark.parametrize("major", [8, 25])
def test_the_jdks_tool_sums_and_prints_it(run, major):
    jfr = find_jdk(major).tool("jfr")
    total = report_stacks(run[0]).total()
    assert re.search(rf"jdk\.ExecutionSample +{total} ", run_tool(jfr, "summary", run[1]))
    assert run_tool(jfr, "print", run[1]).count("jdk.ExecutionSample {") == total
    if major >= 21:
        assert "Recorded.descend(int)" in run_tool(jfr, "view", "hot-methods", run[1])
        assert "long[]" in run_tool(jfr, "view", "allocation-by-class", run[1])
        assert "Recorded.enter()" in run_tool(jfr, "view", "contention-by-site", run[1])


def read_by_mission_control(path):
    jars = sorted((ROOT / "build/cache/jmc").glob("*.jar"))
    need(jars, "Mission Control's parser: run make test-programs")
    classes = compile_java(HERE / "jmc/PrintItems.java", classpath=jars)
    joined = ":".join(map(str, [classes, *jars]))
    read = defaultdict(Folded)
    for row in run_tool(find_jdk(25).java, "-cp", joined, "PrintItems", path).splitlines():
        kind, amount, thread, named, *frames = row.split("\t")
        read[EVENTS[kind]][(thread, *reversed(frames), *filter(None, [named]))] += int(amount)
    return read


def test_mission_control_reads_every_stack(run):
    read = read_by_mission_control(run[1])
    for event in set(EVENTS.values()):
        assert simplified(read[event]) == by_thread_name(expected(run[0], event, "--threads"))


@pytest.mark.parametrize("event", ["cpu", "wall", "alloc", "lock"])
def test_the_converter_reads_every_stack(run, event):
    total = ["--total"] * (event in ("alloc", "lock"))
    read = simplified(converted(run[1], f"--{event}", "--threads", *total))
    wanted = expected(run[0], event, "--threads")
    assert by_thread_name(read) == by_thread_name(wanted)
    assert read.matching(r"Recorded\.descend") == wanted.matching(r"Recorded\.descend")


@pytest.mark.sanitize
def test_jprof_reads_back_what_it_wrote(run, tmp_path):
    again = tmp_path / "again.jfr"
    assert run_jprof("report", run[0], "-o", again).returncode == 0
    for event in set(EVENTS.values()):
        wanted = report_stacks(run[0], "-e", event, *FULL, "--annotate")
        assert report_stacks(run[1], "-e", event, *FULL, "--annotate") == wanted
        assert report_stacks(again, "-e", event, *FULL, "--annotate") == wanted


def test_a_long_wait_is_read_back_over_its_time(run):
    for period in (["--until", "+1s"], ["--since", "+2s"]):
        wanted, read = (report_stacks(path, "-e", "wall", *period).total() for path in run)
        assert read == pytest.approx(wanted, rel=0.05)


def test_filters_and_groups_apply(run, tmp_path):
    options = ["--threads", "--include", "locker|descend", "--exclude", r"_\[k\]"]
    options += ["--group-by", "state"]
    assert run_jprof("report", run[0], *options, "-o", tmp_path / "part.jfr").returncode == 0
    for event in ("cpu", "lock"):
        read = report_stacks(tmp_path / "part.jfr", "-e", event, "--threads")
        swapped = {(group, thread, *rest): value for (thread, group, *rest), value in read.items()}
        assert swapped and swapped == report_stacks(run[0], "-e", event, *options)


def test_each_sample_has_its_true_time_and_thread(tmp_path):
    path = tmp_path / "ticks.jfr"
    with start_java(default_jdk(), HERE / "Ticking.java") as jvm:
        profile("-p", jvm.pid, "-d", 1, "-F", 499, "-o", path)
        names = {
            int(task.name): (task / "comm").read_text()
            for task in (ROOT / f"/proc/{jvm.pid}/task").iterdir()
        }
    is_right = []
    for _, event in printed_events(path, "jdk.ExecutionSample"):
        for parity, method in enumerate(["Ticking.tick", "Ticking.tock"]):
            if method in frames_of(event):
                assert event["sampledThread"]["javaName"] == "main"
                assert event["sampledThread"]["osThreadId"] in names
                is_right.append(nanoseconds(event["startTime"]) // 50_000_000 % 2 == parity)
    assert len(is_right) >= 20 and sum(is_right) >= 0.9 * len(is_right)


def test_a_trace_selects_its_own_samples_and_no_other(tmp_path):
    source, path = tmp_path / "traced.pb.gz", tmp_path / "traced.jfr"
    with source.open("wb") as out:
        subprocess.run([BUILD / "tests/traced_profile"], stdout=out, check=True)
    assert "lacks 2 collection pauses" in run_jprof("report", source, "-o", path).stderr
    assert converted(path, "--cpu", "--tag", f"{2:032x}") == {("second",): 800}
    assert read_by_mission_control(path)["cpu"].total() == 2400
    assert report_stacks(path, "--threads") == report_stacks(source, "--threads")

    events = printed_events(path, "jprof.Request", "jdk.GCPhasePause")
    fields = ("traceId", "spanId", "endpoint")
    requests = {tuple(event[key] for key in fields) for _, event in events if "traceId" in event}
    assert requests == {(f"{n:032x}", f"ab0{n}" + "0" * 12, "GET /orders/{id}") for n in (1, 2)}
    # The other is the sum of two.
    (pause,) = (event for kind, event in events if kind == "jdk.GCPhasePause")
    assert nanoseconds(pause["startTime"]) == 1_700_000_000_500_000_000
    assert "7.00 ms" in run_tool(find_jdk(25).tool("jfr"), "view", "gc-pauses", path)


FOLDED = {
    ("[java pid=7]", "shop/App.main:3_[0]", "shop/Cart.total:9_[1]", "[self or inlined]"): 5,
    ("[incomplete: no unwind info]", "read", "ksys_read_[k]"): 70000,
    ("shop/App.main", "[incomplete: stack cut]", "shop/Ünï😀.run:4_[i]"): 1,
    ("[incomplete: deeper than recorded]", "shop/Cart.total", "codec::grind:12"): 2,
    ("[unattributed]", "[lost samples]"): 3,
}


def save_folded(path, stacks):
    lines = [f"{';'.join(stack)} {value}\n" for stack, value in stacks.items()]
    path.write_text("".join(lines), encoding="utf-8")
    return path


@pytest.mark.sanitize
def test_folded_stacks_become_cpu_samples(tmp_path):
    path = tmp_path / "folded.jfr"
    source = save_folded(tmp_path / "in.folded", FOLDED)
    assert run_jprof("report", source, "-o", path).stderr == ""
    assert report_stacks(path, "-e", "cpu", "--lines", "--annotate", "--sig") == FOLDED
    assert converted(path, "--cpu").total() == sum(FOLDED.values())
    # The top frame is what other tools rank.
    tops = {stack[-1] for stack in read_by_mission_control(path)["cpu"]}
    assert "shop.Cart.total [self or inlined]" in tops


def test_a_folded_allocation_profile_keeps_its_classes_and_huge_values(tmp_path):
    stacks = {("shop/App.main", name): 2**58 for name in ("byte[][]", "shop.Cart[]", "shop.Cart")}
    source = save_folded(tmp_path / "in.folded", stacks)
    assert run_jprof("report", source, "-e", "alloc", "-o", tmp_path / "a.jfr").returncode == 0
    events = printed_events(tmp_path / "a.jfr", "jdk.ObjectAllocationSample")
    read = {event["objectClass"]["name"]: event["weight"] for _, event in events}
    assert read == dict.fromkeys(["[[B", "[Lshop/Cart;", "shop/Cart"], 2**58)
    assert report_stacks(tmp_path / "a.jfr") == stacks


@pytest.mark.sanitize
def test_more_samples_than_a_file_can_hold_are_refused_or_batched(tmp_path):
    source, path = save_folded(tmp_path / "in.folded", {("a",): 10**12}), tmp_path / "huge.jfr"
    assert "over 20 million events" in refusal(source, "-o", path)
    assert not path.exists()
    assert run_jprof("report", source, "-e", "wall", "-o", path).returncode == 0
    assert report_stacks(path, "-e", "wall").total() == 10**12
