"""`jprof report` on real recordings, against the JDK's parser and async-profiler's converter."""

import functools
import gzip
import re
from collections import Counter, defaultdict

import pytest

from harness import Folded, find_jdk, java_command, report_stacks, run_jprof
from harness.compile import compile_jni, run_tool
from jfr.recordings import (
    HERE,
    converted,
    nanoseconds,
    printed_events,
    record,
    record_with_async_profiler,
)

MAJORS = [8, 11, 17, 21, 25]
WAITS = {"jdk.JavaMonitorEnter": {"threshold": "0 ms"}, "jdk.ThreadPark": {"threshold": "0 ms"}}
TLABS = {"jdk.ObjectAllocationInNewTLAB": {}, "jdk.ObjectAllocationOutsideTLAB": {}}
SAMPLED = {"jdk.ObjectAllocationSample": {"throttle": "1000/s"}, "jdk.ThreadStart": {}}
# JDK 17 has both kinds of allocation event, and the later ones only the newer.
ALLOCATIONS = {8: TLABS, 11: TLABS, 17: TLABS | SAMPLED, 21: SAMPLED, 25: SAMPLED}
COUNTED = {
    "jdk.ExecutionSample": "cpu",
    "jdk.NativeMethodSample": "native",
    "jdk.CPUTimeSample": "cpu-time",
}
SUFFIXES = {"Interpreted": "_[0]", "Inlined": "_[i]"}
LOCKS = r"Reentrant(ReadWrite)?Lock\$|StampedLock|Semaphore\$"
JAVA = r"Recorded|java[./]|long\["
PRIMITIVES = ["Bbyte", "Cchar", "Ddouble", "Ffloat", "Iint", "Jlong", "Sshort", "Zboolean"]


def event_of(kind, class_name, major):
    if kind == "jdk.ThreadPark":
        return "lock" if re.search(LOCKS, class_name) else "park"
    if kind in TLABS or (kind == "jdk.ObjectAllocationSample" and major > 17):
        return "alloc"
    return (COUNTED | {"jdk.JavaMonitorEnter": "lock"}).get(kind)


def frame_name(frame):
    class_name, method, line, tier = frame.split(" ", 3)
    place = f":{line}" if int(line) > 0 else ""
    return f"{class_name}.{method}{place}{SUFFIXES.get(tier, '_[j]')}"


def source_name(class_name):
    element = class_name.lstrip("[")
    dimensions = len(class_name) - len(element)
    if not dimensions:
        return class_name
    primitives = {word[0]: word[1:] for word in PRIMITIVES}
    return primitives.get(element, element[1:-1]) + "[]" * dimensions


def comparable(stack):
    """jprof takes the numbers out of generated classes' names, and the recorder runs many."""
    if not any(name.startswith("Recorded.") for name in stack):
        return ("outside the program",)
    return tuple(re.sub(r"(\$\$Lambda|LambdaForm\$).*", r"\1", name) for name in stack)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("jfr")


@functools.cache
def recording(folder, major):
    events = (
        {kind: {"period": "2 ms", "throttle": "5ms"} for kind in COUNTED}
        | WAITS
        | ALLOCATIONS[major]
    )
    return record(find_jdk(major), folder / f"{major}.jfr", events)


def read_by_the_jdk(path, major):
    """For each event, its stacks' values and how many events made them."""
    values, counts = defaultdict(Folded), Counter()
    rows = run_tool(*java_command(find_jdk(25), HERE / "PrintEvents.java", path))
    # The launcher's thread is older than its start event.
    starts = re.findall(r"^jdk\.ThreadStart\t\d+\t\t([^\t]*)", rows, re.MULTILINE)
    followed = {name for name in starts if not name.startswith("[main ")}
    for row in rows.splitlines():
        kind, weight, class_name, thread, cut, *frames = row.split("\t")
        event = event_of(kind, class_name, major)
        # A thread's first sample also weighs what it allocated before the recording.
        if kind == "jdk.ObjectAllocationSample" and thread not in followed:
            followed.add(thread)
            continue
        stack = [thread, *["[incomplete: deeper than recorded]"] * (cut == "true")]
        stack += map(frame_name, reversed(frames))
        stack += [source_name(class_name)] if class_name else []
        values[event][comparable(stack)] += 1 if kind in COUNTED else int(weight)
        counts[event] += 1
    return values, counts


def read_by_jprof(path, event):
    flags = ["--threads", "--lines", "--annotate", "--dot", "--all-frames"]
    stacks = Folded()
    for stack, value in report_stacks(path, "-e", event, *flags).items():
        stacks[comparable(stack)] += value
    return stacks


@pytest.mark.parametrize("major", [*MAJORS[:-1], pytest.param(25, marks=pytest.mark.sanitize)])
def test_a_recording_of_the_jdk_reads_as_the_jdk_reads_it(folder, major):
    path = recording(folder, major)
    values, counts = read_by_the_jdk(path, major)
    assert values["lock"].matching("wächter 漢") and values["alloc"].matching("incomplete")
    for event in ["cpu", "native", "alloc", *["cpu-time"] * (major >= 25)]:
        assert read_by_jprof(path, event) == values[event]
    for event in ["lock", "park"]:
        # The JDK rounds both ends of each wait to a nanosecond, through a double.
        assert read_by_jprof(path, event) == pytest.approx(values[event], abs=4 * counts[event])


