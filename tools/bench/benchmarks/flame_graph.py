"""Writing, opening and redrawing a flame graph of 100,000 distinct stacks, and of ten times that.

The stacks come from a random call graph and share prefixes as javac's do: each adds about ten
frames to a tree. "Write" is all of `jprof report`, reading the folded file included.
"""

import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from bench.table import Table, verdict
from harness import JPROF
from harness.browser import open_page, run_script, start_browser

SIZES = [100_000, 1_000_000]
METHODS = 20_000
RUNS = 5
FLAMEGRAPH_PL = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
# Cache misses grow with the data, so "linear" allows half as much again.
LINEAR = 15

# Each action alternates between two views. Reading a pixel makes the browser finish drawing.
TIME_ACTION = """
    const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
    const type = (text) => { search.value = text; search.dispatchEvent(new Event("input")); };
    const click = (across, row) => {
      const { left, width, bottom } = flames.getBoundingClientRect();
      const place = { clientX: left + across * width, clientY: bottom - 18 * row - 9 };
      flames.dispatchEvent(new MouseEvent("click", place));
    };
    const before = location.hash;
    const start = performance.now();
    ACTION;
    document.body.getBoundingClientRect();
    flames.getContext("2d").getImageData(0, 0, 1, 1);
    if (location.hash === before) throw new Error("nothing happened");
    return performance.now() - start;
"""
ACTIONS = {
    "zoom": ("click(0.5, 3)", "press('0')"),
    "icicle": ("press('f')", "press('f')"),
    "search": ("type('Class1.*7')", "type('')"),
    "invert": ("press('i')", "press('i')"),
    "table": ("press('t')", "press('t')"),
    "hide a kind": ("legend.lastChild.click()", "press('r')"),
}


def write_stacks(path: Path, count: int) -> None:
    rng = random.Random(1)
    tiers = ["_[j]", "_[i]", "_[i]", "_[1]", "_[0]"]
    names = [f"p{i % 40}/Class{i // 10}.run{i % 10}{tiers[i % 5]}" for i in range(METHODS)]
    callees = [rng.sample(range(METHODS), 8) for _ in names]
    stacks: list[tuple[int, ...]] = [(0,)]
    seen: set[tuple[int, ...]] = set()
    with path.open("w") as out:
        while len(seen) < count:
            earlier = rng.choice(stacks)
            stack = list(earlier[: max(1, len(earlier) - rng.randint(0, 20))])
            for _ in range(rng.randint(1, 21)):
                stack.append(rng.choice(callees[stack[-1]]))
            if (key := tuple(stack)) not in seen:
                seen.add(key)
                stacks.append(key)
                out.write(f"{';'.join([names[i] for i in key])} {int(rng.paretovariate(2))}\n")


def run_command(*command: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    with tempfile.NamedTemporaryFile("r") as usage, open(os.devnull, "w") as discard:
        started = time.monotonic()
        timed = ["/usr/bin/time", "-f", "%M", "-o", usage.name, *map(str, command)]
        subprocess.run(timed, check=True, stdout=discard, stderr=discard)
        return time.monotonic() - started, int(usage.read()) / 1024


def time_opening(browser: Any, page: Path) -> float:
    opens: list[float] = []
    for _ in range(3):
        open_page(browser, page)
        opens.append(
            run_script(browser, "return performance.getEntriesByName('drawn')[0].startTime")
        )
    return statistics.median(opens)


def time_actions(browser: Any, actions: dict[str, tuple[str, str]]) -> dict[str, float]:
    figures = {}
    for name, steps in actions.items():
        scripts = [TIME_ACTION.replace("ACTION", step) for step in steps]
        times = [[run_script(browser, script) for script in scripts] for _ in range(RUNS)]
        figures[f"{name}, ms"] = max(statistics.median(step) for step in zip(*times, strict=True))
    return figures


def measure_page(browser: Any, page: Path) -> dict[str, float]:
    opening = time_opening(browser, page)
    browser.execute_cdp_cmd("HeapProfiler.collectGarbage", {})
    heap = browser.execute_cdp_cmd("Runtime.getHeapUsage", {})
    figures = {
        "open, ms": opening,
        "page memory, MB": (heap["usedSize"] + heap.get("backingStorageSize", 0)) / 2**20,
    }
    return figures | time_actions(browser, ACTIONS)


def write_comparison(folded: Path) -> Path:
    """Against the first half of the stacks, so that many methods have changed."""
    base, page = folded.with_suffix(".base"), folded.with_suffix(".diff.html")
    with folded.open() as lines, base.open("w") as out:
        out.writelines(lines.readlines(folded.stat().st_size // 2))
    run_command(JPROF, "report", folded, "--base", base, "-o", page)
    return page


def measure(browser: Any, folded: Path) -> dict[str, float]:
    figures = {"folded input, MB": folded.stat().st_size / 2**20}
    for kind in ["html", "svg"]:
        output = folded.with_suffix(f".{kind}")
        seconds, memory = run_command(JPROF, "report", folded, "-o", output)
        figures[f"write {kind}, ms"] = 1000 * seconds
        figures[f"write {kind}, peak MB"] = memory
        figures[f"{kind} file, MB"] = output.stat().st_size / 2**20
    figures |= measure_page(browser, folded.with_suffix(".html"))
    return figures | {"open a diff, ms": time_opening(browser, write_comparison(folded))}


def limit_of(figure: str) -> int | None:
    if not figure.endswith(", ms"):
        return None
    return 1000 if figure.startswith(("write", "open")) else 50


def run() -> None:
    with tempfile.TemporaryDirectory() as folder, start_browser() as browser:
        inputs = [Path(folder, f"{size}.folded") for size in SIZES]
        for path, size in zip(inputs, SIZES, strict=True):
            write_stacks(path, size)
        small, large = (measure(browser, path) for path in inputs)

        table = Table(
            "Figure".ljust(19), "100,000", "Limit".ljust(12), "1,000,000", "Growth".ljust(13)
        )
        for figure, value in small.items():
            limit, growth = limit_of(figure), large[figure] / value
            goal = f"{limit}: {verdict(value < limit)}" if limit else ""
            grown = f"{growth:.1f}x: {verdict(growth <= LINEAR)}"
            table.row(figure, f"{value:.1f}", goal, f"{large[figure]:.1f}", grown)
        if FLAMEGRAPH_PL.exists():
            peer = 1000 * run_command("perl", FLAMEGRAPH_PL, inputs[0])[0]
            ratio = peer / small["write svg, ms"]
            print(f"\nflamegraph.pl on 100,000: {peer:.0f} ms, {ratio:.0f} times jprof's SVG")
