"""A short run of each fuzz target, from a fixed seed."""

from pathlib import Path

import pytest

from fuzz.campaign import make_seeds, run_fuzzer
from harness import BUILD, default_jdk

HERE = Path(__file__).parent
TARGETS = sorted(source.stem.removesuffix("_fuzz") for source in HERE.glob("*_fuzz.c"))
RUNS = {"heap": 400, "requests": 300, "vmstructs": 100, "replay": 300}


@pytest.mark.sanitize
@pytest.mark.parametrize("name", TARGETS)
def test_fuzz(name, tmp_path):
    program, runs = BUILD / f"tests/{name}_fuzz", RUNS.get(name, 1500)
    make_seeds(program, tmp_path, [default_jdk()])
    # With no coverage to tell them apart, libFuzzer would keep only one seed.
    tally, output = run_fuzzer(program, tmp_path, "-seed=1", f"-runs={runs}", "-keep_seed=1")
    assert not tally.faults, output
    assert tally.executions >= runs
