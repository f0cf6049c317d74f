"""Recognition by one appearance manifold for each person (LK section 5.2)."""

import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .._threads import one_blas_thread
from .._validation import (
    check_choice,
    check_positive,
    run_starts,
    unchanged_on_error,
    validate_per_row,
    validate_rows,
    validate_weights,
)
from ..manifold import OnlinePoseManifold, PosePrior, resolve_prior
from ._evidence import Evidence, Options
from ._stream import IdentityStream
from ._views import View, split_into_views

_CHOICES = {"learning": ("online", "batch"), "scoring": ("contrast", "distance")}
# Left as long as in tracking, synthetic rows would blur a short enrolment with the prior's people.
_SYNTHESIS_HALF_LIFE = 8.0


class ManifoldRecognizer(ClassifierMixin, BaseEstimator):
    """Name people, or objects, from a pose manifold learned for each at constant memory.

    Rows come from `AppearanceFeatures`, from any embedding, or from both side by side in any units.
    People are learned apart from one another, so they can be added and forgotten at any time.

    Parameters
    ----------
    n_poses, n_components, prior, prior_weight, strategy
        As in `OnlinePoseManifold`, for each person.
    learning : {"online", "batch"}
        How a new person's first rows are learned: one by one, or by K-means and PCA on them all.
    scoring : {"contrast", "distance"}
        By how a row departs from the average face, or by its distance to each subspace as in the paper.
        Rows of fewer than 32 features are always scored by distance.
    transitions : bool
        Whether a video's poses are expected to follow one another as they did at enrolment.
    occlusion_weights : bool
        Whether parts of a crop that fit badly count for less. Only `AppearanceFeatures` rows have parts.
    frame_rate : float
        Of the videos given to `predict` and `stream`, in frames a second.
    unknown_label : a label or None
        What `predict` answers for a stranger. With None it names the likeliest person.

    Attributes
    ----------
    classes_ : (p,)
        The names, sorted.
    manifolds_ : list of OnlinePoseManifold
        One for each name. With an embedding beside texture columns, those of the texture.
    prior_ : PosePrior or None
    views_ : list of View
        The manifolds of each group of columns.
    """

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
        prior_weight: float = 1.0,
        strategy: str = "synthesis",
        learning: str = "online",
        scoring: str = "contrast",
        transitions: bool = True,
        occlusion_weights: bool = True,
        frame_rate: float = 25.0,
        unknown_label: Any = None,
    ) -> None:
        self.n_poses = n_poses
        self.n_components = n_components
        self.prior = prior
        self.prior_weight = prior_weight
        self.strategy = strategy
        self.learning = learning
        self.scoring = scoring
        self.transitions = transitions
        self.occlusion_weights = occlusion_weights
        self.frame_rate = frame_rate
        self.unknown_label = unknown_label

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ArrayLike, *, sequence: ArrayLike | None = None) -> Self:
        """Start afresh and enrol the rows ``(n, d)``, in time order, under the names `y`.

        No transition is counted where the name or `sequence`, an id for each row's video, changes.
        """
        with unchanged_on_error(self):
            rows = validate_rows(self, X, reset=True, dtype=np.float32)
            names = _validate_names(y, len(rows))
            self.prior_ = resolve_prior(self.prior, rows)
            self.classes_, self.views_ = names[:0], split_into_views(rows, self.prior_)
            return self._enrol(rows, names, sequence)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: object = None, *, sequence: ArrayLike | None = None
    ) -> Self:
        """Learn further rows, of new or known names; each person's continue those of the last call.

        `classes` is ignored: no name has to be declared beforehand.
        """
        if not hasattr(self, "views_"):
            return self.fit(X, y, sequence=sequence)
        rows = validate_rows(self, X, dtype=np.float32)
        return self._enrol(rows, _validate_names(y, len(rows)), sequence)

    def forget(self, name: object) -> Self:
        """Remove a person, leaving the model as if it had never seen them."""
        check_is_fitted(self)
        names = self.classes_.tolist()
        if name not in names:
            raise ValueError(f"{name!r} is not enrolled, so cannot be forgotten.")
        index = names.index(name)
        self.views_ = [
            view.holding(view.manifolds[:index] + view.manifolds[index + 1 :]) for view in self.views_
        ]
        self.classes_ = np.array(names[:index] + names[index + 1 :], self.classes_.dtype.type)
        return self

    def predict(self, X: ArrayLike, *, sequence: ArrayLike | None = None) -> np.ndarray:
        """Return each row's name: alone, or with the earlier rows of its run of equal `sequence` ids."""
        if self.unknown_label is None:
            best = self.predict_proba(X, sequence=sequence).argmax(axis=1)
            return self.classes_[best]
        best = self._probabilities(X, sequence, open_set=True).argmax(axis=1)
        labels = [*self.classes_.tolist(), self.unknown_label]
        is_mixed = len({isinstance(label, str) for label in labels}) > 1
        return np.array(labels, object if is_mixed else None)[best]

    def predict_proba(self, X: ArrayLike, *, sequence: ArrayLike | None = None) -> np.ndarray:
        """Return the probabilities ``(n, p)`` of `classes_`, given that each row is of one of them."""
        return self._probabilities(X, sequence, open_set=False)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sequence: ArrayLike | None = None,
    ) -> float:
        """Return the share of rows that `predict` names rightly."""
        names = self.predict(X, sequence=sequence)
        is_right = names == validate_per_row(column_or_1d(y), len(names), "y")
        return float(np.average(is_right, weights=validate_weights(sample_weight, len(names))))

    def stream(self) -> IdentityStream:
        """Return a stream whose ``update(x)`` gives the `Identity` in one video, rejecting strangers."""
        check_is_fitted(self)
        return IdentityStream(self)

    @property
    def manifolds_(self) -> list[OnlinePoseManifold]:
        return self.views_[0].manifolds

    def _enrol(self, rows: np.ndarray, names: np.ndarray, sequence: ArrayLike | None) -> Self:
        self._check_parameters()
        known = self.classes_.tolist()
        if known and isinstance(known[0], str) != isinstance(names.item(0), str):
            raise ValueError(f"Names are all text or all numbers; got {names.item(0)!r} after {known[0]!r}.")
        starts = run_starts(len(rows), y=names, sequence=sequence)
        ids = None if sequence is None else np.asarray(sequence)
        runs = np.split(np.arange(len(rows)), np.flatnonzero(starts)[1:])
        runs_of: dict[Any, list[np.ndarray]] = {}
        for run in runs:
            runs_of.setdefault(names.item(run[0]), []).append(run)
        classes = np.union1d(self.classes_, names) if known else np.unique(names)
        views = []
        for view in self.views_:
            people, part = dict(zip(known, view.manifolds, strict=True)), rows.take(view.columns, axis=1)
            for name, own_runs in runs_of.items():
                people[name] = self._learn(view, people.get(name), part, own_runs, ids)
            views.append(view.holding([people[name] for name in classes.tolist()]))
        self.classes_, self.views_ = classes, views
        return self

    def _learn(
        self,
        view: View,
        earlier: OnlinePoseManifold | None,
        rows: np.ndarray,
        runs: list[np.ndarray],
        ids: np.ndarray | None,
    ) -> OnlinePoseManifold:
        """Return one person's manifold after their `runs` of rows; `earlier` is left as it is."""
        manifold = copy.deepcopy(earlier) or OnlinePoseManifold(
            len(view.prior.poses) if view.prior else self.n_poses,
            self.n_components,
            prior=view.prior if self.learning == "online" else None,
            prior_weight=self.prior_weight,
            strategy=self.strategy,
            synthesis_half_life=_SYNTHESIS_HALF_LIFE,
        )
        if self.learning == "batch" and earlier is None:
            run_numbers = np.repeat(np.arange(len(runs)), list(map(len, runs)))
            return manifold.fit(rows[np.concatenate(runs)], sequence=run_numbers)
        for number, run in enumerate(runs):
            if number:
                manifold.last_pose_ = None
            manifold.partial_fit(rows[run], sequence=None if ids is None else ids[run])
        return manifold

    def _probabilities(self, X: ArrayLike, sequence: ArrayLike | None, open_set: bool) -> np.ndarray:
        rows, options = validate_rows(self, X, dtype=np.float32), self._options()
        if not len(self.classes_):
            if open_set:
                return np.ones((len(rows), 1))
            raise ValueError("Everyone has been forgotten: enrol someone, or set unknown_label.")
        starts = np.ones(len(rows), bool) if sequence is None else run_starts(len(rows), sequence=sequence)
        result = np.empty((len(rows), len(self.classes_) + open_set))
        for t, row in enumerate(rows):
            if starts[t]:
                evidence = Evidence(self.views_, options, open_set)
            result[t] = evidence.update(row)
        return result

    def _check_parameters(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(getattr(self, name), name, choices)
        check_positive(self.frame_rate, "frame_rate")

    def _options(self) -> Options:
        self._check_parameters()
        return Options(self.scoring, self.transitions, self.occlusion_weights, self.frame_rate)


def _validate_names(y: ArrayLike | None, n_rows: int) -> np.ndarray:
    if y is None:
        raise ValueError("ManifoldRecognizer requires y to be passed, but the target y is None.")
    names = validate_per_row(column_or_1d(y, warn=True), n_rows, "y")
    if names.dtype.kind not in "Uiub":
        check_classification_targets(names)
    # Text from a table comes as objects, which a model file cannot hold.
    return np.array(names.tolist()) if names.dtype == object else names
