"""Recognition by one appearance manifold for each person (LK section 5.2)."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from .._validation import run_starts, validate_rows
from ..manifold import OnlinePoseManifold, PosePrior, resolve_prior
from ._stream import IdentityStream


class ManifoldRecognizer(ClassifierMixin, BaseEstimator):
    """Name the person whose manifold is nearest."""

    __metadata_request__fit: ClassVar = {"sequence": True}
    __metadata_request__partial_fit: ClassVar = {"sequence": True}
    __metadata_request__predict: ClassVar = {"sequence": True}
    __metadata_request__predict_proba: ClassVar = {"sequence": True}
    __metadata_request__score: ClassVar = {"sequence": True}

    def __init__(
        self,
        n_poses: int = 5,
        n_components: int = 10,
        *,
        prior: PosePrior | str | None = None,
        frame_rate: float = 25.0,
        unknown_label: Any = None,
    ) -> None:
        self.n_poses = n_poses
        self.n_components = n_components
        self.prior = prior
        self.frame_rate = frame_rate
        self.unknown_label = unknown_label

    def fit(self, X: ArrayLike, y: ArrayLike, *, sequence: ArrayLike | None = None) -> Self:
        """Start afresh and enrol."""
        self.prior_ = resolve_prior(self.prior, validate_rows(self, X, reset=True))
        self.classes_ = np.asarray(y)[:0]
        self.manifolds_: list[OnlinePoseManifold] = []
        return self.partial_fit(X, y, sequence=sequence)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: object = None, *, sequence: ArrayLike | None = None
    ) -> Self:
        """Learn more."""
        if not hasattr(self, "classes_"):
            return self.fit(X, y, sequence=sequence)
        rows, names = validate_rows(self, X), np.asarray(y)
        runs = run_starts(len(rows), y=names, sequence=sequence).cumsum()
        people = dict(zip(self.classes_.tolist(), self.manifolds_, strict=True))
        for name in np.unique(names).tolist():
            fresh = OnlinePoseManifold(self.n_poses, self.n_components, prior=self.prior_, prior_weight=2)
            people.setdefault(name, fresh).partial_fit(rows[names == name], sequence=runs[names == name])
        self.classes_ = np.array(sorted(people))
        self.manifolds_ = [people[name] for name in sorted(people)]
        return self

    def forget(self, name: object) -> Self:
        """Remove a person."""
        if name not in self.classes_.tolist():
            raise ValueError(f"{name!r} is not enrolled.")
        index = self.classes_.tolist().index(name)
        self.classes_ = np.delete(self.classes_, index)
        del self.manifolds_[index]
        return self

    def predict_proba(self, X: ArrayLike, *, sequence: ArrayLike | None = None) -> np.ndarray:
        """Return each person's probability."""
        distances = self._distances(validate_rows(self, X))
        scores = -30 * distances / distances.min(axis=1, keepdims=True)
        if sequence is not None:
            for t in np.flatnonzero(~run_starts(len(scores), sequence=sequence)):
                scores[t] += np.log(softmax(scores[t - 1]) + 1e-4)
        return softmax(scores, axis=1)

    def predict(self, X: ArrayLike, *, sequence: ArrayLike | None = None) -> np.ndarray:
        """Return each row's name."""
        return self.classes_[self.predict_proba(X, sequence=sequence).argmax(axis=1)]

    def stream(self) -> IdentityStream:
        """Return a stream for one video."""
        return IdentityStream(self)

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        return np.array([manifold.transform(rows).min(axis=1) for manifold in self.manifolds_]).T + 1e-12
