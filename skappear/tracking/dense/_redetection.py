"""Proposes where else in the frame to look, at one cost for any size of frame."""

import math

import cv2
import numpy as np

from ..._kernel import kernel
from ...detection import BackgroundModel
from .._parts import Prediction, Scene
from .._scene import THUMBNAIL
from ._channels import colour_bins

# Seconds between updates of the background.
_BACKGROUND_INTERVAL = 0.11
# The foreground is evidence only of a target that usually fills this share of its box's core with it.
_LEAST_SHARE = 0.2
# A place's promise is the log of its colour contrast, less these for its distance and for each recent visit.
_DISTANCE_COST, _VISIT_COST = 0.35, 0.75
_STEP = 2  # thumbnail pixels between the places ranked


class Foreground:
    """Background subtraction on the thumbnail (DAM section 6.1), for as long as the camera stays still.

    A wall is background, so a box that is left on one is known to be empty.
    """

    def __init__(self, scene: Scene, frame_rate: float) -> None:
        self._rate = frame_rate / math.ceil(_BACKGROUND_INTERVAL * frame_rate)
        self._restart(scene)

    def _restart(self, scene: Scene) -> None:
        self._time, self._first = scene.time, scene.thumbnail
        self._mask: np.ndarray | None = None
        self._background: BackgroundModel | None = None
        self._usual_share, self._n_shares, self._drift = 0.0, 0, np.zeros(2)

    @property
    def mask(self) -> np.ndarray | None:
        """The foreground, if it says anything about this target."""
        return self._mask if self._usual_share >= _LEAST_SHARE else None

    def watch(self, scene: Scene) -> None:
        """Take in the next frame."""
        if not scene.is_still:
            self._drift += scene.warp[:, 2] * _scale(scene)
        # Doubt about a still camera means that there is too little texture to tell.
        if scene.cut or (scene.is_still and scene.jerk > 1) or np.abs(self._drift).max() > 1:
            self._restart(scene)
        elif scene.time - self._time >= _BACKGROUND_INTERVAL:
            if self._background is None:
                self._background = BackgroundModel(self._rate)
                self._background.update(self._first)
            self._mask, self._time = self._background.update(scene.thumbnail).astype(np.float32), scene.time

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        """Note that the target is in `window`."""
        if self._mask is not None:
            self._n_shares = min(self._n_shares + 1, 16)
            self._usual_share += (_share(self._mask, scene, window) - self._usual_share) / self._n_shares

    def movement(self, scene: Scene, window: np.ndarray) -> float:
        """Return the log of the window's share of foreground over the target's usual one."""
        if self.mask is None:
            return 0.0
        return math.log(min(max(_share(self.mask, scene, window) / self._usual_share, 0.1), 1.0))


class Redetector:
    """Ranks the thumbnail's places by colour, movement, nearness, and how lately they were tried."""

    def __init__(self) -> None:
        self._visits = np.zeros((THUMBNAIL[1] // _STEP, THUMBNAIL[0] // _STEP), np.float32)
        self._time = -math.inf

    def propose(
        self,
        scene: Scene,
        prediction: Prediction,
        probability: np.ndarray,
        foreground: np.ndarray | None,
        searched: list[np.ndarray],
    ) -> np.ndarray:
        """Return the most promising window, given each colour bin's `probability` of being the target's."""
        small = cv2.resize(scene.thumbnail, self._visits.shape[::-1], interpolation=cv2.INTER_NEAREST)
        likely, scale = probability.take(colour_bins(small, 1)), _scale(scene) / _STEP
        if foreground is not None:
            likely = 0.25 * likely + foreground[::_STEP, ::_STEP] * (0.75 * likely + 0.2)
        # Held above zero, or old visits would decay into slow, subnormal numbers.
        self._visits *= math.exp(max(self._time - scene.time, -10))
        self._visits, self._time = self._visits + np.float32(1e-6), scene.time
        for window in searched:
            self._visits[_block(window, scale, 2.0)] += _VISIT_COST
        window = prediction.window.copy()
        expected = np.append(np.tile(scale, 2) * window[:4], scale * prediction.spread)
        window[:2] = np.divide(
            _most_promising(cv2.integral(likely, sdepth=cv2.CV_32F), self._visits, expected), scale
        )
        self._visits[_block(window, scale, 2.0)] += _VISIT_COST
        return window


@kernel
def _mean(integral: np.ndarray, row: int, column: int, w: float, h: float) -> float:
    top, bottom = max(row - int(h / 2), 0), min(row + int(h / 2) + 1, integral.shape[0] - 1)
    left, right = max(column - int(w / 2), 0), min(column + int(w / 2) + 1, integral.shape[1] - 1)
    total = integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]
    return total / ((bottom - top) * (right - left))


@kernel
def _most_promising(integral: np.ndarray, visits: np.ndarray, expected: np.ndarray) -> tuple[float, float]:
    """Return the best centre, given the `expected` centre, size, and standard errors across and down."""
    x, y, w, h, across, down = expected
    best, place, stride = -np.inf, (x, y), max(int(min(w, h) / 3), 1)
    for row in range(0, visits.shape[0], stride):
        for column in range(0, visits.shape[1], stride):
            core, around = (
                _mean(integral, row, column, 0.7 * w, 0.8 * h),
                _mean(integral, row, column, 2 * w, 1.5 * h),
            )
            promise = math.log(max(core - 0.7 * around, 0) + 0.02) - visits[row, column]
            if promise > best:
                promise -= _DISTANCE_COST * math.log1p(
                    (((column - x) / across) ** 2 + ((row - y) / down) ** 2) / 2
                )
                if promise > best:
                    best, place = promise, (column + 0.5, row + 0.5)
    return place


def _scale(scene: Scene) -> np.ndarray:
    """Return thumbnail pixels for each of the frame's, across and down."""
    return np.divide(THUMBNAIL, scene.image.shape[1::-1])


def _share(mask: np.ndarray, scene: Scene, window: np.ndarray) -> float:
    core = mask[_block(window, _scale(scene), 0.7)]
    return np.count_nonzero(core) / max(core.size, 1)


def _block(window: np.ndarray, scale: np.ndarray, size: float) -> tuple[slice, slice]:
    """Return the thumbnail's rows and columns under `window`, enlarged by the factor `size`."""
    (x, y, w, h, _), (across, down) = window.tolist(), scale.tolist()
    return _span(y * down, size * h * down), _span(x * across, size * w * across)


def _span(middle: float, length: float) -> slice:
    first = round(middle - length / 2)
    return slice(max(first, 0), max(first + max(round(length), 1), 0))
