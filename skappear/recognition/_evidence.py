"""What the frames of one video say about who is in it."""

import math
from typing import Any

import numpy as np

from ._kernels import filter_identity, trail_the_best
from ._views import View
from ._watchers import Options, watcher_of

# The most that a frame can count against a person, and for a stranger, so that a ruined one decides nothing.
_MOST_AGAINST_PERSON = 16.0
_MOST_FOR_STRANGER = 2.5

# Frames closer together than this partly repeat each other's evidence.
_INDEPENDENT_AFTER_SECONDS = 0.08
_IDENTITY_MEMORY_SECONDS = 1.0
# The chance of a sudden change of subject, which bounds how sure the filter gets. Evidence for a stranger
# comes slowly, so with strangers about it must stay less sure.
_SWITCHES_PER_SECOND, _SWITCHES_AMONG_STRANGERS = 1e-12, 1e-5


class Matcher:
    """Every view's verdict on one frame after another.

    Attributes
    ----------
    gain : float
        Log odds for a unit of match score. The views' scores are averaged by their gains.
    threshold, default_threshold : float
        The match score that a name needs, and that at which it is as likely as a stranger.
    likelihoods : (p,)
        Each person's log-likelihood in the last frame.
    """

    def __init__(self, views: list[View], options: Options, in_video: bool = False) -> None:
        self.views, self.options, self.in_video = views, options, in_video
        self.watchers = [watcher_of(view, options) for view in views]
        self.gain = sum(watcher.gain for watcher in self.watchers)
        self.default_threshold = self._threshold(None)
        given = options.threshold
        self.threshold = self._threshold(options.false_accept_rate) if given is None else given

    def observe(self, row: np.ndarray, interval: float = math.inf) -> np.ndarray:
        """Return each person's log-likelihood, `interval` seconds after the last frame; infinity if none."""
        first, *others = self.watchers
        self.likelihoods = first.observe(row[first.view.columns] if others else row, interval)
        for watcher in others:
            self.likelihoods = self.likelihoods + watcher.observe(row[watcher.view.columns], interval)
        return self.likelihoods

    def best_score(self) -> float:
        """Return the match score of the last frame's best person."""
        return sum(watcher.gain * watcher.match() for watcher in self.watchers) / self.gain

    def scores(self) -> np.ndarray:
        """Return everyone's match score in the last frame."""
        return self.best_score() + (self.likelihoods - self.likelihoods.max()) / self.gain

    def pose_of(self, person: int) -> Any:
        """Return the label of a person's likeliest pose in the last frame."""
        watcher = self.watchers[0]
        return watcher.view.manifolds[person].poses_.item(watcher.pose_of(person))

    def _threshold(self, rate: float | None) -> float:
        return (
            sum(watcher.gain * watcher.threshold(rate, self.in_video) for watcher in self.watchers)
            / self.gain
        )


class Evidence(Matcher):
    """The probability of each enrolled person and, if `open_set`, last of all that of a stranger.

    Attributes
    ----------
    score : float
        If `open_set`, the best match score in the last frame.
    """

    def __init__(self, views: list[View], options: Options, open_set: bool, in_video: bool = True) -> None:
        super().__init__(views, options, in_video)
        self.open_set, self.n_people = open_set, len(views[0].manifolds)
        shares = np.full(self.n_people, 1 / self.n_people)
        self.start = np.append(shares, 1.0) / 2 if open_set else shares
        self.belief = self.start.copy()
        self.n_frames = 0

    def update(self, row: np.ndarray, interval: float | None = None) -> np.ndarray:
        """Return the probabilities after the next frame's `row`, `interval` seconds after the last."""
        interval = (interval or 1 / self.options.frame_rate) if self.n_frames else math.inf
        self.n_frames += 1
        evidence = np.zeros(len(self.belief))
        evidence[: self.n_people] = self.observe(row, interval)
        trail_the_best(evidence[: self.n_people], _MOST_AGAINST_PERSON)
        if self.open_set:
            self.score = self.best_score()
            evidence[-1] = min(self.gain * (self.threshold - self.score), _MOST_FOR_STRANGER)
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
