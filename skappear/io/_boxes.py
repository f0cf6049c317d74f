"""OTB and MOTChallenge files. They count pixels and frames from 1; everything in Python counts from 0."""

import itertools
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ._columns import BoxFormat, Layout, find_layout, is_header
from ._table import Table, is_empty_row

_BOX_COLUMNS = ("x", "y", "w", "h")
_MOT_COLUMNS = ("frame", "id", *_BOX_COLUMNS, "score")
_BOX_ORIGIN = np.array([1.0, 1.0, 0.0, 0.0])
_LAST_FRAME = 2**31


def read_otb(path: str | Path, *, box_format: BoxFormat | None = None) -> np.ndarray:
    """Read one box a frame.

    Parameters
    ----------
    path : path
    box_format : {"xywh", "xyxy"}, optional
        Whether a file with no header holds sizes, as it does by default, or far corners.

    Returns
    -------
    ndarray (n, 4)
        ``x, y, w, h``; NaN where the target is out of view.
    """
    table = Table(path, is_header)
    layout = find_layout(table, _BOX_COLUMNS, box_format)
    if table.width > max(len(table.header), 4):
        raise table.error(min(table.rows), "expected four values: x, y, w, h")
    boxes = table.numbers(layout.box)
    table.require(~np.isinf(boxes).any(axis=1), "a value is infinite")
    layout.to_sizes(boxes)
    table.require(~(boxes[:, 2:] < 0).any(axis=1), "a box's width and height cannot be negative")
    frames = _frames_of_rows(table)
    if "frame" in layout.places:
        offsets = table.numbers([layout.places["frame"]])[:, 0] - frames
        table.require(offsets == offsets[:1], "expected the next frame; this file has one row for each")
    is_in_view = (boxes[:, 2:] > 0).all(axis=1) & ~np.isnan(boxes).any(axis=1)
    by_frame = np.full((frames.max(initial=-1) + 1, 4), np.nan)
    by_frame[frames[is_in_view]] = boxes[is_in_view] - _BOX_ORIGIN
    return by_frame


def _frames_of_rows(table: Table) -> np.ndarray:
    """Return each row's frame, given that a row of empty cells is a frame too."""
    text, lines = dict(table.text()), list(table.rows)
    blanks = [[at for at in range(a + 1, b) if not text[at]] for a, b in itertools.pairwise(lines)]
    # Some programs put a blank line after every row.
    if any(blanks) and len(set(map(len, blanks))) > 1:
        fault = "a blank line may or may not be a frame; remove it, or write NaN,NaN,NaN,NaN for one"
        raise table.error(max(blanks, key=len)[0], fault)
    top = table.header_line if table.header or not table.titles else min(lines, default=0)
    empty = [at for at, line in text.items() if at > top and is_empty_row(line)]
    return np.arange(len(lines)) + np.searchsorted(empty, lines)


def write_otb(path: str | Path, boxes: ArrayLike) -> None:
    """Write one box a frame.

    Parameters
    ----------
    path : path
    boxes : array-like of shape (n, 4)
        ``x, y, w, h``, from 0.
    """
    np.savetxt(path, np.asarray(boxes, dtype=float).reshape(-1, 4) + _BOX_ORIGIN, fmt="%.3f", delimiter=",")


def read_mot(path: str | Path, *, box_format: BoxFormat | None = None) -> np.ndarray:
    """Read the boxes of many targets.

    Parameters
    ----------
    path : path
    box_format : {"xywh", "xyxy"}, optional
        Whether a file with no header holds sizes, as it does by default, or far corners.

    Returns
    -------
    ndarray (n, 7 or more)
        Rows ``(frame, id, x, y, w, h, score, ...)``, in the file's order. The id is -1 and the score 1 if
        the file has none; in ground truth, a score of 0 marks a row that is not scored. Further columns of
        numbers are kept as they are: world coordinates in MOT15, class and visibility later.
    """
    return mot_rows(*open_mot(path, box_format))


def open_mot(path: str | Path, box_format: BoxFormat | None) -> tuple[Table, Layout]:
    table = Table(path, is_header)
    if {"time", "status"} <= set(table.header):
        raise ValueError(f"{path} is a results CSV, which counts from 0; give MOTChallenge text instead.")
    return table, find_layout(table, _MOT_COLUMNS, box_format)


def mot_rows(table: Table, layout: Layout) -> np.ndarray:
    wanted = [layout.places["frame"], layout.places.get("id"), *layout.box, layout.places.get("score")]
    named = [place for place in wanted if place is not None]
    others = [
        place for place in range(max(named) + 1, table.width) if not table.header or table.is_numeric(place)
    ]
    rows = table.numbers(named + others)
    for column, default in ((1, -1), (6, 1)):
        if wanted[column] is None:
            rows = np.insert(rows, column, default, axis=1)
    if wanted[6] is None and (unread := [at for at in others if at not in layout.places.values()]):
        warnings.warn(
            f"{table.path} names no score, so every score is 1; column {unread[0] + 1} is not used.",
            stacklevel=3,
        )
    table.require(np.isfinite(rows[:, :7]).all(axis=1), "a value is not finite")
    frames = rows[:, 0]
    is_frame = (frames >= 1) & (frames <= _LAST_FRAME) & (frames % 1 == 0)
    table.require(is_frame, "frames are whole numbers, counted from 1")
    table.require(rows[:, 1] % 1 == 0, "the second value is an id, a whole number (-1 for a detection)")
    layout.to_sizes(rows[:, 2:6])
    table.require((rows[:, 4:6] > 0).all(axis=1), "a box's width and height must be positive")
    rows[:, 0] -= 1
    rows[:, 2:6] -= _BOX_ORIGIN
    return rows


def write_mot(path: str | Path, rows: Iterable[Iterable[float]]) -> None:
    """Write the boxes of many targets, in the form that TrackEval reads.

    Parameters
    ----------
    path : path
    rows : iterable of (frame, id, x, y, w, h, score)
        Frames and pixels count from 0.
    """
    Path(path).write_text("".join(map(mot_line, rows)), encoding="utf-8")


def mot_line(row: Iterable[float]) -> str:
    frame, track_id, x, y, w, h, score = row
    return f"{frame + 1:.0f},{track_id:.0f},{x + 1:.2f},{y + 1:.2f},{w:.2f},{h:.2f},{score:.4f},-1,-1,-1\n"
