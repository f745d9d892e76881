"""The random reader of reader.py, on a page that has a history."""

import math
from collections.abc import Callable, Collection
from functools import partial

from .expected import STEP_SECONDS, Choices, Expected, Row, percent, weight
from .histories import ALWAYS, MS, THREADS, History, Moment, Span, thread_key
from .page import Page
from .pane import CELL, Chart, listed_requests
from .reader import Change, Reader
from .rounding import assert_agree

Labels = Collection[tuple[str, str]]

PANES = {"heat": "Heat map", "threads": "Threads", "requests": "Requests"}
STEP = 1000 * STEP_SECONDS


class ExpectedOfHistory(Expected):
    def __init__(self, history: History, choices: Choices) -> None:
        self.history, self.lengths = history, history.lengths()
        self.has_requests = bool(choices.request) or choices.slower is not None
        self.is_selection = self.has_requests or bool(choices.span)
        self.compares_requests = self.has_requests and choices.against_rest
        super().__init__([history.samples or []] * (1 + self.compares_requests), choices)
        self.names = ["rest", "chosen"] if self.is_diff else [""]

    def is_chosen(self, trace: str) -> bool:
        if self.choices.slower is not None:
            return bool(trace) and self.lengths[trace] > self.choices.slower
        return not self.has_requests or trace == self.choices.request

    def has_labels(self, given: dict[str, str], labels: Labels, tracks: Collection[str]) -> bool:
        is_of_track = not tracks or thread_key(given) in tracks
        return is_of_track and all((key, given.get(key)) in labels for key, _ in labels)

    def rows_in(
        self, span: Span, labels: Labels, tracks: Collection[str], of_rest: bool = False
    ) -> list[Row]:
        def row_of(moment: Moment) -> Row:
            part, row = moment.part_in(span), Row(moment.sample, self.choices)
            stands_alone = self.choices.request and not of_rest
            row.value *= part * moment.scale * (1 if stands_alone else moment.request_scale)
            row.value, row.count = round(row.value, 6), row.count * part
            spread = 0 if moment.is_stretched else moment.duration
            row.step = int((max(moment.start, span[0]) + part * spread / 2) / STEP)
            return row

        return [
            row_of(moment)
            for moment in self.history.moments
            if moment.sample.event == self.choices.event
            and moment.part_in(span)
            and self.is_chosen(moment.trace) != of_rest
            and (moment.trace or not of_rest)
            and self.has_labels(moment.sample.labels, labels, tracks)
            and not self.choices.dropped & set(moment.sample.stack)
        ]

    def entries(self, labels: Labels, time: Span) -> list[Row]:
        rows = super().filtered(labels, time)[-1]
        return [row for row in rows if self.has_labels(row.labels, (), self.choices.tracks)]

    @property
    def time(self) -> Span:
        return self.choices.span or (1000 * self.choices.time[0], 1000 * self.choices.time[1])

    def filtered(self, labels: Labels, time: Span) -> list[list[Row]]:
        if not self.is_selection:
            return [self.entries(labels, time)]
        sides = [True, False] if self.compares_requests else [False]
        return [self.rows_in(self.time, labels, self.choices.tracks, rest) for rest in sides]

    def is_estimate(self, name: str = "") -> bool:
        """One request is whole. Shorter ones than whole_from_ns may be gone."""
        slower, history = self.choices.slower, self.history
        assert slower is None or not history.is_thinned or slower * MS < history.whole_from_ns
        return history.is_thinned and (name == "rest" or not self.choices.request)

    def summed(self, rows: list[Row], name: str = "") -> str:
        return "about " * self.is_estimate(name) + self.value(weight(rows))

    def amount(self) -> str:
        if not self.is_selection:
            return super().amount()
        texts, whole = [], weight(self.wholes[0])
        for name, rows in zip(self.names, self.sides, strict=True):
            form = " ({})" if name else ", {} of the profile"
            share = form.format(percent(weight(rows), whole)) if weight(rows) < whole else ""
            texts.append(f"{self.summed(rows, name)}{share} {name}")
        return ", ".join(texts) + (": nothing to compare" * (self.is_diff and not self.compares))

    def during(self, span: Span) -> str:
        rows = self.rows_in(span, self.choices.labels, self.choices.tracks)
        return f"{span[0] / 1000} s to {span[1] / 1000} s · {self.summed(rows)}"

    def timeline(self, step: int) -> str:
        if self.has_requests:
            return self.during((step * STEP, (step + 1) * STEP))
        rows = self.entries(self.choices.labels, (0, math.inf))
        value = self.value(weight(row for row in rows if row.step == step))
        return f"{step * STEP_SECONDS} s to {(step + 1) * STEP_SECONDS} s · {value}"

    def tracks(self) -> dict[str, list[Row]]:
        """The busiest first, whatever time and tracks are chosen."""
        rows = {key: self.rows_in(ALWAYS, self.choices.labels, [key]) for key in THREADS}

        def awake(key: str) -> float:
            return weight(row for row in rows[key] if row.labels.get("state") != "sleeping")

        return {key: rows[key] for key in sorted(rows, key=lambda k: -awake(k)) if rows[key]}

    def requests(self) -> list[str]:
        def is_listed(trace: str) -> bool:
            first, last = self.history.extent(trace)
            own = [m.sample.labels for m in self.history.moments if m.trace == trace]
            wanted = self.choices.labels, self.choices.tracks
            is_in_time = first < self.time[1] and last >= self.time[0]
            return is_in_time and any(self.has_labels(labels, *wanted) for labels in own)

        return [*filter(is_listed, self.lengths)]


