"""The findings that follow the table."""

import re

from .jprof import run_jprof

# How each rule's first line names it.
RULES = {
    "collection": "collecting garbage",
    "compilation": "the JIT compilers",
    "interpreter": "interpreting bytecode",
    "throttling": "CPU quota",
    "safepoint": "at a safepoint",
    "contention": "waiting for locks",
    "locking": "releasing locks",
    "exceptions": "stack traces of exceptions",
    "regex": "compiling regular expressions",
    "logging": "to logging",
    "class-loading": "loading classes",
    "resizing": "growing the arrays of collections",
}


def report_findings(*args: object) -> dict[str, list[str]]:
    """The lines of each rule's first finding in `jprof report ARGS`, in their order."""
    done = run_jprof("report", *args, "--top", 1)
    if done.returncode != 0:
        raise AssertionError(done.stderr)
    found: dict[str, list[str]] = {}
    for text in re.findall(r"^  \S.*\n(?:    .*\n)+", done.stderr, re.MULTILINE):
        lines = [line.strip() for line in text.splitlines()]
        [rule] = [rule for rule, words in RULES.items() if words in lines[0]]
        found.setdefault(rule, lines)
    return found


def share_in(line: str) -> float:
    """From 0 to 1."""
    [percent] = re.findall(r"(\d+\.\d)%", line)
    return float(percent) / 100
