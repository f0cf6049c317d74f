"""The first stage of identification: the basis's amplitudes, which carry nearly all of a forecast."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._basis import Basis
from ._bounds import impulse_intervals
from ._least_squares import TRANSIENTS, noise_variance, weighted_fits

# The default prior, in terms of the noise's standard deviation σ and the least gain that fits.
FIT_NOISE = 0.5
PRIOR_NOISE = 3.0
GAIN_MARGIN = 2.0

_DECAY_OVER_WINDOW = 10.0


def default_rho(n_samples: int) -> float:
    """Return the ρ at which the residual's envelope falls tenfold across the window."""
    return _DECAY_OVER_WINDOW ** (1 / n_samples)


@dataclass(frozen=True)
class ParametricFit:
    """A basis fitted to a window of samples. Times count from the window's first sample.

    Attributes
    ----------
    basis : Basis
    rho : float
        The residual's rate of decay.
    samples, residuals : ndarray of shape (T, k)
        NaN where missing.
    coefficients : ndarray of shape (n, k)
    noise : ndarray of shape (k,)
        σ, the standard deviation about the unweighted fit.
    """

    basis: Basis
    rho: float
    samples: np.ndarray
    residuals: np.ndarray
    coefficients: np.ndarray
    noise: np.ndarray

    def predict(self, times: ArrayLike) -> np.ndarray:
        """Return the outputs after an impulse.

        Parameters
        ----------
        times : array-like of shape (n,)
            They may be fractional.

        Returns
        -------
        ndarray of shape (n, k)
        """
        return self.basis.responses(times) @ self.coefficients

    def admits(self, time: float, sample: ArrayLike) -> bool:
        """Whether `sample` ``(k,)``, at a `time` after the window, passes the interval test.

        No convex program is solved: the gain is a lower bound on the one that it would give. So this is
        stricter than `CFDynamicsIdentifier.is_consistent`'s interval test, which can settle a failure.

        Parameters
        ----------
        time : float
        sample : array-like of shape (k,)

        Returns
        -------
        bool
        """
        excess = np.fmax(np.abs(self.residuals) - FIT_NOISE * self.noise, 0)
        scaled = excess * self.rho ** np.arange(len(excess))[:, None]
        gain = np.maximum(GAIN_MARGIN * np.sqrt((scaled * scaled).sum(axis=0)), self.noise)
        times, bound = np.append(np.arange(len(excess)), time), PRIOR_NOISE * self.noise
        design = self.basis.responses(times)
        centres, radii = impulse_intervals(self.samples, design, times, self.rho, gain, bound)
        return not (np.abs(sample - centres) > radii + bound).any()


def fit_parametric(
    samples: np.ndarray, basis: Basis, rho: float, min_noise: ArrayLike = 0.0
) -> ParametricFit:
    """Fit a basis to samples by weighted least squares.

    Early samples are trusted less as far as a decaying transient explains them, coordinate by coordinate.

    Parameters
    ----------
    samples : contiguous float64 ndarray of shape (T, k)
        NaN where missing.
    basis : Basis
    rho : float
        That transient's rate of decay.
    min_noise : float or array-like of shape (k,), default=0.0
        The least standard deviation assumed.

    Returns
    -------
    ParametricFit
    """
    design = basis.design(len(samples))
    # Estimated poles have taken up any transient.
    transients = TRANSIENTS[:1] if basis.poles else TRANSIENTS
    fits, errors, counts = weighted_fits(design[None], samples, rho, transients)
    coefficients = fits[0, errors[0].argmin(axis=0), np.arange(samples.shape[1])].T
    noise = np.maximum(np.sqrt(noise_variance(errors[0, 0], counts, design.shape[1])), min_noise)
    return ParametricFit(basis, rho, samples, samples - design @ coefficients, coefficients, noise)


def fit_ramp(positions: np.ndarray, min_noise: float = 1e-6) -> ParametricFit:
    """Fit the basis 1, t of DAM 4's motion model.

    Parameters
    ----------
    positions : ndarray of shape (T, k)
        NaN where missing. A single position gives a standing model.
    min_noise : float, default=1e-6
        The least standard deviation assumed.

    Returns
    -------
    ParametricFit

    Examples
    --------
    >>> fit_ramp(np.array([[0.0], [2.0], [np.nan], [6.0]])).predict([5]).round(3)
    array([[10.]])
    """
    positions = np.array(positions, dtype=float, order="C")
    return fit_parametric(positions, Basis(len(positions), degree=1), default_rho(len(positions)), min_noise)
