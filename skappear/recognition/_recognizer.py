"""Recognition by one appearance manifold for each person (LK section 5.2)."""

import copy
import math
from collections.abc import Callable
from numbers import Real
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
from ..features import column_kinds, column_names, unnamed_kinds
from ..manifold import OnlinePoseManifold, PosePrior, resolve_prior
from ..results import Identity
from ._calibration import Calibration
from ._callers import check_search_passes_sequence, names_in_pipeline, sequence_in_pipeline
from ._evidence import Evidence, Matcher
from ._stream import NOBODY_ENROLLED, IdentityStream, judge
from ._views import View, split_into_views
from ._watchers import Options

FeatureNames = str | ArrayLike | Callable[[], ArrayLike] | None

_CHOICES = {"learning": ("online", "batch"), "scoring": ("contrast", "distance")}
# Left as long as in tracking, synthetic rows would blur a short enrolment with the prior's people.
_SYNTHESIS_HALF_LIFE = 8.0


class ManifoldRecognizer(ClassifierMixin, BaseEstimator):
    """Name people, or objects, from a pose manifold learned for each at constant memory.

    Rows come from `AppearanceFeatures`, from any embedding, or from both side by side in any units.
    The columns' names say which are which: they come from a pipeline's steps, or from a data frame.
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
    threshold : float, optional
        The match score below which a row shows a stranger. It overrides `false_accept_rate`.
    false_accept_rate : float, optional
        The share of strangers' pictures that may get a name, from which the threshold follows. By default
        0.003 for a calibrated embedding, and for texture 0.01, or 0.06 of the frames that a stream weighs.
    calibration : Calibration, optional
        For your own embedding, from `fit_calibration`. SFace's columns have one already.

    Attributes
    ----------
    classes_ : (p,)
        The names, sorted.
    manifolds_ : list of OnlinePoseManifold
        One for each name. With an embedding beside texture columns, those of the texture.
    prior_ : PosePrior or None
    views_ : list of View
        The manifolds of each group of columns.
    threshold_ : float
        The threshold in force.
    calibration_ : Calibration or None
        That of the match scores, if they come from one calibrated embedding alone.

    References
    ----------
    K.-C. Lee and D. Kriegman, "Online Learning of Probabilistic Appearance Manifolds for Video-based
    Recognition and Tracking", CVPR 2005, section 5.2.

    Examples
    --------
    >>> from skappear import AppearanceFeatures
    >>> from skappear.datasets import make_faces
    >>> faces = make_faces(n_people=3, n_frames=20)
    >>> rows, first = AppearanceFeatures().transform(faces.images), faces.session == 0
    >>> model = ManifoldRecognizer(prior="face").fit(rows[first], faces.subject[first])
    >>> model.score(rows[~first], faces.subject[~first], sequence=faces.sequence[~first]) > 0.9
    True
    """

    __metadata_request__fit: ClassVar = {"sequence": True, "feature_names": True}
    __metadata_request__partial_fit: ClassVar = {"sequence": True, "feature_names": True}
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
        threshold: float | None = None,
        false_accept_rate: float | None = None,
        calibration: Calibration | None = None,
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
        self.threshold = threshold
        self.false_accept_rate = false_accept_rate
        self.calibration = calibration

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sequence: ArrayLike | None = None,
        feature_names: FeatureNames = None,
    ) -> Self:
        """Start afresh and enrol people.

        Parameters
        ----------
        X : (n, d)
            Each person's rows in time order.
        y : (n,)
            Their names.
        sequence : (n,), optional
            An id for each row's video. No transition is counted where it, or the name, changes.
        feature_names : (d,), str or callable, optional
            The columns' names, from ``get_feature_names_out``; the one recipe that made them all; or a
            function that gives the names. By default those of a data frame or pipeline. Columns without
            names are one group, except for a run of unaltered texture.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If a search with metadata routing off gives it `sequence`, since that search would score stills.
        """
        if sequence is not None:
            check_search_passes_sequence()
        return self._fit(X, y, sequence, feature_names, None)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: object = None,
        *,
        sequence: ArrayLike | None = None,
        feature_names: FeatureNames = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn further rows, of new or known names; each person's continue those of the last call.

        Parameters
        ----------
        X, y, sequence, feature_names
            As in `fit`. Only the first call's `feature_names` count.
        classes : None
            Ignored, since no name has to be declared beforehand.
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        self
        """
        if not hasattr(self, "views_"):
            return self._fit(X, y, sequence, feature_names, sample_weight)
        rows = validate_rows(self, X, dtype=np.float32)
        return self._enrol(rows, _validate_names(y, len(rows)), sequence, sample_weight)

    def forget(self, name: object) -> Self:
        """Remove a person, leaving the model as if it had never seen them.

        Parameters
        ----------
        name : label
            One of `classes_`.

        Returns
        -------
        self
        """
        self._check_enrolled(name)
        return self._holding([{k: v for k, v in people.items() if k != name} for people in self._people()])

    def rename(self, name: object, new_name: object) -> Self:
        """Give a person another name. If that is enrolled already, the two become one person.

        Parameters
        ----------
        name, new_name : label

        Returns
        -------
        self
        """
        self._check_enrolled(name)
        self._check_kind_of_name(new_name)
        everyone = self._people()
        for people in everyone:
            moved = people.pop(name)
            people[new_name] = copy.deepcopy(people[new_name]).merge(moved) if new_name in people else moved
        return self._holding(everyone)

    def match_scores(self, X: ArrayLike) -> np.ndarray:
        """Return how well each row, alone, matches each of `classes_`.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        (n, p)
            Cosines for a calibrated embedding, and otherwise log odds against a stranger. A row whose
            highest is below `threshold_` shows a stranger.
        """
        rows = validate_rows(self, X, dtype=np.float32)
        scores = np.empty((len(rows), len(self.classes_)))
        for row, result in zip(rows, scores if scores.size else (), strict=False):
            matcher = self._matcher()
            matcher.observe(row)
            result[:] = matcher.scores()
        return scores

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return `match_scores`, in the shape that scikit-learn asks for.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, p) or (n,)
            For two people, the second's lead.
        """
        scores = self.match_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def identify(self, X: ArrayLike) -> list[Identity]:
        """Return the `Identity` of each row, alone: a name at `threshold_` or above, and else unknown.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        list of Identity
        """
        rows = validate_rows(self, X, dtype=np.float32)
        if not len(self.classes_):
            return [NOBODY_ENROLLED] * len(rows)
        return [judge(self._matcher(), self.classes_, row) for row in rows]

    def predict(self, X: ArrayLike, *, sequence: ArrayLike | None = None) -> np.ndarray:
        """Return each row's name.

        Parameters
        ----------
        X : array-like of shape (n, d)
        sequence : array-like of shape (n,), optional
            An id for each row's video. With it, the earlier rows of a run of equal ids count too.

        Returns
        -------
        ndarray of shape (n,)
            From `classes_`, or `unknown_label` if that is set.
        """
        if self.unknown_label is None:
            best = self.predict_proba(X, sequence=sequence).argmax(axis=1)
            return self.classes_[best]
        best = self._probabilities(X, sequence, open_set=True).argmax(axis=1)
        labels = [*self.classes_.tolist(), self.unknown_label]
        is_mixed = len({isinstance(label, str) for label in labels}) > 1
        return np.array(labels, object if is_mixed else None)[best]

    def predict_proba(self, X: ArrayLike, *, sequence: ArrayLike | None = None) -> np.ndarray:
        """Return the probabilities of `classes_`, given that each row is of one of them.

        Parameters
        ----------
        X : array-like of shape (n, d)
        sequence : array-like of shape (n,), optional
            An id for each row's video. With it, the earlier rows of a run of equal ids count too.

        Returns
        -------
        ndarray of shape (n, p)
        """
        return self._probabilities(X, sequence, open_set=False)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sequence: ArrayLike | None = None,
    ) -> float:
        """Return the share of rows that `predict` names rightly.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : array-like of shape (n,)
            The true names.
        sample_weight : array-like of shape (n,), optional
        sequence : array-like of shape (n,), optional
            An id for each row's video. With it, the earlier rows of a run of equal ids count too.

        Returns
        -------
        float
        """
        names = self.predict(X, sequence=sequence_in_pipeline(self) if sequence is None else sequence)
        is_right = names == validate_per_row(column_or_1d(y), len(names), "y")
        return float(np.average(is_right, weights=validate_weights(sample_weight, len(names))))

    def stream(self) -> IdentityStream:
        """Return a stream whose ``update(x)`` gives the `Identity` in one video, rejecting strangers.

        Returns
        -------
        IdentityStream
        """
        check_is_fitted(self)
        return IdentityStream(self)

    @property
    def manifolds_(self) -> list[OnlinePoseManifold]:
        return self.views_[0].manifolds

    @property
    def threshold_(self) -> float:
        return self._matcher().threshold

    @property
    def calibration_(self) -> Calibration | None:
        return self.views_[0].calibration if len(self.views_) == 1 and self.scoring == "contrast" else None

    @one_blas_thread
    def _fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sequence: ArrayLike | None,
        feature_names: FeatureNames,
        sample_weight: ArrayLike | None,
    ) -> Self:
        with unchanged_on_error(self):
            rows = validate_rows(self, X, reset=True, dtype=np.float32)
            names, kinds = _validate_names(y, len(rows)), self._column_kinds(feature_names, rows)
            self.prior_ = resolve_prior(
                self.prior, rows, (kinds[0] or None) if len(set(kinds)) == 1 else None
            )
            self.classes_, self.views_ = (
                names[:0],
                split_into_views(rows, kinds, self.prior_, self.calibration),
            )
            return self._enrol(rows, names, sequence, sample_weight)

    def _column_kinds(self, names: FeatureNames, rows: np.ndarray) -> np.ndarray:
        width = self.n_features_in_
        if callable(names):
            names = names()
        if names is None:
            names = self.feature_names_in_ if hasattr(self, "feature_names_in_") else names_in_pipeline(self)
        if names is None:
            return unnamed_kinds(rows)
        if isinstance(names, str):
            names = column_names(names, width)
        if np.shape(names) != (width,):
            raise ValueError(
                f"feature_names needs a name for each of the {width} columns; got {np.size(names)}."
            )
        kinds = column_kinds(names)
        return kinds if any(kinds) else unnamed_kinds(rows)

    def _people(self) -> list[dict[Any, OnlinePoseManifold]]:
        """Return each view's manifolds by name."""
        return [dict(zip(self.classes_.tolist(), view.manifolds, strict=True)) for view in self.views_]

    def _holding(self, everyone: list[dict[Any, OnlinePoseManifold]], dtype: type | None = None) -> Self:
        names = sorted(everyone[0])
        views = [
            view.holding([people[name] for name in names])
            for view, people in zip(self.views_, everyone, strict=True)
        ]
        self.classes_, self.views_ = np.array(names, dtype or self.classes_.dtype.type), views
        return self

    def _check_enrolled(self, name: object) -> None:
        check_is_fitted(self)
        if name not in self.classes_.tolist():
            raise ValueError(f"{name!r} is not enrolled.")

    def _check_kind_of_name(self, name: object) -> None:
        if len(self.classes_) and isinstance(known := self.classes_.item(0), str) != isinstance(name, str):
            raise ValueError(f"Names are all text or all numbers; got {name!r} after {known!r}.")

    def _enrol(
        self, rows: np.ndarray, names: np.ndarray, sequence: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> Self:
        self._check_parameters()
        self._check_kind_of_name(names.item(0))
        starts = run_starts(len(rows), y=names, sequence=sequence)
        ids = None if sequence is None else np.asarray(sequence)
        weights = np.array(validate_weights(sample_weight, len(rows)))
        runs_of: dict[Any, list[np.ndarray]] = {}
        for run in np.split(np.arange(len(rows)), np.flatnonzero(starts)[1:]):
            runs_of.setdefault(names.item(run[0]), []).append(run)
        everyone = self._people()
        for view, people in zip(self.views_, everyone, strict=True):
            part = rows.take(view.columns, axis=1)
            for name, runs in runs_of.items():
                people[name] = self._learn(view, people.get(name), part, runs, ids, weights)
        dtype = np.result_type(self.classes_, names) if len(self.classes_) else names.dtype
        return self._holding(everyone, dtype.type)

    def _learn(
        self,
        view: View,
        earlier: OnlinePoseManifold | None,
        rows: np.ndarray,
        runs: list[np.ndarray],
        ids: np.ndarray | None,
        weights: np.ndarray,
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
            if (weights != 1).any():
                raise ValueError('learning="batch" takes no sample_weight for a new person.')
            run_numbers = np.repeat(np.arange(len(runs)), list(map(len, runs)))
            manifold.fit(rows[np.concatenate(runs)], sequence=run_numbers)
            manifold.last_sequence_ = None if ids is None else ids.item(runs[-1][-1])
            return manifold
        for number, run in enumerate(runs):
            if number:
                manifold.last_pose_ = None
            manifold.partial_fit(
                rows[run], sequence=None if ids is None else ids[run], sample_weight=weights[run]
            )
        return manifold

    def _matcher(self) -> Matcher:
        check_is_fitted(self)
        return Matcher(self.views_, self._options())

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
                evidence = Evidence(self.views_, options, open_set, in_video=sequence is not None)
            result[t] = evidence.update(row)
        return result

    def _check_parameters(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(getattr(self, name), name, choices)
        check_positive(self.frame_rate, "frame_rate")
        check_rejection(self.threshold, self.false_accept_rate)

    def _options(self) -> Options:
        self._check_parameters()
        return Options(
            self.scoring,
            self.transitions,
            self.occlusion_weights,
            self.frame_rate,
            self.threshold,
            self.false_accept_rate,
        )


def check_rejection(threshold: object, false_accept_rate: object) -> None:
    """Refuse a threshold that is no number, or a rate that is no share."""
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise ValueError(f"threshold must be a finite number; got {threshold!r}.")
    rate = false_accept_rate
    if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) < 1):
        raise ValueError(f"false_accept_rate is a share between 0 and 1, such as 0.001; got {rate!r}.")


def _validate_names(y: ArrayLike | None, n_rows: int) -> np.ndarray:
    if y is None:
        raise ValueError("ManifoldRecognizer requires y to be passed, but the target y is None.")
    names = validate_per_row(column_or_1d(y, warn=True), n_rows, "y")
    if names.dtype.kind not in "Uiub":
        check_classification_targets(names)
    # Text from a table comes as objects, which a model file cannot hold.
    return np.array(names.tolist()) if names.dtype == object else names
