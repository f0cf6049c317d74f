"""From images to points on a manifold (DAM 3.1)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from ..manifold import barycentric_weights

# A hundred times LLE's usual value: neighbouring frames of a gait are too alike to extrapolate from.
_REGULARIZATION = 0.1
# Frames are still unless, at some lag, this share of their variance about the mean repeats.
_LEAST_CORRELATION = 0.1
_ROUNDING = 1e-12


def locally_linear_embedding(rows: np.ndarray, n_components: int, n_neighbors: int) -> np.ndarray:
    """Return the LLE codes ``(n, n_components)`` of `rows` ``(n, d)``, in unit-length columns.

    scikit-learn's gives the same codes, but its import and its checks cost a tracker many frames.
    """
    mixing = np.eye(len(rows))
    for i, row in enumerate(rows):
        others = np.arange(len(rows)) != i
        mixing[i, others] = -barycentric_weights(row[None], rows[others], n_neighbors, _REGULARIZATION)[0]
    # A constant code costs nothing. The added term moves it from the first eigenvector to the last, even
    # when the neighbours fall into separate groups and other codes cost nothing either.
    cost = mixing.T @ mixing
    return np.linalg.eigh(cost + cost.trace() / len(rows))[1][:, :n_components]


def is_still(rows: np.ndarray) -> bool:
    """Whether `rows`, in time order, differ by no more than noise."""
    centred = rows - rows.mean(axis=0)
    gram = centred @ centred.T
    variance = gram.diagonal().mean()
    if variance <= _ROUNDING * np.vdot(rows[0], rows[0]):
        return True
    return all(
        gram.diagonal(lag).mean() < _LEAST_CORRELATION * variance for lag in range(1, len(rows) // 2 + 1)
    )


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
            # Coordinates within the frames' own span keep every distance, in far fewer dimensions.
            centred = rows - rows.mean(axis=0)
            values, vectors = np.linalg.eigh(centred @ centred.T)
            codes = locally_linear_embedding(vectors * np.sqrt(values.clip(0)), n_components, n_neighbors)
        spread = codes.std(axis=0)
        # A column that hardly varies is rounding error, not to be magnified.
        return cls(rows, (codes - codes.mean(axis=0)) / np.maximum(spread, 1e-6 * spread.max()), n_neighbors)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """Return the codes of new `rows`: their nearest training frames' codes, barycentrically weighted."""
        return barycentric_weights(rows, self.rows, self.n_neighbors, _REGULARIZATION) @ self.codes
