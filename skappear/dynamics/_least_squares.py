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
    n_designs, length, size = designs.shape
    coefficients = np.zeros((n_designs, len(transients), samples.shape[1], size))
    errors = np.zeros((n_designs, len(transients), samples.shape[1]))
    counts = np.zeros(samples.shape[1])
    weights, values, normal = np.zeros(length), np.zeros(length), np.zeros((size, size + 1))
    for a in range(len(transients)):
        for k in range(samples.shape[1]):
            excess, log_variance, counts[k] = transients[a] ** 2, 0.0, 0.0
            for t in range(length):
                weights[t] = values[t] = 0.0
                if not np.isnan(samples[t, k]):
                    weights[t], values[t] = 1 / (1 + excess), samples[t, k]
                    log_variance += np.log(1 + excess)
                    counts[k] += 1
                excess /= rho * rho
            for d in range(n_designs):
                squares = _fit(designs[d], values, weights, normal, coefficients[d, a, k])
                errors[d, a, k] = squares / counts[k] * np.exp(log_variance / counts[k])
    return coefficients, errors, counts


@kernel
def _fit(
    design: np.ndarray, values: np.ndarray, weights: np.ndarray, normal: np.ndarray, solution: np.ndarray
) -> float:
    """Solve the normal equations into `solution`, and return the weighted sum of squared residuals."""
    length, size = design.shape
    for i in range(size):
        for j in range(i, size + 1):
            total = 0.0
            for t in range(length):
                total += weights[t] * design[t, i] * (design[t, j] if j < size else values[t])
            normal[i, j] = total
        energy = normal[i, i]
        for earlier in range(i):
            factor = normal[earlier, i] / normal[earlier, earlier]
            for j in range(i, size + 1):
                normal[i, j] -= factor * normal[earlier, j]
        if normal[i, i] <= _DEPENDENT * energy:
            normal[i, i] = np.inf
    for i in range(size - 1, -1, -1):
        total = normal[i, size]
        for j in range(i + 1, size):
            total -= normal[i, j] * solution[j]
        solution[i] = total / normal[i, i]
    squares = 0.0
    for t in range(length):
        residual = values[t]
        for j in range(size):
            residual -= design[t, j] * solution[j]
        squares += weights[t] * residual * residual
    return squares
