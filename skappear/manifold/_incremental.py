"""One subspace, learned a row at a time (LK section 3.3)."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_array, check_is_fitted, check_scalar

from .._validation import unchanged_on_error, validate_rows, validate_weights
from ._subspaces import Subspaces, check_forgetting


def check_subspace_parameters(n_components: int, n_spare: int, forgetting: float) -> None:
    """Refuse values that make no sense for an incrementally learned subspace."""
    check_scalar(n_components, "n_components", Integral, min_val=1)
    check_scalar(n_spare, "n_spare", Integral, min_val=0)
    check_forgetting(check_scalar(forgetting, "forgetting", Real))


class IncrementalSubspace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal components by Hall's update: from the first row on, with weights and forgetting.

    It equals batch PCA while the data's rank is at most ``n_components + n_spare``.

    Parameters
    ----------
    n_components : int
        The subspace's dimension M; the number of features if that is less.
    n_spare : int
        Further components kept while learning (LK footnote 1), so that a new direction has room to grow.
    forgetting : float in [0, 1)
        The share of the past's weight lost with each new row. The model remembers about
        ``1 / forgetting`` rows; 0 remembers all.

    Attributes
    ----------
    mean_ : (d,)
    components_ : (n_components_, d)
        Orthonormal rows. Those beyond the data's rank are arbitrary, and have no variance.
    explained_variance_ : (n_components_,)
        Eigenvalues of the covariance divided by the rows' total weight: n, where `PCA` has n − 1.
    noise_variance_ : float
        ρ of LK equation 4: the mean discarded eigenvalue, floored above zero.
    n_components_, n_samples_seen_ : int
    subspaces_ : Subspaces
        The state that the other attributes are read from, spare components included.

    References
    ----------
    K.-C. Lee and D. Kriegman, "Online Learning of Probabilistic Appearance Manifolds for Video-based
    Recognition and Tracking", CVPR 2005, section 3.3.

    Examples
    --------
    >>> subspace = IncrementalSubspace(n_components=1)
    >>> for row in [0, 0], [3, 4], [6, 8]:
    ...     _ = subspace.partial_fit([row])
    >>> subspace.mean_, subspace.components_
    (array([3., 4.]), array([[0.6, 0.8]]))
    """

    def __init__(self, n_components: int = 10, *, n_spare: int = 3, forgetting: float = 0.0) -> None:
        self.n_components = n_components
        self.n_spare = n_spare
        self.forgetting = forgetting

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Start afresh and learn rows in order.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : None
            Ignored.
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        self
        """
        check_subspace_parameters(self.n_components, self.n_spare, self.forgetting)
        with unchanged_on_error(self):
            rows = validate_rows(self, X, reset=True, dtype=np.float64)
            weights = validate_weights(sample_weight, len(rows))
            if not any(weights):
                raise ValueError("The first rows cannot all have a sample_weight of zero.")
            d = rows.shape[1]
            self.n_components_ = int(min(self.n_components, d))
            self.subspaces_ = Subspaces.empty(1, min(self.n_components + self.n_spare, d), d)
            self.n_samples_seen_ = 0
            return self._learn(rows, weights)

    def partial_fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn one or more further rows.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : None
            Ignored.
        sample_weight : array-like of shape (n,), optional
            A row of weight w counts as w equal rows.

        Returns
        -------
        self
        """
        if not hasattr(self, "subspaces_"):
            return self.fit(X, y, sample_weight)
        rows = validate_rows(self, X, dtype=np.float64)
        return self._learn(rows, validate_weights(sample_weight, len(rows)))

    def _learn(self, rows: np.ndarray, weights: list[float]) -> Self:
        for t, weight in enumerate(weights):
            self.subspaces_.update(rows[t : t + 1], np.array([weight]), self.forgetting)
            self.n_samples_seen_ += 1
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the rows' coordinates in the subspace.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, n_components_)
        """
        return (validate_rows(self, X, dtype=np.float64) - self.mean_) @ self.components_.T

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Return the points of the subspace that have these coordinates.

        Parameters
        ----------
        X : array-like of shape (n, n_components_)

        Returns
        -------
        ndarray of shape (n, d)
        """
        check_is_fitted(self)
        return check_array(X) @ self.components_ + self.mean_

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Return each row's log-likelihood (LK equation 4).

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n,)
        """
        rows = validate_rows(self, X, dtype=np.float64)
        projection = self.subspaces_.project(rows, self.n_components_)
        return self.subspaces_.log_likelihood(*projection, self.subspaces_.noise(self.n_components_))[:, 0]

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the rows' mean log-likelihood.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : None
            Ignored.

        Returns
        -------
        float
        """
        return float(self.score_samples(X).mean())

    @property
    def mean_(self) -> np.ndarray:
        return self.subspaces_.means[0].copy()

    @property
    def components_(self) -> np.ndarray:
        components = self.subspaces_.components[0, : self.n_components_].copy()
        if not self.explained_variance_.all():
            # Householder QR keeps the orthonormal rows, up to sign, and completes them.
            components = np.linalg.qr(components.T).Q.T
        return svd_flip(None, components, u_based_decision=False)[1]

    @property
    def explained_variance_(self) -> np.ndarray:
        return self.subspaces_.variances[0, : self.n_components_].copy()

    @property
    def noise_variance_(self) -> float:
        return float(self.subspaces_.noise(self.n_components_)[0])

    @property
    def _n_features_out(self) -> int:
        return self.n_components_
