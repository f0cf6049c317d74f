"""The small eigenproblem of LK equation 16: a diagonal matrix plus an outer product.

A general solver takes longer than all the rest of a subspace update. Here the eigenvalues are the
roots of the secular equation 1 + Σ z_j² / (d_j − λ) = 0, one between each pair of neighbouring d_j.
The method is that of LAPACK's ``dlaed4`` (Li's "middle way") and ``dlaed3`` (Gu and Eisenstat).
"""

import math

import numpy as np

from .._kernel import kernel

_ROUNDING = 1e-15
# Convergence is quadratic, so the step after one this small would be lost in rounding.
_LAST_STEP = 1e-8
_MAX_STEPS = 100


@kernel
def rank_one_eigh(diagonal: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues ``(n,)`` and eigenvectors (rows) of ``diag(diagonal) + z zᵀ``, largest first.

    `diagonal` is non-negative and descending, and the matrix is not zero.
    """
    n = len(z)
    scale = diagonal[0]
    for j in range(n):
        scale += z[j] * z[j]
    # Parting equal entries and lifting zeros, by a rounding error, leaves no special cases.
    poles, squares = np.empty(n), np.empty(n)
    below = -1.0
    for j in range(n - 1, -1, -1):
        below = poles[j] = max(diagonal[j] / scale, below + _ROUNDING)
        squares[j] = max(z[j] * z[j] / scale, _ROUNDING * _ROUNDING)

    values, vectors = np.empty(n), np.empty((n, n))
    for i in range(n):
        _find_root(poles, squares, i, vectors[i])
        values[i] = (poles[i] - vectors[i, i]) * scale
    _offsets_to_eigenvectors(vectors, poles, z)
    return values, vectors


@kernel
def _find_root(poles: np.ndarray, squares: np.ndarray, i: int, offsets: np.ndarray) -> None:
    """Set `offsets` to ``poles − λ`` for the root λ just above ``poles[i]``.

    Each step lumps the terms on either side into the nearest pole and solves the resulting quadratic.
    λ is held as its distances from both neighbours, since it may be within rounding of either.
    """
    lower = poles[i]
    upper = poles[i - 1] if i else lower + 2.0
    gap = upper - lower
    rise = fall = gap / 2
    # Stored first, or the compiler could reorder `pole − lower − rise` and lose a tiny rise.
    for j in range(len(poles)):
        offsets[j] = poles[j] - (upper if j < i else lower)
    for _ in range(_MAX_STEPS):
        constant, lower_weight, upper_weight = 1.0, 0.0, 0.0
        for j in range(i):
            slope = squares[j] / (offsets[j] + fall) ** 2
            constant += slope * offsets[j]
            upper_weight += slope * fall * fall
        for j in range(i, len(poles)):
            slope = squares[j] / (offsets[j] - rise) ** 2
            constant += slope * offsets[j]
            lower_weight += slope * rise * rise
        new_rise = gap * _share_of_gap(constant * gap, lower_weight, upper_weight)
        new_fall = gap * _share_of_gap(-constant * gap, upper_weight, lower_weight)
        settled = abs(new_rise - rise) <= _LAST_STEP * rise and abs(new_fall - fall) <= _LAST_STEP * fall
        rise, fall = new_rise, new_fall
        if settled:
            break
    for j in range(len(poles)):
        offsets[j] += fall if j < i else -rise


@kernel
def _share_of_gap(constant: float, near: float, far: float) -> float:
    """Solve ``constant − near / t + far / (1 − t) = 0`` for t in [0, 1], without cancellation."""
    linear = constant + near + far
    root = math.sqrt((constant - near + far) ** 2 + 4 * near * far)
    return 2 * near / (linear + root) if linear > 0 else (linear - root) / (2 * constant)


@kernel
def _offsets_to_eigenvectors(offsets: np.ndarray, poles: np.ndarray, z: np.ndarray) -> None:
    """Turn each row ``poles − λ_i`` into the unit vector along ``z / (poles − λ_i)``.

    z is first replaced by the vector for which the computed roots are exact: that keeps the rows
    orthogonal however close the roots are.
    """
    n = len(z)
    for j in range(n):
        square = -offsets[j, j]
        for i in range(n):
            if i != j:
                square *= offsets[i, j] / (poles[j] - poles[i])
        exact = math.copysign(math.sqrt(square), z[j])
        for i in range(n):
            offsets[i, j] = exact / offsets[i, j]
    for i in range(n):
        square = 0.0
        for j in range(n):
            square += offsets[i, j] ** 2
        # This sign keeps a component from flipping between updates.
        factor = math.copysign(1 / math.sqrt(square), offsets[i, i])
        for j in range(n):
            offsets[i, j] *= factor
