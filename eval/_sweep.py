"""The one table in which a sweep ends."""

from pathlib import Path
from typing import NamedTuple

from ._report import print_table, write_csv
from ._results import Results, Row
from ._statistics import difference_columns


class _Line(NamedTuple):
    overrides: dict[str, str]
    summary: Row
    headline: str | None
    scores: dict[str, float]


class Sweep:
    """Collects each job's summary, but not its cases, which may be large."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lines: list[_Line] = []

    def add(self, overrides: list[str], results: Results) -> None:
        """Take in the `results` of the job with Hydra's `overrides`, each ``key=value``."""
        values = {key.lstrip("+"): value for key, _, value in (text.partition("=") for text in overrides)}
        for row in results.summary_rows():
            scores = results.headline_scores.get(row["method"], {})
            self._lines.append(_Line(values, row, results.task.headline, scores))

    def rows(self) -> list[Row]:
        """Return a row for each job and method: swept values, scores and its difference from the first."""
        rows = []
        for line in self._lines:
            first = self._lines[0]
            row: Row = {
                # A key such as "task" or "seeds" must not be mistaken for a column of scores.
                f"{key}=": value
                for key, value in line.overrides.items()
                if any(other.overrides.get(key) != value for other in self._lines)
            } | line.summary
            if line is not first and line.headline == first.headline and line.scores.keys() & first.scores:
                row |= difference_columns(line.scores, first.scores)
            rows.append(row)
        return rows

    def report(self) -> None:
        """Print the table, and write it as ``sweep.csv``."""
        if rows := self.rows():
            headline = self._lines[0].headline
            print_table(
                rows, f"Sweep; differences are in {headline}, from the first row" if headline else "Sweep"
            )
            write_csv(self.folder / "sweep.csv", rows)
            print(f"Table: {self.folder / 'sweep.csv'}")
