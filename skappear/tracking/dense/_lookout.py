"""Proposes where else in the frame to look, at one cost for any size of frame."""

import math

import cv2
import numpy as np

from .._parts import THUMBNAIL, Prediction, Scene
from ._channels import colour_bins
from ._foreground import Foreground, thumbnail_block, thumbnail_scale
from ._palette import Palette

# A place's promise is 2 log(colour contrast), less these for its remoteness and for each recent visit.
_REMOTENESS_COST, _VISIT_COST = 0.7, 1.5
_MOST_VISITS, _VISIT_SECONDS = 3, 1.0
# Where the foreground is known: the worth added to a moving pixel, and the share left to a still one.
_MOVING_BONUS, _STILL_SHARE = 0.2, 0.25
# Colour contrast is that of a core less a share of its surroundings, each as (width, height) in boxes.
_CORE, _AROUND, _AROUND_SHARE, _LEAST_CONTRAST = (0.7, 0.8), (2, 1.5), 0.7, 0.02
# In boxes: what one visit covers, and the part whose foreground is traced.
_VISITED, _TRACED = 2.0, 0.7


def remoteness(distance: float | np.ndarray) -> np.ndarray:
    """Return minus the log of a heavy-tailed density, at a squared `distance` in standard errors."""
    return np.log(1 + distance / 2)


class Lookout:
    """Ranks the thumbnail's places by the target's colours, nearness, and how lately they were tried."""

    def __init__(self, scene: Scene) -> None:
        self._scale, self._time = thumbnail_scale(scene), scene.time
        self._visits = np.zeros(THUMBNAIL[::-1], np.float32)
        self._remoteness = self._promise = self._visits
        self._moving: np.ndarray | None = None

    def survey(self, scene: Scene, prediction: Prediction, palette: Palette, foreground: Foreground) -> None:
        """Rank the places of a new frame."""
        across, down = (
            np.square(((np.arange(side) + 0.5) / scale - centre) / prediction.spread, dtype=np.float32)
            for side, scale, centre in zip(THUMBNAIL, self._scale, prediction.window, strict=False)
        )
        self._remoteness, self._moving = foreground.trace(remoteness(down[:, None] + across)), foreground.mask
        likely = palette.probability.take(colour_bins(scene.thumbnail, 1))
        if self._moving is not None:
            likely = _STILL_SHARE * likely + self._moving * ((1 - _STILL_SHARE) * likely + _MOVING_BONUS)
        w, h = np.maximum(prediction.window[2:4] * self._scale, 1).tolist()
        core = cv2.blur(likely, (math.ceil(_CORE[0] * w), math.ceil(_CORE[1] * h)))
        around = cv2.blur(likely, (math.ceil(_AROUND[0] * w), math.ceil(_AROUND[1] * h)))
        contrast = np.maximum(core - _AROUND_SHARE * around, 0) + _LEAST_CONTRAST
        self._promise = 2 * np.log(contrast) - _REMOTENESS_COST * self._remoteness
        # Both are held above zero, or old visits would decay into slow, subnormal numbers.
        fading = math.exp(max((self._time - scene.time) / _VISIT_SECONDS, -10))
        self._visits = np.clip(self._visits * fading, 1e-6, _MOST_VISITS * _VISIT_COST)
        self._time = scene.time

    def propose(self, prediction: Prediction) -> np.ndarray:
        """Return the most promising window."""
        window = prediction.window.copy()
        window[:2] = (np.array(cv2.minMaxLoc(self._promise - self._visits)[3]) + 0.5) / self._scale
        self.visit(window)
        return window

    def visit(self, window: np.ndarray) -> None:
        """Note that the surroundings of `window` have been searched."""
        self._visits[thumbnail_block(window, self._scale, _VISITED)] += _VISIT_COST

    def traced_remoteness(self, window: np.ndarray) -> float | None:
        """Return the mean remoteness of the foreground in `window`, or None if it holds none."""
        if self._moving is None:
            return None
        block = thumbnail_block(window, self._scale, _TRACED)
        values = self._remoteness[block][self._moving[block] > 0]
        return float(values.mean()) if values.size else None
