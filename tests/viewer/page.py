"""Uses the page as a person does: with the pointer and the keys, reading what is on the screen."""

import colorsys
import re
from pathlib import Path
from typing import Any

import pytest

from harness import Stack, wait_until
from harness.browser import open_page

from .samples import Stacks, extent, paths, under

Point = tuple[float, float]
Card = tuple[str, dict[str, list[str]]]

ROW_HEIGHT = 18
# WebDriver's codes for keys.
BACKSPACE, TAB, ENTER, ESCAPE, UP, RIGHT, DOWN = map(
    chr, [0xE003, 0xE004, 0xE007, 0xE00C, 0xE013, 0xE014, 0xE015]
)


def number(text: str) -> float:
    return float(re.findall(r"-?\d[\d,]*\.?\d*", text.replace("−", "-"))[0].replace(",", ""))


def shown_percent(part: float, whole: float) -> object:
    return pytest.approx(100 * part / whole, abs=0.051)


class Page:
    def __init__(self, browser: Any) -> None:
        self.browser = browser

    def script(self, script: str, *arguments: object) -> Any:
        return self.browser.execute_script(script, *arguments)

    def open(self, path: Path, fragment: str = "") -> "Page":
        open_page(self.browser, path, fragment)
        return self

    def reopen(self) -> None:
        url = self.browser.current_url
        self.browser.get("about:blank")
        self.browser.get(url)
        wait_until(lambda: self.script("return document.body.ariaBusy") == "false", "the page")

    def back(self) -> None:
        url = self.script("const url = location.href; history.back(); return url")
        wait_until(lambda: self.script("return location.href") != url, "the step back")

    def select(self, selector: str, value: str) -> None:
        self.find(f"{selector} [value={value}]").click()

    def find(self, selector: str) -> Any:
        return self.browser.find_element("css selector", selector)

    def text(self, selector: str) -> Any:
        """Empty if it is not on the screen."""
        return self.script(
            "const e = document.querySelector(arguments[0]);"
            "return e?.checkVisibility() ? e.innerText : ''",
            selector,
        )

    def rows(self, selector: str) -> Any:
        """The text of each part of each cell."""
        return self.script(
            "return [...document.querySelectorAll(arguments[0])].map((row) =>"
            "  [...row.cells].flatMap((c) => c.children.length > 1 ? [...c.children] : c)"
            "    .map((part) => part.textContent).filter(Boolean))",
            selector,
        )

    def texts(self, selector: str) -> Any:
        """Of all that are on the screen, with a space between their parts."""
        return self.script(
            "return [...document.querySelectorAll(arguments[0])]"
            "  .filter((e) => e.checkVisibility()).map((e) => e.innerText.replace(/\\s+/g, ' '))",
            selector,
        )

    def reach(self, selector: str, text: str = "") -> Any:
        """Scrolls to the first that has this text, and returns its middle, which nothing covers."""
        return self.script(
            "const e = [...document.querySelectorAll(arguments[0])]"
            "  .find((e) => e.checkVisibility() && e.textContent.includes(arguments[1]));"
            "e.scrollIntoView({ block: 'center' });"
            "const { x, y, width, height } = e.getBoundingClientRect();"
            "const middle = [x + width / 2, y + height / 2];"
            "if (!e.contains(document.elementFromPoint(...middle))) throw Error('it is covered');"
            "return middle",
            selector,
            text,
        )

    def click_on(self, selector: str, text: str = "") -> None:
        self.click(*self.reach(selector, text))

    def choose(self, container: str, text: str) -> None:
        """Clicks the button, row or label that has this text."""
        self.click_on(f"{container} :is(button, label, tr)", text)

    def press(self, *keys: str) -> None:
        from selenium.webdriver import ActionChains

        ActionChains(self.browser).send_keys(*keys).perform()

    def mouse(self, kind: str, x: float, y: float, **more: Any) -> None:
        event = {"type": kind, "x": x, "y": y, **more}
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def bounds(self, selector: str) -> Any:
        return self.script(
            "return document.querySelector(arguments[0]).getBoundingClientRect()", selector
        )

    def place(self, across: float, depth: int, icicle: bool = False) -> Point:
        box = self.bounds("#flames")
        from_root = (depth + 0.5) * ROW_HEIGHT
        y = box["top"] + from_root if icicle else box["bottom"] - from_root
        return box["left"] + across * box["width"], y

    def middle(self, stacks: Stacks, path: Stack, zoom: Stack = (), icicle: bool = False) -> Point:
        left, width = extent(stacks, path, zoom)
        return self.place(left + width / 2, len(path), icicle)

    def hover(self, x: float, y: float) -> Card:
        """The tooltip's name, and its rows by heading."""
        self.mouse("mouseMoved", x, y)
        return self.tooltip()

    def tooltip(self) -> Card:
        return self.text("#tooltip h3"), {row[0]: row[1:] for row in self.rows("#tooltip tr")}

    def click(self, x: float, y: float, button: str = "left", **more: object) -> None:
        self.mouse("mouseMoved", x, y)
        for kind in ["mousePressed", "mouseReleased"]:
            self.mouse(kind, x, y, button=button, clickCount=1, **more)

    def drag(self, start: Point, end: Point) -> None:
        self.mouse("mousePressed", *start, button="left", buttons=1, clickCount=1)
        self.mouse("mouseMoved", *end, button="left", buttons=1)
        self.mouse("mouseReleased", *end, button="left", clickCount=1)

    def drag_timeline(self, start: float, end: float) -> None:
        box = self.bounds("#timeline")
        x0, x1 = (box["left"] + box["width"] * fraction for fraction in (start, end))
        self.drag((x0, box["top"] + 10), (x1, box["top"] + 10))

    def hue(self, x: float, y: float) -> float | None:
        """In degrees, just above the text of the row; None where nothing is drawn."""
        *rgb, alpha = self.script(
            "const canvas = document.getElementById('flames');"
            "const { left, top } = canvas.getBoundingClientRect();"
            "const [x, y] = [arguments[0] - left, arguments[1] - top - 8];"
            "return [...canvas.getContext('2d')"
            "  .getImageData(x * devicePixelRatio, y * devicePixelRatio, 1, 1).data]",
            x,
            y,
        )
        return 360 * colorsys.rgb_to_hls(*(part / 255 for part in rgb))[0] if alpha else None

    def assert_shows(
        self, stacks: Stacks, zoom: Stack = (), icicle: bool = False, most: int = 6
    ) -> None:
        """Boxes are where these stacks put them, with the right names and totals."""
        inside = [path for path in paths(stacks) if path[: len(zoom)] == zoom]
        wide = [path for path in inside if extent(stacks, path, zoom)[1] > 0.01]
        assert wide
        for path in wide[:: -(-len(wide) // most)]:
            name, facts = self.hover(*self.middle(stacks, path, zoom, icicle))
            assert (name, number(facts["Total"][1])) == (path[-1], under(stacks, path)), path
