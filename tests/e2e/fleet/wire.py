"""pprof and Pyroscope's push request, read and written by field number, apart from jprof's code."""

import gzip
from collections import Counter
from dataclasses import dataclass, field

from harness import wait_until
from harness.daemon import windows
from harness.protobuf import fields, first, numbers


def _number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _number(value >> 7)


def message(*pairs):
    return b"".join(
        _number(number << 3) + _number(value)
        if isinstance(value, int)
        else _number(number << 3 | 2) + _number(len(value)) + value
        for number, value in pairs
    )


@dataclass
class Sample:
    stack: tuple  # from the root, without process frames
    labels: dict
    count: int
    values: dict = field(
        default_factory=dict, compare=False
    )  # by TYPE:UNIT:PERIOD_TYPE:PERIOD_UNIT
    start_ns: int = field(default=0, compare=False)
    times_ns: tuple = field(default=(), compare=False)


@dataclass
class Pprof:
    samples: list
    start_ns: int
    duration_ns: int
    size: int  # uncompressed


def type_name(strings, value_type):
    return ":".join(strings[first(fields(value_type), number)] for number in (1, 2))


def read_pprof(data):
    data = gzip.decompress(data)
    profile = fields(data)
    strings = [text.decode() for text in profile[6]]
    names = {first(f, 1): strings[first(f, 2)] for f in map(fields, profile[5])}
    frames = {
        first(location, 1): [names[first(fields(line), 1)] for line in location[4]]
        for location in map(fields, profile[4])
    }
    period = type_name(strings, first(profile, 11, b""))
    kinds = [f"{type_name(strings, kind)}:{period}" for kind in profile[1]]
    counts = f"samples:count:{period}"
    samples = []
    for sample in map(fields, profile[2]):
        stack = [name for location in numbers(sample[1]) for name in frames[location]]
        labels = {
            strings[first(label, 1)]: strings[first(label, 2)] or str(first(label, 3))
            for label in map(fields, sample[3])
        }
        shown = tuple(name for name in reversed(stack) if " pid=" not in name)
        values = dict(zip(kinds, numbers(sample[2]), strict=True))
        samples.append(Sample(shown, labels, values.get(counts, 0), values, first(profile, 9)))
    return Pprof(samples, first(profile, 9), first(profile, 10), len(data))


def write_pprof(samples, start_ns):
    strings, functions = {"": 0}, {}

    def string(text):
        return strings.setdefault(text, len(strings))

    def kind(name, unit):
        return message((1, string(name)), (2, string(unit)))

    def sample(sample):
        ids = [functions.setdefault(name, len(functions) + 1) for name in reversed(sample.stack)]
        labels = [(3, kind(key, value)) for key, value in sample.labels.items()]
        values = [(2, sample.count), (2, sample.count * 10**7)]
        return message(*((1, location) for location in ids), *values, *labels)

    parts = [(1, kind("samples", "count")), (1, kind("cpu", "nanoseconds"))]
    parts += [(2, sample(each)) for each in samples]
    parts += [(4, message((1, i), (4, message((1, i))))) for i in functions.values()]
    parts += [(5, message((1, i), (2, string(name)))) for name, i in functions.items()]
    parts += [(9, start_ns), (10, 10**10), (11, kind("cpu", "nanoseconds")), (12, 10**7)]
    return gzip.compress(message(*parts, *((6, text.encode()) for text in strings)), 1)


def stored(store):
    """Every sample in a store."""
    return [sample for path in windows(store) for sample in read_pprof(path.read_bytes()).samples]


def totals(samples):
    counts = Counter()
    for sample in samples:
        counts[sample.stack] += sample.count
    return counts


def wait_for(store, keep, what, least=1):
    """The samples of a running daemon's store that `keep` accepts, once they are enough."""
    read = {}

    def enough():
        for path in set(windows(store)) - set(read):
            read[path] = read_pprof(path.read_bytes()).samples
        kept = [sample for samples in read.values() for sample in samples if keep(sample)]
        return totals(kept).total() >= least and kept

    try:
        return wait_until(enough, what)
    except TimeoutError as error:
        seen = Counter(f"{s.labels.get('pid')} {s.stack}" for each in read.values() for s in each)
        raise AssertionError(f"{error}; the store has {seen.most_common(20)}") from None
