"""What --recompile costs a warm Tomcat: its pause, and the time until it is as fast as before."""

import os
import re
import statistics
import tempfile
import time
from pathlib import Path

from harness import Jdk, Process, Profiler, find_jdk, start_workload
from harness.code_maps import leaving_no_files

from ..table import Table, percent

MAJORS = [int(major) for major in os.environ.get("MAJORS", "21 25").split()]
WARMUP = int(os.environ.get("WARMUP", "60"))
WINDOW_MS = 1000
STEADY_WINDOWS = 5
RECOVERED = 0.9
TIMEOUT = 120


def window(jvm: Process) -> float:
    """Requests per second."""
    jvm.send(str(WINDOW_MS))
    return float(jvm.expect("^window_ops_per_s=(.*)")[1])


def steady_rate(jvm: Process) -> float:
    return statistics.median(window(jvm) for _ in range(STEADY_WINDOWS))


def pause_ms(log: Path) -> float:
    total = re.search(r'"RedefineClasses".*Total: (\d+) ns', log.read_text())
    if not total:
        raise AssertionError("the JVM logged no redefinition")
    return int(total[1]) / 1e6


def recovery(rates: list[tuple[float, float]]) -> str | None:
    # The first window may end before the JVM has been reached.
    return next((f"{end:.0f} s" for end, rate in rates[1:] if rate >= RECOVERED), None)


def measure(jdk: Jdk, log: Path) -> list[object]:
    flags = [f"-Xlog:safepoint:file={log}"]
    with leaving_no_files(start_workload("tomcat", jdk, warmup=WARMUP, flags=flags)) as jvm:
        before = steady_rate(jvm)
        options = ("-p", jvm.pid, "-d", 2, "--recompile", "--recompile-timeout", TIMEOUT)
        with Profiler(*options) as profiler:
            methods = profiler.expect(r"discard all its (\d+)")[1]
            start = time.monotonic()
            rates: list[tuple[float, float]] = []
            while profiler.alive() or not (recovery(rates) or time.monotonic() - start > TIMEOUT):
                rate = window(jvm)
                rates.append((time.monotonic() - start, rate / before))
            result = profiler.result()
        after = steady_rate(jvm)
    waited = re.search(r"again after ([\d.]+ s)", result.messages)
    return [
        methods,
        f"{pause_ms(log):.0f} ms",
        f"{min(rate for _, rate in rates):.2f}",
        recovery(rates) or "never",
        waited[1] if waited else "timed out",
        f"{after / before:.2f}",
        percent(result.stats["exact"], result.stats["compiled"]),
    ]


def run() -> None:
    print("Speeds are shares of the requests per second before.\n")
    headings = ["Methods", "Pause", "Slowest second", "Back at 0.9", "jprof waited", "Speed after"]
    table = Table("JDK", *headings, "Exact samples")
    for major in MAJORS:
        with tempfile.TemporaryDirectory() as folder:
            table.row(major, *measure(find_jdk(major), Path(folder, "safepoints.log")))
