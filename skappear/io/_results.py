"""Results as text, written frame by frame so that an interrupted run leaves whole rows."""

import csv
from collections.abc import Iterable
from typing import Any, Literal, TextIO

from ._boxes import mot_line

# A Track, or a Track and its Identity: the layers that define them lie above this one.
Result = Any

_COLUMNS = ("frame", "time", "id", "x", "y", "w", "h", "status", "confidence")
_NAME_COLUMNS = ("name", "probability")


def split_result(result: Result) -> tuple[Any, Any]:
    """Return a result's track, and its identity or None."""
    return result if isinstance(result, tuple) else (result, None)


def spreadsheet_text(text: object) -> str:
    """Return `text` for a CSV cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = str(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r") else text


class ResultsWriter:
    """Write tracks to a text `file`, opened with ``newline=""``.

    Parameters
    ----------
    format : "csv" or "mot"
        MOTChallenge text has no status, so it holds the visible tracks only.
    names : bool
        Whether the CSV has the columns ``name`` and ``probability``.
    """

    def __init__(self, file: TextIO, format: Literal["csv", "mot"] = "csv", names: bool = False) -> None:
        if format not in ("csv", "mot"):
            raise ValueError(f"The format is 'csv' or 'mot'; got {format!r}.")
        self._file, self._format, self._names = file, format, names
        self._csv = csv.writer(file)
        if format == "csv":
            self._csv.writerow(_COLUMNS + _NAME_COLUMNS if names else _COLUMNS)

    def write(self, number: int, time: float, results: Iterable[Result]) -> None:
        """Write one frame's results: each a `Track`, or a pair of a `Track` and its `Identity`."""
        for track, identity in map(split_result, results):
            if self._format == "csv":
                box = [f"{value:.2f}" for value in track.box]
                row = [number, f"{time:.4f}", track.id, *box, track.status, f"{track.confidence:.3f}"]
                self._csv.writerow(row + _name_cells(identity) if self._names else row)
            elif track.status == "visible":
                self._file.write(mot_line((number, track.id, *track.box, track.confidence)))
        self._file.flush()


def _name_cells(identity: Any) -> list[str]:
    if identity is None:
        return ["", ""]
    name = {"known": spreadsheet_text(identity.label), "unknown": "unknown", "undecided": ""}[identity.status]
    return [name, f"{identity.probability:.3f}"]
