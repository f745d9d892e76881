"""Time goes to the method and the line that spent it, within 5 points."""

import pytest

from oracle import scenarios

TOLERANCE = 5


def assert_close(shares):
    assert all(abs(seen - true) <= TOLERANCE for true, seen in shares.items()), shares


@pytest.mark.jdks(8, 21)
@pytest.mark.parametrize("inlined", [False, True], ids=["called", "inlined"])
def test_known_split_of_self_time(jdk, inlined):
    assert_close(scenarios.self_time(jdk, inlined))


def test_interpreted_lines_without_calls(jdk):
    assert_close(scenarios.line_costs(jdk))