class HistoryReader(Reader):
    expected: ExpectedOfHistory
    first_choices = Choices("wall")

    def __init__(self, page: Page, history: History, seed: str) -> None:
        self.past = history
        super().__init__(page, [history.samples or []], seed)

    def expect(self, choices: Choices) -> Expected:
        return ExpectedOfHistory(self.past, choices)

    def look(self, choices: Choices) -> None:
        super().look(choices)
        expected = self.expected
        is_estimate = expected.is_selection and expected.is_estimate(expected.names[0])
        assert self.page.text("#caveat").startswith("Estimated") == is_estimate
        if choices.pane == "heat":
            chart = Chart(self.page)
            times = [m.start // CELL * CELL for m in self.rng.sample(self.past.moments, 12)]
            shown = [card[0] for card in chart.cards(*map(chart.cell, times))]
            assert_agree(shown, [expected.during((t, t + CELL)) for t in times], "cells")
        elif choices.pane == "threads":
            chart, tracks = Chart(self.page), expected.tracks()
            *cards, beyond = chart.cards(*map(chart.track, range(len(tracks) + 1)))
            assert not beyond
            for card, (key, rows) in zip(cards, tracks.items(), strict=True):
                (_, name), thread_id = THREADS[key].items()
                assert card[0] == f"{name} {'='.join(thread_id)}"
                assert_agree(card[1:], [expected.summed(rows)], key)
        elif choices.pane == "requests":
            shown = [(row["trace"], row["chosen"]) for row in listed_requests(self.page)]
            chosen = [
                t for t in expected.lengths if expected.has_requests and expected.is_chosen(t)
            ]
            assert shown == [(trace, trace in chosen) for trace in expected.requests()]

    def pane_actions(self) -> list[Callable[[], Change]]:
        pane, expected = self.choices.pane, self.expected
        if pane == "heat":
            return [self.drag_cells]
        if pane == "threads" and expected.tracks():
            return [self.click_track, self.drag_tracks]
        if pane == "requests" and expected.requests():
            comparing = [self.against_rest] * expected.has_requests
            return [self.click_request, self.click_slower, *comparing]
        return []

    def actions(self) -> list[Callable[[], Change]]:
        own = self.pane_actions()
        return [*super().actions(), *[self.switch_pane] * 4, *own * (8 // (len(own) or 1))]

    def tour(self) -> None:
        """Does each thing that the panes offer once."""
        for pane, actions in [
            ("heat", [self.drag_cells]),
            ("threads", [self.click_track, self.drag_tracks]),
            ("requests", [self.click_request, self.click_slower, self.against_rest]),
        ]:
            self.perform(partial(self.switch_pane, pane))
            for action in [*actions, self.reset]:
                self.perform(action)

    def switch_pane(self, pane: str = "") -> Change:
        pane = pane or self.rng.choice([*PANES])
        self.page.choose("#panes", PANES[pane])
        return {"pane": "" if pane == self.choices.pane else pane}

    def sort(self) -> Change:
        measure = self.rng.choice(["Self", "Total"])
        title = f"{measure} {self.expected.names[-1]}".strip()
        if any(title in text for text in self.page.texts("#methods [aria-sort=descending]")):
            return {}
        self.page.choose("#methods thead tr", title)
        return {"sort": measure}

    def two_times(self, step: int) -> list[int]:
        first = self.rng.randrange(0, 6000, step)
        return [first, first + self.rng.randrange(1000, 3900, step)]

    def drag_cells(self) -> Change:
        chart, times = Chart(self.page), self.two_times(CELL)
        self.page.drag(*map(chart.cell, self.rng.sample(times, 2)))
        return {"span": (times[0], times[1] + CELL), "time": Choices().time}

    def click_track(self) -> Change:
        index, key = self.rng.choice([*enumerate(self.expected.tracks())])
        self.page.click(*Chart(self.page).track(index))
        return {"tracks": frozenset({key} if self.choices.tracks != {key} else ())}

    def drag_tracks(self) -> Change:
        chart, times, keys = Chart(self.page), self.two_times(10), [*self.expected.tracks()]
        rows = self.rng.choices(range(len(keys)), k=2)
        self.page.drag(*map(chart.track, rows, times))
        tracks = frozenset(keys[min(rows) : max(rows) + 1])
        return {"tracks": tracks, "span": tuple(times), "time": Choices().time}

    def click_in_row(self, cell: str) -> str:
        index, trace = self.rng.choice([*enumerate(self.expected.requests())])
        self.page.click_on(f"#request-rows tr:nth-child({index + 1}) {cell}")
        return trace

    def click_request(self) -> Change:
        trace = self.click_in_row(".length")
        return {"request": "" if trace == self.choices.request else trace, "slower": None}

    def click_slower(self) -> Change:
        slower = self.expected.lengths[self.click_in_row(".slower button")] - 0.001
        return {"request": "", "slower": None if slower == self.choices.slower else slower}

    def against_rest(self) -> Change:
        self.page.click_on("#rest")
        return {"against_rest": not self.choices.against_rest}
