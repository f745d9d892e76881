"""Queries of a day of a busy host, through `jprof serve` and `jprof report --store`.

The windows are made up by tools/bench/busy_store.c, in the size of those of `fleet`. A `steady` day
repeats one hour. A `varied` day keeps meeting new stacks, and `tenfold` repeats that day ten times.
The `traced` day is the varied one with a request for each sample. BUSY_STORES="steady varied"
chooses among them, and BUSY_HOUR=16 gives an hour fewer windows than 360. The three days take 3 GB
and stay in build/cache; the ten days take 9 GB while they are measured.
"""

import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, JPROF, ROOT
from harness.compile import cached, run_tool
from harness.daemon import windows
from harness.serve import Server

from ..release import released_jprof
from ..table import Table, percent, verdict

MAKER = BUILD / "busy_store"
HOUR = int(os.environ.get("BUSY_HOUR", "360"))
HOUR_MS = HOUR * 10_000
START = 1_790_000_000
RUNS = 3
FIRST_SCREEN_SECONDS, RANGE_SECONDS, RANGE_MIB, SPEED_UP = 1, 2, 256, 15
ONE_SERVICE = "service=cart"


@dataclass
class Cost:
    seconds: float
    mib: float


def timed(report: Path) -> list[object]:
    """A prefix. The peak is that of the largest process, so it covers a server's queries."""
    return ["/usr/bin/time", "-f", "%e %M", "-o", report]


def cost_in(report: Path) -> Cost:
    seconds, kib = report.read_text().split()[-2:]
    return Cost(float(seconds), int(kib) / 1024)


def cost_of(*command: object) -> Cost:
    with tempfile.NamedTemporaryFile() as report:
        run_tool(*timed(Path(report.name)), *command)
        return cost_in(Path(report.name))


def write_windows(store: Path, count: int, kind: str = "windows") -> None:
    (store / "format").write_text("jprof-store 1\n")
    cores = len(os.sched_getaffinity(0))
    commands = [(MAKER, kind, store, START, first + 1, cores, count) for first in range(cores)]
    writers = [subprocess.Popen(list(map(str, command))) for command in commands]
    assert [writer.wait() for writer in writers] == [0] * cores


def kept(name: str, fill: Callable[[Path], object]) -> Path:
    source = (ROOT / "tools/bench/busy_store.c").read_text()
    store = cached(f"store-{name}", [source, HOUR], fill)
    run_tool(MAKER, "index", store)
    return store


def varied_day() -> Path:
    return kept("varied", lambda store: write_windows(store, 24 * HOUR))


def steady_day() -> Path:
    hour = kept("hour", lambda store: write_windows(store, HOUR))
    return kept("steady", lambda store: run_tool(MAKER, "repeat", store, hour, 24))


def describe(name: str, store: Path) -> None:
    stored = sum(path.stat().st_size for path in windows(store))
    rollups = sum(path.stat().st_size for path in store.glob("rollup-*"))
    samples, stacks = run_tool(MAKER, "count", store).split()
    print(
        f"\n### {name}\n\n{len(windows(store))} windows of {stored / 2**20:.0f} MiB, with "
        f"{samples} samples of {stacks} stacks. Roll-ups add {percent(rollups, stored)}.\n"
    )


