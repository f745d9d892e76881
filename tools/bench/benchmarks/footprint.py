"""Lost samples with the cores busy, and jprof's own memory and CPU."""

import contextlib
import re
import time
from pathlib import Path

from bench.table import Table, verdict
from harness import Profiler, default_jdk, start_workload

SECONDS = 10
MAX_MIB = 64
CASES = [("javac", 99), ("javac", 999), ("javac", 4999), ("tomcat", 4999)]


def peak_mib(profiler: Profiler) -> float:
    """By the kernel's account, not by jprof's own."""
    peak = 0
    while profiler.alive():
        with contextlib.suppress(ProcessLookupError):
            status = Path(f"/proc/{profiler.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
        time.sleep(0.02)
    return peak / 1024


def run() -> None:
    jdk = default_jdk()
    print(f"{jdk}, {SECONDS} s. Targets: nothing lost, and at most {MAX_MIB} MiB.\n")
    table = Table(
        "Program", "Hz", "Its cores", "Samples", "Lost", "jprof's CPU", "Peak MiB", "Targets"
    )
    for name, rate in CASES:
        with start_workload(name, jdk, warmup=2) as jvm:
            before = jvm.cpu_seconds()
            with Profiler("-p", jvm.pid, "-d", SECONDS, "-F", rate) as profiler:
                peak = peak_mib(profiler)
                stats = profiler.result().stats
            cores = (jvm.cpu_seconds() - before) / SECONDS
        peak = max(peak, stats["max_rss_bytes"] / 2**20)
        cells = [name, rate, f"{cores:.1f}", stats["samples"], stats["lost"]]
        met = stats["lost"] == 0 and peak <= MAX_MIB
        table.row(*cells, f"{stats['cpu_seconds']:.2f} s", f"{peak:.0f}", verdict(met))
