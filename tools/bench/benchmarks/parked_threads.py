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
    print(
        f"Percent of a core over {SECONDS} s. jprof's includes starting and writing the profile.\n"
    )
    table = Table("JDK", "Profiler      ", "In the JVM", "Its own", "Together", "Samples, % of due")
    for jdk in all_jdks():
        with start_java(jdk, "Waiting", THREADS, "still") as jvm:
            time.sleep(0.5)
            before = cpu_seconds(jvm.pid)
            ours = profile("-p", jvm.pid, "-e", "wall", "-F", RATE, "-d", SECONDS)
            inside = cpu_seconds(jvm.pid) - before
            rows = [("jprof", inside, ours.stats["cpu_seconds"], ours.stacks)]
            if jdk == default_jdk():
                options = f"event=wall,interval={10**9 // RATE}"
                with samplers.async_profiler(jdk, jvm.pid, RATE, options) as stacks:
                    before = cpu_seconds(jvm.pid)
                    time.sleep(SECONDS)
                    inside = cpu_seconds(jvm.pid) - before
                rows.append(("async-profiler", inside, 0, stacks))
        for name, inside, own, stacks in rows:
            shares = [100 * seconds / SECONDS for seconds in (inside, own, inside + own)]
            due = 100 * stacks.matching("parkedThroughout").total() / (THREADS * RATE * SECONDS)
            cells = [f"{share:.1f}" for share in shares]
            if name == "jprof":
                cells[-1] += " " + verdict(shares[-1] < TARGET_PERCENT)
            table.row(jdk.major, name, *cells, f"{due:.0f}")