def cost_of_screen(store: Path, hours: int | None, **chosen: object) -> tuple[Cost, str]:
    """The first screen, or else the chart and the graph of the last `hours`. Also its notes."""
    with (
        tempfile.NamedTemporaryFile() as report,
        Server(store, prefix=timed(Path(report.name))) as server,
    ):
        times = []
        for _ in range(RUNS):
            began = time.monotonic()
            answers = [server.get(""), server.get("state")]
            until = answers[-1].json()["until"]
            since = until - hours * HOUR_MS if hours else answers[-1].json()["since"]
            asked = {"since": since, "until": until, **chosen}
            step = ((until - since) // 300_000 + 1) * 1000
            by = "pod" if "match" in chosen else "service"
            answers.append(server.get("usage", None, by=by, step=step, **asked))
            if hours:
                answers.append(server.get("view", None, event="cpu", **asked))
            times.append(time.monotonic() - began)
            assert all(answer.status == 200 for answer in answers), answers[-1].text
        os.kill(server.workers()[0], signal.SIGTERM)
        server.wait()
        # An answer waits in a file in memory, which no process's peak counts.
        mib = cost_in(Path(report.name)).mib + len(answers[-1].body) / 2**20
    return Cost(statistics.median(times), mib), " ".join(answers[-1].notes)


def detail_in(notes: str) -> str:
    losses = {"estimates": "estimated", "line numbers": "no lines", "threads": "no threads"}
    return next((loss for word, loss in losses.items() if word in notes), "all")


def measure_server(store: Path, days: int) -> None:
    table = Table("jprof serve" + " " * 16, "s", "MiB", "detail    ", "target" + " " * 9, "verdict")
    cost, _ = cost_of_screen(store, None)
    bound = days * FIRST_SCREEN_SECONDS
    figures = f"{cost.seconds:.2f}", f"{cost.mib:.0f}"
    table.row("first screen", *figures, "", f"{bound} s", verdict(cost.seconds <= bound))
    for hours in 1, 6, 24 * days:
        for what, chosen in ("one service", {"match": ONE_SERVICE}), ("all services", {}):
            cost, notes = cost_of_screen(store, hours, **chosen)
            seconds, mib = days * RANGE_SECONDS, days * RANGE_MIB
            table.row(
                f"{hours} h of {what}",
                f"{cost.seconds:.2f}",
                f"{cost.mib:.0f}",
                detail_in(notes),
                f"{seconds} s, {mib} MiB",
                verdict(cost.seconds <= seconds and cost.mib <= mib),
            )
    print()


def cost_of_report(jprof: Path, store: Path, *options: str, runs: int = RUNS) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        command = [jprof, "report", "--store", store, *options, "-o", f"{folder}/day.html"]
        costs = [cost_of(*command) for _ in range(runs)]
    return sorted(costs, key=lambda cost: cost.seconds)[runs // 2]


def check_against_release(store: Path) -> None:
    """The release knows no roll-up. It takes every window that the period touches."""
    period = ["--since", START + HOUR_MS // 1000, "--until", START + 2 * HOUR_MS // 1000]
    ours, theirs = (
        run_tool(jprof, "report", "--store", store, *period, "--match", ONE_SERVICE, "--lines")
        for jprof in (JPROF, released_jprof())
    )
    assert ours and ours == theirs, "the release finds other stacks in that hour"


def measure_report(store: Path) -> None:
    check_against_release(store)
    table = Table("report --store -o day.html", "s", "MiB", "0.1.0, s", "MiB", "times", "verdict")
    for what, options in ("one service", ["--match", ONE_SERVICE]), ("all services", []):
        ours = cost_of_report(JPROF, store, *options)
        theirs = cost_of_report(released_jprof(), store, *options, runs=1)
        ratio = theirs.seconds / max(ours.seconds, 0.01)
        cells = [f"{ours.seconds:.2f}", f"{ours.mib:.0f}", f"{theirs.seconds:.1f}"]
        table.row(what, *cells, f"{theirs.mib:.0f}", f"{ratio:.1f}", verdict(ratio >= SPEED_UP))


def measure_tenfold(store: Path) -> None:
    day = varied_day()
    run_tool(MAKER, "repeat", store, day, 10)
    describe("tenfold", store)
    measure_server(store, 10)
    table = Table("report --store -o day.html", "s", "MiB", "a day, s", "MiB", "times", "verdict")
    one, ten = (cost_of_report(JPROF, each, "--match", ONE_SERVICE) for each in (day, store))
    ratio = max(ten.seconds / max(one.seconds, 0.01), ten.mib / one.mib)
    cells = [f"{ten.seconds:.2f}", f"{ten.mib:.0f}", f"{one.seconds:.2f}", f"{one.mib:.0f}"]
    table.row("one service", *cells, f"{ratio:.1f}", verdict(ratio <= 10))


def size_of(store: Path, pattern: str) -> int:
    return sum(path.stat().st_size for path in store.glob(pattern))


def measure_traced() -> None:
    plain = varied_day()
    traced = kept("traced", lambda store: write_windows(store, 24 * HOUR, "traced"))
    print("\n### traced\n")
    table = Table("A day" + " " * 26, "traced", "untraced", "ratio")
    for what, pattern in ("windows, MiB", "*.pb.gz"), ("roll-ups, MiB", "rollup-*"):
        ours, theirs = (size_of(store, pattern) / 2**20 for store in (traced, plain))
        table.row(what, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}")
    ours, theirs = (
        cost_of_screen(store, 24, match=ONE_SERVICE)[0].seconds for store in (traced, plain)
    )
    table.row("screen of one service, s", f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}")
    listed = run_tool(JPROF, "report", windows(traced)[HOUR], "--requests")
    present = f"trace_id={listed.splitlines()[1].split()[2]}"
    assert run_tool(JPROF, "report", "--store", traced, "--match", present)
    print()
    table = Table("report --store" + " " * 17, "s", "MiB")
    for what, options in {
        "a trace that is there": ["--match", present],
        "one that is not": ["--match", "trace_id=" + "ab" * 16],
        "--requests of an hour": ["--requests", "--until", f"+{HOUR_MS}ms"],
        "--requests of the day": ["--requests"],
    }.items():
        cost = cost_of(JPROF, "report", "--store", traced, *options)
        table.row(what, f"{cost.seconds:.2f}", f"{cost.mib:.0f}")


def measure_rebuilding(store: Path, copy: Path) -> None:
    """1,024 windows are the fewest that get a roll-up of the largest kind."""
    for path in [store / "format", *windows(store)[:1024]]:
        shutil.copy(path, copy)
    cost = cost_of(MAKER, "index", copy)
    each = 1000 * cost.seconds / len(windows(copy))
    print(f"\nMaking the roll-ups takes {each:.1f} ms a window, and {cost.mib:.0f} MiB at most.")


def run() -> None:
    for name in os.environ.get("BUSY_STORES", "steady varied traced tenfold").split():
        if name == "traced":
            measure_traced()
            continue
        with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
            if name == "tenfold":
                measure_tenfold(Path(scratch))
                continue
            store = {"steady": steady_day, "varied": varied_day}[name]()
            describe(name, store)
            measure_server(store, 1)
            measure_report(store)
            measure_rebuilding(store, Path(scratch))