@pytest.mark.parametrize("major", [21, 25])
def test_the_start_of_the_jvm_is_charged_to_no_allocation(folder, major):
    # Before the recording, the main thread allocates about 18 MB.
    allocated = 6 * 2 * 400 * 8016
    stacks = report_stacks(recording(folder, major), "-e", "alloc")
    assert allocated / 4 < stacks.total() < allocated + 8_000_000


@pytest.mark.parametrize("major", [17, 25])
def test_a_thread_that_attaches_keeps_its_first_allocation(folder, major):
    """It has no parent, like the thread that made the JVM, and here the same name too."""
    library = compile_jni(HERE / "attaching.c", find_jdk(major))
    path = record(find_jdk(major), folder / f"jni{major}.jfr", SAMPLED, "Attaching", [library])
    stacks = report_stacks(path, "-e", "alloc")
    assert 8_000_000 <= stacks.matching(r"Attaching\.allocate").total() < 9_000_000
    assert stacks.total() < 14_000_000


@pytest.mark.parametrize("major", [8, 25])
def test_samples_and_pauses_keep_their_times(folder, major):
    """They are in the history if they come out again, by way of pprof, with the JDK's times."""
    kinds = {"jdk.ExecutionSample": {"period": "2 ms"}, "jdk.GCPhasePause": {"threshold": "0 ms"}}
    events = kinds | {"jdk.GCHeapSummary": {}}
    path = record(find_jdk(major), folder / f"ticks{major}.jfr", events, "Ticking", [5])
    saved, again = path.with_suffix(".pb.gz"), folder / f"again{major}.jfr"
    assert run_jprof("report", path, "-o", saved).returncode == 0
    assert run_jprof("report", saved, "-o", again).returncode == 0

    def times(file):
        found = defaultdict(list)
        for kind, event in printed_events(file, *kinds):
            start = nanoseconds(event["startTime"])
            found[kind] += [start, start + nanoseconds(event.get("duration"))]
        return [time for kind in kinds for time in sorted(found[kind])], set(found)

    (theirs, present), (ours, _) = times(path), times(again)
    assert present == set(kinds) and len(ours) == len(theirs)
    assert max(abs(a - b) for a, b in zip(ours, theirs, strict=True)) <= 2000


def test_chunks_add_up_in_any_order_gzipped_and_cut_short(folder):
    paths = [recording(folder, major) for major in (8, 25)]
    old, new = (path.read_bytes() for path in paths)
    both = sum((report_stacks(path, "-e", "lock") for path in paths), Folded())
    joined = folder / "joined.jfr"
    packed = gzip.compress(old + new + old, compresslevel=0)
    for content, is_cut in [
        (new + old, False),
        (gzip.compress(old + new), False),
        (old + new + old[:-1], True),
        (old + new + old[:20], True),
        (packed[: -len(old) // 2], True),
    ]:
        joined.write_bytes(content)
        assert report_stacks(joined, "-e", "lock") == both
        assert ("cut short" in run_jprof("report", joined).stderr) == is_cut


def test_the_chunks_of_one_recording_add_up(folder):
    """async-profiler starts a chunk once a second, if the last is full."""
    options = "event=cpu-clock,interval=500us,alloc=4k,chunksize=256k"
    path = record_with_async_profiler(folder / "chunks.jfr", options, "Ticking", [24])
    assert path.read_bytes().count(b"FLR\0\0\2") >= 2
    for event, total in [("cpu", []), ("alloc", ["--total"])]:
        theirs, ours = converted(path, f"--{event}", *total), report_stacks(path, "-e", event)
        assert ours.total() == theirs.total()
        assert ours.matching(r"Ticking\.tock").total() == theirs.matching(r"Ticking\.tock").total()


@pytest.mark.sanitize
def test_a_recording_of_async_profiler_reads_as_its_converter_reads_it(folder):
    options = "event=cpu-clock,interval=1ms,wall=5ms,alloc=64k,lock=0"
    path = record_with_async_profiler(folder / "async.jfr", options)

    def plain(stacks):
        """The converter marks classes, shows no state, and spells some native names its own way."""
        merged = Folded()
        for stack, value in stacks.items():
            names = [name for name in stack if name != "[sleeping]" and "[incomplete" not in name]
            names = [re.sub(r"_\[.\]$", "", name) for name in names]
            names[1:] = [name if re.match(JAVA, name) else "other" for name in names[1:]]
            # It leaves out a sample that has no stack, which the JDK and jprof count.
            if names[1:]:
                merged[comparable(names)] += value
        return merged

    for event, total in [("cpu", []), ("wall", []), ("alloc", ["--total"]), ("lock", ["--total"])]:
        theirs = plain(converted(path, f"--{event}", "--threads", *total))
        ours = plain(report_stacks(path, "-e", event, "--threads", "--all-frames"))
        assert theirs.matching(r"Recorded\.")
        assert dict(ours) == pytest.approx(dict(theirs), abs=1000 if event == "lock" else 0)
