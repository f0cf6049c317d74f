"""What the frames of one video say about who is in it."""

import math
from dataclasses import dataclass

import numpy as np

from ._gallery import Gallery
from ._kernels import filter_identity, filter_poses
from ._occlusion import update_weights
from ._views import View

# Log-likelihood per unit of score. Features are far from independent, so this is far below what
# LK equation 4 would give; it is set so that a single frame's probabilities are calibrated.
_SHARPNESS = 1.2
_POSE_SHARPNESS = 2.0
# Frames closer together than this, in seconds, partly repeat each other's evidence.
_INDEPENDENT_AFTER = 0.08
_IDENTITY_MEMORY_SECONDS = 2.0
_OCCLUSION_MEMORY_SECONDS = 0.18
# The chance per second that the subject is suddenly someone else.
_SWITCH_RATE = 1e-3
# No frame counts for more than this many units of score against anyone, so a ruined one decides nothing.
_WORST_LOSS = 8.0

# A stranger's best contrast is about this, in each view.
_STRANGER_CONTRAST = 5.5
_RUNNER_UP_MARGIN = 1.0
# A person's own frames lie up to this many times as far (squared) as theirs did at enrolment.
_FAMILIAR_DISTANCE = 1.1
_FAMILIARITY_GAIN = 20.0
# With this many other people to compare with, contrast and familiarity have an equal say.
_OTHERS_FOR_HALF_SAY = 2.0


@dataclass(frozen=True)
class Options:
    """The recogniser's parameters that bear on scoring."""

    scoring: str
    transitions: bool
    occlusion_weights: bool
    frame_rate: float


class _Watcher:
    """One view's pose probabilities (LK's recognition filter) and occlusion weights, carried over time."""

    def __init__(self, view: View, options: Options) -> None:
        self.view, self.options = view, options
        gallery = view.gallery
        self.uses_contrast = options.scoring == "contrast" and gallery.has_contrast
        self.poses = gallery.free_transitions[:, 0].copy()
        self.misses, self.weights = np.zeros(view.n_cells), np.ones(view.n_cells, np.float32)

    def observe(self, row: np.ndarray, interval: float) -> np.ndarray:
        """Return each person's score. `interval` is the time since the last frame, infinite for the first."""
        gallery = self.view.gallery
        if self.options.occlusion_weights and self.view.n_cells > 1:
            if interval == math.inf:
                self._score(gallery, row, gallery.free_transitions)
                self._weigh(gallery, 0.0)
            scores = self._score(gallery, row, self._transitions(gallery, interval))
            self._weigh(gallery, math.exp(-interval / _OCCLUSION_MEMORY_SECONDS))
            return scores
        return self._score(gallery, row, self._transitions(gallery, interval))

    def _transitions(self, gallery: Gallery, interval: float) -> np.ndarray:
        follows_on = self.options.transitions and interval < math.inf
        return gallery.transitions if follows_on else gallery.free_transitions

    def _score(self, gallery: Gallery, row: np.ndarray, transitions: np.ndarray) -> np.ndarray:
        by_pose = (gallery.contrasts if self.uses_contrast else gallery.closeness)(row, self.weights)
        self.scores = filter_poses(by_pose, transitions, _POSE_SHARPNESS, self.poses)
        self.best = int(self.scores.argmax())
        self.residual = gallery.residual(row, self.best, self.pose_of(self.best))
        return self.scores

    def _weigh(self, gallery: Gallery, memory: float) -> None:
        update_weights(self.residual, gallery.precisions, memory, self.misses, self.weights)

    def pose_of(self, person: int) -> int:
        return int(self.poses[person].argmax())

    def unfamiliarity(self) -> float:
        manifold = self.view.manifolds[self.best]
        return math.log((float(self.residual @ self.residual) + 1e-30) / (manifold.mean_distance_ + 1e-30))

    def stranger_score(self) -> float:
        """Return the score that the last frame gives to someone who is not enrolled."""
        best = self.scores[self.best]
        margin = _FAMILIARITY_GAIN * (math.log(_FAMILIAR_DISTANCE) - self.unfamiliarity())
        if self.uses_contrast:
            n_others = self.view.gallery.n_others
            say = n_others / (n_others + _OTHERS_FOR_HALF_SAY)
            margin = say * (best - _STRANGER_CONTRAST) + (1 - say) * max(margin, -_WORST_LOSS)
        return best - margin


class Evidence:
    """The probability of each enrolled person and, if `open_set`, last of all that of a stranger."""

    def __init__(self, views: list[View], options: Options, open_set: bool) -> None:
        self.views, self.options, self.open_set = views, options, open_set
        self.watchers = [_Watcher(view, options) for view in views]
        n_people = len(views[0].manifolds)
        self.start = np.full(n_people + open_set, 1 / n_people / (1 + open_set))
        self.start[n_people:] = 0.5
        self.belief = self.start.copy()
        self.has_begun = False

    def update(self, row: np.ndarray, interval: float | None = None) -> np.ndarray:
        """Take the next frame's `row` ``(d,)``, `interval` seconds after the last; return the probabilities."""
        interval = (interval or 1 / self.options.frame_rate) if self.has_begun else math.inf
        self.has_begun = True
        scores = np.zeros(len(self.belief))
        for watcher in self.watchers:
            part = row if len(self.watchers) == 1 else row[watcher.view.columns]
            scores[: len(watcher.poses)] += watcher.observe(part, interval)
            if self.open_set:
                scores[-1] += watcher.stranger_score()
        gain = _SHARPNESS * min(interval / _INDEPENDENT_AFTER, 1.0)
        memory, switch = math.exp(-interval / _IDENTITY_MEMORY_SECONDS), -math.expm1(-interval * _SWITCH_RATE)
        filter_identity(self.belief, gain * scores, self.start, memory, switch)
        return self.belief
