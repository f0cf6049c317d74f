"""A detector's boxes: checking them, and correcting their widths."""

import math

import numpy as np
from numpy.typing import ArrayLike

MAX_DETECTIONS = 2000
# A standing person's width over their height, and the most that a width is changed towards it, in logs.
PERSON_ASPECT = 0.39
MAX_CORRECTION = 0.25
# Widths that jitter this much between detections, in logs, are half trusted.
HALF_TRUSTED_JITTER = 0.04


def as_detections(detections: ArrayLike) -> np.ndarray:
    """Return `detections` as floats ``(n, 5)``; boxes that come without a score are certain."""
    wanted = "Detections are an (n, 5) array of x, y, w, h, score, or (n, 4) boxes"
    try:
        rows = np.array(detections, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{wanted}; these are not numbers in rows of one length.") from None
    if rows.ndim and len(rows) == 0:
        return np.empty((0, 5))
    if rows.ndim != 2 or rows.shape[1] not in (4, 5):
        raise ValueError(f"{wanted}; got shape {rows.shape}.")
    if len(rows) > MAX_DETECTIONS:
        raise ValueError(f"A frame is limited to {MAX_DETECTIONS} detections; got {len(rows)}.")
    for faulty, fault in (
        (~np.isfinite(rows).all(axis=1), "holds NaN or infinity"),
        ((rows[:, 2:4] <= 0).any(axis=1), "has no width or height"),
    ):
        if faulty.any():
            index = faulty.argmax()
            raise ValueError(f"Detection {index}, {tuple(rows[index].tolist())}, {fault}. {wanted}.")
    return rows if rows.shape[1] == 5 else np.column_stack([rows, np.ones(len(rows))])


def to_windows(boxes: np.ndarray) -> np.ndarray:
    """Return the upright windows ``(n, 5)`` of `boxes`."""
    windows = np.zeros((len(boxes), 5))
    windows[:, :2], windows[:, 2:4] = boxes[:, :2] + boxes[:, 2:4] / 2, boxes[:, 2:4]
    return windows


def to_boxes(windows: np.ndarray) -> np.ndarray:
    """Return the boxes ``(n, 4)`` of `windows`."""
    return np.hstack([windows[:, :2] - windows[:, 2:4] / 2, windows[:, 2:4]])


class WidthCorrection:
    """Pulls widths towards a standing person's, as far as this detector's widths prove unsteady.

    Swinging limbs and neighbours stretch most detectors' boxes. Steady boxes are left as they are.
    """

    def __init__(self) -> None:
        self._jitter, self._n_samples = 0.0, 0

    def learn(self, before: np.ndarray, after: np.ndarray) -> None:
        """Learn from two successive detected windows of one person."""
        self._n_samples = min(self._n_samples + 1, 200)
        change = abs(math.log(after[2] * before[3] / (after[3] * before[2])))
        self._jitter += (change - self._jitter) / self._n_samples

    def apply(self, windows: np.ndarray) -> np.ndarray:
        """Return `windows` ``(n, 5)`` with corrected widths."""
        distrust = self._jitter**2 / (self._jitter**2 + HALF_TRUSTED_JITTER**2)
        misfit = np.log(PERSON_ASPECT * windows[:, 3] / windows[:, 2])
        corrected = windows.copy()
        corrected[:, 2] *= np.exp(distrust * MAX_CORRECTION * np.tanh(misfit / MAX_CORRECTION))
        return corrected
