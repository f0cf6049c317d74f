"""The motion models that serve as baselines: none, and constant velocity."""

from collections import deque

import numpy as np

from ..geometry import window_size
from ._parts import Setup

# The forecast's standard error, in target sizes: at once, and for each second ahead.
_SPREAD_NOW, _SPREAD_A_SECOND = 0.15, 0.7


class NoMotion:
    """Expects the target where it was last seen."""

    def start(self, time: float, window: np.ndarray, setup: Setup) -> None:
        self._time, self._window, self._velocity = time, window, np.zeros(2)

    def predict(self, time: float) -> tuple[np.ndarray, float]:
        ahead = time - self._time
        window = self._window.copy()
        window[:2] += self._velocity * ahead
        return window, window_size(window) * (_SPREAD_NOW + _SPREAD_A_SECOND * ahead)

    def learn(self, time: float, window: np.ndarray) -> None:
        self._time, self._window = time, window


class ConstantVelocity(NoMotion):
    """Carries on at the mean velocity of the last `n_samples` sightings."""

    def __init__(self, n_samples: int = 5) -> None:
        self.n_samples = n_samples

    def start(self, time: float, window: np.ndarray, setup: Setup) -> None:
        super().start(time, window, setup)
        self._sightings = deque([(time, window[:2])], maxlen=self.n_samples)

    def learn(self, time: float, window: np.ndarray) -> None:
        super().learn(time, window)
        self._sightings.append((time, window[:2]))
        first_time, first_centre = self._sightings[0]
        if time > first_time:
            self._velocity = (window[:2] - first_centre) / (time - first_time)
