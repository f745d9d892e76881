"""All the CPU that a sample costs above the interrupt, on programs whose caches miss."""

import os
import time

from bench import samplers
from bench.meters import cpu_seconds, metered
from bench.table import Table, verdict
from harness import Folded, Jdk, Process, default_jdk, profile, start_workload

RATE = 999
WARMUP = 20
SECONDS = int(os.environ.get("SECONDS_EACH", "10"))
# It does not keep step with RATE.
OBSERVER_RATE = 3571
SIGNAL_FRAMES = r"__restore_rt|arch_do_signal_or_restart|sys_rt_sigreturn|perf_pending_task"


def jprof_microseconds(jvm: Process) -> tuple[float, float, float]:
    """For a sample: in BPF; in jprof over its first SECONDS; and in jprof over the next."""
    figures = []
    with samplers.running_jprof(jvm.pid, RATE) as profiler:
        for _ in range(2):
            before = cpu_seconds(jvm.pid)
            with metered(profiler) as cost:
                time.sleep(SECONDS)
            samples = RATE * (cpu_seconds(jvm.pid) - before)
            figures.append(1e6 * cost.own_seconds / samples)
        profiler.stop()
    return 1e6 * cost.bpf_seconds / samples, figures[0], figures[1]


def share_in_signals(jvm: Process) -> float:
    stacks: Folded = profile("-p", jvm.pid, "-F", OBSERVER_RATE, "-d", 4, "--all-frames").stacks
    return stacks.matching(SIGNAL_FRAMES).total() / stacks.total()


def async_profiler_microseconds(jdk: Jdk, jvm: Process) -> float:
    """A floor: what runs with interrupts off, such as re-arming its timers, cannot be sampled."""
    usual = share_in_signals(jvm)
    with samplers.async_profiler(jdk, jvm.pid, RATE) as sampling:
        before = cpu_seconds(jvm.pid)
        time.sleep(SECONDS)
        share = share_in_signals(jvm) - usual
        seconds = cpu_seconds(jvm.pid) - before
    # It takes fewer samples than are due.
    return 1e6 * share * seconds / sampling.stacks.total()


def run() -> None:
    jdk = default_jdk()
    print(f"{jdk}, {RATE} Hz. Microseconds a sample. Target: at most half of async-profiler's.\n")
    headings = ["In BPF", f"In jprof, first {SECONDS} s", "In jprof, after", "async-profiler"]
    table = Table("Program", *headings, "Ratio", "Target")
    for name in ("javac", "tomcat"):
        with start_workload(name, jdk, warmup=WARMUP) as jvm:
            bpf, first, later = jprof_microseconds(jvm)
            theirs = async_profiler_microseconds(jdk, jvm)
        ratio = (bpf + later) / theirs
        cells = (f"{value:.1f}" for value in (bpf, first, later, theirs))
        table.row(name, *cells, f"{ratio:.2f}", verdict(ratio <= 0.5))
