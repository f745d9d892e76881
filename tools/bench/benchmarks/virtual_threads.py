"""Whole stacks in virtual threads that yield 200 frames deep."""

from bench.tallies import TallyTable
from harness.jdks import jdks_from
from oracle import scenarios
from oracle.settings import COLLECTORS


def run() -> None:
    print("Target: at least 95% whole, and none wrong.\n")
    table = TallyTable("JDK", "Collector ")
    for jdk in jdks_from(21):
        for collector in COLLECTORS:
            tally = scenarios.virtual_threads(jdk, 6000, [f"-XX:+Use{collector}GC"])
            table.row(tally, tally.meets(right=0.95, wrong=0), jdk.major, collector)
    table.explain_misses()
