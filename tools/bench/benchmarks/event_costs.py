"""The throughput that Tomcat loses in each mode, under jprof and under async-profiler."""

import functools
import os
import statistics
from collections import defaultdict

from bench import samplers
from bench.benchmarks.throughput import requests_per_second
from bench.meters import metered
from bench.table import Table, spread
from harness import Process, default_jdk, start_workload

RATE = 99
ROUNDS = int(os.environ.get("ROUNDS", "7"))
WARMUP = 25
WINDOW_MS = 500
# async-profiler has no mode for time off the CPU: wall is the nearest.
PEER_OPTIONS = {
    "wall": f"event=wall,interval={10**9 // RATE}",
    "offcpu": None,
    "lock": "event=lock",
    "alloc": "event=alloc",
}
MODES = os.environ.get("MODES", "wall lock alloc offcpu").split()


def share_of_machine(jvm: Process, mode: str) -> float:
    """The percentage that is spent in jprof's BPF programs and its own threads."""
    with samplers.running_jprof(jvm.pid, RATE, "-e", mode) as profiler:
        requests_per_second(jvm, 1500)
        with metered(profiler) as cost:
            requests_per_second(jvm, 1000)
    cores = len(os.sched_getaffinity(0))
    return 100 * (cost.bpf_seconds + cost.own_seconds) / cost.seconds / cores


def run() -> None:
    jdk = default_jdk()
    losses = defaultdict(list)
    with start_workload("tomcat", jdk, warmup=WARMUP) as jvm:
        contenders = {}
        for mode in MODES:
            contenders[mode, "jprof"] = functools.partial(samplers.jprof, jvm.pid, RATE, "-e", mode)
            if options := PEER_OPTIONS[mode]:
                peer = functools.partial(samplers.async_profiler, jdk, jvm.pid, RATE, options)
                contenders[mode, "async-profiler"] = peer
        before = requests_per_second(jvm, WINDOW_MS)
        for _ in range(ROUNDS):
            for name, sampler in contenders.items():
                with sampler():
                    requests_per_second(jvm, 500)
                    during = requests_per_second(jvm, WINDOW_MS)
                after = requests_per_second(jvm, WINDOW_MS)
                losses[name].append(100 * (1 - 2 * during / (before + after)))
                before = after
        shares = {mode: share_of_machine(jvm, mode) for mode in MODES}
    print(f"{jdk}, {before:.0f} requests a second. Each window against its two neighbours.\n")
    table = Table(
        "Mode",
        f"{'Lost to jprof, %':22}",
        f"{'To async-profiler, %':22}",
        "Difference  ",
        "jprof, % of CPUs",
    )
    for mode in MODES:
        ours = losses[mode, "jprof"]
        theirs = losses["wall" if mode == "offcpu" else mode, "async-profiler"]
        differences = [one - other for one, other in zip(ours, theirs, strict=True)]
        error = statistics.stdev(differences) / len(differences) ** 0.5
        difference = f"{statistics.mean(differences):+.1f} ± {2 * error:.1f}"
        table.row(mode, spread(ours), spread(theirs), difference, f"{shares[mode]:.1f}")
