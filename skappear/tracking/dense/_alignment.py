"""Compares a view with earlier ones, cell by cell."""

import math

import numpy as np
from numpy import float32

from ..._kernel import kernel
from ._channels import N_ORIENTATIONS


@kernel
def misalignment(view: np.ndarray, mean: np.ndarray, first: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return Gauss-Newton steps for the view's window, over the cells in `mask`.

    Across and down in sides, and log width and log height, are towards the `first` view. The last is the
    turn in radians towards the `mean` view.
    """
    channels, rows, columns = view.shape
    steps, norms = np.zeros(5), np.full(5, 1e-3)
    for k in range(channels):
        # Turning the window also turns each gradient, into the next orientation's bin.
        up, down = ((k + 1) % N_ORIENTATIONS, (k - 1) % N_ORIENTATIONS) if k < N_ORIENTATIONS else (k, k)
        for r in range(1, rows - 1):
            for c in range(1, columns - 1):
                x, y = float32(c - (columns - 1) / 2), float32(r - (rows - 1) / 2)
                across = float32(0.5) * (view[k, r, c + 1] - view[k, r, c - 1])
                below = float32(0.5) * (view[k, r + 1, c] - view[k, r - 1, c])
                spin = float32(N_ORIENTATIONS / 4 / math.pi) * (view[up, r, c] - view[down, r, c])
                slopes = across, below, across * x, below * y, across * y - below * x - spin
                for p in range(5):
                    error = (first[k, r, c] if p < 4 else mean[k, r, c]) - view[k, r, c]
                    steps[p] += mask[r, c] * slopes[p] * error
                    norms[p] += mask[r, c] * slopes[p] * slopes[p]
    norms[0], norms[1] = norms[0] * columns, norms[1] * rows
    return steps / norms


@kernel
def correlation(view: np.ndarray, pattern: np.ndarray) -> float:
    """Return the correlation with a `pattern` of unit length whose channels each have a mean of zero."""
    product = energy = 0.0
    for k in range(len(view)):
        values, weights, total = view[k].ravel(), pattern[k].ravel(), 0.0
        for i in range(len(values)):
            total, energy, product = (
                total + values[i],
                energy + values[i] ** 2,
                product + values[i] * weights[i],
            )
        energy -= total**2 / len(values)
    return product / math.sqrt(max(energy, 1e-3))
