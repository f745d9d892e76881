"""Runs end-to-end tests inside an arm64 guest, against the build for it."""

import contextlib
import re
from collections.abc import Sequence

from harness import ROOT, compile_java
from harness.compile import JAVA_SOURCES
from harness.guest import PYTEST, RESULTS
from harness.jdks import LONG_TERM

from . import guest

TESTS = ROOT / "tests"


def compile_programs_of(tests: Sequence[str]) -> None:
    """A guest would spend its minutes on javac."""
    files = {TESTS / test.partition("::")[0] for test in tests} | {*TESTS.glob("e2e/*_support.py")}
    files |= {TESTS / "oracle/scenarios.py", TESTS / "jfr/recordings.py"}
    files |= {TESTS / "harness/endless.py", TESTS / "harness/figures.py"}
    words = {word for file in files for word in re.findall(r"\w+", file.read_text())}
    for source in [*JAVA_SOURCES.glob("*.java"), *TESTS.glob("jfr/*.java")]:
        if source.stem in words:
            with contextlib.suppress(RuntimeError):
                compile_java(source)


def problems_of(
    tests: Sequence[str], name: str, kernel: str = "4k", prompt: bool = False
) -> dict[str, str]:
    """By test, why it failed or was skipped. Each is named as under tests/."""
    compile_programs_of(tests)
    command = [
        *PYTEST,
        "--durations=0",
        f"--junitxml={RESULTS}/junit.xml",
        *(TESTS / test for test in tests),
    ]
    jprof = guest.BUILD / "jprof"
    done = guest.run(
        command, name, LONG_TERM, kernel=kernel, root="tools", jprof=jprof, prompt=prompt
    )
    outcomes = done.test_outcomes() if done.read("junit.xml") else {}
    if len(outcomes) < len(tests):
        return {name: done.read("output")}
    return {
        test: f"{problem.get('message')}\n{problem.text}"
        for test, problem in outcomes.items()
        if problem is not None
    }
