"""Markdown tables, printed a row at a time as the figures come in."""

import statistics
from collections.abc import Sequence


class Table:
    """Pad a heading with spaces to widen its column."""

    def __init__(self, *headings: str) -> None:
        self._widths = [max(len(heading), 7) for heading in headings]
        self.row(*headings)
        self.row(*("-" * width for width in self._widths))

    def row(self, *cells: object) -> None:
        padded = (str(cell).ljust(width) for cell, width in zip(cells, self._widths, strict=True))
        print(f"| {' | '.join(padded)} |", flush=True)


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.2f}%" if whole else "-"


def spread(values: Sequence[float], digits: int = 1) -> str:
    """The median, and the range."""
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
