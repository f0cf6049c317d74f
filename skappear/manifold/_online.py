"""The probabilistic appearance manifold of LK section 3: pose subspaces and the transitions between them."""

from numbers import Integral
from typing import ClassVar, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_scalar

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
from ..features import column_kinds
from ._incremental import check_subspace_parameters
from ._poses import cluster_poses, free_pose, mean_exemplars, merge_poses, nearest_pose
from ._prior import PosePrior, resolve_prior
from ._subspaces import Subspaces
from ._synthesis import synthesize

_STRATEGIES = ("synthesis", "nearest", "own-frames")

# Synthetic rows stop once they have faded to this weight (LK footnote 2).
_FADED = 1e-3
# Fewer rows than this say too little about how far apart ordinary rows lie.
_ROWS_BEFORE_SECOND_POSE = 4


class OnlinePoseManifold(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """One object's appearance as a subspace for each pose, learned frame by frame at constant memory.

    `partial_fit` learns online: from `prior` as in the paper, or with none by opening poses as it meets
    them. Without a prior, `fit` is the paper's batch training, and `to_prior` makes its result a prior.

    Parameters
    ----------
    n_poses : int
        The number of poses, or online the most; a prior or the labels given to `fit` override it.
    n_components, n_spare, forgetting
        As in `IncrementalSubspace`, for each pose. A pose forgets only as it learns.
    prior : None, "face" or PosePrior
    prior_weight : float
        How many frames each of the prior's poses counts as.
    strategy : {"synthesis", "nearest", "own-frames"}
        How a prior is updated (LK section 3.5): every pose, the others with synthetic rows; the frame's
        pose alone; or not at all, the prior only naming the pose of subspaces that start empty.
    n_neighbors : int
        K of LK equation 5.
    synthesis_half_life : float
        Frames after which a synthetic row's weight, at first that of a real one, has halved.
    novelty : float
        With no prior, a row opens a pose if it lies this many times further (squared) from every pose's
        mean than rows usually lie from their own.
    random_state : int, RandomState or None
        Seeds K-means.

    Attributes
    ----------
    poses_ : (m,)
        The poses' labels, in the order of every axis of length m.
    subspaces_ : Subspaces
        A pose that is not open yet has a count of zero.
    transition_matrix_ : (m, m)
        Row j holds the next pose's probabilities after pose j, from `transition_counts_`.
    exemplars_ : (m, q, d)
        Mean rows by pose and person, from the prior or from `fit`'s `subject`.
    mean_distance_ : float
        Mean squared distance of the rows to their poses, online each taken before it was learned.
    last_pose_ : int or None
        The index of the last row's pose.
    opens_poses_ : bool
        Whether `partial_fit` may open and merge poses: not if a prior, `y` or `subject` has settled them.
    prior_ : PosePrior or None
    n_components_, n_samples_seen_ : int

    References
    ----------
    K.-C. Lee and D. Kriegman, "Online Learning of Probabilistic Appearance Manifolds for Video-based
    Recognition and Tracking", CVPR 2005.

    Examples
    --------
    >>> import numpy as np
    >>> rows = np.random.default_rng(0).normal(size=(40, 8)) + 10 * np.repeat([[0], [1]], 20, axis=0)
    >>> manifold = OnlinePoseManifold(n_poses=2, n_components=2).fit(rows)
    >>> np.bincount(manifold.predict(rows)).tolist()
    [20, 20]
    """

    subspaces_: Subspaces
    transition_counts_: np.ndarray
    mean_distance_: float
    distance_count_: float
    n_samples_seen_: int
    last_sequence_: object

    __metadata_request__fit: ClassVar = {"subject": True, "sequence": True}
    __metadata_request__partial_fit: ClassVar = {"sequence": True}
    __metadata_request__predict: ClassVar = {"sequence": True}
    __metadata_request__predict_proba: ClassVar = {"sequence": True}

    def __init__(
        self,
        n_poses: int = 5,
        n_components: int = 10,
        *,
        prior: PosePrior | str | None = None,
        prior_weight: float = 30.0,
        strategy: str = "synthesis",
        n_neighbors: int = 5,
        synthesis_half_life: float = 25.0,
        n_spare: int = 2,
        forgetting: float = 0.0,
        novelty: float = 1.8,
        random_state: int | RandomState | None = 0,
    ) -> None:
        self.n_poses = n_poses
        self.n_components = n_components
        self.prior = prior
        self.prior_weight = prior_weight
        self.strategy = strategy
        self.n_neighbors = n_neighbors
        self.synthesis_half_life = synthesis_half_life
        self.n_spare = n_spare
        self.forgetting = forgetting
        self.novelty = novelty
        self.random_state = random_state

    @one_blas_thread
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        subject: ArrayLike | None = None,
        sequence: ArrayLike | None = None,
    ) -> Self:
        """Start afresh and learn rows: in a batch, or online from the prior.

        Parameters
        ----------
        X : array-like of shape (n, d)
            In time order.
        y : array-like of shape (n,), optional
            Each row's pose, in place of K-means or the estimate.
        subject : array-like of shape (n,), optional
            Each row's person, for the exemplars that synthesis needs.
        sequence : array-like of shape (n,), optional
            Each row's video. No transition is counted where it or `subject` changes.

        Returns
        -------
        self
        """
        with unchanged_on_error(self):
            rows = validate_rows(self, X, reset=True)
            starts = run_starts(len(rows), subject=subject, sequence=sequence)
            if self.prior is None:
                self._fit_batch(rows, y, subject, starts)
            else:
                self._start(rows, y)
                self._learn(rows, self._pose_indices(y, len(rows)), [1.0] * len(rows), starts)
            self._continue_sequence(sequence)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        sequence: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn further rows (LK section 3.4).

        Parameters
        ----------
        X : array-like of shape (n, d)
            In time order.
        y : array-like of shape (n,), optional
            Poses from `poses_`, in place of the estimates.
        sequence : array-like of shape (n,), optional
            Each row's video. The rows continue the last call's, except where this changes.
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        self
        """
        if not hasattr(self, "subspaces_"):
            with unchanged_on_error(self):
                self._start(validate_rows(self, X, reset=True), y)
                return self.partial_fit(X, y, sequence=sequence, sample_weight=sample_weight)
        rows = self._rows(X)
        poses, weights = self._pose_indices(y, len(rows)), validate_weights(sample_weight, len(rows))
        if not (any(weights) or self.subspaces_.counts.any()):
            raise ValueError("The first rows cannot all have a sample_weight of zero.")
        starts = run_starts(len(rows), sequence=sequence)
        starts[0] = not self._continue_sequence(sequence)
        self._learn(rows, poses, weights, starts)
        return self

    def predict(self, X: ArrayLike, *, sequence: ArrayLike | None = None) -> np.ndarray:
        """Return each row's most probable pose, from `poses_`.

        Parameters
        ----------
        X : array-like of shape (n, d)
        sequence : array-like of shape (n,), optional
            An id for each row's video. With it, the earlier rows of a run of equal ids count too.

        Returns
        -------
        ndarray of shape (n,)
        """
        best = self.predict_proba(X, sequence=sequence).argmax(axis=1)
        return self.poses_[best]

    def predict_proba(self, X: ArrayLike, *, sequence: ArrayLike | None = None) -> np.ndarray:
        """Return the poses' probabilities (LK equation 3).

        Parameters
        ----------
        X : array-like of shape (n, d)
        sequence : array-like of shape (n,), optional
            An id for each row's video. With it, the earlier rows of a run of equal ids count too.

        Returns
        -------
        ndarray of shape (n, m)
        """
        scores = self.pose_log_likelihood(X)
        probabilities = softmax(scores, axis=1)
        if sequence is not None:
            transitions = self.transition_matrix_
            with np.errstate(divide="ignore"):
                for t in np.flatnonzero(~run_starts(len(scores), sequence=sequence)):
                    probabilities[t] = softmax(scores[t] + np.log(probabilities[t - 1] @ transitions))
        return probabilities

    def pose_log_likelihood(self, X: ArrayLike) -> np.ndarray:
        """Return the log of LK equation 4 for each row and pose.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, m)
        """
        rows = self._rows(X)
        return self.subspaces_.log_likelihood(*self.subspaces_.project(rows, self.n_components_), self.noise_)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Return each row's log-likelihood, with the open poses equally likely.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n,)
        """
        scores = self.pose_log_likelihood(X)
        return logsumexp(scores, axis=1) - np.log(np.count_nonzero(self.subspaces_.counts))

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

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return each row's distances to the poses' subspaces.

        Parameters
        ----------
        X : array-like of shape (n, d)

        Returns
        -------
        ndarray of shape (n, m)
            A pose that is not open gets the row's largest distance.
        """
        rows = self._rows(X)
        distances = np.sqrt(self.subspaces_.project(rows, self.n_components_)[1])
        is_open = self.subspaces_.counts > 0
        return np.where(is_open, distances, distances[:, is_open].max(axis=1, keepdims=True))

    def to_prior(self, recipe: str | None = None, citation: str = "") -> PosePrior:
        """Return the open poses and their exemplars as a prior.

        Parameters
        ----------
        recipe : str, optional
            The features' name; by default, what the columns' names or the prior declare.
        citation : str, optional
            Credit for the data.

        Returns
        -------
        PosePrior
        """
        check_is_fitted(self)
        is_open = self.subspaces_.counts > 0
        recipe = recipe or self._declared_recipe() or (self.prior_.recipe if self.prior_ else None)
        return PosePrior(
            self.subspaces_[is_open], self.exemplars_[is_open], self.poses_[is_open], recipe, citation
        )

    def merge(self, other: "OnlinePoseManifold") -> Self:
        """Add all that another manifold has learned.

        Poses that a prior or labels have named are merged by name. Others join their nearest.

        Parameters
        ----------
        other : OnlinePoseManifold
            Of the same object, with the same parameters.

        Returns
        -------
        self
        """
        both, m = Subspaces.concatenate([self.subspaces_, other.subspaces_]), len(self.poses_)
        transitions = block_diag(self.transition_counts_, other.transition_counts_)
        for source in (m + np.flatnonzero(other.subspaces_.counts)).tolist():
            target = source - m
            if self.opens_poses_:
                row = both.means[source : source + 1]
                has_room = not both.counts[:m].all()
                target = (
                    int(both.counts[:m].argmin())
                    if has_room
                    else nearest_pose(both[:m], row, both.counts[source])[0]
                )
            merge_poses(both, transitions, source, target)
        self.subspaces_, self.transition_counts_ = both[list(range(m))], transitions[:m, :m].copy()
        self.distance_count_ += other.distance_count_
        share = other.distance_count_ / (self.distance_count_ or 1)
        self.mean_distance_ += share * (other.mean_distance_ - self.mean_distance_)
        self.n_samples_seen_ += other.n_samples_seen_
        return self

    @property
    def transition_matrix_(self) -> np.ndarray:
        # One imagined transition to each open pose is the paper's uniform start.
        counts = (self.transition_counts_ + 1) * (self.subspaces_.counts > 0)
        return counts / counts.sum(axis=1, keepdims=True)

    @property
    def exemplars_(self) -> np.ndarray:
        # A gallery's many manifolds share their prior's.
        return self.prior_.exemplars if self.prior_ else self._own_exemplars

    @property
    def noise_(self) -> np.ndarray:
        """ρ for each pose, floored by `mean_distance_`: a pose with few rows fits them too well."""
        discarded = max(self.n_features_in_ - self.n_components_, 1)
        return self.subspaces_.noise(self.n_components_, self.mean_distance_ / discarded)

    @property
    def _n_features_out(self) -> int:
        return len(self.poses_)

    def _declared_recipe(self) -> str | None:
        kinds = set(column_kinds(getattr(self, "feature_names_in_", [])).tolist())
        return (kinds.pop() or None) if len(kinds) == 1 else None

    def _check_parameters(self) -> None:
        check_subspace_parameters(self.n_components, self.n_spare, self.forgetting)
        for name in "n_poses", "n_neighbors":
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name in "prior_weight", "synthesis_half_life", "novelty":
            check_positive(getattr(self, name), name)
        check_choice(self.strategy, "strategy", _STRATEGIES)

    def _rows(self, X: ArrayLike) -> np.ndarray:
        if not hasattr(self, "subspaces_"):
            check_is_fitted(self)
        return validate_rows(self, X, dtype=self.subspaces_.means.dtype.type)

    def _pose_indices(self, y: ArrayLike | None, n_rows: int) -> list[int | None]:
        if y is None:
            return [None] * n_rows
        known, labels = self.poses_.tolist(), validate_per_row(y, n_rows, "y").tolist()
        if unknown := [label for label in labels if label not in known]:
            raise ValueError(f"y gives each row's pose, one of {known}; got {unknown[0]!r}.")
        return [known.index(label) for label in labels]

    def _continue_sequence(self, sequence: ArrayLike | None) -> bool:
        """Note the last id of `sequence`, and return whether its first continues the one noted before."""
        if sequence is None:
            return True
        ids = np.asarray(sequence).tolist()
        previous, self.last_sequence_ = self.last_sequence_, ids[-1]
        return ids[0] == previous

    def _start(self, rows: np.ndarray, y: ArrayLike | None, labels: np.ndarray | None = None) -> None:
        """Set the state before any row: the prior's, or else empty subspaces."""
        self._check_parameters()
        d = rows.shape[1]
        k = min(self.n_components + self.n_spare, d)
        self.n_components_ = int(min(self.n_components, d))
        self.prior_ = resolve_prior(self.prior, rows, self._declared_recipe())
        # Poses that someone has named must not be merged.
        self.opens_poses_ = self.prior_ is None and y is None
        if self.prior_:
            self.poses_ = self.prior_.poses
        else:
            self.poses_ = np.arange(self.n_poses) if labels is None else labels
        if self.prior_ and self.strategy != "own-frames":
            self.subspaces_ = self.prior_.subspaces.resized(k, rows.dtype)
            self.subspaces_.counts[:] = self.prior_weight
        else:
            self.subspaces_ = Subspaces.empty(len(self.poses_), k, d, rows.dtype)
        self._own_exemplars = np.empty((len(self.poses_), 0, d), rows.dtype)
        self.transition_counts_ = np.zeros((len(self.poses_), len(self.poses_)))
        self.mean_distance_, self.distance_count_, self.n_samples_seen_ = 0.0, 0.0, 0
        self.last_pose_: int | None = None
        self.last_sequence_ = None

    def _fit_batch(
        self, rows: np.ndarray, y: ArrayLike | None, subject: ArrayLike | None, starts: np.ndarray
    ) -> None:
        if y is None:
            self._start(rows, y)
            poses = cluster_poses(rows, self.n_poses, self.random_state)
        else:
            labels, poses = np.unique(validate_per_row(y, len(rows), "y"), return_inverse=True)
            self._start(rows, y, np.array(labels.tolist()))
        groups = [rows[poses == pose] for pose in range(len(self.poses_))]
        self.subspaces_ = Subspaces.from_groups(groups, self.subspaces_.components.shape[1])
        if subject is not None:
            self._own_exemplars = mean_exemplars(rows, poses, np.asarray(subject), self.subspaces_.means)
            self.opens_poses_ = False  # The exemplars belong to these poses.
        np.add.at(self.transition_counts_, (poses[:-1], poses[1:]), ~starts[1:])
        distances = self.subspaces_.project(rows, self.n_components_)[1]
        self.mean_distance_ = float(distances[np.arange(len(rows)), poses].mean())
        self.distance_count_, self.n_samples_seen_ = float(len(rows)), len(rows)
        self.last_pose_ = int(poses[-1])

    def _learn(
        self, rows: np.ndarray, poses: list[int | None], weights: list[float], starts: np.ndarray
    ) -> None:
        for t, weight in enumerate(weights):
            if starts[t]:
                self.last_pose_ = None
            if weight > 0:
                self._learn_row(rows[t : t + 1], poses[t], weight)

    def _learn_row(self, row: np.ndarray, pose: int | None, weight: float) -> None:
        if pose is None:
            pose = self._find_or_open_pose(row, weight) if self.opens_poses_ else self._estimate_pose(row)
        if self.subspaces_.counts[pose] > 0:
            self.distance_count_ = (1 - self.forgetting) * self.distance_count_ + weight
            change = self.subspaces_.distance(row, pose, self.n_components_) - self.mean_distance_
            self.mean_distance_ += change * weight / self.distance_count_

        rows, weights = row, np.zeros(len(self.poses_))
        fading = 0.5 ** (self.n_samples_seen_ / self.synthesis_half_life)
        if self.prior_ and self.strategy == "synthesis" and self.exemplars_.size and fading > _FADED:
            rows = synthesize(row, pose, self.exemplars_, self.n_neighbors)
            weights.fill(weight * fading)
        weights[pose] = weight
        self.subspaces_.update(rows, weights, self.forgetting)

        if self.last_pose_ is not None:
            self.transition_counts_[self.last_pose_, pose] += weight
        self.last_pose_ = pose
        self.n_samples_seen_ += 1

    def _estimate_pose(self, row: np.ndarray) -> int:
        """LK equations 1 and 3."""
        if self.prior_ and self.strategy == "own-frames":
            judge = self.prior_.subspaces
            size = min(self.n_components_, judge.components.shape[1])
            noise = judge.noise(size)
        else:
            judge, size, noise = self.subspaces_, self.n_components_, self.noise_
        scores = judge.log_likelihood(*judge.project(row, size), noise)[0]
        if self.last_pose_ is not None:
            scores += np.log1p(self.transition_counts_[self.last_pose_])
        return int(scores.argmax())

    def _find_or_open_pose(self, row: np.ndarray, weight: float) -> int:
        """An online counterpart of K-means. LK leaves learning with no prior as future work."""
        subspaces = self.subspaces_
        if self.n_samples_seen_ == 0:
            return 0
        pose, cost = nearest_pose(subspaces, row, weight)
        usual_cost = subspaces.counts @ subspaces.total_variances / subspaces.counts.sum()
        may_open = len(subspaces) > 1 and self.n_samples_seen_ >= _ROWS_BEFORE_SECOND_POSE
        if may_open and cost > self.novelty * usual_cost:
            pose, self.last_pose_ = free_pose(subspaces, self.transition_counts_, self.last_pose_)
        return pose
