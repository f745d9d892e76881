"""Stacks under a storm of deoptimisation and class redefinition."""

from bench.tallies import TallyTable
from harness import all_jdks
from oracle import scenarios


def run() -> None:
    print("Target: none wrong.\n")
    table = TallyTable("JDK")
    for jdk in all_jdks():
        tally = scenarios.storm(jdk, 6000)
        table.row(tally, tally.meets(right=0, wrong=0), jdk.major)
    table.explain_misses()
