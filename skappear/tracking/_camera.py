"""Turns frames into scenes: keeps the clock, and measures how the camera moves."""

import math
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .._validation import check_time
from ..geometry import as_frame, to_bgr, to_grey
from ._parts import THUMBNAIL, Scene

_FLOW_SIZE = (THUMBNAIL[0] // 2, THUMBNAIL[1] // 2)
_GRID = np.array(list(product(np.linspace(0.1, 0.9, 6), np.linspace(0.13, 0.87, 4))), np.float32)
_GRID *= _FLOW_SIZE
_FLOW_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 0.02)
# In the flow's pixels. Smaller shifts are noise, and would add up to a drift under a still camera.
_LEAST_SHIFT = 0.025
# So many points must agree with the median, to this share of a pixel and of its length.
_QUORUM, _AGREEMENT = 7, 0.25


class Camera:
    """Follows the background by the median optical flow of a thumbnail, at one cost for any frame size."""

    def __init__(self, frame_rate: float) -> None:
        self.frame_rate = frame_rate
        self._time: float | None = None
        self._shape: tuple[int, ...] = ()
        self._shift = self._offset = np.zeros(2)
        self._grey: np.ndarray | None = None

    def see(self, frame: ArrayLike, time: float | None = None) -> Scene:
        """Return the next scene. A bad frame or time raises before anything changes."""
        image = self._like_the_first(as_frame(frame))
        self._time = self._next_time(time)
        self._shape = image.shape
        thumbnail = to_bgr(cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_LINEAR))
        grey, shift = cv2.resize(to_grey(thumbnail), _FLOW_SIZE, interpolation=cv2.INTER_AREA), self._shift
        if self._grey is not None:
            shift = _background_shift(self._grey, grey) * image.shape[1::-1] / _FLOW_SIZE
        jerk = math.dist(shift, self._shift)
        self._grey, self._shift, self._offset = grey, shift, self._offset + shift
        return Scene(image, self._time, thumbnail, self._offset, jerk)

    def _like_the_first(self, image: np.ndarray) -> np.ndarray:
        if not self._shape or image.shape == self._shape:
            return image
        if image.shape[:2] != self._shape[:2]:
            (h, w), (first_h, first_w) = image.shape[:2], self._shape[:2]
            raise ValueError(f"This frame is {w}x{h}, but tracking started on {first_w}x{first_h} frames.")
        return to_grey(image) if len(self._shape) == 2 else to_bgr(image)

    def _next_time(self, time: float | None) -> float:
        if time is None:
            return 0.0 if self._time is None else self._time + 1 / self.frame_rate
        check_time(time, self._time)
        return float(time)


def _background_shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, _GRID, _GRID.copy(), winSize=(8, 8), maxLevel=2, criteria=_FLOW_STOP
    )
    flow = (moved - _GRID)[found.ravel() == 1]
    if len(flow) < _QUORUM:
        return np.zeros(2)
    median = np.sort(flow, axis=0)[len(flow) // 2]
    misses = np.hypot(*(flow - median).T)
    # After a flash or a cut the points scatter, and their median means nothing.
    if np.count_nonzero(misses < _AGREEMENT * (1 + math.hypot(*median))) < _QUORUM:
        return np.zeros(2)
    return median * (np.abs(median) >= _LEAST_SHIFT)
