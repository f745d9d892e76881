"""The harness's own promises."""

from pathlib import Path

import pytest

from harness import Missing, need, parse_folded, start, start_java


def test_a_jvm_is_ended_when_its_test_fails(any_jdk):
    with pytest.raises(ZeroDivisionError), start_java(any_jdk, "Spin") as jvm:
        assert jvm.alive()
        raise ZeroDivisionError
    assert not Path(f"/proc/{jvm.pid}").exists()


def test_a_program_that_dies_early_shows_its_output():
    with pytest.raises(RuntimeError, match=r"ended before.*\nno luck"):
        start(["sh", "-c", "echo no luck >&2"])


@pytest.mark.parametrize(("ci", "outcome"), [("", Missing), ("true", AssertionError)])
def test_what_is_missing_skips_except_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises(outcome, match="a unicorn"):
        need(False, "a unicorn")


def test_folded_names_may_hold_spaces():
    assert parse_folded("a;itable stub 3\na;itable stub 2\n") == {("a", "itable stub"): 5}
