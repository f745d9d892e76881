"""Places in the heat map, the tracks and the strips, and what the page says there."""

from typing import Any

from .page import Page, Point

GUTTER, TRACK_HEIGHT, STRIP_HEIGHT = 170, 16, 20
CELL, CELLS = 20, 50

READ_CARDS = """
    const canvas = document.getElementById(arguments[0]);
    const cards = arguments[1].map(([clientX, clientY]) => {
      canvas.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
      const card = document.getElementById("tooltip");
      return card.hidden ? [] : [...card.children].map((line) => line.textContent);
    });
    canvas.dispatchEvent(new PointerEvent("pointerleave"));
    return cards;
"""
READ_PIXELS = """
    const canvas = document.getElementById(arguments[0]);
    const { left, top } = canvas.getBoundingClientRect();
    const context = canvas.getContext("2d");
    return arguments[1].map(([x, y]) => [...context.getImageData(x - left, y - top, 1, 1).data]);
"""
READ_REQUESTS = """
    return [...document.querySelectorAll("#request-rows tr:not(.gap)")].map((row) => ({
      ...Object.fromEntries(["length", "endpoint", "most", "method", "start", "trace code"].map(
        (name) => [name.split(" ")[0], row.querySelector(`.${name}`).textContent])),
      split: row.querySelector(".split").title,
      widths: [...row.querySelectorAll(".split span")].map((e) => e.getBoundingClientRect().width),
      chosen: row.matches(".chosen"),
    }));
"""


class Chart:
    """As it is laid out now, with these milliseconds in sight."""

    def __init__(self, page: Page, sight: tuple[float, float] = (0, 10_000)) -> None:
        self.page, self.sight = page, sight
        self.box = page.bounds("#cells")

    def x(self, time: float) -> float:
        share = (time - self.sight[0]) / (self.sight[1] - self.sight[0])
        return float(self.box["left"] + GUTTER + share * (self.box["width"] - GUTTER))

    def cell(self, time: float, column: int = CELL * CELLS) -> Point:
        """The middle of the cell that has this time."""
        row = time % column // (column / CELLS)
        down = (row + 0.5) / CELLS * self.box["height"]
        return self.x((time // column + 0.5) * column), self.box["top"] + down

    def track(self, index: int, time: float | None = None) -> Point:
        """With no time, on its name."""
        x = self.box["left"] + 20 if time is None else self.x(time)
        return x, self.box["top"] + (index + 0.5) * TRACK_HEIGHT

    def strip(self, index: int, time: float) -> Point:
        return self.x(time), self.box["bottom"] + (index + 0.75) * STRIP_HEIGHT

    def cards(self, *points: Point, canvas: str = "cells") -> Any:
        return self.page.script(READ_CARDS, canvas, points)

    def pixels(self, *points: Point, canvas: str = "cells") -> Any:
        return self.page.script(READ_PIXELS, canvas, points)


def listed_requests(page: Page) -> Any:
    return page.script(READ_REQUESTS)
