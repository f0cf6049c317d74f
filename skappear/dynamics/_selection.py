"""Choosing the basis: the base frequency, the harmonics that a window can support, and a ramp or none."""

from dataclasses import replace

import numpy as np
from scipy.optimize import fminbound

from ._basis import Basis
from ._least_squares import sinusoid_errors

_HIGHEST_BASE = 0.9 * np.pi
_HIGHEST_HARMONIC = 0.95 * np.pi  # at π the sine vanishes
_FEWEST_CYCLES = 0.75  # of any sinusoid in the window; a slower one passes for a polynomial
_FEWEST_SAMPLES = 8  # to look for a frequency in
_SAMPLES_PER_COLUMN = 2
_WORST_CONDITION = 30.0
_RAMP_GAIN = 2.0  # a needless ramp ruins a long forecast, so it must divide the squared error by this
_REFINEMENT_GRID = np.linspace(-1, 1, 21)
_EXACT = 1e-20  # squared errors below this share of the data's are rounding


def choose_basis(samples: np.ndarray, wanted: Basis, rho: float, *, try_ramp: bool) -> Basis:
    """Return the part of `wanted` that `samples` ``(T, k)`` support, finding its frequency if that is 0.

    With `try_ramp`, the degree rises to 1 if some coordinate clearly drifts.
    """
    count = int(np.isfinite(samples).sum(axis=0).min())
    basis = replace(wanted, degree=min(wanted.degree, count - 1))
    search = bool(basis.harmonics) and not basis.frequency and count >= _FEWEST_SAMPLES
    if try_ramp and count > 2:
        ramp = replace(basis, degree=1)
        flat, sloped = (_least_errors(samples, each, rho, search) for each in (basis, ramp))
        basis = ramp if (flat > _RAMP_GAIN * sloped).any() else basis
    if search:
        return _with_frequency(samples, basis, rho, count)
    return _supported(basis, count)


def fft_frequency(samples: np.ndarray) -> float:
    """Return the strongest bin of the spectrum of `samples` ``(T, k)``, as the paper finds ω0; 0 if none."""
    power = (np.abs(np.fft.rfft(np.nan_to_num(samples - np.nanmean(samples, axis=0)), axis=0)) ** 2).sum(
        axis=1
    )
    return 2 * np.pi * int(power.argmax()) / len(samples)


def _errors(samples: np.ndarray, basis: Basis, rho: float, frequencies: np.ndarray) -> np.ndarray:
    """Return the errors ``(d, a, k)`` of the polynomials plus sinusoids at each row of `frequencies`."""
    fixed = replace(basis, harmonics=()).responses(np.arange(len(samples)))
    return sinusoid_errors(fixed, np.ascontiguousarray(frequencies), samples, rho)


def _rounding(samples: np.ndarray) -> np.ndarray:
    return _EXACT * np.nanmax(samples**2, axis=0) + np.finfo(float).tiny


def _scan(length: int) -> np.ndarray:
    """Return candidate frequencies, an eighth of an FFT bin apart."""
    return np.arange(2 * np.pi * _FEWEST_CYCLES / length, _HIGHEST_BASE, np.pi / (4 * length))


def _least_errors(samples: np.ndarray, basis: Basis, rho: float, search: bool) -> np.ndarray:
    """Return each coordinate's unweighted error with the sinusoids that suit it best."""
    frequencies = _scan(len(samples))[:, None] if search else basis.frequencies[None]
    return _errors(samples, basis, rho, frequencies)[:, 0].min(axis=0) + _rounding(samples)


def _supported(basis: Basis, count: int) -> Basis:
    """Drop harmonics that alias, that are too slow for the window, or that too few samples would fit."""
    slowest = min(basis.frequency, 2 * np.pi * _FEWEST_CYCLES / basis.n_samples)
    usable = [m for m in basis.harmonics if 0 < slowest <= m * basis.frequency <= _HIGHEST_HARMONIC]
    room = max(
        (count // _SAMPLES_PER_COLUMN - basis.degree - 1 - basis.alternating - len(basis.modes)) // 2,
        int(count > 3),
    )
    nearest_first = sorted(usable, key=lambda m: (abs(np.log(m)), -m))
    return replace(basis, harmonics=tuple(sorted(nearest_first[:room])))


def _well_conditioned(samples: np.ndarray, basis: Basis) -> Basis:
    """Drop the harmonics furthest from the base until gaps and a short window leave the columns distinct."""
    times = np.flatnonzero(np.isfinite(samples).any(axis=1))
    while len(basis.harmonics) > 1:
        columns = replace(basis, modes=()).responses(times)
        if np.linalg.cond(columns / np.linalg.norm(columns, axis=0).clip(1e-12)) <= _WORST_CONDITION:
            break
        basis = replace(
            basis, harmonics=basis.harmonics[1:] if basis.harmonics[0] < 1 else basis.harmonics[:-1]
        )
    return basis


def _with_frequency(samples: np.ndarray, basis: Basis, rho: float, count: int) -> Basis:
    """Find the strongest sinusoid, then refine its frequency with all its harmonics.

    The paper reads ω0 from an FFT, whose bins are too coarse: over two cycles they miss it by about 9%.
    """
    scan = _scan(len(samples))
    errors = _errors(samples, basis, rho, scan[:, None])
    plain = _errors(samples, basis, rho, np.empty((1, 0)))
    # Schwarz's criterion, for an amplitude, a phase and a frequency that counts double.
    needed = (errors.min(axis=(0, 1)) + _rounding(samples)) * count ** (4 / count)
    if (plain.min(axis=(0, 1)) <= needed).all():
        return replace(basis, harmonics=())
    # Each assumed transient proposes a frequency; neighbours would be refined to the same one.
    winners = errors.sum(axis=2).argmin(axis=0)
    distinct = [scan[w] for i, w in enumerate(winners) if (abs(winners[:i] - w) > 1).all()]
    candidates = [
        _well_conditioned(samples, _supported(replace(basis, frequency=w), count)) for w in distinct
    ]
    return min((_refine(samples, each, rho) for each in candidates), key=lambda pair: pair[0])[1]


def _refine(samples: np.ndarray, basis: Basis, rho: float) -> tuple[float, Basis]:
    """Return the least error within a quarter of an FFT bin of the basis's frequency, and that basis."""

    fixed = replace(basis, harmonics=()).responses(np.arange(len(samples)))
    harmonics = np.array(basis.harmonics)

    def errors(frequencies: np.ndarray) -> np.ndarray:
        return sinusoid_errors(fixed, np.outer(frequencies, harmonics), samples, rho).sum(axis=2).min(axis=1)

    grid = basis.frequency + _REFINEMENT_GRID * np.pi / (2 * len(samples))
    start, step = grid[errors(grid).argmin()], grid[1] - grid[0]
    best, error, *_ = fminbound(
        lambda w: errors(np.array([w]))[0], start - step, start + step, xtol=1e-10, full_output=True, disp=0
    )
    return error, replace(basis, frequency=float(best))
