"""A page with a full history: 200,000 moments of 2,000 threads and 40,000 requests.

It is set against the page of the same entries without their history.
"""

import random
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.benchmarks.flame_graph import run_command, time_actions, time_opening
from bench.table import Table, verdict
from harness import JPROF
from harness.browser import open_page, run_script, start_browser
from viewer.histories import MS, PERIOD, PID, History, Moment, make_sample, reading
from viewer.samples import write_profile

MOMENTS, THREADS, SECONDS = 200_000, 2_000, 300
MOMENTS_IN_REQUEST = 5
REDRAW_LIMIT_MS = 100

SLOWER = "slower.value = {}; slower.dispatchEvent(new Event('input'))"
FIND = "const e = document.getElementById('find-request'); e.value = '{}'; e.oninput()"
# By the URL's fragment, pairs of actions that undo each other.
ACTIONS = {
    "": {
        "heat map": ("press('1')", "press('1')"),
        "threads": ("press('2')", "press('2')"),
        "requests": ("press('3')", "press('3')"),
    },
    "pane=heat&span=10-150": {"move a span": ("press(']')", "press('[')")},
    "pane=threads": {
        "zoom the threads": ("press('+')", "press('-')"),
        "choose a thread": ("plot.focus(); press('ArrowDown')", "press('r')"),
    },
    "pane=requests": {
        "choose a request": ("document.querySelector('#request-rows tr').click()", "press('r')"),
        "slower than": (SLOWER.format(40), "press('r')"),
        "find a trace id": (FIND.format("abc1"), "press('r')"),
    },
    "pane=requests&slower=200": {"against the rest": ("rest.click()", "rest.click()")},
}


def full_history() -> History:
    rng = random.Random(1)
    stacks = [
        ("Main.main", *(f"shop/Layer{depth}.run{rng.randrange(3)}" for depth in range(9)))
        for _ in range(5000)
    ]
    moments: list[Moment] = []
    requests = MOMENTS // MOMENTS_IN_REQUEST
    for request in range(requests):
        thread, trace = request % THREADS, f"{rng.getrandbits(128):032x}"
        labels = {"thread": f"http-nio-8080-exec-{thread}", "tid": str(1000 + thread)}
        labels["endpoint"] = f"GET /orders/{request % 3}"
        at = (SECONDS - 6) * 1000 * (request + 50 * rng.random()) / requests
        for step in range(MOMENTS_IN_REQUEST):
            wait = min(PERIOD * rng.paretovariate(1.5), 2500) if step % 2 else 0
            state = rng.choice(["sleeping"] * 4 + ["runnable"]) if wait else "running"
            value = round(wait / PERIOD) or 1
            sample = make_sample(rng.choice(stacks), value, state=state, **labels)
            moments.append(Moment(sample, at, wait, trace=trace))
            at += wait or PERIOD * rng.random()
    pauses: list[list[object]] = []
    for start in range(0, SECONDS * 1000, 150):
        length = rng.randrange(MS, 9 * MS)
        pauses.append([PID, start * MS, length, length, 1, "Allocation Failure"])
    readings = [
        reading(100 * i, 200 + i % 90 * 5, (i, i), (i, 2 * i + rng.random(), i), (i, 100 * i**0.5))
        for i in range(SECONDS * 10)
    ]
    return History(moments, None, pauses, readings, seconds=SECONDS)


def measure_file(browser: Any, saved: Path) -> dict[str, float]:
    page = saved.with_suffix(".html")
    seconds, _ = run_command(JPROF, "report", saved, "-o", page)
    return {
        "write, ms": 1000 * seconds,
        "file, MB": page.stat().st_size / 2**20,
        "open, ms": time_opening(browser, page),
    }


def run() -> None:
    history = full_history()
    entries = [replace(moment.sample, seconds=moment.start / 1000) for moment in history.moments]
    with tempfile.TemporaryDirectory() as folder, start_browser() as browser:
        saved = history.write(Path(folder, "history.pb.gz"))
        bare = measure_file(browser, write_profile(entries, Path(folder, "bare.pb.gz")))
        table = Table("Figure".ljust(22), "With", "Without", "Limit".ljust(12))
        for figure, value in measure_file(browser, saved).items():
            table.row(figure, f"{value:.1f}", f"{bare[figure]:.1f}", "")
        page = saved.with_suffix(".html")
        for fragment, actions in ACTIONS.items():
            open_page(browser, page, fragment)
            if fragment == "pane=threads":
                drawn = "return performance.getEntriesByName('drawn')[0].startTime"
                table.row("open at threads, ms", f"{run_script(browser, drawn):.1f}", "", "")
            for figure, value in time_actions(browser, actions).items():
                goal = f"{REDRAW_LIMIT_MS}: {verdict(value < REDRAW_LIMIT_MS)}"
                table.row(figure, f"{value:.1f}", "", goal)
