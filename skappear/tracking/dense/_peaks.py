"""The peaks of a response, between its samples."""

import math

import numpy as np

from ..._kernel import kernel

# A second peak counts if it has this share of the first one's score.
_SECOND_PEAK = 0.6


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
def vertex(before: float, middle: float, after: float) -> float:
    """Return where, from -1 to 1, the parabola through three scores is highest."""
    return min(max(0.5 * (after - before) / max(2 * middle - before - after, 1e-6), -1.0), 1.0)
