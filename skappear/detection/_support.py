"""How a still camera's foreground and a network's detections of people support each other."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..geometry import intersection, iou
from ._detections import Detections

# What else moves is detected too, since motion alone would take it for people.
PEOPLE_AND_MOVERS = (
    "person",
    "bicycle",
    "car",
    "motorcycle",
    "bus",
    "train",
    "truck",
    "boat",
    "cat",
    "dog",
    "horse",
    "cow",
)
_SURE_SCORE = 0.5
# A person's box is at least this full of foreground.
_FULL_FILL = 0.3
# Added to the log odds of a box with none. It is mild, since people may have sat there from the first frame.
_BACKGROUND_ODDS = -0.5
# A blob is explained by boxes that cover this share of it, and is at rest if it overlaps its last box so.
_EXPLAINED, _AT_REST = 0.4, 0.85


class Odds(NamedTuple):
    """Added to a detection's log odds: if the foreground is `unknown`, and if its box is `filled`."""

    unknown: float
    filled: float


class ForegroundSupport:
    """Joins the two, for one shot."""

    def __init__(self, odds: Odds) -> None:
        self.odds = odds
        # Two runs back, since videos often repeat a frame.
        self._before = self._latest = np.empty((0, 4))

    def __call__(
        self,
        found: Detections,
        blobs: np.ndarray,
        mask: np.ndarray | None,
        shape: tuple[int, ...],
        known: np.ndarray,
    ) -> Detections:
        """Return the people among `found`, scored anew, and the `blobs` that may be people whom it missed.

        `blobs` and `mask` are a `MotionDetector`'s for a frame of this `shape`; `known` are tracks' boxes.
        """
        is_person = np.asarray(found.labels) == "person"
        people, others = found[is_person], found.boxes[~is_person & (found.scores > _SURE_SCORE)]
        before, self._before, self._latest = self._before, self._latest, blobs[:, :4]
        boxes, odds = people.boxes, logit(people.scores)
        if mask is None:
            return Detections(boxes, expit(odds + self.odds.unknown), people.labels)
        odds += np.interp(_fills(mask, boxes, shape), (0, _FULL_FILL), (_BACKGROUND_ODDS, self.odds.filled))
        # A patch of light comes and stays. A person moves, or was followed there.
        at_rest = (iou(blobs[:, None, :4], before) > _AT_REST).any(axis=1)
        missed = is_unexplained(blobs, np.vstack([boxes, others])) & ~(at_rest & is_unexplained(blobs, known))
        extra = blobs[missed]
        return Detections(
            np.vstack([boxes, extra[:, :4]]),
            np.r_[expit(odds), extra[:, 4]],
            np.full(len(boxes) + len(extra), "person", object),
        )


def is_unexplained(blobs: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return whether each of `blobs` lies mostly outside `boxes`."""
    return intersection(blobs[:, None, :4], boxes).sum(axis=1) < _EXPLAINED * blobs[:, 2] * blobs[:, 3]


def _fills(mask: np.ndarray, boxes: np.ndarray, shape: tuple[int, ...]) -> list[float]:
    scaled = boxes * np.tile(np.divide(mask.shape, shape[:2])[::-1], 2)
    parts = (mask[int(y) : math.ceil(y + h), int(x) : math.ceil(x + w)] for x, y, w, h in scaled.tolist())
    return [np.count_nonzero(part) / max(part.size, 1) for part in parts]
