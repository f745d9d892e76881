"""Complete stacks on real programs, from a cold start and warm, all threads included."""

from bench.table import Table, percent, verdict
from harness import WORKLOADS, Folded, Jdk, all_jdks, incomplete_reason, profile, start_workload
from oracle.bytecode import Bytecode
from oracle.frames import FLAGS
from oracle.tally import Tally

SECONDS = 4
WARMUP = 6
OPTIONS = ("-F", 1999, *FLAGS)


def cold(name: str, jdk: Jdk) -> Folded:
    """From exec to exit."""
    command = WORKLOADS[name].command(jdk, SECONDS)
    return profile(*OPTIONS, "--no-exact-inlining", "--", *command).stacks


def warm(name: str, jdk: Jdk) -> Folded:
    with start_workload(name, jdk, warmup=WARMUP) as jvm:
        return profile(*OPTIONS, "-p", jvm.pid, "-d", SECONDS).stacks


def run() -> None:
    print("Targets: at least 99.9% complete; at most 0.1% with a call that the bytecode lacks.\n")
    table = Table("Program", "JDK", "Start", "Samples", "Complete", "Wrong", "Targets")
    reports = []
    for name in ("javac", "h2", "tomcat"):
        workload = WORKLOADS[name]
        for jdk in (jdk for jdk in all_jdks() if jdk.major >= workload.oldest_jdk):
            runs = {"cold": cold(name, jdk), "warm": warm(name, jdk)}
            bytecode = Bytecode(jdk, [*runs["cold"], *runs["warm"]], workload.jars)
            for start, stacks in runs.items():
                tally = Tally(stacks, bytecode.check)
                complete = tally.samples - stacks.where(incomplete_reason).total()
                met = complete >= 0.999 * tally.samples > 0 and tally.wrong <= 0.001 * tally.samples
                shares = (percent(count, tally.samples) for count in (complete, tally.wrong))
                table.row(name, jdk.major, start, tally.samples, *shares, verdict(met))
                if not met:
                    reports.append(f"{name}, {jdk}, {start}: {tally.report(1, 4)}")
    print("", *reports, sep="\n")
