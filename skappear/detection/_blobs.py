"""People found in a still camera's foreground, with no trained detector."""

import math
import warnings

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .._kernel import kernel
from ..geometry import as_frame, intersection
from ._foreground import BackgroundModel
from ._pixels import find_blobs

# Frames are shrunk by a whole factor to at most this many pixels.
_WORKING_PIXELS = 160_000
_MIN_HEIGHT = 10
# Under this share of the frame's height, it may be a clock's digit or a leaf until it has gone somewhere.
_SMALL = 0.1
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

    While the camera moves, and for a second after the whole view has changed, it reports nobody.

    Parameters
    ----------
    frame_rate : float
        Calls a second.
    warn : bool
        Whether to warn, once, when it has to report nobody.

    Attributes
    ----------
    mask : ndarray of bool, or None
        The whole of the latest frame's foreground, at a smaller size. None while it reports nobody.

    Examples
    --------
    >>> detector, frame = MotionDetector(), np.full((120, 160), 200, np.uint8)
    >>> len(detector(frame))
    0
    >>> frame[40:90, 30:49] = 40
    >>> detector(frame).round(2).tolist()
    [[30.0, 40.0, 19.0, 50.0, 0.85]]
    """

    def __init__(self, frame_rate: float = 25.0, *, warn: bool = True) -> None:
        self.mask: np.ndarray | None = None
        self._background, self._owes_warning = BackgroundModel(frame_rate), warn
        self._size: tuple[int, int] | None = None
        self._sizes, self._groups, self._origins = np.empty((0, 2)), np.empty((0, 4)), np.empty((0, 3))

    def __call__(self, frame: ArrayLike, is_still: bool = True) -> np.ndarray:
        """Detect in the next frame.

        Parameters
        ----------
        frame : ndarray
            uint8, grey or BGR. Its size may change.
        is_still : bool
            Pass False if the camera is known to move.

        Returns
        -------
        ndarray (n, 5)
            x, y, w, h, score.
        """
        image = as_frame(frame)
        height, width = image.shape[:2]
        if self._size is None:
            factor = math.ceil(math.sqrt(height * width / _WORKING_PIXELS))
            self._size = max(width // factor, 1), max(height // factor, 1)
        mask = self._background.update(cv2.resize(image, self._size), is_still)
        self.mask = mask if self._background.is_settled else None
        if self.mask is None:
            self._warn()
            return np.empty((0, 5))
        people = self._find(mask.view(np.uint8))
        people[:, :4] *= (width / self._size[0], height / self._size[1]) * 2
        return people

    def _warn(self) -> None:
        if self._owes_warning:
            self._owes_warning = False
            message = (
                "The camera moved or the whole view changed: motion detection finds nobody until it is still."
            )
            warnings.warn(message, stacklevel=3)

    def _find(self, mask: np.ndarray) -> np.ndarray:
        labels, blobs = find_blobs(mask)
        _, y, w, h, area, columns = blobs.T
        upright, (group_of, groups) = _is_upright(blobs, mask.shape), _group(blobs)
        travel = self._travel(groups)[group_of]
        counts = (travel > 1) | (groups[group_of, 3] >= _SMALL * len(mask))
        large = counts & (h >= max(_MIN_HEIGHT, _MIN_SHARE_OF_TALLEST * h.max(initial=0)))
        # The first slivers of someone who was in the first frame are upright too, but go nowhere.
        lone = upright & large & (travel > 0.5) & (area > _LONE_SHARE * np.bincount(group_of, area)[group_of])
        self._sizes = np.vstack([self._sizes, np.column_stack([y + h, h])[lone]])[-_SIZE_SAMPLES:]
        if not len(self._sizes):
            return _around(groups[np.unique(group_of[large])])

        heights = _fit_heights(self._sizes, len(mask))
        stature = h / heights[y + h - 1]
        # One person above another also makes a tall blob, but fills its box less.
        too_tall = (stature > 1 + _SIZE_TOLERANCE) & (area < _TALL_FILL * w * h)
        whole = counts & upright & (stature > 1 - _SIZE_TOLERANCE) & ~too_tall
        people = _around(blobs[whole])
        # The centroid follows the trunk, where the blob's edges follow hands and feet.
        people[:, 2] = _PERSON_ASPECT * people[:, 3]
        people[:, 0] = columns[whole] / area[whole] + 0.5 - people[:, 2] / 2
        return np.vstack([people, _cover(_select(labels, blobs, counts & ~whole), heights)])

    def _travel(self, groups: np.ndarray) -> np.ndarray:
        """Follow boxes by their overlap, and return how many of its heights each is from where it began."""
        centres = groups[:, :2] + groups[:, 2:] / 2
        origins = np.column_stack([centres, np.full(len(groups), _MIN_HEIGHT)])
        shared = intersection(groups[:, None], self._groups)
        if (continued := shared.any(axis=1)).any():
            origins[continued] = self._origins[shared[continued].argmax(axis=1)]
        # By its greatest height, since a piece that breaks off has not travelled.
        origins[:, 2] = np.maximum(origins[:, 2], groups[:, 3])
        travel = np.hypot(*(centres - origins[:, :2]).T) / origins[:, 2]
        # Whoever has gone that far may come back.
        origins[travel > 1, :2] = math.inf
        self._groups, self._origins = groups, origins
        return travel


def _around(blobs: np.ndarray) -> np.ndarray:
    return np.column_stack([blobs[:, :4], np.full(len(blobs), _TOP_SCORE)])


@kernel
def _group(blobs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join the blobs that are near enough to be one body. Return each one's group, and their boxes."""
    group_of, boxes, n_groups = np.full(len(blobs), -1), np.empty((len(blobs), 4)), 0
    for first in range(len(blobs)):
        if group_of[first] >= 0:
            continue
        group_of[first], waiting = n_groups, [first]
        left, top, right, bottom = blobs[first, 0], blobs[first, 1], 0, 0
        while waiting:
            x, y, w, h = blobs[waiting.pop(), :4]
            left, top, right, bottom = min(left, x), min(top, y), max(right, x + w), max(bottom, y + h)
            for i in range(first + 1, len(blobs)):
                across = max(blobs[i, 0] - x - w, x - blobs[i, 0] - blobs[i, 2]) / (h + blobs[i, 3])
                down = max(blobs[i, 1] - y - h, y - blobs[i, 1] - blobs[i, 3]) / (h + blobs[i, 3])
                if group_of[i] < 0 and across <= _PART_REACH[0] and down <= _PART_REACH[1]:
                    group_of[i] = n_groups
                    waiting.append(i)
        for k, value in enumerate((left, top, right - left, bottom - top)):
            boxes[n_groups, k] = value
        n_groups += 1
    return group_of, boxes[:n_groups]


