"""The JVM's figures in a profile, and the JVM's own logs to hold them against."""

import gzip
import itertools
import re
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from .jdks import Jdk
from .jprof import Profiler
from .process import Process, start_java
from .protobuf import fields, first, numbers, signed_numbers
from .retries import chance_may_spoil

MS = 1_000_000
FIGURES = (
    "heap_used",
    "heap_committed",
    "pauses",
    "pause_ns",
    "safepoints",
    "safepoint_ns",
    "to_safepoint_ns",
    "compilations",
    "compilation_ns",
)


@dataclass
class Pause:
    """Times are nanoseconds on the monotonic clock."""

    start: int
    duration: int
    within: int = 0
    count: int = 1
    collector: str = ""
    cause: str = ""
    pid: int = 0


@dataclass
class Figures:
    start: int
    end: int
    pauses: list[Pause]
    readings: list[dict[str, int]]  # "time", "pid", and those of FIGURES that are known
    lacks_pauses: bool

    def moved(self, figure: str) -> int:
        known = [reading[figure] for reading in self.readings if figure in reading]
        return known[-1] - known[0]


def _unix_less_monotonic() -> int:
    """A preemption between the two clocks only makes the difference smaller."""
    return max(time.time_ns() - time.monotonic_ns() for _ in range(9))


def read_figures(path: Path) -> Figures:
    profile = fields(gzip.decompress(path.read_bytes()))
    strings = [text.decode() for text in profile[6]]
    history = fields(first(fields(b"".join(profile[1000])), 101, b""))
    start = first(profile, 9) - _unix_less_monotonic()
    columns = [numbers(history[number]) for number in range(41, 47)]
    pauses = [
        Pause(start + offset, duration, within, count, strings[collector], strings[cause], pid)
        for offset, duration, pid, count, within, collector, cause in zip(
            signed_numbers(history[40]), *columns, strict=True
        )
    ]
    values = signed_numbers(history[52])
    readings = [
        {"time": start + offset, "pid": pid}
        | {name: value for name in FIGURES if (value := next(values)) >= 0}
        for offset, pid in zip(signed_numbers(history[50]), numbers(history[51]), strict=True)
    ]
    return Figures(
        start,
        start + first(profile, 10),
        sorted(pauses, key=lambda pause: pause.start),
        sorted(readings, key=lambda reading: reading["time"]),
        bool(first(history, 6)),
    )


def collector_flags(collector: str) -> list[str]:
    """For "G1", or for "Z +ZGenerational"."""
    name, *others = collector.split()
    words = ["+UnlockExperimentalVMOptions", f"+Use{name}GC", *others]
    return ["-Xmx128m", *(f"-XX:{word}" for word in words)]


def log_flags(jdk: Jdk, collector: str, log: Path) -> list[str]:
    if jdk.major == 8:
        return [f"-Xloggc:{log}", "-XX:+PrintGCDateStamps"]
    tags = "gc+phases" if collector.startswith("Z") else "gc"
    return [f"-Xlog:{tags}:file={log}:timenanos:filecount=0"]


def logged_pauses(jdk: Jdk, log: Path) -> list[Pause]:
    text = log.read_text()
    if jdk.major > 8:
        lines = re.findall(r"^\[(\d+)ns\].*?(Pause .*) ([\d.]+)ms$", text, re.MULTILINE)
        lengths = [(int(end), name, round(float(ms) * MS)) for end, name, ms in lines]
        return [Pause(end - length, length, cause=name) for end, name, length in lengths]
    # Concurrent threads write into the middle of a pause's line.
    stamp = r"\d{4}-\S+: [\d.]+: "
    text = re.sub(rf"{stamp}\[GC concurrent[^]]*\]\n", "", text)
    lines = re.findall(r"(\d{4}-\S+): [\d.]+: \[((?:Full )?GC[^]]*?), ([\d.]+) secs\]", text)
    origin = _unix_less_monotonic()
    return [
        Pause(
            int(datetime.fromisoformat(date).timestamp() * 1e9) - origin,
            round(float(seconds) * 1e9),
            cause=name,
        )
        for date, name, seconds in lines
    ]


