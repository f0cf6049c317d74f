"""Weighted least squares under each assumed size of the decaying residual."""

import numpy as np

from .._kernel import kernel

# Standard deviations of the residual at the window's start, in units of the noise's.
TRANSIENTS = np.array([0.0, 3.0, 10.0, 30.0])

# A column with less than this share of its energy outside the earlier ones gets no coefficient.
_DEPENDENT = 1e-11


def noise_variance(errors: np.ndarray, counts: np.ndarray, n_columns: int) -> np.ndarray:
    """Return σ² from the unweighted `errors` of `weighted_fits`, allowing for the columns fitted."""
    return errors * counts / np.maximum(counts - n_columns, 1)


@kernel
def weighted_fits(
    designs: np.ndarray, samples: np.ndarray, rho: float, transients: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit `samples` ``(T, k)``, skipping NaN, with each of `designs` ``(d, T, n)``.

    For each a in `transients`, sample t has the variance v = 1 + a² ρ^(−2t).

    Returns
    -------
    coefficients : ndarray of shape (d, a, k, n)
    errors : ndarray of shape (d, a, k)
        The weighted mean square residual times the geometric mean of v: the lower, the likelier.
    counts : ndarray of shape (k,)
        Samples observed.
    """
    weights, values, spreads, counts = _weigh(samples, rho, transients)
    coefficients = np.zeros((len(designs), len(transients), samples.shape[1], designs.shape[2]))
    errors = np.empty(coefficients.shape[:3])
    for d in range(len(designs)):
        _fit(np.ascontiguousarray(designs[d].T), values, weights, coefficients[d], errors[d])
    return coefficients, errors * spreads, counts


@kernel
def sinusoid_errors(
    fixed: np.ndarray, frequencies: np.ndarray, samples: np.ndarray, rho: float
) -> np.ndarray:
    """Return the errors of `weighted_fits` for `fixed` ``(T, n)`` plus each row of `frequencies`.

    One design is held at a time, so that a scan's memory is linear in the window.
    """
    weights, values, spreads, _ = _weigh(samples, rho, TRANSIENTS)
    length, n_fixed = fixed.shape
    columns = np.empty((n_fixed + 2 * frequencies.shape[1], length))
    columns[:n_fixed] = fixed.T
    coefficients = np.zeros((len(TRANSIENTS), samples.shape[1], len(columns)))
    errors = np.empty((len(frequencies), len(TRANSIENTS), samples.shape[1]))
    for d in range(len(frequencies)):
        for m in range(frequencies.shape[1]):
            turn, phasor = np.exp(1j * frequencies[d, m]), 1 + 0j
            for t in range(length):
                columns[n_fixed + 2 * m, t], columns[n_fixed + 2 * m + 1, t] = phasor.real, phasor.imag
                phasor *= turn
        _fit(columns, values, weights, coefficients, errors[d])
    return errors * spreads


@kernel
def _weigh(
    samples: np.ndarray, rho: float, transients: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the weights 1 / v, the samples as rows with zeros for NaN, each error's factor, and the counts.

    The weights are ``(a, k, T)``, or ``(a, 1, T)`` if every coordinate misses the same samples.
    """
    length, width = samples.shape
    values, counts, n_patterns = np.zeros((width, length)), np.zeros(width), 1
    for t in range(length):
        for k in range(width):
            if not np.isnan(samples[t, k]):
                values[k, t] = samples[t, k]
                counts[k] += 1
            if np.isnan(samples[t, k]) != np.isnan(samples[t, 0]):
                n_patterns = width
    weights, spreads = np.zeros((len(transients), n_patterns, length)), np.empty((len(transients), width))
    for a in range(len(transients)):
        for k in range(n_patterns):
            excess, log_variance = transients[a] ** 2, 0.0
            for t in range(length):
                if not np.isnan(samples[t, k]):
                    weights[a, k, t] = 1 / (1 + excess)
                    log_variance += np.log(1 + excess)
                excess /= rho * rho
            spreads[a, k:] = np.exp(log_variance / counts[k]) / counts[k]
    return weights, values, spreads, counts


@kernel
def _fit(
    columns: np.ndarray, values: np.ndarray, weights: np.ndarray, solutions: np.ndarray, squares: np.ndarray
) -> None:
    """Solve the normal equations into `solutions` ``(a, k, n)``, and sum the weighted `squares` left."""
    size, length = columns.shape
    normal, residuals = np.empty((size, size)), np.empty(length)
    for a in range(len(weights)):
        for k in range(len(values)):
            pattern = min(k, weights.shape[1] - 1)
            if pattern == k:
                for i in range(size):
                    for j in range(i, size):
                        total = 0.0
                        for t in range(length):
                            total += weights[a, k, t] * columns[i, t] * columns[j, t]
                        normal[i, j] = total
                _eliminate(normal)
            for i in range(size):
                total = 0.0
                for t in range(length):
                    total += weights[a, pattern, t] * columns[i, t] * values[k, t]
                for j in range(i):
                    total -= normal[i, j] * solutions[a, k, j]
                solutions[a, k, i] = total
            for t in range(length):
                residuals[t] = values[k, t]
            for i in range(size - 1, -1, -1):
                total = solutions[a, k, i]
                for j in range(i + 1, size):
                    total -= normal[i, j] * solutions[a, k, j]
                solutions[a, k, i] = total = total / normal[i, i]
                for t in range(length):
                    residuals[t] -= total * columns[i, t]
            total = 0.0
            for t in range(length):
                total += weights[a, pattern, t] * residuals[t] * residuals[t]
            squares[a, k] = total


@kernel
def _eliminate(normal: np.ndarray) -> None:
    """Turn the upper triangle of a Gram matrix into its LU factors, with infinite pivots where dependent."""
    for i in range(len(normal)):
        energy = normal[i, i]
        for earlier in range(i):
            normal[i, earlier] = factor = normal[earlier, i] / normal[earlier, earlier]
            for j in range(i, len(normal)):
                normal[i, j] -= factor * normal[earlier, j]
        if normal[i, i] <= _DEPENDENT * energy:
            normal[i, i] = np.inf
