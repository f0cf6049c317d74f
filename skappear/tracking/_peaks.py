"""The peaks of a response, between its samples."""

import math

import numpy as np

from .._kernel import kernel

# A second peak counts if it has this share of the first one's score.
_SECOND_PEAK = 0.6
# The similarity charged for a shift is `_SHIFT_COST * log(1 + squared spreads / _SHIFT_TAILS)`.
_SHIFT_COST, _SHIFT_TAILS = 0.03, 2.0


@kernel
def find_peaks(scores: np.ndarray, reach: float, apart: float, most: int) -> np.ndarray:
    """Return the position, in cells from the centre, and the score of the best peak and of a close second."""
    side = len(scores)
    nearness = np.empty(side)
    for i in range(side):
        nearness[i] = math.exp(-0.5 * ((i - side // 2) / 2 / reach) ** 2)
    peaks, n_peaks, least = np.zeros((2, 3)), 0, -np.inf
    for _ in range(most):
        best, top, left = least, 0, 0
        for row in range(1, side - 1):
            for column in range(1, side - 1):
                value = scores[row, column] * nearness[row] * nearness[column]
                if value > best:
                    across, down = (column - side // 2) / 2 - peaks[0, 0], (row - side // 2) / 2 - peaks[0, 1]
                    is_peak = True
                    for i in range(9):
                        is_peak &= scores[row, column] >= scores[row - 1 + i // 3, column - 1 + i % 3]
                    if n_peaks == 0 or (is_peak and math.hypot(across, down) > apart):
                        best, top, left = value, row, column
        if top:
            middle = peaks[n_peaks, 2] = scores[top, left]
            peaks[n_peaks, 0] = (
                left - side // 2 + vertex(scores[top, left - 1], middle, scores[top, left + 1])
            ) / 2
            peaks[n_peaks, 1] = (
                top - side // 2 + vertex(scores[top - 1, left], middle, scores[top + 1, left])
            ) / 2
            n_peaks, least = n_peaks + 1, max(_SECOND_PEAK * best, 1e-6)
    return peaks[: max(n_peaks, 1)]


@kernel
def cheapest_peak(
    similarity: np.ndarray, spread_across: float, spread_down: float
) -> tuple[float, float, float]:
    """Return the best shift from the centre, between cells, and its similarity.

    A shift is charged by its size in spreads, with a heavy tail, since people turn suddenly.
    """
    n_down, n_across = similarity.shape
    best, top, left = -np.inf, 1, 1
    for row in range(1, n_down - 1):
        for column in range(1, n_across - 1):
            across, down = (column - n_across // 2) / spread_across, (row - n_down // 2) / spread_down
            cost = _SHIFT_COST * math.log1p((across**2 + down**2) / _SHIFT_TAILS)
            if similarity[row, column] - cost > best:
                best, top, left = similarity[row, column] - cost, row, column
    value = similarity[top, left]
    across = left - n_across // 2 + vertex(similarity[top, left - 1], value, similarity[top, left + 1], 0.5)
    down = top - n_down // 2 + vertex(similarity[top - 1, left], value, similarity[top + 1, left], 0.5)
    return across, down, value


@kernel
def vertex(before: float, middle: float, after: float, reach: float = 1.0) -> float:
    """Return where, within `reach` samples of the middle, the parabola through three scores is highest."""
    return min(max(0.5 * (after - before) / max(2 * middle - before - after, 1e-6), -reach), reach)
