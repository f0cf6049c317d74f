"""Results as text, written frame by frame so that an interrupted run leaves whole rows."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TextIO

from ..results import Identity, Track, located_statuses
from ._boxes import mot_line

Result = Track | tuple[Track, Identity]

_COLUMNS = ("frame", "time", "id", "x", "y", "w", "h", "status", "confidence")
_NAME_COLUMNS = ("name", "probability", "nearest", "score")


def split_result(result: Result) -> tuple[Track, Identity | None]:
    """Return a result's track, and its identity or None."""
    return result if isinstance(result, tuple) else (result, None)


def spreadsheet_text(text: object) -> str:
    """Return `text` for a CSV cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = "" if text is None else str(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r") else text


def format_for(path: str | Path | None) -> Literal["csv", "mot"]:
    """Return the format that a file's name asks for: MOTChallenge text for .txt, and otherwise CSV."""
    return "mot" if str(path).lower().endswith(".txt") else "csv"


class ResultsWriter:
    """Write tracks to a text `file`, opened with ``newline=""``.

    Parameters
    ----------
    format : "csv" or "mot"
        MOTChallenge text has no status, so it holds the visible tracks only.
    names : bool
        Whether the CSV has the columns ``name``, ``probability``, ``nearest`` and ``score``.
    labels : bool
        Whether the CSV has the column ``label``, for the detector's classes.
    files : bool
        Whether the CSV ends with the column ``file``, for photos.
    is_refined : bool
        Whether occluded tracks are interpolations and not forecasts, so that MOTChallenge text holds them.

    Examples
    --------
    >>> import io
    >>> text, track = io.StringIO(), Track((4, 5, 6, 7), 0.0, "visible", 1.0, None, 1)
    >>> ResultsWriter(text, "mot").write(0, 0.0, [track])
    >>> print(text.getvalue(), end="")
    1,1,5.00,6.00,6.00,7.00,1.0000,-1,-1,-1
    """

    def __init__(
        self,
        file: TextIO,
        format: Literal["csv", "mot"] = "csv",
        names: bool = False,
        *,
        labels: bool = False,
        files: bool = False,
        is_refined: bool = False,
    ) -> None:
        if format not in ("csv", "mot"):
            raise ValueError(f"The format is 'csv' or 'mot'; got {format!r}.")
        self._file, self._format, self._names = file, format, names
        self._labels, self._files = labels, files
        self._located = located_statuses(is_refined)
        self._csv = csv.writer(file)
        if format == "csv":
            self._csv.writerow(_COLUMNS + ("label",) * labels + _NAME_COLUMNS * names + ("file",) * files)

    def write(self, number: int, time: float, results: Iterable[Result], path: Path | None = None) -> None:
        """Write one frame's results.

        Parameters
        ----------
        number : int
        time : float
            In seconds.
        results : iterable of Track, or of (Track, Identity)
        path : Path, optional
            The frame's file, for the column ``file``.
        """
        for track, identity in map(split_result, results):
            if self._format == "csv":
                box = [f"{value:.2f}" for value in track.box]
                row = [number, f"{time:.4f}", track.id, *box, track.status, f"{track.confidence:.3f}"]
                row += [spreadsheet_text(track.label)] if self._labels else []
                row += _name_cells(identity) if self._names else []
                self._csv.writerow([*row, spreadsheet_text(path and path.name)] if self._files else row)
            elif track.status in self._located:
                self._file.write(mot_line((number, track.id, *track.box, track.confidence)))
        self._file.flush()


def _name_cells(identity: Identity | None) -> list[str]:
    if identity is None:
        return [""] * len(_NAME_COLUMNS)
    name = {"known": spreadsheet_text(identity.label), "unknown": "unknown", "undecided": ""}[identity.status]
    score = "" if identity.score is None else f"{identity.score:.3f}"
    return [name, f"{identity.probability:.3f}", spreadsheet_text(identity.nearest), score]
