"""After any sequence of actions, every figure is right, and Back and Reset restore what was there.

JPROF_PAGE_SEEDS=N tries N sequences for each kind of page.
"""

import os

import pytest

from .histories import service_history
from .history_reader import HistoryReader
from .reader import Reader

SEEDS = range(int(os.environ.get("JPROF_PAGE_SEEDS", "1")))
STEPS = 70


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["alone", "compared"])
def test_every_figure_is_right_after_any_actions(page, releases, kind, seed):
    profiles = [releases.before, releases.after] if kind == "compared" else [releases.after]
    reader = Reader(page.open(getattr(releases, kind)), profiles, f"{kind} {seed}")
    for _ in range(STEPS):
        reader.act()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_figure_is_right_after_any_choice_from_the_history(page, tmp_path, seed):
    history = service_history(is_thinned=seed % 2 == 0)
    reader = HistoryReader(page.open(history.write(tmp_path / "history.html")), history, str(seed))
    for _ in range(STEPS):
        reader.act()
