"""Faces found by YuNet, and the one crop that the priors, enrolment and recognition share."""

import math
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..geometry import as_frame, crop, intersection, to_bgr
from ._yunet import create_network

# YuNet's boxes shrink and split on faces much taller than this, in pixels.
_TALLEST_FACE = 320
# A second pass, with the frame's shorter side at this many pixels, finds those.
_COARSE_SIDE = 128
# The share of a box that lies inside a better one, above which it is the same face.
_SAME_FACE = 0.6


class FaceDetector:
    """Find faces with YuNet: ``detector(frame)`` gives ``(n, 5)`` rows of x, y, w, h and score, best first.

    The weights are read on first use, from the folder that ``SKAPPEAR_MODELS`` names or by download.

    Parameters
    ----------
    threshold : float
        The lowest score reported, from 0 to 1.
    max_pixels : int
        Larger frames are shrunk to this area, which bounds the cost. After that a face needs about 12 pixels.
    """

    def __init__(self, threshold: float = 0.65, max_pixels: int = 960 * 540) -> None:
        if not 0 < threshold < 1:
            raise ValueError(f"threshold lies between 0 and 1; got {threshold}.")
        if max_pixels < _COARSE_SIDE**2:
            raise ValueError(f"max_pixels is at least {_COARSE_SIDE**2}; got {max_pixels}.")
        self.threshold = threshold
        self.max_pixels = max_pixels

    def __call__(self, frame: ArrayLike) -> np.ndarray:
        frame = as_frame(frame)
        height, width = frame.shape[:2]
        scale = min(1.0, math.sqrt(self.max_pixels / (height * width)))
        image = _shrink(frame, scale)
        found = self._boxes(image, frame.shape)
        if min(image.shape[:2]) > _TALLEST_FACE:
            coarse = self._boxes(_shrink(image, _COARSE_SIDE / min(image.shape[:2])), frame.shape)
            large = coarse[coarse[:, 3] * scale > _TALLEST_FACE / 2]
            found = _distinct(np.vstack([found, large]))
        return found

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}

    @cached_property
    def _network(self) -> cv2.FaceDetectorYN:
        return create_network()

    def _run(self, image: np.ndarray, threshold: float) -> np.ndarray:
        """Return ``(n, 15)``: box; x, y of both eyes, the nose and the mouth's corners; score."""
        self._network.setInputSize((image.shape[1], image.shape[0]))
        self._network.setScoreThreshold(threshold)
        rows = self._network.detect(to_bgr(image))[1]
        return np.empty((0, 15)) if rows is None else rows.astype(float)

    def _boxes(self, image: np.ndarray, frame_shape: tuple[int, ...]) -> np.ndarray:
        across, down = frame_shape[1] / image.shape[1], frame_shape[0] / image.shape[0]
        return self._run(image, self.threshold)[:, [0, 1, 2, 3, 14]] * [across, down, across, down, 1]


def _shrink(image: np.ndarray, scale: float) -> np.ndarray:
    height, width = image.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return image if scale == 1 else crop(image, (width / 2, height / 2, width, height, 0), size)


def _distinct(found: np.ndarray) -> np.ndarray:
    """Return detections best first, without those that repeat or are part of a better one."""
    kept = np.empty((0, 5))
    for row in found[np.argsort(-found[:, 4])]:
        smaller = np.minimum(kept[:, 2] * kept[:, 3], row[2] * row[3])
        if not (intersection(kept, row) > _SAME_FACE * smaller).any():
            kept = np.vstack([kept, row])
    return kept
