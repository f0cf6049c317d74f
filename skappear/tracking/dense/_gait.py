"""Forecasts which view of a hidden walker to expect (DAM section 5)."""

import math
from collections import deque

import numpy as np

from ...appearance import DynamicAppearanceModel
from ._channels import N_ORIENTATIONS

# Seconds: the least and the most of a walk that are used, and the last stretch before cover, which is left
# out since the walker is partly covered before the tracker can tell.
_LEAST, _MOST, _COVERED = 1.2, 3.0, 0.6
# Views a second. With fewer, a step has too few to show a phase; more only cost time.
LEAST_FRAME_RATE, _MOST_FRAME_RATE = 15, 30


class Gait:
    """Keeps the latest views of the legs, and identifies their dynamics only once the walker is hidden."""

    def __init__(self, frame_rate: float) -> None:
        self._frame_rate = min(frame_rate, _MOST_FRAME_RATE)
        self._views: deque[tuple[int, np.ndarray]] = deque(
            maxlen=round((_MOST + _COVERED) * self._frame_rate)
        )
        self._model: DynamicAppearanceModel | None = None
        self._mean = np.zeros(0)
        self._expected = -math.inf, self._mean

    def learn(self, time: float, view: np.ndarray) -> None:
        index = round(time * self._frame_rate)
        if self._views and index - self._views[-1][0] > _COVERED * self._frame_rate:
            self._views.clear()
        if not self._views or index > self._views[-1][0]:
            self._views.append((index, _legs(view)))
        self._model = None

    def agreement(self, time: float, view: np.ndarray) -> float:
        """Return the cosine between how `view` and the forecast differ from the mean; 0 with no forecast."""
        now, n_covered = time * self._frame_rate, round(_COVERED * self._frame_rate)
        if len(self._views) - n_covered < _LEAST * self._frame_rate or now - self._views[-1][0] < n_covered:
            return 0.0
        first = self._views[0][0]
        if self._model is None:
            indices, rows = map(np.array, zip(*list(self._views)[:-n_covered], strict=True))
            self._model, self._mean = (
                DynamicAppearanceModel().fit(rows, times=indices - first),
                rows.mean(axis=0),
            )
        if self._expected[0] != time:
            self._expected = time, self._model.predict([now - first])[0] - self._mean
        expected, seen = self._expected[1], _legs(view) - self._mean
        return float(expected @ seen) / math.sqrt((expected @ expected) * (seen @ seen) + 1e-9)


def _legs(view: np.ndarray) -> np.ndarray:
    """Return the lower half's edges without their signs, which depend on the background."""
    lower = view[:N_ORIENTATIONS, view.shape[1] // 2 : -1, 1:-1]
    return (lower[: N_ORIENTATIONS // 2] + lower[N_ORIENTATIONS // 2 :]).ravel()
