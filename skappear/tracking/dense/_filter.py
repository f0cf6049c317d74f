"""The linear term of the likelihood ratio between a view and a stationary Gaussian background."""

import numpy as np

from ._area import Area, Grid
from ._channels import N_CHANNELS
from ._fourier import N_FREQUENCIES, centred, correlate, transform

# The multiples of the noise at the box's edge, off the mask, and at the edge under full caution.
_EDGE_NOISE, _UNMASKED_NOISE, _CORE_NOISE = 4.0, 10.0, 300.0
# Each channel's spectrum is drawn this far toward the mean of all, or a blank channel would count too much.
_POOLING = 0.5


class CorrelationFilter:
    """Solves ``(Σ_b + noise) weights = view`` on the view's cells alone.

    Σ_b is stationary, so only its spectrum is stored, and multiplying by it takes two transforms. Cells
    that are far out, or coloured like the background, get more noise and so less weight: that keeps the
    filter on a thin target. A wider peak forgives more deformation.
    """

    def __init__(self, grid: Grid, peak_width: float, noise: float) -> None:
        self._columns, self._rows = grid.view
        across, down = grid.radii(*grid.view)
        self._edge_noise = 1 + _EDGE_NOISE * (across**2 + down**2) ** 2
        self._noise, self._core_noise = noise, _CORE_NOISE * (across**2 + down**4) ** 2
        self._blur_down, self._blur_across = _blur(self._rows, peak_width), _blur(self._columns, peak_width)
        self._power = np.zeros((N_CHANNELS, 1, N_FREQUENCIES), np.float32)
        self._spectra = np.zeros((N_CHANNELS, 2, N_FREQUENCIES), np.float32)
        self.weights = np.zeros((N_CHANNELS, self._rows, self._columns), np.float32)

    def learn_background(self, area: Area, rate: float) -> None:
        """Move the background's spectrum toward that of `area`."""
        squares = np.square(area.spectra)
        power = squares[:, :1] + squares[:, 1:]
        self._power *= 1 - rate
        self._power += rate * (1 - _POOLING) * power + rate * _POOLING / N_CHANNELS * power.sum(axis=0)

    def solve(self, view: np.ndarray, mask: np.ndarray, caution: float, n_steps: int) -> None:
        """Take preconditioned conjugate-gradient steps from the last weights toward those for `view`.

        `mask` is 1 on cells that look like the target and 0 on those that do not. With `caution`, from 0
        to 1, it heeds little but the middle of the box.
        """
        fourier = transform(self._rows, self._columns)
        level = self._noise * float(self._power.sum()) / self._power.size + 1e-6
        noise = (
            level * (self._edge_noise + caution * self._core_noise) * (1 + _UNMASKED_NOISE * (1 - mask) ** 2)
        )
        whitener = 1 / (self._power + float(noise.sum()) / noise.size)
        wanted = self._blur_down @ view @ self._blur_across
        residual = wanted - fourier.inverse(self._power * self._spectra) - noise * self.weights
        direction, last_size = np.zeros_like(residual), np.inf
        for _ in range(n_steps):
            whitened = fourier.inverse(whitener * fourier.forward(residual))
            size = float(np.vdot(residual, whitened)) + 1e-20
            direction, last_size = whitened + size / last_size * direction, size
            spectra = fourier.forward(direction)
            product = fourier.inverse(self._power * spectra) + noise * direction
            step = size / (float(np.vdot(direction, product)) + 1e-12)
            self.weights += step * direction
            self._spectra += step * spectra
            residual -= step * product

    def respond(self, area: Area) -> np.ndarray:
        """Return the score of every shift in `area` by half a cell."""
        side = 2 * area.side - 1
        return transform(side, side, 0.5).inverse(correlate(area.spectra, self._spectra))[0]


def _blur(n: int, width: float) -> np.ndarray:
    gaps = (centred(n)[:, None] - centred(n)) / width
    # Cut off, since the far tail would be subnormal numbers, which are very slow to multiply.
    return np.where(np.abs(gaps) < 5, np.exp(-0.5 * gaps**2), 0).astype(np.float32)
