"""The motion model of DAM section 4: a ramp, identified and invalidated by CF interpolation."""

import math

import numpy as np
from sklearn.base import BaseEstimator

from ..dynamics import CFDynamicsIdentifier, ParametricFit, fit_ramp
from ..geometry import window_size
from ._parts import Setup

# Seconds: between fits, between tests of the model, and the recent stretch that a test asks about.
_FIT_INTERVAL, _TEST_INTERVAL, _TESTED = 0.13, 0.25, 0.5
_LEAST_SAMPLES = 3
# Seconds over which a hidden target slows down, and over which the last sample's residual decays.
_COAST_SECONDS, _RESIDUAL_SECONDS = 6.0, 0.7
# Size is measured less well than position, so only this share of its trend is followed, and only so far.
_GROWTH, _MOST_GROWTH = 0.5, 0.4
# The ramp is trusted by the share of the variance that it explains, with the rest counted _DOUBT times.
# One that is trusted less than _STEADY has little say in the forecast, and is not worth testing.
_DOUBT, _STEADY = 2.0, 0.7
# In target sizes: the least noise in a position, the first and least standard errors of a forecast, and
# the largest miss that counts. The error also grows by _WANDER of a size a second, and of the way gone.
_NOISE, _FIRST_ERROR, _LEAST_ERROR, _MOST_MISS = 0.02, 0.15, 0.05, 0.5
_WANDER, _ERROR_RATE = 0.15, 0.15
# A target that comes back this many sizes from its forecast has not kept to the ramp.
_ASTRAY = 1.0


class CFMotion(BaseEstimator):
    """Forecasts with CF's parametric stage: the basis 1, t fitted to the last `memory` seconds.

    The ramp is followed as far as it explains the motion, so a walker coasts and a nodding head waits.
    When a turn invalidates it, the samples before the turn are dropped. The spread comes from the errors
    of past forecasts, since the worst-case bounds are far too wide to search by.

    The forecast also follows the size's trend and sheds the last sample's residual, unless `ramp_only`.
    """

    def __init__(self, memory: float = 1.6, invalidate: bool = True, ramp_only: bool = False) -> None:
        self.memory = memory
        self.invalidate = invalidate
        self.ramp_only = ramp_only

    def start(self, time: float, window: np.ndarray, setup: Setup) -> None:
        self._frame_rate, self._index = setup.frame_rate, 0
        self._first_time = self._time = self._fit_time = self._test_time = time
        self._window = window
        self._samples = np.full((max(round(self.memory * setup.frame_rate), _LEAST_SAMPLES + 1), 3), np.nan)
        self._forget()
        self._samples[-1] = _coordinates(window)

    def _forget(self) -> None:
        self._samples.fill(np.nan)
        self._slope, self._residual, self._variance = np.zeros(3), np.zeros(3), _FIRST_ERROR**2

    def predict(self, time: float) -> tuple[np.ndarray, float]:
        ahead = time - self._time
        coasted = _COAST_SECONDS * math.tanh(ahead / _COAST_SECONDS)
        decayed = math.expm1(-ahead / _RESIDUAL_SECONDS)
        right, down, larger = (self._slope * coasted + self._residual * decayed).tolist()
        growth = math.exp(_GROWTH * min(max(larger, -_MOST_GROWTH), _MOST_GROWTH))
        x, y, w, h, angle = self._window.tolist()
        size = window_size(self._window) * growth
        jitter = size * math.sqrt(self._variance * max(ahead * self._frame_rate, 1) + _LEAST_ERROR**2)
        wander = _WANDER * (size * ahead + math.hypot(right, down))
        return np.array([x + right, y + down, w * growth, h * growth, angle]), math.hypot(jitter, wander)

    def learn(self, time: float, window: np.ndarray) -> None:
        index = round((time - self._first_time) * self._frame_rate)
        n_steps = index - self._index
        miss = math.dist(self.predict(time)[0][:2], window[:2]) / window_size(window)
        if n_steps <= 1:
            self._variance += _ERROR_RATE * (min(miss, _MOST_MISS) ** 2 - self._variance)
        elif miss > _ASTRAY:
            self._forget()
        else:
            self._residual = np.zeros(3)
        if n_steps:
            self._samples[:-n_steps] = self._samples[n_steps:]
            self._samples[-n_steps:] = np.nan
        self._samples[-1] = _coordinates(window)
        self._time, self._window, self._index = time, window, index
        if self.invalidate and time - self._test_time >= _TEST_INTERVAL:
            self._test_time = time
            self._drop_invalidated()
        if time - self._fit_time >= _FIT_INTERVAL:
            self._fit_time = time
            self._fit()

    def _fit(self) -> None:
        if np.count_nonzero(np.isfinite(self._samples[:, 0])) < _LEAST_SAMPLES:
            return
        for columns in (np.s_[:2],) if self.ramp_only else (np.s_[:2], np.s_[2:]):
            ramp = fit_ramp(np.ascontiguousarray(self._samples[:, columns]))
            step, trust = _step_and_trust(ramp)
            self._slope[columns] = trust * step * self._frame_rate
            if not self.ramp_only:
                self._residual[columns] = trust * ramp.residuals[-1]

    def _drop_invalidated(self) -> None:
        """Test the latest samples against the earlier ones: by intervals, then by the convex program."""
        n_tested = max(round(_TESTED * self._frame_rate), _LEAST_SAMPLES)
        seen = np.flatnonzero(np.isfinite(self._samples[:-n_tested, 0]))
        if len(seen) <= n_tested:
            return
        earlier, latest = np.split(self._samples[seen[0] :, :2], [-n_tested])
        ramp = fit_ramp(earlier, _NOISE * window_size(self._window))
        if _step_and_trust(ramp)[1] < _STEADY or ramp.admits(len(earlier) + n_tested - 1, latest[-1]):
            return
        model = CFDynamicsIdentifier(degree=1, harmonics=(), method="parametric").fit(earlier)
        if not model.is_consistent(latest):
            # The turn may lie anywhere in the tested stretch.
            self._samples[:-_LEAST_SAMPLES] = np.nan


def _step_and_trust(ramp: ParametricFit) -> tuple[np.ndarray, float]:
    """Return the change in a frame, and the share of it to follow."""
    first, second = ramp.predict([0, 1])
    step, n_seen = second - first, np.count_nonzero(np.isfinite(ramp.samples[:, 0]))
    # A ramp's variance is that of a uniform distribution over its rise.
    explained = step @ step * n_seen**2 / 12
    return step, float(explained / (explained + _DOUBT * ramp.noise @ ramp.noise))


def _coordinates(window: np.ndarray) -> tuple[float, float, float]:
    return window[0], window[1], math.log(window_size(window))