@kernel
def _select(labels: np.ndarray, blobs: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the mask of the `chosen` blobs."""
    mask = np.zeros(labels.shape, np.uint8)
    for i in np.flatnonzero(chosen):
        x, y, w, h = blobs[i, :4]
        mask[y : y + h, x : x + w] |= labels[y : y + h, x : x + w] == i + 1
    return mask


def _is_upright(blobs: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    x, y, w, h, area, _ = blobs.T
    inside = (x > 0) & (y > 0) & (x + w < shape[1]) & (y + h < shape[0])
    shaped = (w > _UPRIGHT_ASPECT[0] * h) & (w < _UPRIGHT_ASPECT[1] * h)
    return inside & shaped & (area > _UPRIGHT_FILL * w * h)


@kernel
def _fit_heights(sizes: np.ndarray, n_rows: int) -> np.ndarray:
    """Return a person's height for feet on each row, from noisy ``(foot row, height)`` samples.

    On flat ground the relation is a line. Rows go on below the frame, for people cut by its edge.
    """
    feet, heights = sizes[:, 0].copy(), sizes[:, 1].copy()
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
        left = -inset - 1
        while left + 1 < integral.shape[1] - w + inset:
            left += 1
            body = _sum(integral, left, top, left + w, bottom)
            # The spine is a part of the body, so a box scores at most twice its fill.
            least = max(_MIN_FILL, best_score / 2)
            if body < least * w * h:
                # A step adds one column at most.
                left += max(int(least * w - body / h) - 1, 0)
                continue
            spine = _sum(integral, left + inset, top, left + w - inset, bottom)
            above = _sum(integral, left, top - h // 8, left + w, top)
            below = _sum(integral, left, bottom, left + w, bottom + h // 8)
            score = (body + spine - above - below) / (w * h)
            if score > best_score:
                best, best_score = (left, top, left + w, bottom, body / (w * h)), score
    return best
