"""Motion models: none, constant velocity, and the CF ramp of DAM section 4."""

import math
from collections import deque

import numpy as np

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
        return window, math.sqrt(window[2] * window[3]) * (_SPREAD_NOW + _SPREAD_A_SECOND * ahead)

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


class CFMotion(NoMotion):
    """Forecasts with the parametric stage of CF identification: a ramp through the last `memory` seconds."""

    def __init__(self, memory: float = 1.5) -> None:
        self.memory = memory

    def start(self, time: float, window: np.ndarray, setup: Setup) -> None:
        super().start(time, window, setup)
        self._samples = np.array([[time, *window[:2]]])

    def learn(self, time: float, window: np.ndarray) -> None:
        super().learn(time, window)
        recent = self._samples[self._samples[:, 0] > time - self.memory]
        self._samples = np.vstack([recent, [time, *window[:2]]])
        centred = self._samples - self._samples.mean(axis=0)
        self._velocity = centred[:, 0] @ centred[:, 1:] / (centred[:, 0] @ centred[:, 0] + 1e-3)
