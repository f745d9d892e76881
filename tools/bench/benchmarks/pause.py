"""How long a sample holds the thread, against async-profiler and the bare interrupt."""

import functools
import re
from collections import defaultdict

from bench import samplers
from bench.table import Table, spread, verdict
from harness import Jdk, Process, default_jdk, start_java, wait_until
from harness.workloads import SOURCES

RATE = 4999
ROUNDS = 7
WINDOW_MS = 400
DEPTHS = (10, 150, 1000)
TARGET = 0.25


def window(jvm: Process, milliseconds: int) -> float | None:
    """The median pause in microseconds, or None while the sampler has not started."""
    samples = RATE * milliseconds // 1000
    jvm.send(f"{milliseconds} {samples}")
    gaps, median = map(int, jvm.expect(r"^gaps=(\d+) median_ns=(\d+)").groups())
    return median / 1000 if gaps > 0.8 * samples else None


def measure(jdk: Jdk, depth: int) -> dict[str, list[float]]:
    """The samplers take turns in one JVM, because the interrupt's own cost wanders."""
    flags = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Pause::down"]
    pauses = defaultdict(list)
    with start_java(jdk, SOURCES / "Pause.java", depth, flags=flags) as jvm:
        tid = int(re.findall(r"^tid=(\d+)", jvm.output, re.M)[0])
        contenders = {
            "bare": functools.partial(samplers.bare_timer, tid, RATE),
            "jprof": functools.partial(samplers.jprof, jvm.pid, RATE),
            "async-profiler": functools.partial(samplers.async_profiler, jdk, jvm.pid, RATE),
        }
        for _ in range(ROUNDS):
            for name, sampler in contenders.items():
                with sampler() as stacks:
                    wait_until(lambda: window(jvm, 100), f"{name} to start")
                    pauses[name].append(wait_until(lambda: window(jvm, WINDOW_MS), name))
                whole = stacks.where(lambda stack: stack.count("Pause.down") > depth).total()
                if name != "bare" and whole < 0.7 * RATE * WINDOW_MS / 1000:
                    raise AssertionError(f"{name} recorded only {whole} whole stacks")
    return pauses


def run() -> None:
    jdk = default_jdk()
    print(f"{jdk}, {RATE} Hz. Microseconds a sample: the median and range of {ROUNDS} rounds.")
    print("The ratio is of what each adds to the bare interrupt, each at its best round.\n")
    names = ["bare", "jprof", "async-profiler"]
    table = Table("Frames", *(f"{name:22}" for name in names), "Ratio", f"At most {TARGET}")
    for depth in DEPTHS:
        pauses = measure(jdk, depth)
        bare, ours, theirs = (min(pauses[name]) for name in names)
        ratio = (ours - bare) / (theirs - bare)
        cells = (spread(pauses[name]) for name in names)
        table.row(depth, *cells, f"{ratio:.2f}", verdict(ratio <= TARGET))
