"""A pinned identity: which of a frame's candidates is the target, and when its return is final."""

import math
from typing import cast

import numpy as np

from ..geometry import window_size
from ._assignment import Judge, cues_of, to_confidence
from ._cues import Pair
from ._parts import Candidate, Match, Prediction, Proposer, Scene, Search
from ._rivals import Record, Rivals
from ._tracklet import Tracklet

# A target that was hidden for no longer than this is followed on as if it had never been.
_BRIEF_SECONDS = 0.25
# Someone who returns out of step may be a look-alike, so the target is awaited this long.
_OUT_OF_STEP_SECONDS = 2.5
# A box shrinks as its target is covered, so its size is remembered over this long. The camera's zoom
# changes that by at most this factor, since the target may keep pace with it.
_CLEAR_SECONDS, _MOST_ZOOM = 0.8, 1.4
# After a cut, only a view that matches this well, in logs, is the same target.
_SAME_VIEW = -0.2


class Pinned:
    """Follows a tracklet whose search is a `Proposer` by the association model, and any other by its own.

    A target that returns is on probation: it is reported, but nothing is learned and its forecast runs on,
    so a better candidate can still take its place. Until that ends, it is not `is_following`.
    """

    def __init__(self, tracklet: Tracklet, judge: Judge, lost_after: float) -> None:
        self.tracklet, self._judge, self._lost_after = tracklet, judge, lost_after
        self.is_following, self._proposes = True, isinstance(tracklet.parts.search, Proposer)
        self._rivals = Rivals(tracklet)
        self._stand_in: Record | None = None
        self._taken_at, self._doubt, self._is_cut_off = 0.0, 0.0, False
        # The last sighting: as it was, as the camera has carried it since, and with its size in the clear.
        self._seen = self._carried = self._clear = tracklet.window

    def step(self, scene: Scene, others: list[Tracklet]) -> list[Candidate]:
        """Decide on this frame, hand `others` the candidates that are theirs, and return the new ones."""
        tracklet, parts = self.tracklet, self.tracklet.parts
        if not self._proposes:
            self.settle(scene, cast(Search, parts.search).find(scene, parts.appearance, tracklet.prediction))
            return []
        self._is_cut_off |= scene.cut
        tracklet.prediction = forecast = self._tempered(scene, tracklet.prediction)
        leads, is_hidden = self._rivals.leads(others), forecast.hidden_for > _BRIEF_SECONDS
        if not is_hidden:
            # The camera's motion may have been mistaken.
            has_leapt = math.dist(tracklet.window[:2], forecast.window[:2]) > window_size(tracklet.window) / 2
            leads = [tracklet.window] * has_leapt
        doubt = self._doubt > 0.5 or not self.is_following
        candidates = cast(Proposer, parts.search).propose(scene, parts.appearance, forecast, leads, doubt)
        owners = self._judge.assign(scene, others, candidates)
        records, likenesses = self._score(scene, candidates, owners, "return" if is_hidden else "follow")
        best = max(candidates, key=lambda each: self._favour(records[each]))
        self._decide(scene, best, records[best], is_hidden)
        self._rivals.learn(records, likenesses, best if self.is_following else None)
        if self.is_following:
            record, owner = records.pop(best), owners.pop(best, None)
            if owner is not None and not owner.id and (is_hidden or record.bystander < 0.5):
                # That tracklet was the target itself, while it was in doubt.
                owner.detected_at = -math.inf
        for candidate, owner in owners.items():
            if not owner.id:
                owner.take(scene, candidate, 0.0)
        return self._rivals.admit({each: records[each] for each in records if each not in owners}, best)

    def settle(self, scene: Scene, match: Match | None) -> None:
        """Take a match that no association model has judged, or None if the target is hidden."""
        self.tracklet.decide(scene, match, self._lost_after)
        self.is_following = self.tracklet.status == "visible"
        if match is not None and self.is_following:
            self._follow(scene, match.noise, 1.0)
            self.tracklet.parts.appearance.learn(scene, match.window)

    def rivals(self, scene: Scene, look_alikes: list[Tracklet]) -> list[Tracklet]:
        """Return those of `look_alikes` that are still worth following."""
        return self._rivals.worth_following(scene, look_alikes, self._stand_in)

    def _tempered(self, scene: Scene, forecast: Prediction) -> Prediction:
        """Doubt the camera's measured motion, and seek a hidden target at its size in the clear."""
        if scene.resized or not scene.is_still:
            self._carried = scene.carry(self._carried)
        if scene.resized:
            self._seen, self._clear = scene.carry(self._seen), scene.carry(self._clear)
        window, doubt = (
            forecast.window,
            self._judge.settings.camera_doubt * math.dist(self._seen[:2], self._carried[:2]),
        )
        if forecast.hidden_for > _BRIEF_SECONDS:
            zoom = min(max(self._carried[2] / self._seen[2], 1 / _MOST_ZOOM), _MOST_ZOOM)
            window = np.concatenate([window[:2], zoom * self._clear[2:4], window[4:]])
        return Prediction(window, math.hypot(forecast.spread, doubt), forecast.hidden_for, forecast.velocity)

    def _score(
        self, scene: Scene, candidates: list[Candidate], owners: dict[Candidate, Tracklet], part: str
    ) -> tuple[dict[Candidate, Record], list[float]]:
        """Return each candidate's record, with its log odds, and the likeness of its signature."""
        pairs = [(self.tracklet, each) for each in candidates]
        own, other = (
            np.array([self.tracklet.state] * len(pairs)),
            np.array([each.state for each in candidates]),
        )
        records, rows, likenesses = {}, [], []
        for candidate, values in zip(candidates, cues_of(scene, own, other, pairs).tolist(), strict=True):
            pair, owner = Pair(*values), owners.get(candidate)
            records[candidate] = record = self._rivals.note(candidate, owner, pair.distance)
            rows.append((*pair, *candidate.looks, *self._rivals.history(scene, candidate, owner, record)))
            likenesses.append(pair.likeness)
        odds = self._judge.log_odds(self.tracklet.setup.part(part), np.array(rows), pairs)
        for record, each in zip(records.values(), odds.tolist(), strict=True):
            record.odds = each
        return records, likenesses

    def _favour(self, record: Record) -> float:
        is_kept = record is self._stand_in and not record.is_out_of_step
        return record.odds + self._judge.settings.hysteresis * is_kept

    def _decide(self, scene: Scene, best: Candidate, record: Record, is_hidden: bool) -> None:
        tracklet, settings = self.tracklet, self._judge.settings
        strictness = settings.still_odds * best.looks.subtracted
        bar = settings.return_odds if is_hidden else settings.follow_odds + strictness
        margin = self._favour(record) - bar
        if self._is_cut_off and best.looks.match < _SAME_VIEW:
            margin = -math.inf
        tracklet.decide(
            scene, Match(best.window, to_confidence(margin)), 0 if self._is_cut_off else self._lost_after
        )
        trust = min(max((record.odds - settings.sure_odds - strictness / 2) / 2 + 1, 0.0), 1.0)
        self._doubt += (1 - trust - self._doubt) * min(10 / tracklet.setup.frame_rate, 1)
        self.is_following = margin >= 0 and (not is_hidden or self._ends_probation(scene, record))
        if self.is_following:
            # A target that sticks on a pole matches poorly, and then falls behind its forecast.
            mismatch = 0.0 if is_hidden else (1 - trust) * min(max(-best.looks.match, 0.0), 1.0)
            rate = min(trust / tracklet.setup.frame_rate / _CLEAR_SECONDS, 1)
            self._follow(scene, settings.stubbornness * mismatch * tracklet.prediction.spread, rate)
            tracklet.candidate = best
            tracklet.remember(scene, best.signature, trust)
            cast(Proposer, tracklet.parts.search).learn(scene, tracklet.parts.appearance, best, trust)
        if margin < 0:
            self._stand_in = None
        elif best.shown is not None:
            tracklet.window = best.shown

    def _ends_probation(self, scene: Scene, record: Record) -> bool:
        """Make `record` the stand-in, and say whether it has now been so for long enough."""
        if record is not self._stand_in:
            self._stand_in, self._taken_at = record, scene.time
        settings, elapsed = self._judge.settings, scene.time - self._taken_at
        wait = _OUT_OF_STEP_SECONDS if record.is_out_of_step else settings.probation_seconds
        absence = self.tracklet.prediction.hidden_for - elapsed
        return elapsed >= min(absence, 1) * wait and record.odds >= settings.return_odds

    def _follow(self, scene: Scene, noise: float, size_rate: float) -> None:
        self._stand_in, self._is_cut_off = None, False
        self._seen = self._carried = self.tracklet.window
        self._clear = self._clear + size_rate * (self._seen - self._clear)
        self.tracklet.learn_motion(scene, noise)
