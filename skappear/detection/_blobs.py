"""People found in a still camera's foreground, with no trained detector."""

import math
from collections import deque

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .._kernel import kernel
from ..geometry import as_frame
from ._foreground import BackgroundModel

# Frames are shrunk by a whole factor to at most this many pixels.
_WORKING_PIXELS = 160_000
_MIN_HEIGHT = 10
# Beside a much taller blob, a small one may be a leaf or a reflection, so it teaches nothing.
_MIN_SHARE_OF_TALLEST = 0.35
# A lone upright person's blob: its width over its height, and the share of its box that it fills.
_UPRIGHT_ASPECT = (0.2, 0.52)
_UPRIGHT_FILL, _TALL_FILL = 0.35, 0.6
_PERSON_ASPECT = 0.38
# Blobs this many heights apart, across and down, may be parts of one body. One that has this share of
# its group's area is a whole person.
_PART_REACH = (0.1, 0.35)
_LONE_SHARE = 0.85
# A box holds someone if this share of it is foreground that no other box explains; surely so at the second.
_MIN_FILL = 0.2
_FULL_FILL = 0.45
# Short of certainty, so that the tracker waits for a blob to last.
_TOP_SCORE = 0.85
_MAX_COVERING = 100
_SIZE_SAMPLES = 2000
_REWEIGHTINGS = 5
# People in one place differ in height by about this share.
_SIZE_TOLERANCE = 0.15


