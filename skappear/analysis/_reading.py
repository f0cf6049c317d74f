"""Results files as columns."""

import csv
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import ArrayLike

from ..io import spreadsheet_text
from ._runs import changes
from ._table import join_columns

_REQUIRED = ("frame", "time", "id", "x", "y", "w", "h", "status")
_STATUSES = ("visible", "occluded", "lost")
_DELIMITERS = ",;\t"
_TITLE_LINES = 20
_CHUNK_ROWS = 2000
_LARGEST = 2**31 - 1


def read_results(path: Path) -> dict[str, Any] | None:
    """Return the columns of a results CSV, or None if `path` has no header of one."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for line in range(1, _TITLE_LINES + 1):
                text = file.readline(csv.field_size_limit())
                delimiter = max(_DELIMITERS, key=text.count)
                header = [name.strip().lower() for name in next(csv.reader([text], delimiter=delimiter), [])]
                if {"time", "status"} <= set(header):
                    return join_columns(_chunks(path, _rows(file, delimiter, line), header))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    except csv.Error as error:
        raise ValueError(f"{path} is not a table: {error}.") from None
    return None


def _rows(file: TextIO, delimiter: str, header_line: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    return ((header_line + reader.line_num, row) for row in reader if any(row))


def _chunks(path: Path, rows: Iterator[tuple[int, list[str]]], header: list[str]) -> Iterator[dict[str, Any]]:
    if missing := [name for name in _REQUIRED if name not in header]:
        raise ValueError(f"{path} has no column {missing[0]!r}; results have {', '.join(_REQUIRED)}.")
    # The empty chunk gives a file with no rows its columns.
    yield _Chunk(path, header, []).columns()
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        yield _Chunk(path, header, chunk).columns()


class _Chunk:
    """Some rows of a file, each with the number of its line."""

    def __init__(self, path: Path, header: list[str], rows: list[tuple[int, list[str]]]) -> None:
        self._path, self._rows = path, rows
        cells = [row for _, row in rows]
        self._require([len(row) == len(header) for row in cells], f"expected {len(header)} values")
        self._cells = dict(
            zip(header, zip(*cells, strict=True) if cells else [()] * len(header), strict=True)
        )

    def columns(self) -> dict[str, np.ndarray]:
        columns = {name: self._numbers(name) for name in ("frame", "time", "id")}
        columns["box"] = np.column_stack([self._numbers(name) for name in "xywh"])
        for name, values in columns.items():
            is_sound = (np.abs(values) <= (np.finfo(float).max if name == "time" else _LARGEST)).T
            self._require(np.atleast_2d(is_sound).all(axis=0), f"the {name} is missing or out of range")
        self._require(
            (columns["frame"] % 1 == 0) & (columns["id"] % 1 == 0), "frame and id are whole numbers"
        )
        self._require((columns["box"][:, 2:] > 0).all(axis=1), "a box's width and height must be positive")
        columns["status"] = self._texts("status", lambda text: sys.intern(text.strip().lower()))
        self._require(np.isin(columns["status"], _STATUSES), f"the status is one of {', '.join(_STATUSES)}")
        columns["confidence"] = self._numbers("confidence", "1")
        if "label" in self._cells:
            columns["label"] = self._texts("label", _label)
        if "name" in self._cells:
            columns |= {"name": self._texts("name", _name), "probability": self._numbers("probability", "1")}
            columns |= {"nearest": self._texts("nearest", _name), "score": self._numbers("score")}
        return columns

    def _numbers(self, name: str, default: str = "nan") -> np.ndarray:
        cells = self._cells.get(name, [default] * len(self._rows))
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            values = [_number(cell) for cell in cells]
            self._require([value is not None for value in values], f"{name} is not a number")
            return np.array(values)

    def _texts(self, name: str, read: Callable[[str], Any]) -> np.ndarray:
        cells = self._cells.get(name, [""] * len(self._rows))
        meanings = {text: read(text) for text in set(cells)}
        return np.fromiter(map(meanings.get, cells), object, len(cells))

    def _require(self, is_valid: ArrayLike, rule: str) -> None:
        if not (valid := np.asarray(is_valid)).all():
            raise ValueError(f"{self._path}, line {self._rows[valid.argmin()][0]}: {rule}.")


def _number(cell: str) -> float | None:
    """Read a cell that may be empty, or have a spreadsheet's decimal comma."""
    try:
        return float(cell.strip().replace(",", ".") or "nan")
    except ValueError:
        return None


def _name(cell: str) -> str | None:
    """Undo `spreadsheet_text`."""
    return cell[1:] if cell and spreadsheet_text(cell[1:]) == cell else cell or None


def _label(cell: str) -> str | int | None:
    return int(cell) if cell.isdecimal() else _name(cell)


def mot_columns(rows: np.ndarray, frame_rate: float) -> dict[str, Any]:
    """Return the columns of rows ``(frame, id, x, y, w, h)``, which may go on with a score."""
    if rows.ndim != 2 or rows.shape[1] < 6:
        raise ValueError(
            f"Rows are (frame, id, x, y, w, h), with a score or not; got the shape {rows.shape}."
        )
    if not ((np.abs(rows[:, :6]) <= _LARGEST).all() and (rows[:, 4:6] > 0).all()):
        raise ValueError("A row is out of range: values are finite, and a box's sides are positive.")
    if (rows[:, 1] < 0).any():
        raise ValueError("A negative id marks a detection, not a track: run a tracker on these boxes first.")
    part = {"frame": rows[:, 0], "id": rows[:, 1], "box": rows[:, 2:6]}
    columns = join_columns([part | {"confidence": rows[:, 6] if rows.shape[1] > 6 else np.ones(len(rows))}])
    status = np.array(["visible"], object).repeat(len(rows))
    return columns | {"time": columns["frame"] / frame_rate, "status": status}


def frame_rate_of(frames: np.ndarray, times: np.ndarray) -> float | None:
    """Return the usual rate of rows in order of frame, or None if they are all in one."""
    is_new = changes(frames)
    steps, seconds = np.diff(frames[is_new]), np.diff(times[is_new])
    if (seconds < 0).any():
        raise ValueError(f"Time runs backwards after frame {frames[is_new][np.argmax(seconds < 0)]}.")
    if not seconds.any():
        return None
    # A mean undoes the rounding of times; pauses are left out of it.
    is_usual = seconds / steps <= 2 * np.median((seconds / steps)[seconds > 0])
    return float(steps[is_usual].sum() / seconds[is_usual].sum())
