"""Right and wrong stacks on generated programs, for every pair of settings."""

from bench.tallies import TallyTable
from harness import all_jdks, find_jdk
from oracle.settings import covering_set

SAMPLES = 15_000
SEEDS = 3


def run() -> None:
    print("Target: at least 99.9% right and at most 0.02% wrong.\n")
    table = TallyTable(f"{'Setting':38}", "Seed")
    for index, setting in enumerate(covering_set([jdk.major for jdk in all_jdks()])):
        seed = 1 + index % SEEDS
        tally = setting.run(find_jdk(setting.major), seed, SAMPLES)
        table.row(tally, tally.meets(), setting, seed)
    table.explain_misses()
