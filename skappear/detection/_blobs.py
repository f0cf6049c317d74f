"""People found in a still camera's foreground, with no trained detector."""

import math
from collections import deque

import cv2
import numpy as np
from numpy.typing import ArrayLike

from skappear._kernel import kernel
from skappear.geometry import as_frame

from ._foreground import BackgroundModel

# Frames are shrunk by a whole factor to at most this many pixels.
WORKING_PIXELS = 160_000
MIN_HEIGHT = 10
# A lone upright person's blob: its width over its height, and the share of its box that it fills.
UPRIGHT_ASPECT = (0.2, 0.65)
UPRIGHT_FILL = 0.35
PERSON_ASPECT = 0.38
# A box holds someone if this share of it is foreground that no other box explains.
MIN_FILL = 0.2
FULL_FILL = 0.45
SIZE_SAMPLES = 2000
SIZE_TOLERANCE = 0.15


class MotionDetector:
    """Detect people before a still camera: ``detector(frame) -> (n, 5)`` x, y, w, h, score.

    Lone, upright blobs teach it how tall people are at each place. It then covers the foreground with
    boxes of that size, which splits a group and joins someone cut in two by a signpost.
    """

    def __init__(self, frame_rate: float = 25.0) -> None:
        self._background = BackgroundModel(frame_rate)
        self._sizes: deque[tuple[float, float]] = deque(maxlen=SIZE_SAMPLES)

    def __call__(self, frame: ArrayLike) -> np.ndarray:
        image = as_frame(frame)
        factor = math.ceil(math.sqrt(image.shape[0] * image.shape[1] / WORKING_PIXELS))
        rows, columns = max(image.shape[0] // factor, 1), max(image.shape[1] // factor, 1)
        whole = image[: rows * factor, : columns * factor]
        small = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
        people = self._find(self._background.update(small).view(np.uint8))
        people[:, :4] *= factor
        return people

    def _find(self, mask: np.ndarray) -> np.ndarray:
        blobs = cv2.connectedComponentsWithStats(mask)[2][1:]
        lone = blobs[_is_upright(blobs, mask.shape)]
        self._sizes.extend((y + h, h) for _, y, _, h, _ in lone.tolist())
        if not self._sizes:
            return np.empty((0, 5))
        heights = _fit_heights(np.array(self._sizes), len(mask))
        return _cover(mask.copy(), heights)


def _is_upright(blobs: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    x, y, w, h, area = blobs.T
    inside = (x > 0) & (y > 0) & (x + w < shape[1]) & (y + h < shape[0])
    shaped = (w > UPRIGHT_ASPECT[0] * h) & (w < UPRIGHT_ASPECT[1] * h) & (area > UPRIGHT_FILL * w * h)
    return inside & shaped & (h >= MIN_HEIGHT)


def _fit_heights(sizes: np.ndarray, n_rows: int) -> np.ndarray:
    """Return a person's height for feet on each row, from noisy ``(foot row, height)`` samples.

    On flat ground the relation is a line. Rows go on below the frame, for people cut by its edge.
    """
    feet, heights = sizes.T
    weights = heights**2.0
    for _ in range(5):
        foot, height = np.average(feet, weights=weights), np.average(heights, weights=weights)
        spread = np.average((feet - foot) ** 2, weights=weights) + (SIZE_TOLERANCE * height) ** 2
        slope = max(np.average((feet - foot) * (heights - height), weights=weights) / spread, 0.0)
        misfit = (height + slope * (feet - foot)) / heights - 1
        weights = heights / (1 + (misfit / SIZE_TOLERANCE) ** 2) ** 2
    return np.clip(height + slope * (np.arange(n_rows * 5 // 4) - foot), MIN_HEIGHT, n_rows)


def _cover(mask: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Take the best-filled box out of `mask` again and again, and return those boxes with scores."""
    people = []
    whole = cv2.integral(mask)
    while True:
        left, top, right, bottom, fill = _best_box(cv2.integral(mask), heights)
        if fill < MIN_FILL:
            return np.array(people).reshape(-1, 5)
        w, h = right - left, bottom - top
        margin = round(0.15 * w)
        near = np.s_[max(top - h // 8, 0) : bottom + h // 8, max(left - margin, 0) : right + margin]
        x, y, bw, bh = cv2.boundingRect(mask[near])
        x, y = x + near[1].start, y + near[0].start
        total = _sum(whole, left - 2 * margin - 1, top - h // 4, right + 2 * margin + 1, bottom + h // 4)
        if cv2.countNonZero(mask[near]) > 0.92 * total and bh > 0.8 * h:
            top, h = y, bh
            mask[near] = 0
        else:
            mask[max(top, 0) : bottom, max(left, 0) : right] = 0
        people.append((left, top, w, h, min(fill / FULL_FILL, 1.0)))


@kernel
def _sum(integral: np.ndarray, left: int, top: int, right: int, bottom: int) -> int:
    rows, columns = integral.shape[0] - 1, integral.shape[1] - 1
    left, right = min(max(left, 0), columns), min(max(right, 0), columns)
    top, bottom = min(max(top, 0), rows), min(max(bottom, 0), rows)
    return integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]


@kernel
def _best_box(integral: np.ndarray, heights: np.ndarray) -> tuple[int, int, int, int, float]:
    best, best_score = (0, 0, 0, 0, 0.0), 0.0
    for bottom in range(len(heights)):
        h = round(heights[bottom])
        w = round(PERSON_ASPECT * h)
        top, inset = bottom - h, w // 4
        if _sum(integral, 0, top, integral.shape[1], bottom) < MIN_FILL * w * h:
            continue
        for left in range(-inset, integral.shape[1] - w + inset):
            body = _sum(integral, left, top, left + w, bottom)
            if body < MIN_FILL * w * h:
                continue
            spine = _sum(integral, left + inset, top, left + w - inset, bottom)
            above = _sum(integral, left, top - h // 8, left + w, top)
            below = _sum(integral, left, bottom, left + w, bottom + h // 8)
            score = (body + spine - above - below) / (w * h)
            if score > best_score:
                best, best_score = (left, top, left + w, bottom, body / (w * h)), score
    return best
