"""Motion models: none, constant velocity, and the CF ramp of DAM section 4."""

import math
from collections import deque

import numpy as np

from ..dynamics import fit_ramp
from ._parts import Setup

# The forecast's standard error, in target sizes: at once, and for each second ahead.
_SPREAD_NOW, _SPREAD_A_SECOND = 0.3, 0.3
_WANDER = 0.15
_LEAST = 0.05
_ERROR_RATE = 0.15
_COAST = 6.0
_RESIDUAL_SECONDS = 0.7
_GROWTH = 0.5
_DOUBT = 2.0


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
    """DAM section 4: the basis 1, t fitted to centre and log size over the last `memory` seconds.

    The ramp is followed as far as it explains the motion, so a walker coasts and a nodding head waits.
    """

    def __init__(self, memory: float = 1.6) -> None:
        self.memory = memory

    def start(self, time: float, window: np.ndarray, setup: Setup) -> None:
        super().start(time, window, setup)
        self._frame_rate, self._first_time, self._index = setup.frame_rate, time, 0
        self._samples = np.full((max(round(self.memory * setup.frame_rate), 4), 3), np.nan)
        self._samples[-1] = _coordinates(window)
        self._slope, self._residual = np.zeros(3), np.zeros(3)
        self._error = 0.15**2

    def predict(self, time: float) -> tuple[np.ndarray, float]:
        window = self._window.copy()
        ahead = time - self._time
        change = self._slope * _COAST * math.tanh(ahead / _COAST) + self._residual * math.expm1(
            -ahead / _RESIDUAL_SECONDS
        )
        window[:2] += change[:2]
        window[2:4] *= math.exp(_GROWTH * min(max(change[2], -0.4), 0.4))
        size = math.sqrt(window[2] * window[3])
        wander = _WANDER * (size + math.hypot(*self._slope[:2])) * ahead
        return window, math.sqrt(
            (self._error * max(ahead * self._frame_rate, 1) + _LEAST**2) * size**2 + wander**2
        )

    def learn(self, time: float, window: np.ndarray) -> None:
        if (time - self._time) * self._frame_rate < 1.5:
            miss = math.dist(self.predict(time)[0][:2], window[:2]) ** 2 / (window[2] * window[3])
            self._error += _ERROR_RATE * (min(miss, 0.25) - self._error)
        super().learn(time, window)
        index = round((time - self._first_time) * self._frame_rate)
        n_steps, self._index = min(index - self._index, len(self._samples)), index
        self._samples = np.concatenate([self._samples[n_steps:], np.full((n_steps, 3), np.nan)])
        self._samples[-1] = _coordinates(window)
        n_seen = len(self._samples) - np.count_nonzero(np.isnan(self._samples[:, 0]))
        if n_seen < 3:
            self._residual = np.zeros(3)
            return
        ramp = fit_ramp(self._samples)
        before, now = ramp.predict([len(self._samples) - 2, len(self._samples) - 1])
        step = now - before
        explained, unexplained = step**2 * n_seen**2 / 12, ramp.noise**2
        explained[:2], unexplained[:2] = explained[:2].sum(), unexplained[:2].sum()
        trust = explained / (explained + _DOUBT * unexplained)
        self._slope, self._residual = trust * step * self._frame_rate, trust * (self._samples[-1] - now)


def _coordinates(window: np.ndarray) -> tuple[float, float, float]:
    return window[0], window[1], math.log(window[2] * window[3]) / 2
