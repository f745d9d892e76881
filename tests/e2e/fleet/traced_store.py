"""Stores whose windows have histories, written by field number, apart from jprof's code."""

import gzip
import itertools
import random
import struct
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from e2e.fleet.wire import message

MS = 10**6
PERIOD = 10 * MS
WINDOW_MS = 10_000
C2 = 3


@dataclass(frozen=True)
class Tick:
    """One sample of `cpu`. It has no ids if it is outside a request."""

    ms: int  # from the store's start
    stack: tuple
    service: str = "cart"
    endpoint: str = ""
    trace: str = ""
    span: str = ""

    @property
    def labels(self):
        pid = str(len(self.service))
        labels = {"service": self.service, "pid": pid, "tid": pid + "1", "thread": "worker"}
        return tuple((labels | ({"endpoint": self.endpoint} if self.endpoint else {})).items())


def request(chance, start_ms, length_ms, stack, step_ms=10, **known):
    """Its first sample and its last are `length_ms` apart."""
    ids = {"trace": chance.randbytes(16).hex(), "span": chance.randbytes(8).hex()}
    fields = {"endpoint": "GET /cart"} | ids | known
    times = range(start_ms, start_ms + length_ms + 1, step_ms)
    return [Tick(ms, tuple(stack.split(";")), **fields) for ms in times]


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


def encode_history(ticks, positions, pauses, whole_from_ms):
    spans = dict.fromkeys((tick.trace, tick.span) for tick in ticks)
    numbers = {span: number for number, span in enumerate(spans, 1)}
    times = [0, *(tick.ms % WINDOW_MS * MS for tick in ticks)]
    parts = [(1, 1), (2, 1), (10, b"".join(bytes.fromhex(a + b) + b"\1" for a, b in spans))]
    parts += [(column, 0) for column in (11, 12) for _ in spans]
    parts += [(22, zigzag(after - before)) for before, after in itertools.pairwise(times)]
    for tick in ticks:
        parts += [(20, positions[tick]), (21, 0), (23, 0), (24, 1), (25, PERIOD), (27, 0)]
        parts += [(26, numbers[tick.trace, tick.span])]
    for ms, length_ms, pid in pauses:
        parts += [(40, zigzag(ms % WINDOW_MS * MS)), (41, length_ms * MS), (42, pid), (43, 1)]
        parts += [(44, length_ms * MS), (45, 0), (46, 0)]
    if whole_from_ms:
        scales = struct.pack("<f", 1) * len(ticks)
        parts += [(4, 1), (5, whole_from_ms * MS), (28, scales), (29, scales)]
    return message(*parts)


def encode_window(start, ticks, pauses, whole_from_ms):
    strings, frames = {"": 0}, {}

    def string(text):
        return strings.setdefault(text, len(strings))

    def pair(one, other):
        return message((1, string(one)), (2, string(other)))

    def entry_of(tick):
        return tick.stack, tick.labels, tick.ms % WINDOW_MS // 1000

    entries = Counter(map(entry_of, ticks))
    measure = pair("cpu", "nanoseconds")
    parts = [(1, pair("samples", "count")), (1, measure)]
    for (stack, labels, step), count in entries.items():
        fields = [(1, frames.setdefault(name, len(frames) + 1)) for name in reversed(stack)]
        fields += [(2, count), (2, count * PERIOD), *((3, pair(*label)) for label in labels)]
        parts += [(2, message(*fields, (1000, step)))]
    parts += [(4, message((1, i), (4, message((1, i))), (1000, i))) for i in frames.values()]
    parts += [(5, message((1, i), (2, string(name)))) for name, i in frames.items()]
    run = [(1, 1), (2, measure + message((3, PERIOD), (5, 1), (6, 2))), (4, 1000 * MS)]
    run += [(3, message((2, string(name)), (8, C2))) for name in frames]
    run += [(8, len(ticks)), (9, len(ticks))]
    order = {entry: position for position, entry in enumerate(entries)}
    traced = [tick for tick in ticks if tick.trace]
    if traced or pauses:
        positions = {tick: order[entry_of(tick)] for tick in traced}
        run += [(101, encode_history(traced, positions, pauses, whole_from_ms))]
    parts += [(9, start * 10**9), (10, WINDOW_MS * MS), (1000, message(*run))]
    parts += [(11, measure), (12, PERIOD)]
    return gzip.compress(message(*parts, *((6, text.encode()) for text in strings)), 1)


def write_store(store, start, ticks, pauses=(), thinned=None):
    """A pause is its time, length and pid. `thinned` has, by window from 0, its `whole_from`."""
    store.mkdir()
    (store / "format").write_text("jprof-store 1\n")
    by_window = defaultdict(list)
    for tick in ticks:
        by_window[tick.ms // WINDOW_MS].append(tick)
    for index, own in by_window.items():
        second = start + index * WINDOW_MS // 1000
        clock = time.strftime("%Y%m%dT%H%M%S", time.gmtime(second))
        its_pauses = [pause for pause in pauses if pause[0] // WINDOW_MS == index]
        data = encode_window(second, own, its_pauses, (thinned or {}).get(index))
        (store / f"{index + 1:010}-{clock}.000Z.pb.gz").write_bytes(data)


class Shop:
    """Quick requests all along, but for a lull, and three slow ones."""

    WINDOWS = 40
    LULL = range(20, 30)

    def __init__(self, store, start, thinned=None):
        chance = random.Random(7)
        self.store, self.start = store, start
        # It goes on into the next window, and calls another service.
        self.slow = request(chance, 59_000, 2500, "main;checkout;price", endpoint="POST /checkout")
        self.callee = request(
            chance, 60_100, 700, "main;rank", service="search", trace=self.slow[0].trace
        )
        # The window between its two samples has only a pause.
        self.parked = request(chance, 199_000, 12_000, "main;export", 12_000, endpoint="GET /all")
        self.quick = [
            request(chance, index * WINDOW_MS + 400 * i, chance.randrange(0, 90, 10), "main;list")
            for index in range(self.WINDOWS)
            for i in range(1, 20)
            if index not in self.LULL
        ]
        idle = [Tick(ms, ("main", "idle")) for ms in range(0, self.WINDOWS * WINDOW_MS, 500)]
        self.requests = [self.parked, self.slow, self.callee, *self.quick]
        self.ticks = [*idle, *itertools.chain(*self.requests)]
        write_store(store, start, self.ticks, [(204_000, 3000, len("cart"))], thinned)

    def stacks(self, **wanted):
        chosen = (t for t in self.ticks if all(getattr(t, k) == v for k, v in wanted.items()))
        return Counter(tick.stack for tick in chosen)
