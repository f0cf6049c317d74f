"""The search of LK section 4: the best of many random windows."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ....geometry import window_size
from ..._parts import Appearance, Match, Prediction, Scene, Setup

_USUAL_FRAME_RATE = 25  # for which `spread` is given


@dataclass(eq=False, repr=False)
class SamplingSearch(BaseEstimator):
    """Take the best of windows drawn from a Gaussian in five parameters (LK figure 5, steps 1 and 2).

    Parameters
    ----------
    n_samples : S, the windows scored in a frame.
    spread : Ω, the standard deviations of x, y, w and h in target sizes and of the angle in degrees, for
        a frame that lasts 1/25 s.
    min_size : windows stay between this many pixels a side and the frame's own size.
    """

    n_samples: int = 600
    spread: ArrayLike = (0.12, 0.12, 0.018, 0.018, 0.5)
    min_size: float = 8.0

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        spread = np.asarray(self.spread, dtype=float)
        if self.n_samples < 1 or spread.shape != (5,) or not np.isfinite(spread).all():
            raise ValueError("n_samples must be 1 or more, and spread five finite numbers.")
        self._random = setup.random
        # As for a random walk, the variance grows with the time between frames.
        self._spread = spread * math.sqrt(_USUAL_FRAME_RATE / setup.frame_rate)
        self._least_size = np.minimum(window[2:4], self.min_size)
        self._most_size = np.maximum(window[2:4], scene.image.shape[1::-1])

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        (w, h), size = prediction.window[2:4], window_size(prediction.window)
        steps = self._random.standard_normal((self.n_samples, 5)) * (self._spread * (size, size, w, h, 1))
        steps[0] = 0  # A still target stays still.
        windows = prediction.window + steps
        windows[:, 2:4] = windows[:, 2:4].clip(self._least_size, self._most_size)
        best = windows[appearance.score(scene, windows).argmax()].copy()
        return Match(best, appearance.confidence(scene, best))
