"""The first stage for a known input: least squares for the basis and the residual's first terms together."""

import numpy as np

from ._basis import Basis, lower_toeplitz
from ._least_squares import TRANSIENTS, noise_variance, weighted_fits
from ._parametric import ParametricFit, default_rho

_SAMPLES_PER_TAP = 3
_LENGTHS_TRIED = 16
_FEWEST_DECAY_STEPS = 10
_SETTLING_SHARE = 0.25  # of a window that starts in motion, whose outputs earlier inputs still shape
_UNSETTLED = 1.2  # the window starts in motion if those samples raise the noise by this factor
# Fitting noise through a known input takes an exponentially large gain, so no error may exceed this many σ.
_LARGEST_ERROR = 2.5


def fit_driven(
    samples: np.ndarray,
    basis: Basis,
    rho: float | None,
    inputs: np.ndarray,
    min_noise: np.ndarray,
    max_taps: int,
) -> tuple[ParametricFit, np.ndarray]:
    """Fit `samples` ``(T, k)``, the response to `inputs` ``(T,)``.

    Returns the fit, and the residual's impulse response ``(T, k)``, which is zero after the terms that
    Akaike's criterion keeps, `max_taps` at most. If the system was not at rest, the fit holds its first
    samples as missing.
    """
    design, convolution = basis.design(len(samples), inputs), lower_toeplitz(inputs)
    settled = samples.copy()
    settled[: int(_SETTLING_SHARE * len(samples))] = np.nan
    response, coefficients, noise = _best_length(samples, design, convolution, max_taps)
    # Estimated poles bring their own free responses.
    if not basis.poles and np.isfinite(settled).sum(axis=0).min() > _SAMPLES_PER_TAP * design.shape[1]:
        later = _best_length(settled, design, convolution, max_taps)
        if (noise > _UNSETTLED * np.maximum(later[2], min_noise)).any():
            samples, (response, coefficients, noise) = settled, later
    residuals = samples - design @ coefficients
    largest = np.nanmax(np.abs(residuals - convolution @ response), axis=0)
    noise = np.maximum.reduce([noise, largest / _LARGEST_ERROR, min_noise])
    rho = rho or default_rho(max(int(response.any(axis=1).sum()), _FEWEST_DECAY_STEPS))
    return ParametricFit(basis, rho, samples, residuals, coefficients, noise), response


def tap_counts(samples: np.ndarray, limit: int) -> list[int]:
    """Return the lengths of impulse response worth trying on `samples`."""
    most = min(max(int(np.isfinite(samples).sum(axis=0).min()) // _SAMPLES_PER_TAP, 1), limit)
    return np.unique(np.geomspace(1, most, _LENGTHS_TRIED).round().astype(int)).tolist()


def _best_length(
    samples: np.ndarray, design: np.ndarray, convolution: np.ndarray, max_taps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the impulse response, the coefficients and σ for the best number of terms."""
    candidates = []
    for taps in tap_counts(samples, max_taps):
        columns = np.ascontiguousarray(np.hstack([convolution[:, :taps], design]))
        fits, errors, counts = weighted_fits(columns[None], samples, 1.0, TRANSIENTS[:1])
        variance = noise_variance(errors[0, 0], counts, columns.shape[1]) + np.finfo(float).tiny
        prediction_error = np.log(variance * (1 + columns.shape[1] / counts)).sum()
        candidates.append((prediction_error, taps, fits[0, 0].T, np.sqrt(variance)))
    _, taps, solution, noise = min(candidates, key=lambda each: each[0])
    return np.pad(solution[:taps], ((0, len(samples) - taps), (0, 0))), solution[taps:], noise
