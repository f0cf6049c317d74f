"""From images to points on a manifold (DAM 3.1)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, clone

from ..manifold import barycentric_weights

# A hundred times LLE's usual value: neighbouring frames of a gait are too alike to extrapolate from.
_REGULARIZATION = 0.1
# Frames are still unless, at some lag, this share of their variance about the mean repeats.
_LEAST_CORRELATION = 0.1
_ROUNDING = 1e-12
# Over many exact cycles a frame's neighbours are all its own repeats, and any code for each group costs
# nothing. Of those codes, this picks the smoothest in time.
_TIE_BREAK = 1e-10


def locally_linear_embedding(rows: np.ndarray, n_components: int, n_neighbors: int) -> np.ndarray:
    """Return the LLE codes ``(n, n_components)`` of `rows` ``(n, d)``, in unit-length columns.

    scikit-learn's gives the same codes, but its import and its checks cost a tracker many frames.
    """
    gram = _gram(rows)
    lengths, own = gram.diagonal(), np.arange(len(rows))[:, None]
    distances = lengths - 2 * gram
    np.fill_diagonal(distances, np.inf)
    near = distances.argsort(axis=1)[:, : min(n_neighbors, len(rows) - 1)]
    # All of `barycentric_weights` at once: the neighbours' offsets' products follow from the rows' own.
    toward = gram[own, near] - lengths[:, None] / 2
    local = gram[near[:, :, None], near[:, None]] - toward[:, :, None] - toward[:, None]
    ridge = _REGULARIZATION * local.trace(axis1=1, axis2=2) + _ROUNDING * lengths.max()
    weights = np.linalg.solve(local + ridge[:, None, None] * np.eye(near.shape[1]), np.ones(near.shape[1]))
    mixing = np.eye(len(rows))
    mixing[own, near] = -weights / weights.sum(axis=1, keepdims=True)
    # A constant code costs nothing. The added term moves it from the first eigenvector to the last, even
    # when the neighbours fall into separate groups and other codes cost nothing either.
    steps = np.diff(np.eye(len(rows)), axis=0)
    cost = mixing.T @ mixing + _TIE_BREAK * steps.T @ steps
    return eigh(cost + cost.trace() / len(rows), subset_by_index=(0, n_components - 1), check_finite=False)[1]


def is_still(rows: np.ndarray) -> bool:
    """Whether `rows`, in time order, differ by no more than noise."""
    gram = _gram(rows)
    variance = gram.diagonal().mean()
    if variance <= _ROUNDING * np.vdot(rows[0], rows[0]):
        return True
    return all(
        gram.diagonal(lag).mean() < _LEAST_CORRELATION * variance for lag in range(1, len(rows) // 2 + 1)
    )


def _gram(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=0)
    return centred @ centred.T


@dataclass(frozen=True)
class FrozenEmbedding:
    """Training frames and their codes, of unit variance; all zero if the frames were still.

    Fitting an embedding again flips and mixes its axes, which would look like a change of gait.
    """

    rows: np.ndarray
    codes: np.ndarray
    n_neighbors: int

    @classmethod
    def learn(
        cls, rows: np.ndarray, embedding: BaseEstimator | None, n_components: int, n_neighbors: int
    ) -> Self:
        """Embed `rows` ``(n, d)`` with a copy of `embedding`, or by LLE."""
        if embedding is not None:
            codes = np.asarray(clone(embedding).fit_transform(rows), dtype=float)
        else:
            codes = locally_linear_embedding(rows, n_components, n_neighbors)
        spread = codes.std(axis=0)
        # A column that hardly varies is rounding error, not to be magnified.
        return cls(rows, (codes - codes.mean(axis=0)) / np.maximum(spread, 1e-6 * spread.max()), n_neighbors)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """Return the codes of new `rows`: their nearest training frames' codes, barycentrically weighted."""
        return barycentric_weights(rows, self.rows, self.n_neighbors, _REGULARIZATION) @ self.codes
