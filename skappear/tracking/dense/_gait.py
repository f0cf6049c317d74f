"""Forecasts which view of a hidden walker to expect (DAM section 5)."""

import math
from collections import deque

import numpy as np

from ...appearance import DynamicAppearanceModel

# Seconds: the least that holds a gait, the most that is kept, and how long an occlusion must last before
# the model is worth its few milliseconds.
_LEAST, _MOST, _PATIENCE = 1.2, 2.8, 0.3
_LEAST_VIEWS, _MOST_VIEWS = 24, 70
# Below this a step has too few frames to show a phase.
LEAST_FRAME_RATE = 15


class Gait:
    """Keeps the latest views, and identifies their dynamics only once the walker is hidden."""

    def __init__(self, frame_rate: float) -> None:
        self._frame_rate = min(frame_rate, _MOST_VIEWS / _MOST)
        self._views: deque[tuple[int, np.ndarray]] = deque()
        self._model: DynamicAppearanceModel | None = None
        self._mean = np.zeros(0)
        self._expected = -math.inf, self._mean

    def learn(self, time: float, view: np.ndarray) -> None:
        index = round(time * self._frame_rate)
        if not self._views or index > self._views[-1][0]:
            self._views.append((index, view))
        while index - self._views[0][0] > _MOST * self._frame_rate:
            self._views.popleft()
        self._model = None

    def agreement(self, time: float, view: np.ndarray) -> float:
        """Return the cosine between how `view` and the forecast differ from the mean.

        It is never below zero, since disagreement more often means a poor forecast than another person.
        """
        if len(self._views) < max(_LEAST_VIEWS, _LEAST * self._frame_rate):
            return 0.0
        now, first = time * self._frame_rate, self._views[0][0]
        if now - self._views[-1][0] < _PATIENCE * self._frame_rate:
            return 0.0
        if self._model is None:
            clear = list(self._views)[: -round(0.5 * self._frame_rate)]
            rows = np.array([view.ravel() for _, view in clear])
            self._model = DynamicAppearanceModel().fit(rows, times=[index - first for index, _ in clear])
            self._mean = rows.mean(axis=0)
        if self._expected[0] != time:
            self._expected = time, self._model.predict([now - first])[0] - self._mean
        expected, seen = self._expected[1], view.ravel() - self._mean
        return float(expected @ seen) / math.sqrt((expected @ expected) * (seen @ seen) + 1e-9)
