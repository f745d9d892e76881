"""Uses the page at random, and checks every figure on the screen after each action."""

import colorsys
import random
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from harness import Stack

from .expected import STEP_SECONDS, Choices, Expected, weight
from .page import ESCAPE, Page
from .rounding import assert_agree
from .samples import Sample

Change = dict[str, Any]

SCREEN_MODULE = Path(__file__).with_name("screen.js").read_text()
READ_SCREEN = SCREEN_MODULE.replace("export ", "") + "return readScreen(...arguments)"
SEARCHES = ["", "tree", "db|map", "^shop/", "cart", "nowhere"]


def shown_zoom(screen: Any) -> Stack:
    if not screen["zoom"] or " all " in screen["zoom"][0]:
        return ()
    return max((tuple(box["path"]) for box in screen["boxes"] if not box["ofZoom"]), key=len)


def assert_graph(screen: Any, expected: Expected) -> None:
    wanted, boxes = expected.choices.zoom, expected.boxes
    wanted = shown_zoom(screen) if wanted is None else wanted
    # If the zoomed box has no samples here, the last box on the way to it takes its place.
    zoom = max((path for path in boxes if path == wanted[: len(path)]), key=len)
    drawn = sorted(path for path in boxes if path[: len(zoom)] == zoom[: len(path)])
    assert sorted(tuple(box["path"]) for box in screen["boxes"]) == drawn
    for box in screen["boxes"]:
        path = tuple(box["path"])
        pair = boxes[path]
        width = min(1, expected.width(pair) / expected.width(boxes[zoom]))
        assert box["width"] == pytest.approx(width, abs=1e-4), path
        assert_agree(box["figures"], expected.card(path), path)
        assert_agree(box["mixes"], expected.mixes(path), path)
        of_zoom = [f"{expected.shares(pair, boxes[zoom])} of the zoom"]
        assert_agree(box["ofZoom"], of_zoom if 0 < len(zoom) < len(path) else [], path)

        hue, _, saturation = colorsys.rgb_to_hls(*(part / 255 for part in box["rgb"]))
        if path and expected.choices.search and expected.is_match(path[-1]):
            assert 360 * hue == pytest.approx(299, abs=5), path
        elif path and expected.compares and expected.verdict(pair, "Total") == "changed":
            assert (0.3 < hue < 0.8) == (expected.difference(pair) < 0) and saturation, path
        elif path and expected.compares:
            assert not saturation, path


def assert_table(screen: Any, expected: Expected) -> None:
    order, choices = screen["order"], expected.choices
    assert screen["chosen"] == (choices.method if choices.method in order else [*order, None][0])
    if not choices.sort:
        return
    measure, _, column = choices.sort.partition(" ")
    pairs = [expected.methods[name][measure] for name in order]
    if column == "change":
        ranks = [round(expected.difference(pair), 9) if expected.compares else 0 for pair in pairs]
    else:
        ranks = [weight(pair[0 if column == "before" else -1]) for pair in pairs]
    assert ranks == sorted(ranks, reverse=True)


