"""Profiles with known histories, and what a selection of them adds up to, worked out the slow way.

Times are in milliseconds.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from .releases import AUDIT, CART, GET, MAIN, PLACE, QUERY, WALK
from .samples import C2, CLASS, NATIVE, Sample, run_writer, sample_row

Span = tuple[float, float]

MS = 10**6
PERIOD = 10
ALWAYS = (-math.inf, math.inf)
PID = 42
# Two threads have one name, and a virtual one has a platform thread's number.
THREADS = {
    "42.7": {"thread": "main", "tid": "7"},
    "42.8": {"thread": "pool", "tid": "8"},
    "42.9": {"thread": "pool", "tid": "9"},
    "42.v7": {"thread": "virtual", "vtid": "7"},
}
RUNNING = [(MAIN, PLACE, CART), (MAIN, PLACE, AUDIT, GET), (MAIN, WALK, WALK), (MAIN, PLACE)]


@dataclass
class Moment:
    sample: Sample
    start: float
    duration: float = 0
    is_stretched: bool = False
    trace: str = ""
    root: str = "01"
    scale: float = 1
    request_scale: float = 1

    def part_in(self, span: Span) -> float:
        if self.is_stretched or not self.duration:
            return span[0] <= self.start < span[1]
        inside = min(self.start + self.duration, span[1]) - max(self.start, span[0])
        return max(inside, 0) / self.duration

    def row(self) -> list[object]:
        sample = sample_row(replace(self.sample, seconds=self.start / 1000))
        ids = [self.trace, self.root]
        scales = [self.scale, self.request_scale]
        return [sample, round(self.duration * MS), self.is_stretched, *ids, *scales]


@dataclass
class History:
    moments: list[Moment]
    samples: list[Sample] | None = None  # the entries; None: the same as the moments
    pauses: list[list[object]] = field(default_factory=list)
    readings: list[list[int]] = field(default_factory=list)
    is_thinned: bool = False
    is_partial: bool = False
    has_only_requests: bool = False
    whole_from_ns: int = 0
    seconds: int = 10

    def write(self, path: Path) -> Path:
        given = vars(self) | {"moments": [moment.row() for moment in self.moments]}
        del given["samples"]
        if self.samples:
            given["samples"] = [sample_row(sample) for sample in self.samples]
        return run_writer(given, path)

    def extent(self, trace: str) -> Span:
        own = [moment for moment in self.moments if moment.trace == trace]
        return min(m.start for m in own), max(m.start + m.duration for m in own)

    def lengths(self) -> dict[str, float]:
        """By trace id, the slowest first."""
        extents = {m.trace: self.extent(m.trace) for m in self.moments if m.trace}
        lengths = {trace: last - first for trace, (first, last) in extents.items()}
        return dict(sorted(lengths.items(), key=lambda item: -item[1]))


def reading(time: int, heap_mib: int, *totals: tuple[float, ...], pid: int = PID) -> list[int]:
    """The totals are of pauses, safepoints and compilations: each a count, and then its times."""
    figures = [round(n * (MS if i else 1)) for total in totals for i, n in enumerate(total)]
    return [pid, time * MS, heap_mib << 20, 1 << 30, *figures]


def thread_key(labels: dict[str, str]) -> str:
    return f"{labels['pid']}.{labels.get('tid') or 'v' + labels['vtid']}"


def make_sample(stack: tuple[str, ...], value: int, event: str = "wall", **labels: str) -> Sample:
    """A state but running is also the leaf, as in a recording."""
    state = labels.get("state", "running")
    stack += () if state == "running" else (f"[{state}]",)
    special = {"write": NATIVE, "byte[]": CLASS}
    kinds = tuple(special.get(name, 0 if name[0] == "[" else C2) for name in stack)
    lines = tuple(10 if kind == C2 else 0 for kind in kinds)
    return Sample(stack, value, event, 0, {"pid": str(PID), **labels}, kinds, lines)


def ticks(moment: Moment, value: int) -> Iterator[Sample]:
    """The entries of a moment: a wait is a sample for each period of it."""
    count = int(moment.duration // PERIOD) if not moment.is_stretched else 0
    for tick in range(count or 1):
        seconds = (moment.start + tick * PERIOD + (0.1 if count else 0)) / 1000
        yield replace(moment.sample, value=value // (count or 1), seconds=seconds)


def request_moments(rng: random.Random, start: int, labels: dict[str, str]) -> Iterator[Moment]:
    """It runs, waits, and runs again."""
    wait = PERIOD * rng.randint(2, 16)
    state = rng.choice(["sleeping", "sleeping", "runnable"])
    for at in [start, start + 20 + wait + rng.randrange(10)]:
        stack = rng.choice(RUNNING)
        yield Moment(make_sample(stack, 3, state="running", **labels), at + 0.5)
        yield Moment(make_sample(stack, rng.randint(3, 6), "cpu", **labels), at + 0.5)
    waiting = make_sample((MAIN, PLACE, QUERY, "write"), wait // PERIOD, state=state, **labels)
    yield Moment(waiting, start + 10, wait)
    allocation = make_sample((*stack, "byte[]"), rng.randint(4, 8) * 2**20, "alloc", **labels)
    yield Moment(allocation, start + 5.5)


def service_history(is_thinned: bool = False) -> History:
    """Twelve requests on four threads, and work between them. Thinning has doubled some."""
    rng = random.Random(3)
    moments: list[Moment] = []
    for i in range(12):
        thread, start = [*THREADS.values()][i % 4], 800 * i + 10 * rng.randrange(3, 30)
        endpoint = rng.choice(["GET/orders", "POST/cart"])
        trace, scale = f"{rng.getrandbits(128):032x}", 2 if is_thinned and i % 3 == 0 else 1
        own = request_moments(rng, start, {**thread, "endpoint": endpoint})
        moments += [replace(moment, trace=trace, request_scale=scale) for moment in own]
        idle = make_sample((MAIN, WALK, GET), 6, state="sleeping", **thread)
        busy = make_sample((MAIN, WALK, GET), 4, "cpu", **thread)
        moments += [
            Moment(idle, start + 300, 60, scale=scale),
            Moment(replace(idle, value=3), start + 398.5, 3, is_stretched=True),
            Moment(busy, start + 450.5, scale=scale),
        ]
    # Thinning is right only on average, so the entries differ from the scaled moments.
    samples = [tick for moment in moments for tick in ticks(moment, moment.sample.value)]
    pauses: list[list[object]] = [
        [PID, 3310 * MS, 45 * MS, 45 * MS, 1, "Allocation Failure"],
        [PID, 7000 * MS, 12 * MS, 500 * MS, 3, ""],
    ]
    readings = [
        reading(1000 * i, 100 + 10 * i, (i, i), (i * i, 4 * i * i, i * i), (100 + 7 * i, 50 * i))
        for i in range(11)
    ]
    whole_from = 1000 * MS * is_thinned
    return History(moments, samples, pauses, readings, is_thinned, whole_from_ns=whole_from)
