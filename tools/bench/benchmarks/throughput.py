"""The throughput that Tomcat loses at 999 Hz, under jprof and under each peer."""

import functools
import os
import statistics
from collections import defaultdict

from bench import samplers
from bench.table import Table, spread, verdict
from harness import Process, default_jdk, start_workload

RATE = 999
ROUNDS = int(os.environ.get("ROUNDS", "7"))
SLOW_PEERS = {"perf": 3, "JFR": 3}
WARMUP = 30
WINDOW_MS = 700


def requests_per_second(tomcat: Process, milliseconds: int = WINDOW_MS) -> float:
    tomcat.send(str(milliseconds))
    return float(tomcat.expect(r"^window_ops_per_s=(\d+)")[1])


def run() -> None:
    jdk = default_jdk()
    losses = defaultdict(list)
    with start_workload("tomcat", jdk, warmup=WARMUP, flags=["-XX:+PreserveFramePointer"]) as jvm:
        contenders = {
            "bare": functools.partial(samplers.bare_timer, RATE),
            "jprof": functools.partial(samplers.jprof, jvm.pid, RATE),
            "async-profiler": functools.partial(samplers.async_profiler, jdk, jvm.pid, RATE),
            "perf": functools.partial(samplers.perf, jdk, jvm.pid, RATE),
            "JFR": functools.partial(samplers.jfr, jdk, jvm.pid),
        }
        before = requests_per_second(jvm)
        for left in reversed(range(ROUNDS)):
            for name, sampler in contenders.items():
                if left >= SLOW_PEERS.get(name, ROUNDS):
                    continue
                with sampler() as stacks:
                    requests_per_second(jvm, 100 if name == "bare" else 1000)
                    during = requests_per_second(jvm)
                assert name == "bare" or stacks, f"{name} recorded nothing"
                after = requests_per_second(jvm)
                losses[name].append(100 * (1 - 2 * during / (before + after)))
                before = after
    print(f"{jdk}, {before:.0f} requests a second. Each window against its two neighbours.\n")
    table = Table("Sampler       ", "Throughput lost, %      ")
    for name, values in losses.items():
        table.row(name, spread(values))
    ratio = statistics.median(losses["jprof"]) / statistics.median(losses["async-profiler"])
    print(f"\njprof loses {ratio:.2f} of what async-profiler does (0.5): {verdict(ratio <= 0.5)}")
