"""Barycentric weights (LK equation 5), with which a frame is imagined in other poses (equation 6)."""

import numpy as np

from .._kernel import kernel


def barycentric_weights(
    points: np.ndarray, anchors: np.ndarray, n_neighbors: int, regularization: float = 1e-3
) -> np.ndarray:
    """Return the weights, summing to one, that best rebuild each point from its nearest anchors.

    This is LK equation 5, and the first step of locally linear embedding.

    Parameters
    ----------
    points : (n, d)
    anchors : (q, d)
    n_neighbors : int
        How many anchors each point may use; all of them if there are fewer.
    regularization : float
        Added to the diagonal of the neighbours' Gram matrix, as a share of its trace. Above zero.

    Returns
    -------
    weights : (n, q)
        Zero outside a point's neighbours, so that ``weights @ anchors`` is the reconstruction.
    """
    dtype = np.float32 if anchors.dtype == np.float32 else np.float64
    points, anchors = np.ascontiguousarray(points, dtype), np.ascontiguousarray(anchors, dtype)
    if points.ndim != 2 or anchors.shape[1:] != points.shape[1:]:
        raise ValueError(f"Points {points.shape} and anchors {anchors.shape} must be rows of one length.")
    n_neighbors = min(n_neighbors, len(anchors))
    if n_neighbors < 1 or not regularization > 0:
        raise ValueError("Barycentric weights need at least one neighbour, and regularization above zero.")
    return _barycentric_weights(points, anchors, n_neighbors, float(regularization))


def synthesize(row: np.ndarray, pose: int, exemplars: np.ndarray, n_neighbors: int) -> np.ndarray:
    """Return a row as it might look in every pose (LK equation 6).

    Parameters
    ----------
    row : ndarray of shape (1, d)
    pose : int
        The index of the pose in which it was seen.
    exemplars : ndarray of shape (m, q, d)
        q people's mean rows in each pose.
    n_neighbors : int
        How many people are blended.

    Returns
    -------
    ndarray of shape (m, d)
        Its row `pose` is `row`.
    """
    weights = barycentric_weights(row, exemplars[pose], n_neighbors)
    rows = (weights[0].astype(exemplars.dtype) @ exemplars).astype(row.dtype, copy=False)
    rows[pose] = row[0]
    return rows


@kernel
def _barycentric_weights(
    points: np.ndarray, anchors: np.ndarray, n_neighbors: int, regularization: float
) -> np.ndarray:
    weights = np.zeros((len(points), len(anchors)))
    offsets = np.empty((n_neighbors, points.shape[1]))
    for t in range(len(points)):
        point = points[t]
        neighbors = _nearest(point, anchors, n_neighbors)
        for r in range(n_neighbors):
            anchor, offset = anchors[neighbors[r]], offsets[r]
            for j in range(len(point)):
                offset[j] = anchor[j] - point[j]
        solution = _solve_for_ones(np.dot(offsets, offsets.T), regularization)
        for r in range(n_neighbors):
            weights[t, neighbors[r]] = solution[r]
    return weights


@kernel
def _nearest(point: np.ndarray, anchors: np.ndarray, count: int) -> np.ndarray:
    distances = np.empty(len(anchors))
    for q in range(len(anchors)):
        anchor, total = anchors[q], anchors.dtype.type(0)
        for j in range(len(point)):
            total += (anchor[j] - point[j]) * (anchor[j] - point[j])
        distances[q] = total
    nearest = np.zeros(count, np.intp)
    for r in range(count):
        for q in range(len(anchors)):
            if distances[q] < distances[nearest[r]]:
                nearest[r] = q
        distances[nearest[r]] = np.inf
    return nearest


@kernel
def _solve_for_ones(gram: np.ndarray, regularization: float) -> np.ndarray:
    """Return w ∝ (gram + ridge)⁻¹ 1 with Σ w = 1. The matrix is positive definite, so needs no pivoting."""
    n = len(gram)
    trace = 0.0
    for r in range(n):
        trace += gram[r, r]
    solution = np.empty(n)
    for r in range(n):
        gram[r, r] += regularization * trace if trace > 0 else 1.0
        solution[r] = 1.0
    for pivot in range(n):
        for r in range(n):
            if r != pivot:
                factor = gram[r, pivot] / gram[pivot, pivot]
                solution[r] -= factor * solution[pivot]
                for c in range(pivot, n):
                    gram[r, c] -= factor * gram[pivot, c]
    total = 0.0
    for r in range(n):
        solution[r] /= gram[r, r]
        total += solution[r]
    for r in range(n):
        solution[r] /= total
    return solution
