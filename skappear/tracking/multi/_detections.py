"""A detector's boxes: checking them, and learning how far to trust them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...geometry import MAX_FRAME_SIDE, box_to_window, intersection
from .._colour import signature_and_offset
from .._parts import Scene, Setup

_MAX_DETECTIONS = 2000
# A standing person's width over their height, and the most that a width is moved towards it, in logs.
_PERSON_ASPECT = 0.39
_MAX_CORRECTION = 0.25
# Widths that change this much between a target's detections, in logs, are half trusted.
_HALF_TRUSTED_JITTER = 0.04
_JITTER_SAMPLES = 200
# The colours are weighted towards the middle of the box, so their centroid understates an offset.
_CENTRING = 1.5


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
    if len(rows) > _MAX_DETECTIONS:
        raise ValueError(f"A frame is limited to {_MAX_DETECTIONS} detections; got {len(rows)}.")
    for faulty, fault in (
        (~np.isfinite(rows).all(axis=1), "holds NaN or infinity"),
        ((rows[:, 2:4] <= 0).any(axis=1), "has no width or height"),
        ((np.abs(rows[:, :4]) > 4 * MAX_FRAME_SIDE).any(axis=1), "is larger than any frame"),
    ):
        if faulty.any():
            index = faulty.argmax()
            raise ValueError(f"Detection {index}, {tuple(rows[index].tolist())}, {fault}. {wanted}.")
    if len(rows) and (rows[:, 2:4] <= 1).all():
        raise ValueError(f"{wanted}, in pixels; these look like shares of the frame's size.")
    return rows if rows.shape[1] == 5 else np.column_stack([rows, np.ones(len(rows))])


def to_boxes(windows: np.ndarray) -> np.ndarray:
    """Return the boxes ``(n, 4)`` of `windows`."""
    return np.hstack([windows[:, :2] - windows[:, 2:4] / 2, windows[:, 2:4]])


@dataclass(frozen=True)
class Sighting:
    """One detection: its corrected `window`, its `score` from 0 to 1, and its `width` as detected."""

    window: np.ndarray
    score: float
    width: float
    signature: np.ndarray
    index: int


class DetectorModel:
    """Learns how often the detector runs and how steady its boxes are, and corrects unsteady ones.

    Swinging limbs and neighbours stretch most detectors' boxes round people. Those are pulled towards
    a standing person's shape and centred on the colours that stand out. Steady boxes are left alone.

    Attributes
    ----------
    last_run, interval : the time of the detector's last run, and the seconds since the run before.
    """

    def __init__(self, setup: Setup) -> None:
        self.last_run, self.interval = -math.inf, 1 / setup.frame_rate
        self._finds_people = setup.target == "person"
        self._jitter, self._n_samples = 0.0, 0

    @property
    def distrust(self) -> float:
        """From 0 for boxes that hold steady, to 1."""
        return self._jitter**2 / (self._jitter**2 + _HALF_TRUSTED_JITTER**2)

    def read(self, scene: Scene, detections: np.ndarray) -> list[Sighting]:
        """Return one run's detections that lie in the frame as sightings, the most confident first."""
        if -math.inf < self.last_run < scene.time:
            self.interval = scene.time - self.last_run
        self.last_run = scene.time
        height, width = scene.image.shape[:2]
        order = np.argsort(-detections[:, 4], kind="stable")
        order = order[intersection(detections[order], (0, 0, width, height)) >= 1]
        pull = self.distrust if self._finds_people else 0.0
        sightings = []
        for index, (*box, score) in zip(order.tolist(), detections[order].tolist(), strict=True):
            window = box_to_window(box)
            misfit = math.log(_PERSON_ASPECT * box[3] / box[2])
            window[2] *= math.exp(pull * _MAX_CORRECTION * math.tanh(misfit / _MAX_CORRECTION))
            signature, offset = signature_and_offset(scene.image, window)
            window[0] += pull * _CENTRING * offset
            sightings.append(Sighting(window, min(max(score, 0.0), 1.0), box[2], signature, index))
        return sightings

    def learn(self, before: Sighting, after: Sighting) -> None:
        """Learn from two successive sightings of one target."""
        self._n_samples = min(self._n_samples + 1, _JITTER_SAMPLES)
        self._jitter += (abs(math.log(after.width / before.width)) - self._jitter) / self._n_samples