def tell(jvm: Process, command: str) -> None:
    jvm.send(command)
    jvm.expect("^done")


def start_pauses(jdk: Jdk, collector: str, log: Path, *flags: str) -> Process:
    """tests/java/Pauses.java, which logs its pauses."""
    all_flags = [*collector_flags(collector), *log_flags(jdk, collector, log), *flags]
    return start_java(jdk, "Pauses", flags=all_flags)


def record_command(jvm: Process, command: str, path: Path, *options: object) -> Figures:
    with Profiler("-p", jvm.pid, "-o", path, *options) as profiler:
        profiler.expect("profiling ")
        tell(jvm, command)
        profiler.stop()
    return read_figures(path)


def during(figures: Figures, logged: Sequence[Pause]) -> list[Pause]:
    return [pause for pause in logged if figures.start < pause.start < figures.end]


@dataclass
class Agreement:
    """Medians of how far jprof is from the log, in nanoseconds."""

    count: int
    length: float
    place: float


def _joined(pauses: Sequence[Pause]) -> list[Pause]:
    """Makes one of those that touch."""
    joined: list[Pause] = []
    for pause in sorted(pauses, key=lambda pause: pause.start):
        if joined and pause.start <= joined[-1].start + joined[-1].duration:
            last = joined[-1]
            last.duration = max(last.duration, pause.start + pause.duration - last.start)
        else:
            joined.append(replace(pause))
    return joined


def _outermost(pauses: Sequence[Pause]) -> list[Pause]:
    """A young pause is logged as it ends, and so after a full one that lies inside it."""
    return [
        pause
        for pause, after in itertools.zip_longest(pauses, pauses[1:])
        if "Full" not in pause.cause or not after or after.start > pause.start + MS / 10
    ]


def compare_pauses(figures: Figures, logged: Sequence[Pause], joins: bool = False) -> Agreement:
    """Each pause must be single, and be the log's. The log leaves out some work at both ends."""
    ours, theirs = figures.pauses, during(figures, logged)
    assert all(pause.count == 1 and pause.within == pause.duration for pause in ours), ours
    # A concurrent cycle may make a pause just as the run ends.
    with chance_may_spoil():
        if any("pauses" in reading for reading in figures.readings):
            assert figures.moved("pauses") == len(ours)
        if joins:
            ours, theirs = _joined(ours), _outermost(theirs)
        assert len(ours) == len(theirs) >= 3, (ours, theirs)
    pairs = list(zip(ours, theirs, strict=True))
    lengths = [abs(own.duration - other.duration) for own, other in pairs]
    places = [abs(own.start - other.start) for own, other in pairs]
    with chance_may_spoil():
        assert all(own.duration > other.duration * 0.9 - MS for own, other in pairs), pairs
        assert sum(length < MS for length in lengths) >= 0.7 * len(pairs), pairs
        assert sum(place < 2 * MS for place in places) >= 0.7 * len(pairs), pairs
    return Agreement(len(pairs), statistics.median(lengths), statistics.median(places))


def compare_heap(jvm: Process, path: Path) -> tuple[dict[str, int], int, int]:
    """Fills the heap with no collection after it. Gives the last reading, and the JVM's two."""
    tell(jvm, "collect 1")
    tell(jvm, "heap 0")
    tell(jvm, "keep 12")
    with Profiler("-p", jvm.pid, "-o", path, "-d", 0.2) as profiler:
        profiler.result()
    jvm.send("heap 0")
    used, committed = map(int, jvm.expect(r"^heap (\d+) (\d+)").groups())
    jvm.expect("^done")
    last = read_figures(path).readings[-1]
    with chance_may_spoil():
        assert abs(last["heap_used"] - used) <= 3 << 20, (last, used)
    return last, used, committed
