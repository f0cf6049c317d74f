"""OTB and MOTChallenge files. They count pixels and frames from 1; everything in Python counts from 0."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ._table import read_table

_BOX_COLUMNS = ("x", "y", "w", "h")
_MOT_COLUMNS = ("frame", "id", *_BOX_COLUMNS, "score")
_BOX_ORIGIN = np.array([1.0, 1.0, 0.0, 0.0])
_LAST_FRAME = 2**31


def read_otb(path: str | Path) -> np.ndarray:
    """Return one box ``(x, y, w, h)`` a frame, ``(n, 4)``; NaN where the target is out of view."""
    table = read_table(path, _BOX_COLUMNS, n_required=4)
    boxes = table.values
    table.require(np.full(len(boxes), boxes.shape[1] == 4), "expected four values: x, y, w, h")
    table.require(~np.isinf(boxes).any(axis=1), "a value is infinite")
    table.require(~(boxes[:, 2:] < 0).any(axis=1), "a box's width and height cannot be negative")
    is_in_view = (boxes[:, 2:] > 0).all(axis=1) & ~np.isnan(boxes).any(axis=1)
    return np.where(is_in_view[:, None], boxes - _BOX_ORIGIN, np.nan)


def write_otb(path: str | Path, boxes: ArrayLike) -> None:
    """Write boxes ``(n, 4)``, one a frame."""
    np.savetxt(path, np.asarray(boxes, dtype=float).reshape(-1, 4) + _BOX_ORIGIN, fmt="%.3f", delimiter=",")


def read_mot(path: str | Path) -> np.ndarray:
    """Return rows ``(frame, id, x, y, w, h, score, ...)``, in the file's order.

    The score is 1 if the file has none; in ground truth, 0 marks a row that is not scored. Further
    columns are kept as they are: world coordinates in MOT15, class and visibility later.
    """
    table = read_table(path, _MOT_COLUMNS, n_required=6)
    if {"time", "status"} <= set(table.header):
        raise ValueError(f"{path} is a results CSV, which counts from 0; give MOTChallenge text instead.")
    rows = table.values
    if rows.shape[1] == 6:
        rows = np.column_stack([rows, np.ones(len(rows))])
    table.require(np.isfinite(rows[:, :7]).all(axis=1), "a value is not finite")
    frames = rows[:, 0]
    is_frame = (frames >= 1) & (frames <= _LAST_FRAME) & (frames % 1 == 0)
    table.require(is_frame, "frames are whole numbers, counted from 1")
    table.require(rows[:, 1] % 1 == 0, "the second value is an id, a whole number (-1 for a detection)")
    table.require((rows[:, 4:6] > 0).all(axis=1), "a box's width and height must be positive")
    rows[:, 0] -= 1
    rows[:, 2:6] -= _BOX_ORIGIN
    return rows


def read_detections(path: str | Path) -> dict[int, np.ndarray]:
    """Return a MOTChallenge file's boxes ``(n, 5)``, as ``x, y, w, h, score``, by frame number.

    Looking up a frame that the file does not mention gives an empty array: nobody was seen.
    """
    rows = read_mot(path)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    frames, starts = np.unique(rows[:, 0].astype(int), return_index=True)
    return defaultdict(_nobody, zip(frames.tolist(), np.split(rows[:, 2:7], starts[1:]), strict=False))


def _nobody() -> np.ndarray:
    return np.empty((0, 5))


def write_mot(path: str | Path, rows: Iterable[Iterable[float]]) -> None:
    """Write rows ``(frame, id, x, y, w, h, score)`` in the form that TrackEval reads."""
    Path(path).write_text("".join(map(mot_line, rows)), encoding="utf-8")


def mot_line(row: Iterable[float]) -> str:
    frame, track_id, x, y, w, h, score = row
    return f"{frame + 1:.0f},{track_id:.0f},{x + 1:.2f},{y + 1:.2f},{w:.2f},{h:.2f},{score:.4f},-1,-1,-1\n"
