"""Fourier transforms on small grids, as matrix products.

At these sizes two products beat an FFT, and the spatial side can be any block of positions: a filter's
small support, or a response between the cells.
"""

import functools

import numpy as np

from ..._kernel import kernel

# The side of a searched area, in cells.
PERIOD = 28
_HALF = PERIOD // 2
N_FREQUENCIES = _HALF * PERIOD


class Transform:
    """Between ``(c, rows, columns)`` values, `spacing` apart and centred on zero, and their spectra.

    A spectrum is ``(c, 2, f)``: the real and imaginary parts at half of the frequencies of `PERIOD`.
    """

    def __init__(self, rows: int, columns: int, spacing: float) -> None:
        self._rows, self._columns = rows, columns
        down = -2 * np.pi * np.outer(np.arange(_HALF), centred(rows) * spacing) / PERIOD
        across = -2 * np.pi * np.outer(centred(columns) * spacing, np.fft.fftfreq(PERIOD))
        turn = np.array([[np.cos(down), -np.sin(down)], [np.sin(down), np.cos(down)]])
        self._down = turn.transpose(0, 2, 3, 1).reshape(PERIOD, 2 * rows).astype(np.float32)
        self._across = np.hstack([np.cos(across), np.sin(across)]).astype(np.float32)
        # Each frequency but zero stands for its mirror image too.
        copies = np.tile(np.minimum(np.arange(1, _HALF + 1), 2), 2) / PERIOD**2
        self._back_down = np.ascontiguousarray(self._down.T * copies, np.float32)
        self._back_across = np.ascontiguousarray(self._across.T)

    def forward(self, values: np.ndarray) -> np.ndarray:
        rows = (values.reshape(-1, self._columns) @ self._across).reshape(len(values), -1, PERIOD)
        return (self._down @ rows).reshape(len(values), 2, -1)

    def inverse(self, spectra: np.ndarray) -> np.ndarray:
        rows = (self._back_down @ spectra.reshape(-1, PERIOD, PERIOD)).reshape(-1, 2 * PERIOD)
        return (rows @ self._back_across).reshape(-1, self._rows, self._columns)


@functools.lru_cache(maxsize=64)
def transform(rows: int, columns: int, spacing: float = 1.0) -> Transform:
    """Return the transform of that block; all trackers share it."""
    return Transform(rows, columns, spacing)


def centred(n: int) -> np.ndarray:
    """Return `n` consecutive positions whose middle is zero."""
    return np.arange(n) - (n - 1) / 2


@kernel
def correlate(spectra: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Return the spectrum ``(1, 2, f)`` of the correlation with `filters`, summed over channels."""
    total = np.zeros((1, 2, spectra.shape[2]), np.float32)
    for c in range(len(spectra)):
        for f in range(spectra.shape[2]):
            total[0, 0, f] += spectra[c, 0, f] * filters[c, 0, f] + spectra[c, 1, f] * filters[c, 1, f]
            total[0, 1, f] += spectra[c, 1, f] * filters[c, 0, f] - spectra[c, 0, f] * filters[c, 1, f]
    return total