class MotionDetector:
    """Detect people before a still camera: ``detector(frame) -> (n, 5)`` x, y, w, h, score.

    Lone, upright blobs teach it how tall people are at each place. It covers the other blobs with
    boxes of that size, which splits a group and joins someone cut in two by a signpost. Until it has
    seen anyone upright, every group of blobs is a detection.
    """

    def __init__(self, frame_rate: float = 25.0) -> None:
        self._background = BackgroundModel(frame_rate)
        self._sizes: deque[tuple[float, float]] = deque(maxlen=_SIZE_SAMPLES)

    def __call__(self, frame: ArrayLike) -> np.ndarray:
        image = as_frame(frame)
        factor = math.ceil(math.sqrt(image.shape[0] * image.shape[1] / _WORKING_PIXELS))
        rows, columns = max(image.shape[0] // factor, 1), max(image.shape[1] // factor, 1)
        trimmed = image[: rows * factor, : columns * factor]
        small = cv2.resize(trimmed, (columns, rows), interpolation=cv2.INTER_AREA)
        people = self._find(self._background.update(small).view(np.uint8))
        people[:, :4] *= factor
        return people

    def _find(self, mask: np.ndarray) -> np.ndarray:
        _, labels, stats, centroids = cv2.connectedComponentsWithStats(mask)
        blobs, centroids = stats[1:], centroids[1:]
        x, y, w, h, area = blobs.T
        upright, groups = _is_upright(blobs, mask.shape), _group(blobs, mask.shape)
        group_of = groups[y + h // 2, x + w // 2]
        large = h >= max(_MIN_HEIGHT, _MIN_SHARE_OF_TALLEST * h.max(initial=0))
        lone = upright & large & (area > _LONE_SHARE * np.bincount(group_of, area)[group_of])
        self._sizes.extend(zip((y + h)[lone].tolist(), h[lone].tolist(), strict=True))
        if not self._sizes:
            boxes = [cv2.boundingRect(mask & (groups == group)) for group in np.unique(group_of[large])]
            return _around(np.array(boxes).reshape(-1, 4))

        heights = _fit_heights(np.array(self._sizes), len(mask))
        stature = h / heights[y + h - 1]
        # One person above another also makes a tall blob, but fills its box less.
        too_tall = (stature > 1 + _SIZE_TOLERANCE) & (area < _TALL_FILL * w * h)
        whole = upright & (stature > 1 - _SIZE_TOLERANCE) & ~too_tall
        people = _around(blobs[whole])
        # The centroid follows the trunk, where the blob's edges follow hands and feet.
        people[:, 2] = _PERSON_ASPECT * people[:, 3]
        people[:, 0] = centroids[whole, 0] + 0.5 - people[:, 2] / 2
        return np.vstack([people, _cover(mask & np.r_[False, ~whole][labels], heights)])


def _around(blobs: np.ndarray) -> np.ndarray:
    return np.column_stack([blobs[:, :4], np.full(len(blobs), _TOP_SCORE)])


def _group(blobs: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return an image of labels, in which blobs near enough to be parts of one body share one."""
    reach = np.zeros(shape, np.uint8)
    for x, y, w, h, _ in blobs.tolist():
        across, down = round(_PART_REACH[0] * h), round(_PART_REACH[1] * h)
        reach[max(y - down, 0) : y + h + down, max(x - across, 0) : x + w + across] = 1
    return cv2.connectedComponents(reach)[1]


def _is_upright(blobs: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    x, y, w, h, area = blobs.T
    inside = (x > 0) & (y > 0) & (x + w < shape[1]) & (y + h < shape[0])
    shaped = (w > _UPRIGHT_ASPECT[0] * h) & (w < _UPRIGHT_ASPECT[1] * h)
    return inside & shaped & (area > _UPRIGHT_FILL * w * h)


def _fit_heights(sizes: np.ndarray, n_rows: int) -> np.ndarray:
    """Return a person's height for feet on each row, from noisy ``(foot row, height)`` samples.

    On flat ground the relation is a line. Rows go on below the frame, for people cut by its edge.
    """
    feet, heights = sizes.T
    weights = heights**2.0
    for _ in range(_REWEIGHTINGS):
        foot, height = np.average(feet, weights=weights), np.average(heights, weights=weights)
        spread = np.average((feet - foot) ** 2, weights=weights) + (_SIZE_TOLERANCE * height) ** 2
        slope = max(np.average((feet - foot) * (heights - height), weights=weights) / spread, 0.0)
        misfit = (height + slope * (feet - foot)) / heights - 1
        weights = heights / (1 + (misfit / _SIZE_TOLERANCE) ** 2) ** 2
    return np.clip(height + slope * (np.arange(n_rows * 5 // 4) - foot), _MIN_HEIGHT, n_rows)


def _cover(mask: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Take the best-filled box out of `mask` again and again, and return those boxes with scores."""
    people: list[tuple[float, ...]] = []
    while len(people) < _MAX_COVERING:
        left, top, right, bottom, fill = _best_box(cv2.integral(mask), heights)
        if fill < _MIN_FILL:
            break
        mask[max(top, 0) : bottom, max(left, 0) : right] = 0
        people.append((left, top, right - left, bottom - top, _TOP_SCORE * min(fill / _FULL_FILL, 1.0)))
    return np.array(people).reshape(-1, 5)


@kernel
def _sum(integral: np.ndarray, left: int, top: int, right: int, bottom: int) -> int:
    rows, columns = integral.shape[0] - 1, integral.shape[1] - 1
    left, right = min(max(left, 0), columns), min(max(right, 0), columns)
    top, bottom = min(max(top, 0), rows), min(max(bottom, 0), rows)
    return integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]


@kernel
def _best_box(integral: np.ndarray, heights: np.ndarray) -> tuple[int, int, int, int, float]:
    """Return the left, top, right, bottom and fill of the box that looks most like one person.

    That is a box that is full, above all down its middle, with little just above and below it.
    """
    best, best_score = (0, 0, 0, 0, 0.0), 0.0
    for bottom in range(len(heights)):
        h = round(heights[bottom])
        w = round(_PERSON_ASPECT * h)
        top, inset = bottom - h, w // 4
        if _sum(integral, 0, top, integral.shape[1], bottom) < _MIN_FILL * w * h:
            continue
        for left in range(-inset, integral.shape[1] - w + inset):
            body = _sum(integral, left, top, left + w, bottom)
            if body < _MIN_FILL * w * h:
                continue
            spine = _sum(integral, left + inset, top, left + w - inset, bottom)
            above = _sum(integral, left, top - h // 8, left + w, top)
            below = _sum(integral, left, bottom, left + w, bottom + h // 8)
            score = (body + spine - above - below) / (w * h)
            if score > best_score:
                best, best_score = (left, top, left + w, bottom, body / (w * h)), score
    return best
