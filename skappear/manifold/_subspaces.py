"""Affine subspaces as stacked arrays: the state under every estimator of LK section 3."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from .._threads import one_blas_thread
from ._kernels import discarded_variances, log_densities, project_rows, update_subspaces

# ρ is at least this share of the variance per feature; the constant serves when there is no variance yet.
_RELATIVE_NOISE_FLOOR = 1e-6
_LEAST_NOISE = 1e-30
# Singular values below this share of the largest are rounding error.
_RANK_TOLERANCE = 1e-6


def check_forgetting(forgetting: float) -> None:
    """Refuse what is not a forgetting rate."""
    if not 0 <= forgetting < 1:
        raise ValueError(f"forgetting must be at least 0 (none) and below 1; got {forgetting}.")


@dataclass(frozen=True, eq=False)
class Subspaces:
    """m subspaces ``{c, Φ, Λ, P}`` of up to k components in d features.

    The methods check shapes, since the kernels do not check bounds. They trust rows to be finite,
    C-contiguous and of the means' dtype.

    Attributes
    ----------
    means : (m, d), float32 or float64
    components : (m, k, d), of the same dtype
        Orthonormal rows, then rows of zeros where the data has fewer than k directions.
    variances : (m, k)
        Eigenvalues, descending, of the covariance divided by P as in the paper.
    total_variances : (m,)
        The covariance's trace, discarded directions included.
    counts : (m,)
        P, the weight of the rows learned. A subspace with none is empty.

    References
    ----------
    K.-C. Lee and D. Kriegman, "Online Learning of Probabilistic Appearance Manifolds for Video-based
    Recognition and Tracking", CVPR 2005, section 3.3.

    Examples
    --------
    >>> line = Subspaces.from_groups([np.array([[0.0, 0.0], [2.0, 0.0]])], k=1)
    >>> line.distance(np.array([[5.0, 3.0]]), index=0, n_components=1)
    9.0
    """

    means: np.ndarray
    components: np.ndarray
    variances: np.ndarray
    total_variances: np.ndarray
    counts: np.ndarray

    def __post_init__(self) -> None:
        m, k, d = self.components.shape
        if [array.shape for array in self.arrays] != [(m, d), (m, k, d), (m, k), (m,), (m,)]:
            raise ValueError("The arrays disagree about the number of subspaces, components or features.")

    @classmethod
    def empty(cls, m: int, k: int, d: int, dtype: DTypeLike = np.float64) -> Self:
        """Return subspaces that have seen nothing."""
        return cls(np.zeros((m, d), dtype), np.zeros((m, k, d), dtype), np.zeros((m, k)), *np.zeros((2, m)))

    @classmethod
    @one_blas_thread
    def from_groups(cls, groups: list[np.ndarray], k: int) -> Self:
        """Return the batch PCA of each group of rows ``(n, d)``; a group may have no rows."""
        result = cls.empty(len(groups), k, groups[0].shape[1], groups[0].dtype)
        for i, rows in enumerate(groups):
            if len(rows) == 0:
                continue
            mean = rows.mean(axis=0, dtype=np.float64)
            _, singular, directions = np.linalg.svd(rows - mean, full_matrices=False)
            rank = min(k, np.count_nonzero(singular > singular[0] * _RANK_TOLERANCE))
            result.means[i], result.counts[i] = mean, len(rows)
            result.components[i, :rank] = directions[:rank]
            result.variances[i, :rank] = singular[:rank] ** 2 / len(rows)
            result.total_variances[i] = singular @ singular / len(rows)
        return result

    @classmethod
    def concatenate(cls, stacks: Iterable[Self]) -> Self:
        """Return the subspaces of all `stacks` as one new stack."""
        return cls(*map(np.concatenate, zip(*(stack.arrays for stack in stacks), strict=True)))

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The five arrays, in the constructor's order."""
        return self.means, self.components, self.variances, self.total_variances, self.counts

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, index: slice | np.ndarray | list[int]) -> Self:
        """Return some of the subspaces; as in NumPy, a slice is a view."""
        return type(self)(*(array[index] for array in self.arrays))

    def resized(self, k: int, dtype: DTypeLike) -> "Subspaces":
        """Return a copy in `dtype` with room for exactly `k` components."""
        result = Subspaces.empty(len(self), k, self.means.shape[1], dtype)
        kept = min(k, self.components.shape[1])
        result.components[:, :kept] = self.components[:, :kept]
        result.variances[:, :kept] = self.variances[:, :kept]
        result.means[:] = self.means
        result.total_variances[:] = self.total_variances
        result.counts[:] = self.counts
        return result

    def update(self, rows: np.ndarray, weights: np.ndarray, forgetting: float = 0.0) -> None:
        """Add one row to each subspace by Hall's update (LK equations 8-16), in place.

        Parameters
        ----------
        rows : ndarray of shape (m, d) or (1, d)
            The latter adds the same row to all.
        weights : ndarray of shape (m,)
            A subspace whose weight is zero is left alone.
        forgetting : float, default=0.0
            The share of its count that each of the others loses first.
        """
        check_forgetting(forgetting)
        m, d = self.means.shape
        if rows.shape not in ((1, d), (m, d)) or weights.shape != (m,):
            raise ValueError(f"Cannot add rows {rows.shape} with weights {weights.shape} to means {m, d}.")
        update_subspaces(*self.arrays, rows, weights, float(forgetting))

    def merge(self, source: int, target: int) -> None:
        """Add all that subspace `source` has learned to `target`, and empty `source`."""
        count, variances = self.counts[source], self.variances[source]
        rank = np.count_nonzero(variances)
        # These few rows have the source's mean and its covariance within the subspace.
        steps = np.sqrt(rank * variances[:rank, None]) * self.components[source, :rank]
        rows = self.means[source] + np.concatenate([steps, -steps]) if rank else self.means[[source]]
        receiver, weight = self[target : target + 1], np.array([count / len(rows)])
        for row in rows.astype(self.means.dtype):
            receiver.update(row[None], weight)
        discarded = max(self.total_variances[source] - variances.sum(), 0.0)
        self.total_variances[target] += discarded * count / self.counts[target]
        for array in self.arrays:
            array[source] = 0

    def project(self, rows: np.ndarray, n_components: int) -> tuple[np.ndarray, np.ndarray]:
        """Project rows on the first `n_components` components of each subspace.

        Parameters
        ----------
        rows : ndarray of shape (n, d)
        n_components : int

        Returns
        -------
        coordinates : ndarray of shape (n, m, n_components)
            y of LK equation 4.
        distances : ndarray of shape (n, m)
            d², the squared distance to the span.
        """
        self._check_projection(rows, n_components)
        return project_rows(rows, self.means, self.components, n_components)

    def distance(self, row: np.ndarray, index: int, n_components: int) -> float:
        """Return d² from `row` ``(1, d)`` to one of the subspaces."""
        self._check_projection(row, n_components)
        one = slice(index, index + 1)
        return project_rows(row, self.means[one], self.components[one], n_components)[1].item()

    def noise(self, n_components: int, floor: float = 0.0) -> np.ndarray:
        """Return ρ ``(m,)``: the mean eigenvalue past the first `n_components`, and at least `floor`."""
        self._check_projection(self.means, n_components)
        d = self.means.shape[1]
        floor = max(floor, _RELATIVE_NOISE_FLOOR * max(self.total_variances.tolist()) / d, _LEAST_NOISE)
        return discarded_variances(self.variances, self.total_variances, n_components, d, floor)

    def log_likelihood(self, coordinates: np.ndarray, distances: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the log of LK equation 4.

        Parameters
        ----------
        coordinates, distances : ndarray
            From `project`.
        noise : ndarray of shape (m,)
            ρ, from `noise`.

        Returns
        -------
        ndarray of shape (n, m)
            Minus infinity for an empty subspace.
        """
        return log_densities(coordinates, distances, self.variances, self.counts, noise, self.means.shape[1])

    def _check_projection(self, rows: np.ndarray, n_components: int) -> None:
        _, k, d = self.components.shape
        if rows.shape[1] != d or n_components > k:
            raise ValueError(f"Cannot project rows {rows.shape} on {n_components} of the components {k, d}.")
