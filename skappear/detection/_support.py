"""How a still camera's foreground and a network's detections of people support each other."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .._kernel import kernel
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
        boxes, odds = found.boxes[is_person], logit(found.scores[is_person])
        before, self._before, self._latest = self._before, self._latest, blobs[:, :4]
        if mask is None:
            return Detections(boxes, expit(odds + self.odds.unknown), np.full(len(boxes), "person", object))
        fills = _fills(mask, boxes, *shape[:2])
        odds += np.interp(fills, (0, _FULL_FILL), (_BACKGROUND_ODDS, self.odds.filled))
        extra = blobs[is_unexplained(blobs, found.boxes[is_person | (found.scores > _SURE_SCORE)])]
        if len(extra):
            # A patch of light comes and stays. A person moves, or was followed there.
            at_rest = (iou(extra[:, None, :4], before) > _AT_REST).any(axis=1)
            extra = extra[~(at_rest & is_unexplained(extra, known))]
        return Detections(
            np.vstack([boxes, extra[:, :4]]),
            np.append(expit(odds), extra[:, 4]),
            np.full(len(boxes) + len(extra), "person", object),
        )


def is_unexplained(blobs: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return whether each of `blobs` lies mostly outside `boxes`."""
    return intersection(blobs[:, None, :4], boxes).sum(axis=1) < _EXPLAINED * blobs[:, 2] * blobs[:, 3]


@kernel
def _fills(mask: np.ndarray, boxes: np.ndarray, height: int, width: int) -> np.ndarray:
    across, down, fills = mask.shape[1] / width, len(mask) / height, np.empty(len(boxes))
    for i, (x, y, w, h) in enumerate(boxes):
        part = mask[int(y * down) : math.ceil((y + h) * down), int(x * across) : math.ceil((x + w) * across)]
        fills[i] = part.sum() / max(part.size, 1)
    return fills
