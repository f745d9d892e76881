"""Every figure of the page, worked out from lists of samples by the rules in the manual."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from harness import UNRESOLVED, Stack

from .samples import C1, C2, CLASS, INLINED, INTERPRETED, KERNEL, NATIVE, Sample

KIND_LABELS = {
    INTERPRETED: "Interpreted",
    C1: "C1",
    C2: "C2",
    INLINED: "Inlined",
    NATIVE: "Native",
    KERNEL: "Kernel",
    CLASS: "Class",
}
STEP_SECONDS = 0.125


@dataclass(frozen=True)
class Choices:
    event: str = "cpu"
    in_table: bool = False
    inverted: bool = False
    widths: str = "both"
    search: str = ""
    focus: str = ""
    time: tuple[float, float] = (0, math.inf)
    hidden: frozenset[str] = frozenset()
    hidden_kinds: frozenset[str] = frozenset()
    dropped: frozenset[str] = frozenset()
    labels: frozenset[tuple[str, str]] = frozenset()
    zoom: tuple[str, ...] | None = ()  # None: not known
    method: str = ""
    sort: str = ""
    pane: str = ""
    span: tuple[float, float] | None = None  # milliseconds
    tracks: frozenset[str] = frozenset()
    request: str = ""
    slower: float | None = None
    against_rest: bool = False


class Frame(NamedTuple):
    name: str
    kind: str
    line: int


def frames_of(sample: Sample) -> list[Frame]:
    frames: list[Frame] = []
    for name, kind, line in zip(sample.stack, sample.kinds, sample.lines, strict=True):
        if name == UNRESOLVED:
            frames.append(Frame(f"{frames[-1].name} {name}", "Self or inlined", 0))
        else:
            frames.append(Frame(name, "Waiting" if name[0] == "[" else KIND_LABELS[kind], line))
    return frames


def is_method(frame: Frame) -> bool:
    return frame.kind not in ("Waiting", "Class")


def owner_depth(frames: list[Frame]) -> int:
    """Whose self the stack is: the leaf's, or the innermost best method's if that is no method."""
    if len(frames) < 2 or is_method(frames[-1]):
        return len(frames) - 1
    for wanted in [r"(Main|shop/\w+)\.\w+", r"java/util/\w+\.\w+", "write"]:
        for depth in reversed(range(len(frames))):
            if re.fullmatch(wanted, frames[depth].name):
                return depth + (frames[depth + 1].kind == "Self or inlined")
    return len(frames) - 2


class Row:
    """A sample, with the frames that are not hidden."""

    def __init__(self, sample: Sample, choices: Choices) -> None:
        self.labels = sample.labels
        self.value: float = sample.value
        self.count: float = sample.value if sample.event in ("cpu", "wall") else 1
        self.step = int(sample.seconds / STEP_SECONDS)
        self.whole_stack = frames_of(sample)
        self.frames = [
            frame
            for frame in self.whole_stack
            if frame.name not in choices.hidden and frame.kind not in choices.hidden_kinds
        ]
        self.names = [frame.name for frame in self.frames]
        self.owner_depth = owner_depth(self.frames)
        self.owner = self.names[self.owner_depth] if self.names else None


# Rows for each profile: the base, if there is one, and then the newer.
Pair = Sequence[Collection[Row]]


def weight(rows: Iterable[Row]) -> float:
    return sum(row.value for row in rows)


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.7f}%" if whole else "–"


class Expected:
    def __init__(self, profiles: list[list[Sample]], choices: Choices) -> None:
        self.choices = choices
        self.is_diff = len(profiles) > 1
        self.names = ["before", "after"] if self.is_diff else [""]
        self.wholes = [[Row(s, choices) for s in p if s.event == choices.event] for p in profiles]
        self.sides = self.filtered(choices.labels, choices.time)
        self.totals = [weight(side) for side in self.sides]
        self.compares = self.is_diff and all(self.totals)

    def filtered(
        self, labels: Collection[tuple[str, str]], time: tuple[float, float]
    ) -> list[list[Row]]:
        def passes(row: Row, is_newer: bool) -> bool:
            return (
                all((key, row.labels.get(key)) in labels for key, _ in labels)
                and not any(frame.name in self.choices.dropped for frame in row.whole_stack)
                and (not is_newer or time[0] <= row.step * STEP_SECONDS < time[1])
            )

        return [[r for r in rows if passes(r, rows is self.wholes[-1])] for rows in self.wholes]

    def select(self, keep: Callable[..., object]) -> list[list[Row]]:
        return [[row for row in side if keep(row)] for side in self.sides]

    def shares(self, pair: Pair, wholes: Pair | None = None) -> str:
        wholes = wholes or self.sides
        return " → ".join(percent(weight(a), weight(b)) for a, b in zip(pair, wholes, strict=True))

    def value(self, value: float, unit: str = " samples") -> str:
        units = {"alloc": f"{value} B", "lock": f"{value / 1e9:.9f} s"}
        return units.get(self.choices.event, f"{value}{unit[:-1] if value == 1 else unit}")

    @cached_property
    def methods(self) -> dict[str, dict[str, list[list[Row]]]]:
        """Each one's pairs for self and total."""
        rows = [row for side in self.sides for row in side]
        names = {frame.name for row in rows for frame in row.frames if is_method(frame)}
        return {
            name: {
                "Self": self.select(lambda row, name=name: row.owner == name),
                "Total": self.select(lambda row, name=name: name in row.names),
            }
            for name in names
        }

    # Comparing

    def difference(self, pair: Pair) -> float:
        return weight(pair[1]) / self.totals[1] - weight(pair[0]) / self.totals[0]

    @cached_property
    def limits(self) -> dict[str, float]:
        def tests(measure: str) -> int:
            counts = [sum(r.count for r in chain(*m[measure])) for m in self.methods.values()]
            return max(5, sum(count >= 9 for count in counts))

        return {measure: 2 * math.log(20 * tests(measure)) for measure in ["Self", "Total"]}

    def verdict(self, pair: Pair, measure: str) -> str:
        own = pooled_part = variance = freedom = 0.0
        is_steady = False
        counts = [sum(row.count for row in side) for side in self.sides]
        for part, side, count in zip(pair, self.sides, counts, strict=True):
            share, inside = weight(part) / weight(side), sum(row.count for row in part)
            own += (share * (1 - share)) ** 2 * (1 / max(inside, 1) + 1 / max(count - inside, 1))
            pooled_part += share * count / sum(counts)
            first = min(row.step for row in side)
            steps = max(row.step for row in side) - first + 1
            if (slices := min(steps, 16)) >= 4:
                surplus = [0.0] * slices
                present, used = (
                    {(r.step - first) * slices // steps for r in rows} for rows in (part, side)
                )
                is_steady |= len(used) >= 4 and len(present) > len(used) / 2
                for rows, factor in [(part, 1), (side, -share)]:
                    for row in rows:
                        surplus[(row.step - first) * slices // steps] += factor * row.value
                variance += sum(s * s for s in surplus) * slices / (slices - 1) / weight(side) ** 2
                freedom += slices - 1
        pooled = pooled_part * (1 - pooled_part) * sum(1 / count for count in counts)
        square, limit = self.difference(pair) ** 2, self.limits[measure]
        if square <= limit * max(own, pooled):
            return "noise"
        if is_steady and not all(pair):
            return "changed"
        varies = variance and freedom * math.log1p(square / variance / freedom) <= limit
        return "varies" if varies else "changed"

    def change(self, pair: Pair, measure: str, name: str) -> str:
        """Only a method that one whole profile lacks is new or gone."""
        if not self.compares:
            return "–" if self.is_diff else ""
        difference, mark = self.difference(pair), self.verdict(pair, measure)
        if mark == "changed":
            has = [any(f.name == name for r in rows for f in r.whole_stack) for rows in self.wholes]
            fate = {(True, False): "gone", (False, True): "new"}.get((has[0], has[1]), "")
            mark = fate if measure == "Total" else ""
        return f"{mark if difference else ''} {100 * difference:+.7f}".replace("-", "−")

    def figure(self, heading: str, pair: Pair, name: str) -> str:
        cells = []
        for rows, total in zip(pair, self.totals, strict=True):
            share, value = percent(weight(rows), total), self.value(weight(rows))
            is_timed = rows and self.choices.event in ("cpu", "wall")
            time = f"{weight(rows) / 100} s" if is_timed else ""
            cells += [value, share] if self.is_diff else [share, value, time]
        measure = "Self" if heading == "Self" else "Total"
        return " ".join([heading, *cells, self.change(pair, measure, name)])

    # The graph

    def way_up(self, row: Row) -> range | None:
        """The depths of a row's frames, as the graph stacks them; None if it leaves the row out."""
        focus, last = ("" if self.choices.in_table else self.choices.focus), len(row.frames) - 1
        if focus and focus not in row.names:
            return None
        if self.choices.inverted and not self.choices.in_table:
            return range(row.names.index(focus) if focus else last, -1, -1)
        return range(row.names.index(focus) if focus else 0, last + 1)

    @cached_property
    def boxes(self) -> dict[Stack, list[dict[Row, int]]]:
        """For each path that has a width, a pair of {row: the depth of the box's frame in it}."""
        boxes: dict[Stack, list[dict[Row, int]]] = defaultdict(lambda: [{} for _ in self.sides])
        for i, side in enumerate(self.sides):
            for row in side:
                if (depths := self.way_up(row)) is None:
                    continue
                path: Stack = ()
                boxes[path][i][row] = -1
                for depth in depths:
                    path += (row.names[depth],)
                    boxes[path][i][row] = depth
        return {path: pair for path, pair in boxes.items() if self.width(pair)}

    def width(self, pair: Pair) -> float:
        sides = zip(pair, self.totals, self.names, strict=True)
        return sum(
            weight(p) / t for p, t, name in sides if p and self.choices.widths in ("both", name)
        )

    def card(self, path: Stack) -> list[str]:
        pair = [list(rows) for rows in self.boxes[path]]
        name = path[-1] if path else ""
        figures = [self.figure("Total", pair, name)]
        if name not in self.methods:
            return figures
        if not self.choices.inverted:
            own = [[r for r, d in rows.items() if r.owner_depth == d] for rows in self.boxes[path]]
            figures.append(self.figure("Self", own, name))
        elif len(path) == 1:
            figures.append(self.figure("Self", self.methods[name]["Self"], name))
        if self.methods[name]["Total"] != pair:
            figures.append(self.figure("In all stacks", self.methods[name]["Total"], name))
        return figures

    def mixes(self, path: Stack) -> list[str]:
        """The states, tiers and lines of a box, for each profile apart."""
        lines = []
        for side, rows in zip(self.names, self.boxes[path], strict=True):
            parts, places = defaultdict[str, float](int), defaultdict[str, float](int)
            for row, depth in rows.items():
                parts[row.labels.get("state", "")] += row.value
                if path and (frame := row.frames[depth]).kind != "Waiting":
                    parts[frame.kind] += row.value
                    if frame.line:
                        places[f"{frame.name.split('.')[0]}.java:{frame.line}"] += row.value
            whole = weight(rows)
            for label, part in parts.items():
                if label:
                    lines.append(f"{side} {label} {percent(part, whole) if part < whole else ''}")
            lines += [f"{side} {place} {percent(part, whole)}" for place, part in places.items()]
        return lines

    # The table

    def is_match(self, name: str) -> bool:
        return bool(re.search(self.choices.search, name, re.IGNORECASE))

    def cells(self, pair: Pair) -> str:
        return " ".join(
            f"{'' if self.is_diff else self.value(weight(rows), '')} {percent(weight(rows), total)}"
            for rows, total in zip(pair, self.totals, strict=True)
        )

    def parts(self, pair: Pair, part_of: Callable[[Row], str]) -> str:
        sums: dict[str, list[float]] = defaultdict(lambda: [0] * len(pair))
        for i, rows in enumerate(pair):
            for row in rows:
                sums[part_of(row)][i] += row.value
        ranks = {
            part: sum(v / total for v, total in zip(values, self.totals, strict=True) if v)
            for part, values in sums.items()
        }
        has_shares = len(sums) > 1 and not self.is_diff
        texts = [
            f"{part} {percent(sums[part][0], weight(pair[0])) if has_shares else ''}"
            for part in sorted(sums, key=lambda part: (-ranks[part], part))
        ]
        return ", ".join(texts[:2] + [f"{len(texts) - 2} more"] * (len(texts) > 2))

    def table_row(self, name: str) -> str:
        def detail(row: Row) -> str:
            if len(row.frames) > 1 and not is_method(row.frames[-1]):
                return row.names[-1].strip("[]") if self.choices.event == "wall" else row.names[-1]
            return "running" if self.choices.event == "wall" else "unknown"

        pairs = self.methods[name]
        cells = [f"{self.cells(pairs[m])} {self.change(pairs[m], m, name)}" for m in pairs]
        cells.append(name)
        if any(self.select(lambda row: len(row.frames) > 1 and not is_method(row.frames[-1]))):
            cells.append(self.parts(pairs["Self"], detail))
        if self.choices.event == "lock":
            cells.append(self.parts(pairs["Self"], lambda row: row.labels["holder"]))
        return " ".join(cells)

    def calls(self, center: str, direction: int) -> Iterator[str]:
        for other in self.methods:
            call = (other, center)[::direction]
            pair = self.select(lambda row, call=call: call in pairwise(row.names))
            if any(pair):
                yield f"{self.cells(pair)} {self.change(pair, 'Total', other)} {other}"

    def lines(self, chosen: str) -> Iterator[str]:
        """Hidden frames count here as if they were shown."""
        name = chosen.removesuffix(f" {UNRESOLVED}")
        for side, rows, total in zip(self.names, self.sides, self.totals, strict=True):
            own, every = defaultdict[str | int, float](int), defaultdict[str | int, set[Row]](set)
            for row in rows:
                names = [frame.name for frame in row.whole_stack] + [""]
                for depth in (d for d, other in enumerate(names) if other == name):
                    is_unresolved = names[depth + 1].endswith(UNRESOLVED)
                    line = f"? {UNRESOLVED}" if is_unresolved else row.whole_stack[depth].line
                    every[line].add(row)
                    own[line] += row.value * (owner_depth(row.whole_stack) == depth + is_unresolved)
            if every.keys() - {0, f"? {UNRESOLVED}"}:
                for line in every:
                    share = percent(own[line], total) if own[line] else ""
                    yield f"lines {side} {share} {percent(weight(every[line]), total)} {line}"

    # Around the view

    def amount(self) -> str:
        texts = []
        for name, total, whole in zip(
            self.names, self.totals, map(weight, self.wholes), strict=True
        ):
            form = " ({})" if name else ", {} of the profile"
            share = form.format(percent(total, whole)) if total < whole else ""
            texts.append(f"{self.value(total)}{share} {name}")
        return ", ".join(texts) + (": nothing to compare" * (self.is_diff and not self.compares))

    def label_shares(self, key: str) -> Iterator[str]:
        """Under every filter but the key's own."""
        others = {label for label in self.choices.labels if label[0] != key}
        sides = self.filtered(others, self.choices.time)
        for value in {row.labels[key] for side in sides for row in side if key in row.labels}:
            pair = [[row for row in side if row.labels[key] == value] for side in sides]
            yield f"{value} {self.shares(pair, sides)}"

    def kinds(self) -> Iterator[str]:
        for kind in {frame.kind for side in self.sides for r in side for frame in r.whole_stack}:
            pair = self.select(lambda row, kind=kind: row.frames and row.frames[-1].kind == kind)
            yield f"{kind} {self.shares(pair) if any(pair) else ''}"

    def matched(self) -> str:
        pair = self.select(lambda r: any(self.is_match(r.names[d]) for d in self.way_up(r) or []))
        return f"{self.shares(pair)} matched" if any(pair) else "No match"

    def timeline(self, step: int) -> str:
        rows = self.filtered(self.choices.labels, (0, math.inf))[-1]
        value = self.value(weight(row for row in rows if row.step == step))
        start = step * STEP_SECONDS
        return f"{start} s to {start + STEP_SECONDS} s · {value} {self.names[-1]}"

    def changed(self) -> str:
        count = sum(
            any(self.verdict(pair, measure) == "changed" for measure, pair in pairs.items())
            for pairs in self.methods.values()
        )
        if not count:
            return "No method changed by more than noise."
        return f"{count} method{'s' * (count > 1)} changed."

    def emptiness(self) -> str | None:
        if not any(self.select(lambda row: self.way_up(row) is not None)):
            return "Nothing is left to show"
        if self.choices.in_table or self.boxes:
            return None
        other = "after" if self.choices.widths == "before" else "before"
        return f"Only the profile {other} has samples here"

    def figures(self, step: int, chosen: str) -> dict[str, list[str]]:
        """As screen.js reads them. `chosen` is the method beside the table."""
        choices, emptiness = self.choices, self.emptiness()
        rows = filter(self.is_match, self.methods) if choices.in_table else []
        pairs = self.methods.get(chosen, {})
        return {
            "amount": [self.amount()],
            "matched": [self.matched()] if choices.search else [],
            "empty": [emptiness] if emptiness else [],
            "verdict": [self.changed()] if self.compares else [],
            "kinds": [*self.kinds()] if choices.in_table or not self.compares else [],
            "states": [*self.label_shares("state")],
            "timeline": [self.timeline(step)],
            "rows": [self.table_row(name) for name in rows],
            "method": [self.figure(measure, pair, chosen) for measure, pair in pairs.items()],
            "callers": [*self.calls(chosen, 1)],
            "callees": [*self.calls(chosen, -1)],
            "lines": [*self.lines(chosen)] if chosen else [],
        }