class Reader:
    """Acts at random, and keeps its own account of its choices. An action returns what it chose."""

    first_choices = Choices()

    def __init__(self, page: Page, profiles: list[list[Sample]], seed: str) -> None:
        self.page, self.profiles, self.rng = page, profiles, random.Random(seed)
        self.step = self.rng.randrange(int(10 / STEP_SECONDS))
        self.history: list[tuple[Choices, Any]] = []
        self.last_action: object = None
        self.look(self.first_choices)
        self.first_screen = self.screen

    def read(self) -> Any:
        return self.page.script(READ_SCREEN, (self.step + 0.5) * STEP_SECONDS / 10)

    def expect(self, choices: Choices) -> Expected:
        return Expected(self.profiles, choices)

    def look(self, choices: Choices) -> None:
        self.screen, self.choices = self.read(), choices
        expected = self.expected = self.expect(choices)
        for what, lines in expected.figures(self.step, self.screen["chosen"]).items():
            assert_agree(self.screen["figures"][what], lines, what)
        if choices.in_table:
            assert_table(self.screen, expected)
        elif expected.boxes:
            assert_graph(self.screen, expected)

    def actions(self) -> list[Callable[[], Change]]:
        actions = [self.switch_view, self.search, self.time, self.label, self.event, self.reset]
        if self.choices.in_table and self.screen["order"]:
            actions += [self.choose_row, self.sort, self.use_method]
        if self.screen["boxes"]:
            actions += [self.zoom, self.zoom, self.invert, self.widest_first]
        if len(self.screen["boxes"]) > 1:
            actions += [self.use_method] * 3
        if len(self.profiles) > 1 and not self.choices.in_table:
            actions += [self.widths] * 2
        if self.screen["figures"]["kinds"]:
            actions.append(self.kind)
        if self.screen["figures"]["empty"]:
            actions += [self.reset] * 4
        return actions

    def act(self) -> None:
        if self.history and self.rng.random() < 0.15:
            self.back()
            return
        self.perform(self.rng.choice(self.actions()))

    def perform(self, action: Callable[[], Change]) -> None:
        before = (self.choices, self.screen)
        print(getattr(action, "__name__", action), "at", self.screen["url"])
        self.look(replace(self.choices, **action()))
        if action == self.reset:
            assert self.screen["chips"] == []
            if self.choices == self.first_choices:
                assert self.screen == self.first_screen
        if self.screen["url"] != before[1]["url"]:
            if not action == self.last_action == self.sort:
                self.history = [*self.history[-20:], before]
            self.last_action = action

    def back(self) -> None:
        choices, screen = self.history.pop()
        self.last_action = None
        print("back at", self.screen["url"])
        self.page.back()
        self.look(choices)
        assert self.screen == screen

    def reset(self) -> Change:
        self.page.press("r")
        return vars(Choices(self.choices.event, self.choices.in_table, pane=self.choices.pane))

    def switch_view(self) -> Change:
        self.page.choose("nav", "Graph" if self.choices.in_table else "Table")
        return {"in_table": not self.choices.in_table}

    def search(self) -> Change:
        text = self.rng.choice([other for other in SEARCHES if other != self.choices.search])
        self.page.press("/", text or ESCAPE)
        self.page.script("document.activeElement.blur()")
        return {"search": text}

    def time(self) -> Change:
        start, end = sorted(self.rng.sample(range(1, 10), 2))
        self.page.drag_timeline(start / 10, end / 10)
        return {"time": (start, end), "span": None}

    def label(self) -> Change:
        key = self.rng.choice(["thread", "state" if self.choices.event == "wall" else "thread"])
        self.page.choose("#filters", key)
        lines = [*self.expected.label_shares(key)]
        shown = self.page.texts("#panel label")
        # A value that is chosen stays in the menu when it has no samples.
        assert_agree([line for line in shown if line.split()[0] in str(lines)], lines, key)
        chosen = {(key, self.rng.choice(shown).split()[0])} if shown else set()
        for _, value in chosen:
            self.page.choose("#panel", value)
        self.page.press(ESCAPE)
        return {"labels": self.choices.labels ^ chosen}

    def event(self) -> Change:
        event = self.rng.choice(sorted({s.event for s in self.profiles[-1]} - {self.choices.event}))
        self.page.choose("#events", event)
        labels = frozenset(label for label in self.choices.labels if label[0] != "state")
        return {"event": event, "labels": labels}

    def zoom(self) -> Change:
        box = self.rng.choice(self.screen["boxes"])
        self.page.click(*box["place"])
        return {"zoom": tuple(box["path"])}

    def invert(self) -> Change:
        self.page.press("i")
        return {"inverted": not self.choices.inverted, "zoom": ()}

    def widest_first(self) -> Change:
        self.page.press("s")
        return {}

    def widths(self) -> Change:
        widths = self.rng.choice(["both", "before", "after"])
        self.page.select("#widths", widths)
        return {"widths": widths}

    def choose_row(self) -> Change:
        name = self.rng.choice(self.screen["order"])
        self.page.click_on(f'#methods td[title="{name}"]')
        return {"method": name}

    def sort(self) -> Change:
        columns = [" before", " after", " change"] if self.expected.is_diff else [""]
        title = self.rng.choice(["Self", "Total"]) + self.rng.choice(columns)
        if any(title in text for text in self.page.texts("#methods [aria-sort=descending]")):
            return {}
        self.page.choose("#methods thead tr", title)
        return {"sort": title}

    def hide(self, **change: object) -> Change:
        """Hiding changes the path to the zoomed box, which test_graph.py follows."""
        return {"zoom": None if self.choices.zoom != () else (), **change}

    def kind(self) -> Change:
        kind = re.findall(
            r"\s*(.*?)\s*([\d.]+%|–|$)", self.rng.choice(self.screen["figures"]["kinds"])
        )[0][0]
        self.page.choose("#legend", kind)
        return self.hide(hidden_kinds=self.choices.hidden_kinds ^ {kind})

    def use_method(self) -> Change:
        choices, name, key = self.choices, self.screen["chosen"], self.rng.choice("muhx")
        if not choices.in_table:
            box = self.rng.choice(self.screen["boxes"][1:])
            name = box["path"][-1]
            key = self.rng.choice([key, key, key, "t" if name in self.expected.methods else key])
            x, y = box["place"]
            self.page.click(x, y, "right")
        self.page.press(key)
        if key == "t":
            search = choices.search if self.expected.is_match(name) else ""
            return {"in_table": True, "method": name, "search": search}
        if key == "x":
            return {"dropped": choices.dropped | {name}, "method": ""}
        if key == "h":
            unfocus = {"focus": "", "inverted": False, "zoom": ()} if name == choices.focus else {}
            return self.hide(hidden=choices.hidden | {name}, method="", **unfocus)
        return {"focus": name, "inverted": key == "u", "zoom": (), "in_table": False}
