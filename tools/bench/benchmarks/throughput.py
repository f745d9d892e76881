"""The throughput that Tomcat loses at 999 Hz, under jprof and under each peer."""

import contextlib
import os
import random
import statistics
import time
from collections import defaultdict

from bench import samplers
from bench.meters import cpu_seconds
from bench.table import Table, verdict
from harness import Jdk, Process, default_jdk, start_workload

RATE = 999
ROUNDS = int(os.environ.get("ROUNDS", "200"))
JFR_ROUNDS = 20
WARMUP = 40
WINDOW_MS = 120
# Longer than the time between two of jprof's drains.
SETTLE_SECONDS = 0.05


def requests_per_second(tomcat: Process, milliseconds: int = WINDOW_MS) -> float:
    tomcat.send(str(milliseconds))
    return float(tomcat.expect(r"^window_ops_per_s=(\d+)")[1])


def loss(before: float, during: float, after: float) -> float:
    return 100 * (1 - 2 * during / (before + after))


def switch(sampling: samplers.Sampling, *, on: bool) -> None:
    assert sampling.switch
    sampling.switch(on)


def undisturbed(jvm: Process, sampling: samplers.Sampling) -> float:
    switch(sampling, on=False)
    time.sleep(SETTLE_SECONDS)
    # A signal handler of async-profiler's that was under way has turned its event on again.
    switch(sampling, on=False)
    return requests_per_second(jvm)


def threads_of(pid: int) -> list[int]:
    return [int(tid) for tid in os.listdir(f"/proc/{pid}/task")]


def switched_losses(jdk: Jdk, jvm: Process) -> dict[str, list[float]]:
    """Throughput wanders by more than any sampler costs, so each takes many short turns."""
    seconds_on: dict[str, float] = defaultdict(float)
    with contextlib.ExitStack() as stack:
        contenders = {
            "bare, each CPU": samplers.bare_timer(RATE),
            "bare, each thread": samplers.bare_timer(RATE, threads_of(jvm.pid)),
            "jprof": samplers.jprof(jvm.pid, RATE),
            "async-profiler": samplers.async_profiler(jdk, jvm.pid, RATE),
            "perf": samplers.perf(jdk, jvm.pid, RATE),
        }
        running = {}
        for name, contender in contenders.items():
            began = cpu_seconds(jvm.pid)
            running[name] = stack.enter_context(contender)
            time.sleep(1)
            before = undisturbed(jvm, running[name])
            seconds_on[name] += cpu_seconds(jvm.pid) - began
        losses: dict[str, list[float]] = {name: [] for name in running}
        print(f"{requests_per_second(jvm, 1000):.0f} a second with all attached, and off.")
        shuffler = random.Random(1)
        for _ in range(ROUNDS):
            for name in shuffler.sample(list(running), len(running)):
                switch(running[name], on=True)
                began = cpu_seconds(jvm.pid)
                time.sleep(SETTLE_SECONDS)
                during = requests_per_second(jvm)
                seconds_on[name] += cpu_seconds(jvm.pid) - began
                after = undisturbed(jvm, running[name])
                losses[name].append(loss(before, during, after))
                before = after
    for name in [name for name in running if not name.startswith("bare")]:
        # jprof files the JVM's time without samples under [unattributed].
        taken = running[name].stacks.where(lambda stack: "[unattributed]" not in stack)
        share = taken.total() / (RATE * seconds_on[name])
        print(f"{name} took {share:.0%} of the samples that were due.")
        assert 0.5 < share < 1.2, "its switch does not work"
    return losses


def jfr_losses(jdk: Jdk, jvm: Process) -> list[float]:
    """It has no perf event to switch, and is slow to start."""
    losses = []
    before = requests_per_second(jvm, 1000)
    for _ in range(JFR_ROUNDS):
        with samplers.jfr(jdk, jvm.pid) as sampling:
            time.sleep(1)
            during = requests_per_second(jvm, 1000)
        assert sampling.stacks.total(), "JFR recorded nothing"
        after = requests_per_second(jvm, 1000)
        losses.append(loss(before, during, after))
        before = after
    return losses


def run() -> None:
    jdk = default_jdk()
    with start_workload("tomcat", jdk, warmup=WARMUP, flags=["-XX:+PreserveFramePointer"]) as jvm:
        print(f"{jdk}, {requests_per_second(jvm, 1000):.0f} requests a second.\n")
        losses = switched_losses(jdk, jvm) | {"JFR": jfr_losses(jdk, jvm)}
    print()
    table = Table("Sampler          ", "Median lost, %", "Quartiles    ", "Mean, 2 standard errors")
    for name, values in losses.items():
        low, median, high = statistics.quantiles(values)
        error = statistics.stdev(values) / len(values) ** 0.5
        mean = f"{statistics.mean(values):.1f} ± {2 * error:.1f}"
        table.row(name, f"{median:.1f}", f"{low:.1f} to {high:.1f}", mean)
    ratio = statistics.median(losses["jprof"]) / statistics.median(losses["async-profiler"])
    print(f"\njprof loses {ratio:.2f} of what async-profiler does (0.5): {verdict(ratio <= 0.5)}")
