"""A short pass in Debian's Firefox."""

from .firefox import start_firefox
from .histories import service_history
from .history_reader import HistoryReader
from .reader import Reader


def test_every_figure_is_right_in_firefox_too(releases, tmp_path):
    with start_firefox(tmp_path) as page:
        reader = Reader(page.open(releases.compared), [releases.before, releases.after], "firefox")
        for _ in range(20):
            reader.act()

        history = service_history()
        reader = HistoryReader(page.open(history.write(tmp_path / "history.html")), history, "")
        reader.tour()
