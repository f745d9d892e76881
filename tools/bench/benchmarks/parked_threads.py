"""The CPU that wall mode takes on 2,000 parked threads at 99 Hz."""

import time

from bench import samplers
from bench.meters import cpu_seconds
from bench.table import Table, verdict
from harness import all_jdks, default_jdk, profile, start_java

THREADS = 2000
RATE = 99
SECONDS = 10
TARGET_PERCENT = 5


def run() -> None:
    print(f"Percent of a core over {SECONDS} s, with jprof's start and the writing of its profile.")
    print("The last column takes off a run of one second, and so leaves those out.\n")
    headings = "In the JVM", "Its own", "Together  ", "Samples, % of due", "Once started"
    table = Table("JDK", "Profiler      ", *headings)
    for jdk in all_jdks():
        with start_java(jdk, "Waiting", THREADS, "still") as jvm:
            time.sleep(0.5)
            before = cpu_seconds(jvm.pid)
            ours = profile("-p", jvm.pid, "-e", "wall", "-F", RATE, "-d", SECONDS)
            inside = cpu_seconds(jvm.pid) - before
            rows = [("jprof", inside, ours.stats["cpu_seconds"], ours.stacks)]
            brief = profile("-p", jvm.pid, "-e", "wall", "-F", RATE, "-d", 1)
            later = (ours.stats["cpu_seconds"] - brief.stats["cpu_seconds"]) / (SECONDS - 1)
            steady = 100 * (later + inside / SECONDS)
            if jdk == default_jdk():
                options = f"event=wall,interval={10**9 // RATE}"
                with samplers.async_profiler(jdk, jvm.pid, RATE, options) as sampling:
                    before = cpu_seconds(jvm.pid)
                    time.sleep(SECONDS)
                    inside = cpu_seconds(jvm.pid) - before
                rows.append(("async-profiler", inside, 0, sampling.stacks))
        for name, inside, own, stacks in rows:
            shares = [100 * seconds / SECONDS for seconds in (inside, own, inside + own)]
            due = 100 * stacks.matching("parkedThroughout").total() / (THREADS * RATE * SECONDS)
            cells = [f"{share:.1f}" for share in shares]
            once_started = cells[-1]
            if name == "jprof":
                cells[-1] += " " + verdict(shares[-1] < TARGET_PERCENT)
                once_started = f"{steady:.1f} {verdict(steady < TARGET_PERCENT)}"
            table.row(jdk.major, name, *cells, f"{due:.0f}", once_started)
