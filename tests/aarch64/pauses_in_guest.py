"""With no watchpoint, pauses are as the JVM logs them, or are said to be lacking."""

from pathlib import Path

import pytest

from harness import find_jdk, run_jprof
from harness.figures import MS, Figures, Pause, during, logged_pauses, record_command, start_pauses
from harness.retries import chance_may_spoil, retried


def record(major: int, collector: str, folder: Path) -> tuple[Figures, list[Pause]]:
    jdk, log = find_jdk(major), folder / "jvm.log"
    with start_pauses(jdk, collector, log) as jvm:
        figures = record_command(jvm, "churn 200", folder / "run.pb.gz")
    logged = during(figures, logged_pauses(jdk, log))
    assert len(logged) >= 3
    return figures, logged


@pytest.mark.parametrize(  # type: ignore[untyped-decorator]
    ("major", "collector"),
    [(17, "G1 +ExplicitGCInvokesConcurrent"), (21, "Serial"), (25, "Z")],
    ids=["G1", "Serial", "Z"],
)
@retried
def test_counted_pauses_are_the_logs(major: int, collector: str, tmp_path: Path) -> None:
    figures, logged = record(major, collector, tmp_path)
    ours, theirs = (sum(pause.duration for pause in each) for each in (figures.pauses, logged))
    assert not figures.lacks_pauses
    # A concurrent cycle may make a pause just as the run ends.
    with chance_may_spoil():
        assert sum(pause.count for pause in figures.pauses) == len(logged)
        assert ours == pytest.approx(theirs, rel=0.1, abs=MS * len(logged))
        for pause in figures.pauses:
            ends = [other.start + other.duration - pause.start for other in logged]
            assert sum(0 < end < pause.within + MS for end in ends) >= pause.count


def test_pauses_that_no_counter_has_are_not_called_none(tmp_path: Path) -> None:
    figures, _ = record(21, "Shenandoah", tmp_path)
    assert figures.lacks_pauses
    assert not figures.pauses
    summary = run_jprof("report", tmp_path / "run.pb.gz", "--top", 1).stderr
    assert "safepoints" in summary
    assert "pauses" not in summary
