"""What one frame says of each person, in one group of columns.

Features are far from independent, so LK equation 4 would be wildly overconfident. The gains here turn
scores into log-likelihoods whose probabilities come out about right.
"""

import heapq
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..features import TEXTURE
from ._calibration import Calibration, TextureRule, shipped
from ._kernels import filter_poses
from ._occlusion import CellWeights
from ._views import View

# Log-likelihood for a squared contrast, for a unit of any other score, and between one person's poses.
_CONTRAST_GAIN = 110.0
_GAIN = 27.0
_POSE_GAIN = 30.0
# A frame that moves the occlusion weights by this much on average is scored again with the new ones.
_RESCORING_CHANGE = 0.1

# For columns that nothing was fitted on: a match has this contrast where one person is enrolled, and this
# lead over the runner-up where many are.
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

# A still has no other frames to correct it, so it needs more than a frame of video does.
_STILL_FALSE_ACCEPT_RATE = 0.01


@dataclass(frozen=True)
class Options:
    """The recogniser's parameters that bear on scoring."""

    scoring: str
    transitions: bool
    occlusion_weights: bool
    frame_rate: float
    threshold: float | None
    false_accept_rate: float | None


class EmbeddingWatcher:
    """Scores a calibrated embedding by its cosine with each person's poses.

    Attributes
    ----------
    gain : float
        Log odds for a unit of match score.
    """

    def __init__(self, view: View, calibration: Calibration) -> None:
        self.view, self.calibration, self.gain = view, calibration, calibration.gain

    def observe(self, row: np.ndarray, interval: float) -> np.ndarray:
        """Return each person's log-likelihood."""
        self.scores = self.view.templates.scores(row)
        return self.gain * self.scores.max(axis=1)

    def pose_of(self, person: int) -> int:
        """Return the index of a person's likeliest pose."""
        return int(self.scores[person].argmax())

    def match(self) -> float:
        """Return the match score of the last frame's best person."""
        return float(self.scores.max())

    def threshold(self, false_accept_rate: float | None, in_video: bool) -> float:
        """Return the match score that this share of strangers reach, or the default."""
        return self.calibration.threshold(len(self.view.manifolds), false_accept_rate)


class ContrastWatcher:
    """Scores any other columns against the gallery, carrying poses and occlusion weights between frames.

    Its match scores are log odds against a stranger.
    """

    gain = 1.0

    def __init__(self, view: View, options: Options) -> None:
        self.view, self.gallery = view, view.gallery
        self.uses_contrast = options.scoring == "contrast" and self.gallery.has_contrast
        self.uses_weights = options.occlusion_weights and view.n_cells > 1
        self.uses_rule = self.uses_contrast and view.kind == TEXTURE.name and view.prior is not None
        self.transitions = self.gallery.transitions if options.transitions else self.gallery.free_transitions
        self.poses = self.gallery.free_transitions[:, 0].copy()
        self.cells = CellWeights(view.n_cells)

    def observe(self, row: np.ndarray, interval: float) -> np.ndarray:
        """Return each person's log-likelihood, `interval` seconds after the last frame; infinity if none."""
        gallery, is_first, self.row = self.gallery, interval == math.inf, row
        score = gallery.contrast_of(row) if self.uses_contrast else partial(gallery.closeness, row)
        transitions = gallery.free_transitions if is_first else self.transitions
        before = self.poses.copy()
        self.scores, order = filter_poses(score(self.cells.weights), transitions, _POSE_GAIN, self.poses)
        self.best = int(self.scores.argmax())
        self.residual = gallery.residual(row, self.best, self.pose_of(self.best))
        if self.uses_weights:
            change = self.cells.update(row, self.residual, gallery.precisions, interval)
            if change > _RESCORING_CHANGE:
                self.poses = before
                self.scores, order = filter_poses(score(self.cells.weights), transitions, _POSE_GAIN, before)
        if self.uses_contrast:
            return order + _CONTRAST_GAIN * gallery.distinctness(row) * np.maximum(self.scores, 0) ** 2
        return order + _GAIN * self.scores

    def pose_of(self, person: int) -> int:
        """Return the index of a person's likeliest pose."""
        return int(self.poses[person].argmax())

    def match(self) -> float:
        """Return the log odds of the last frame's best person against a stranger."""
        if not self.uses_rule:
            return self._unfitted_match()
        return float(
            shipped(TextureRule, TEXTURE.name).weights[int(len(self.scores) > 1)] @ self.match_cues()
        )

    def threshold(self, false_accept_rate: float | None, in_video: bool) -> float:
        """Return the match score that this share of strangers' frames reach, or the default."""
        if false_accept_rate is None and (in_video or not self.uses_rule):
            return 0.0
        if not self.uses_rule:
            raise ValueError(
                "false_accept_rate needs SFace's columns, texture-1 with a prior, or a calibration from "
                "fit_calibration. For these columns set threshold instead."
            )
        return shipped(TextureRule, TEXTURE.name).threshold(false_accept_rate or _STILL_FALSE_ACCEPT_RATE)

    def match_cues(self) -> list[float]:
        """Return what `TextureRule` weighs of the last frame's best person. The view needs a prior."""
        assert self.view.prior is not None
        person, generic = self.view.manifolds[self.best], self.view.prior.subspaces
        best, runner_up = self._leaders()
        distance = self._distance()
        n_components = min(self.gallery.n_components, generic.components.shape[1])
        from_prior = generic.distance(
            self.row[None].astype(generic.means.dtype), self.pose_of(self.best), n_components
        )
        nearer = math.log((from_prior + _TINY) / distance)
        familiar = math.log((person.mean_distance_ + _TINY) / distance)
        brevity, fewness = person.n_samples_seen_**-0.5, 1 / len(self.scores)
        runner_up = max(runner_up, 0.0)
        return [
            1.0,
            brevity,
            best,
            runner_up,
            nearer,
            familiar * (1 - brevity),
            best * brevity,
            nearer * brevity,
            fewness,
            runner_up * fewness,
        ]

    def _unfitted_match(self) -> float:
        """With nobody to compare with, go by the distance to the person against theirs at enrolment.

        The more others there are, a prior counting as one, the more contrast counts.
        """
        person = self.view.manifolds[self.best]
        unfamiliarity = math.log(self._distance() / (_FAMILIAR_DISTANCE * person.mean_distance_ + _TINY))
        if person.n_samples_seen_ == 1:  # The one distance that it knows is from the prior.
            unfamiliarity = _MOST_UNFAMILIAR
        margin = -_FAMILIARITY_WEIGHT * min(unfamiliarity, _MOST_UNFAMILIAR)
        if self.uses_contrast:
            best, runner_up = self._leaders()
            lead = _LEAD * min(_CROWD / len(self.scores), 1.0) ** _CROWD_EXPONENT
            needed = _blend(_LONE_CONTRAST, runner_up + lead, len(self.scores) - 1)
            margin = _blend(margin, best - needed, self.gallery.n_others)
        return _GAIN * margin

    def _leaders(self) -> list[float]:
        return heapq.nlargest(2, [*self.scores.tolist(), -1.0])

    def _distance(self) -> float:
        return float(self.residual @ self.residual) + _TINY


def watcher_of(view: View, options: Options) -> EmbeddingWatcher | ContrastWatcher:
    """Return what scores `view`."""
    if options.scoring == "contrast" and (calibration := view.calibration):
        return EmbeddingWatcher(view, calibration)
    return ContrastWatcher(view, options)


def _blend(first: float, second: float, count: int) -> float:
    """Move from `first` towards `second` as `count` grows."""
    return first + (second - first) * count / (count + _HALF_WAY_COUNT)
