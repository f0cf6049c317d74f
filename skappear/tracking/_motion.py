"""Simple motion models: the baselines, and the Kalman filter of the ordinary tracklets."""

import math
from collections import deque

import numpy as np
from sklearn.base import BaseEstimator

from ..geometry import window_size
from ._parts import Setup

# The forecast's standard error, in target sizes: at once, and for each second ahead.
_SPREAD_NOW, _SPREAD_A_SECOND = 0.15, 0.7
# Standard errors in target sizes, the root of the box's area: of a measured centre, and of a new target's
# velocity a second.
_CENTRE_NOISE, _FIRST_SPEED = 0.05, 1.2
# A sighting this many standard errors from its forecast may be a turn, in which velocity drifts faster.
_TURN_SPREADS, _TURN_DRIFT = 2.0, 2.0
# A hidden target's velocity fades with this time constant, since people stop and turn.
_COAST_SECONDS = 3.0


class NoMotion(BaseEstimator):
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


class KalmanMotion(BaseEstimator):
    """A constant-velocity Kalman filter on the centre that loosens in a turn, and a rate of growth.

    `drift` is the standard error that a second adds to the velocity, in target sizes.
    """

    def __init__(self, drift: float = 0.4) -> None:
        self.drift = drift

    def start(self, time: float, window: np.ndarray, setup: Setup) -> None:
        self._time, self._window, self._velocity = time, window.tolist(), (0.0, 0.0)
        self._covariance = (_CENTRE_NOISE**2, 0.0, _FIRST_SPEED**2)
        self._growth, self._growth_gain = 0.0, setup.association.settings.growth_gain

    def predict(self, time: float) -> tuple[np.ndarray, float]:
        ahead, (x, y, w, h, angle), (dx, dy) = time - self._time, self._window, self._velocity
        coast = _COAST_SECONDS * math.tanh(ahead / _COAST_SECONDS)
        zoom = math.exp(self._growth * math.tanh(ahead))
        x, y, w, h = x + dx * coast, y + dy * coast, w * zoom, h * zoom
        variance = self._covariance_after(ahead)[0] + _CENTRE_NOISE**2
        return np.array([x, y, w, h, angle]), math.sqrt(variance * w * h)

    def learn(self, time: float, window: np.ndarray) -> None:
        forecast, spread = self.predict(time)
        (x, y, _, height, _), seen, (dx, dy) = forecast.tolist(), window.tolist(), self._velocity
        place, shared, speed = self._covariance_after(time - self._time)
        across, down = seen[0] - x, seen[1] - y
        if math.hypot(across, down) > _TURN_SPREADS * spread:
            speed += _TURN_DRIFT**2 * (time - self._time)
        self._growth *= math.exp((self._time - time) / _COAST_SECONDS)
        self._growth += self._growth_gain * math.log(seen[3] / height)
        total = place + _CENTRE_NOISE**2
        self._time, self._window = time, [x + place / total * across, y + place / total * down, *seen[2:]]
        self._velocity = dx + shared / total * across, dy + shared / total * down
        self._covariance = (
            place - place**2 / total,
            shared - place * shared / total,
            speed - shared**2 / total,
        )

    def _covariance_after(self, seconds: float) -> tuple[float, float, float]:
        """Return the variance of place, its covariance with speed, and the variance of speed."""
        place, shared, speed = self._covariance
        drift = self.drift**2 * seconds
        return (
            place + seconds * (2 * shared + seconds * (speed + drift / 3)),
            shared + seconds * (speed + drift / 2),
            speed + drift,
        )
