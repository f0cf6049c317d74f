"""Proposes where else in the frame to look, at one cost for any size of frame."""

import math

import cv2
import numpy as np

from ..._kernel import kernel
from ...geometry import window_size
from .._parts import BRIEF_SECONDS, Prediction, Scene
from .._scene import THUMBNAIL
from ._channels import colour_bins
from ._foreground import block, scale

# A place's promise is the log of its unexamined colour contrast, less the first figure for its distance.
# A visit examines this share of the contrast that is there, which is forgotten with this time constant.
_DISTANCE_COST, _VISIT_SHARE, _VISIT_SECONDS = 0.35, 0.6, 2.0
# So many places are tried for a hidden target. A camera that follows it keeps it within these sizes of where
# it was, however far the camera has gone.
_N_PLACES, _KEPT_WITHIN = 2, 2.5


class Redetector:
    """Ranks the thumbnail's places by colour, movement, nearness, and how lately they were tried.

    A visit discounts only what it saw, so a target that steps into a much-searched place stands out at once.
    """

    def __init__(self) -> None:
        self._examined, self._time = np.zeros(THUMBNAIL[::-1], np.float32), -math.inf

    def propose(
        self,
        scene: Scene,
        prediction: Prediction,
        probability: np.ndarray,
        foreground: np.ndarray | None,
        searched: list[np.ndarray],
    ) -> list[np.ndarray]:
        """Return the best windows, given each colour bin's `probability` of being the target's.

        There is one while the target is in sight, and several while it is hidden.
        """
        likely, pixel = probability.take(colour_bins(scene.thumbnail, 1)), scale(scene)
        if foreground is not None:
            likely *= 0.25 + 0.75 * foreground
            likely += (0.2 * scene.is_still) * foreground
        # Held above zero, or old visits would decay into slow, subnormal numbers.
        self._examined *= math.exp(max(self._time - scene.time, -10) / _VISIT_SECONDS)
        self._examined, self._time = self._examined + np.float32(1e-6), scene.time
        integral, windows = cv2.integral(likely, sdepth=cv2.CV_32F), []
        for window in searched:
            self._visit(integral, window, pixel)
        spent = self._examined.copy()
        last = prediction.window if prediction.last_seen is None else prediction.last_seen
        spreads = [prediction.spread] * 2, [min(prediction.spread, _KEPT_WITHIN * window_size(last))] * 2
        expected = np.array([prediction.window[:2], last[:2], prediction.window[2:4], *spreads]) * pixel
        for _ in range(_N_PLACES if prediction.hidden_for > BRIEF_SECONDS else 1):
            window = prediction.window.copy()
            window[:2] = np.divide(_most_promising(integral, spent, expected.ravel()), pixel)
            self._visit(integral, window, pixel)
            spent[block(window, pixel, 2.0)] = np.inf
            windows.append(window)
        return windows

    def _visit(self, integral: np.ndarray, window: np.ndarray, pixel: tuple[float, float]) -> None:
        x, y, w, h = (window[:4] * (*pixel, *pixel)).tolist()
        examined = self._examined[block(window, pixel, 1.5)]
        row, column = min(max(int(y), 0), THUMBNAIL[1] - 1), min(max(int(x), 0), THUMBNAIL[0] - 1)
        examined += _VISIT_SHARE * np.maximum(_contrast(integral, row, column, w, h) - examined, 0)


@kernel
def _mean(integral: np.ndarray, row: int, column: int, w: float, h: float) -> float:
    top, bottom = max(row - int(h / 2), 0), min(row + int(h / 2) + 1, integral.shape[0] - 1)
    left, right = max(column - int(w / 2), 0), min(column + int(w / 2) + 1, integral.shape[1] - 1)
    total = integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]
    return total / ((bottom - top) * (right - left))


@kernel
def _contrast(integral: np.ndarray, row: int, column: int, w: float, h: float) -> float:
    """Never zero, so that a place with none of the target's colours is still tried in its turn."""
    around = _mean(integral, row, column, 2 * w, 1.5 * h)
    return max(_mean(integral, row, column, 0.7 * w, 0.8 * h) - 0.7 * around, 0) + 0.02


@kernel
def _most_promising(integral: np.ndarray, examined: np.ndarray, expected: np.ndarray) -> tuple[float, float]:
    """Return the best centre, given two `expected` centres, the size, and each centre's standard errors."""
    x, y, last_x, last_y, w, h, across, down, last_across, last_down = expected
    best, place, stride = -np.inf, (x, y), max(int(min(w, h) / 3), 2)
    for row in range(0, examined.shape[0], stride):
        for column in range(0, examined.shape[1], stride):
            promise = math.log(max(_contrast(integral, row, column, w, h) - examined[row, column], 1e-4))
            if promise > best:
                from_forecast = ((column - x) / across) ** 2 + ((row - y) / down) ** 2
                from_last = ((column - last_x) / last_across) ** 2 + ((row - last_y) / last_down) ** 2
                rarity = min((1 + from_forecast / 2) * across / last_across, 1 + from_last / 2)
                promise -= _DISTANCE_COST * math.log(rarity)
                if promise > best:
                    best, place = promise, (column + 0.5, row + 0.5)
    return place
