"""What the frames of one video say about who is in it.

Features are far from independent, so LK equation 4 would be wildly overconfident. The gains here turn
scores into log-likelihoods whose probabilities come out about right.
"""

import heapq
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ._kernels import filter_identity, filter_poses, trail_the_best
from ._occlusion import CellWeights
from ._views import View

# Log-likelihood for a squared contrast, for a unit of any other score, and between one person's poses.
_CONTRAST_GAIN = 110.0
_GAIN = 27.0
_POSE_GAIN = 30.0
# The most that a frame can count against a person, and for a stranger, so that a ruined one decides nothing.
_MOST_AGAINST_PERSON = 16.0
_MOST_FOR_STRANGER = 2.5

# Frames closer together than this partly repeat each other's evidence.
_INDEPENDENT_AFTER_SECONDS = 0.08
_IDENTITY_MEMORY_SECONDS = 1.0
# A frame that moves the occlusion weights by this much on average is scored again with the new ones.
_RESCORING_CHANGE = 0.1
# The chance of a sudden change of subject, which bounds how sure the filter gets. Evidence for a stranger
# comes slowly, so with strangers about it must stay less sure.
_SWITCHES_PER_SECOND, _SWITCHES_AMONG_STRANGERS = 1e-12, 1e-5

# A match has this contrast where one person is enrolled, and this lead over the runner-up where many are.
_LONE_CONTRAST = 0.13
_LEAD = 0.105
# Past this many people the runner-up comes ever closer by chance, so the lead that is needed falls.
_CROWD, _CROWD_EXPONENT = 5, 0.15
# How many people it takes to move half way from a rule for none to a rule for many.
_HALF_WAY_COUNT = 0.7
# A person's own frames lie up to this many times as far (squared) as theirs did at enrolment.
_FAMILIAR_DISTANCE = 1.13
_FAMILIARITY_WEIGHT = 0.5
_MOST_UNFAMILIAR = 1.0
_TINY = 1e-37


@dataclass(frozen=True)
class Options:
    """The recogniser's parameters that bear on scoring."""

    scoring: str
    transitions: bool
    occlusion_weights: bool
    frame_rate: float


class Watcher:
    """One view's pose probabilities and occlusion weights, carried from frame to frame."""

    def __init__(self, view: View, options: Options) -> None:
        self.view, self.gallery = view, view.gallery
        self.uses_contrast = options.scoring == "contrast" and self.gallery.has_contrast
        self.uses_weights = options.occlusion_weights and view.n_cells > 1
        self.transitions = self.gallery.transitions if options.transitions else self.gallery.free_transitions
        self.poses = self.gallery.free_transitions[:, 0].copy()
        self.cells = CellWeights(view.n_cells)

    def observe(self, row: np.ndarray, interval: float) -> np.ndarray:
        """Return each person's log-likelihood, `interval` seconds after the last frame; infinity if none."""
        gallery, is_first = self.gallery, interval == math.inf
        score = gallery.contrast_of(row) if self.uses_contrast else partial(gallery.closeness, row)
        transitions = gallery.free_transitions if is_first else self.transitions
        before = self.poses.copy()
        self._filter(score(self.cells.weights), transitions)
        self.best = int(self.scores.argmax())
        self.residual = gallery.residual(row, self.best, self.pose_of(self.best))
        if self.uses_weights:
            change = self.cells.update(row, self.residual, gallery.precisions, interval)
            if change > _RESCORING_CHANGE:
                self.poses = before
                self._filter(score(self.cells.weights), transitions)
        if self.uses_contrast:
            return _CONTRAST_GAIN * gallery.distinctness(row) * np.maximum(self.scores, 0) ** 2
        return _GAIN * self.scores

    def pose_of(self, person: int) -> int:
        """Return the index of a person's likeliest pose."""
        return int(self.poses[person].argmax())

    def odds_of_match(self) -> float:
        """Return the log-likelihood ratio of the last frame's best person against a stranger.

        With nobody to compare with, it rests on the distance to that person against their distances at
        enrolment. The more others there are, a prior counting as one, the more it rests on contrast.
        """
        usual = _FAMILIAR_DISTANCE * self.view.manifolds[self.best].mean_distance_
        unfamiliarity = math.log((float(self.residual @ self.residual) + _TINY) / (usual + _TINY))
        margin = -_FAMILIARITY_WEIGHT * min(unfamiliarity, _MOST_UNFAMILIAR)
        if self.uses_contrast:
            best, runner_up = heapq.nlargest(2, [*self.scores.tolist(), -1.0])
            lead = _LEAD * min(_CROWD / len(self.scores), 1.0) ** _CROWD_EXPONENT
            needed = _blend(_LONE_CONTRAST, runner_up + lead, len(self.scores) - 1)
            margin = _blend(margin, best - needed, self.gallery.n_others)
        return _GAIN * margin

    def _filter(self, scores_by_pose: np.ndarray, transitions: np.ndarray) -> None:
        self.scores = filter_poses(scores_by_pose, transitions, _POSE_GAIN, self.poses)


class Evidence:
    """The probability of each enrolled person and, if `open_set`, last of all that of a stranger."""

    def __init__(self, views: list[View], options: Options, open_set: bool) -> None:
        self.views, self.open_set, self.frame_rate = views, open_set, options.frame_rate
        self.watchers = [Watcher(view, options) for view in views]
        self.n_people = len(views[0].manifolds)
        shares = [1 / self.n_people] * self.n_people
        self.start = np.array([*shares, 1.0]) / 2 if open_set else np.array(shares)
        self.belief = self.start.copy()
        self.n_frames = 0

    def update(self, row: np.ndarray, interval: float | None = None) -> np.ndarray:
        """Return the probabilities after the next frame's `row`, `interval` seconds after the last."""
        interval = (interval or 1 / self.frame_rate) if self.n_frames else math.inf
        self.n_frames += 1
        evidence = np.zeros(len(self.belief))
        people = evidence[: self.n_people]
        for watcher in self.watchers:
            people += watcher.observe(row if len(self.watchers) == 1 else row[watcher.view.columns], interval)
        trail_the_best(people, _MOST_AGAINST_PERSON)
        if self.open_set:
            evidence[-1] = min(-sum(watcher.odds_of_match() for watcher in self.watchers), _MOST_FOR_STRANGER)
        novelty = min(interval / _INDEPENDENT_AFTER_SECONDS, 1.0)
        memory = math.exp(-interval / _IDENTITY_MEMORY_SECONDS)
        if self.n_frames == 2:
            # The first frame had full weight only because it stood alone.
            memory *= novelty
        switch = -math.expm1(
            -interval * (_SWITCHES_AMONG_STRANGERS if self.open_set else _SWITCHES_PER_SECOND)
        )
        filter_identity(self.belief, evidence, self.start, novelty, memory, switch)
        return self.belief


def _blend(first: float, second: float, count: int) -> float:
    """Move from `first` towards `second` as `count` grows."""
    return first + (second - first) * count / (count + _HALF_WAY_COUNT)
