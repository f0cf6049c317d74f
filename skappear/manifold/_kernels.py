"""Compiled loops over stacked subspaces: Hall's update, projection and LK equation 4.

Rows, means and components share one dtype, float32 or float64; everything else is float64.
"""

import math

import numpy as np

from .._kernel import kernel
from ._rank_one import rank_one_eigh

# Eigenvalues below this share of the total variance are rounding errors.
_NEGLIGIBLE_VARIANCE = 1e-13


@kernel
def update_subspaces(
    means: np.ndarray,
    components: np.ndarray,
    variances: np.ndarray,
    total_variances: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    forgetting: float,
) -> None:
    """Add ``rows[i]``, or the only row, to subspace i with ``weights[i]``, in place (LK equations 8-16)."""
    basis = np.empty((components.shape[1] + 1, means.shape[1]), means.dtype)
    for i in range(len(means)):
        if weights[i] == 0:
            continue
        counts[i] = (1 - forgetting) * counts[i] + weights[i]
        share = weights[i] / counts[i]
        row, mean, offset = rows[i % len(rows)], means[i], basis[-1]
        for j in range(len(mean)):
            offset[j] = row[j] - mean[j]
            mean[j] += share * offset[j]
        total_variances[i] = (1 - share) * (total_variances[i] + share * _dot(offset, offset))
        negligible = _NEGLIGIBLE_VARIANCE * total_variances[i]
        _update_eigenbasis(components[i], variances[i], basis, share, negligible)


@kernel
def _update_eigenbasis(
    components: np.ndarray, variances: np.ndarray, basis: np.ndarray, share: float, negligible: float
) -> None:
    """Set the covariance S to ``(1 − share) (S + share x̄ x̄ᵀ)``; x̄ is the last row of the scratch `basis`."""
    offset = basis[-1]
    diagonal, z = np.zeros(len(basis)), np.zeros(len(basis))
    size = 0
    while size < len(variances) and variances[size] > 0:
        diagonal[size] = (1 - share) * variances[size]
        _normalize(components[size], basis[size])  # Lengths would creep in float32.
        size += 1

    # Equations 8 and 9. A second pass removes what rounding left; if it finds much, x̄ had no residue.
    _remove_projection(offset, basis[:size], z)
    first_pass = _dot(offset, offset)
    _remove_projection(offset, basis[:size], z)
    residue = _dot(offset, offset)
    gain = share * (1 - share)
    if residue > first_pass / 2 and gain * residue > negligible * _NEGLIGIBLE_VARIANCE:
        z[size] = math.sqrt(residue)
        _normalize(offset, basis[size])
        size += 1

    rank = 0
    if size > 0 and negligible > 0:
        for r in range(size):
            z[r] *= math.sqrt(gain)
        values, vectors = rank_one_eigh(diagonal[:size], z[:size])
        rotation = np.empty((size, size), basis.dtype)
        while rank < min(size, len(variances)) and values[rank] > negligible:
            variances[rank] = values[rank]
            for r in range(size):
                rotation[rank, r] = vectors[rank, r]
            rank += 1
        np.dot(rotation[:rank], basis[:size], components[:rank])
    for r in range(rank, len(variances)):
        variances[r] = 0
        components[r].fill(0)


@kernel
def _remove_projection(vector: np.ndarray, basis: np.ndarray, coordinates: np.ndarray) -> None:
    """Subtract from `vector` its part along each row of `basis`, adding the amounts to `coordinates`."""
    for r in range(len(basis)):
        direction = basis[r]
        amount = _dot(direction, vector)
        coordinates[r] += amount
        for j in range(len(vector)):
            vector[j] -= amount * direction[j]


@kernel
def project_rows(
    rows: np.ndarray, means: np.ndarray, components: np.ndarray, n_components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return coordinates y ``(n, m, n_components)`` and squared distances d² ``(n, m)`` (LK equation 4)."""
    coordinates = np.empty((len(rows), len(means), n_components))
    distances = np.empty((len(rows), len(means)))
    offset = np.empty(means.shape[1], means.dtype)
    for i in range(len(means)):
        mean = means[i]
        for t in range(len(rows)):
            row = rows[t]
            for j in range(len(offset)):
                offset[j] = row[j] - mean[j]
            distance = float(_dot(offset, offset))
            for r in range(n_components):
                coordinates[t, i, r] = _dot(components[i, r], offset)
                distance -= coordinates[t, i, r] ** 2
            distances[t, i] = max(distance, 0.0)
    return coordinates, distances


@kernel
def log_densities(
    coordinates: np.ndarray,
    distances: np.ndarray,
    variances: np.ndarray,
    counts: np.ndarray,
    noise: np.ndarray,
    n_features: int,
) -> np.ndarray:
    """Return the log of LK equation 4, ``(n, m)``, with ρ = `noise` ``(m,)`` and each λ floored at ρ."""
    n_rows, n_subspaces, n_components = coordinates.shape
    result = np.empty((n_rows, n_subspaces))
    for i in range(n_subspaces):
        log_volume = (n_features - n_components) * math.log(2 * math.pi * noise[i])
        for r in range(n_components):
            log_volume += math.log(2 * math.pi * max(variances[i, r], noise[i]))
        for t in range(n_rows):
            mahalanobis = distances[t, i] / noise[i]
            for r in range(n_components):
                mahalanobis += coordinates[t, i, r] ** 2 / max(variances[i, r], noise[i])
            result[t, i] = -0.5 * (mahalanobis + log_volume) if counts[i] > 0 else -math.inf
    return result


@kernel
def discarded_variances(
    variances: np.ndarray, total_variances: np.ndarray, n_components: int, n_features: int, floor: float
) -> np.ndarray:
    """Return each subspace's mean eigenvalue past the first `n_components`, or `floor` if that is more."""
    result = np.empty(len(variances))
    for i in range(len(variances)):
        discarded = total_variances[i]
        for r in range(n_components):
            discarded -= variances[i, r]
        result[i] = max(discarded / max(n_features - n_components, 1), floor)
    return result


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    # Summing in the arrays' own precision vectorises best.
    total = a.dtype.type(0)
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@kernel
def _normalize(source: np.ndarray, target: np.ndarray) -> None:
    factor = source.dtype.type(1 / math.sqrt(_dot(source, source)))
    for j in range(len(source)):
        target[j] = factor * source[j]
