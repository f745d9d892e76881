"""The native stepper at every instruction of a program, and the ELF reader on damaged files."""

from collections import Counter

import pytest

from harness import BUILD, ROOT, compile_c, need_program
from harness.compile import run_tool
from harness.cpu import need_steppable_atomics

NATIVE = ROOT / "tests/native"
NO_CFI = "-fno-asynchronous-unwind-tables"


def step_through(compiler, *flags, start="entry"):
    """The verdict and the frames, leaf first, at each distinct instruction."""
    need_program(compiler)
    need_steppable_atomics(is_musl=compiler == "musl-gcc")
    program = compile_c(NATIVE / "every_frame.c", *flags, compiler=compiler)
    lines = run_tool(BUILD / "tests/single_step", start, program).splitlines()
    return [(verdict, frames) for verdict, *frames in (line.split("\t") for line in lines)]


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(["gcc"], marks=pytest.mark.sanitize),
        ["clang"],
        ["gcc", "-static"],
        ["gcc", NO_CFI, "-g"],
    ],
    ids=["gcc", "clang", "static", "debug_frame"],
)
def test_code_with_cfi_is_whole_at_every_instruction(build):
    steps = step_through(*build)
    assert [step for step in steps if step[0] != "complete"] == []
    frames = {frame for _, stack in steps for frame in stack}
    assert {"on_signal", "thread_main", "vfork", "frame_dummy", "_init", "_start"} <= frames
    if "-static" not in build:
        assert "qsort@plt" in frames
        assert any(frame.startswith("_dl_runtime_resolve") for frame in frames)


@pytest.mark.parametrize(
    ("build", "whole"),
    [
        pytest.param(["gcc", NO_CFI], 0.95, marks=pytest.mark.sanitize),
        (["gcc", NO_CFI, "-fno-omit-frame-pointer", "-s"], 0.95),
        (["musl-gcc"], 0.9),
        # No symbols, no frame pointers, and a main that never returns: only never wrong.
        (["musl-gcc", NO_CFI, "-static", "-s"], 0.05),
    ],
    ids=["symbols", "frame_pointers", "musl", "nothing"],
)
def test_code_without_cfi_is_never_wrong(build, whole):
    steps = step_through(*build)
    assert [step for step in steps if step[0] == "wrong"] == []
    assert Counter(verdict for verdict, _ in steps)["complete"] > whole * len(steps)


@pytest.mark.sanitize
@pytest.mark.parametrize("build", [["gcc"], ["clang"], ["gcc", NO_CFI, "-gz"]], ids=" ".join)
def test_damaged_files_cost_only_their_own_lookups(build):
    rounds = 1000
    program = compile_c(NATIVE / "every_frame.c", "-g", *build[1:], compiler=build[0])
    survivors = run_tool(BUILD / "tests/mutate_elf", program, rounds).split()
    assert len(survivors) == 3
    assert all(rounds / 3 < int(count) < rounds for count in survivors)
