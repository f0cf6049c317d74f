"""A pinned identity: which of a frame's candidates is the target, and when its return is final."""

import math
from typing import cast

import numpy as np

from ..geometry import window_size
from ._assignment import Judge, cues_of, to_confidence
from ._cues import Course, Pair
from ._parts import BRIEF_SECONDS, Candidate, Match, Prediction, Proposer, Scene, Search
from ._rivals import Record, Rivals
from ._tracklet import Tracklet

# A box shrinks as its target is covered, so its size is remembered over this long.
_CLEAR_SECONDS = 0.8
# After a cut, only a view that matches this well, in logs, is the same target. That holds for these seconds
# at least, since a dissolve is known before it is over.
_SAME_VIEW, _DISSOLVE_SECONDS = -0.2, 0.5
# The forecast's errors add up to a drift with this time constant. A target whose drift is usually this many
# of its sizes is one third steady.
_DRIFT_SECONDS, _UNSTEADY = 0.5, 0.3
# In seconds. One look proves no more for coming after a long gap.
_LONGEST_STEP = 0.2


class Pinned:
    """Follows a tracklet whose search is a `Proposer` by the association model, and any other by its own.

    A target that returns is on probation: its box is reported, but nothing is learned and its forecast runs
    on, so a better candidate can still take its place. Until that ends, it is not `is_following`.
    """

    def __init__(self, tracklet: Tracklet, judge: Judge, lost_after: float) -> None:
        self.tracklet, self._judge, self._lost_after = tracklet, judge, lost_after
        self.is_following, self._proposes = True, isinstance(tracklet.parts.search, Proposer)
        self._rivals = Rivals(tracklet)
        # The seconds of a frame, and those that the latest full step stands for.
        self._step = self._full_step = 1 / tracklet.setup.frame_rate
        self._stand_in: Record | None = None
        self._evidence = self._trust = self._doubt = 0.0
        self._searched_at, self._cut_at = tracklet.born, -math.inf
        self._is_cut_off = self._is_guess = False
        self._drift, self._usual_drift, self._n_drifts = np.zeros(2), _UNSTEADY, 2.0
        # The last sighting: as it was, as the camera has carried it since, and with its size in the clear.
        self._seen = self._carried = self._clear = tracklet.window

    def predict(self, scene: Scene) -> None:
        """Begin a frame."""
        self.tracklet.predict(scene)
        if self._proposes:
            cast(Proposer, self.tracklet.parts.search).carry(scene, self.tracklet.parts.appearance)

    def glance(self, scene: Scene, others: list[Tracklet]) -> bool:
        """Between full steps, carry a plain target or coast a hidden one. Say whether that was enough."""
        tracklet, forecast = self.tracklet, self.tracklet.prediction
        settings = self._judge.settings
        interval = settings.step_seconds if tracklet.setup.verifier is None else settings.verify_seconds
        elapsed = (scene.time - self._searched_at) / interval
        if not self._proposes or elapsed >= 1 or scene.cut or scene.resized:
            return False
        if forecast.hidden_for > BRIEF_SECONDS and elapsed < 0.5:
            return self._coast(scene, others)
        is_plain = self.is_following and self._trust >= 0.5 and tracklet.status == "visible"
        if not is_plain or self._is_cut_off or self._has_leapt:
            return False
        window = cast(Proposer, tracklet.parts.search).glance(scene, tracklet.parts.appearance, forecast)
        if window is not None:
            correction, self._drift = tracklet.window - self._seen, self._drift_to(window)
            self._report(scene, Match(window, tracklet.confidence))
            self._follow(scene, 0.0, self._step / _CLEAR_SECONDS)
            tracklet.window = window + correction
        return window is not None

    def step(self, scene: Scene, others: list[Tracklet]) -> list[Candidate]:
        """Decide on this frame, hand `others` the candidates that are theirs, and return the new ones."""
        tracklet, parts = self.tracklet, self.tracklet.parts
        if not self._proposes:
            self.settle(scene, cast(Search, parts.search).find(scene, parts.appearance, tracklet.prediction))
            return []
        if scene.cut:
            self._is_cut_off, self._cut_at = True, scene.time
        self._temper(scene)
        self._full_step = min(scene.time - self._searched_at, _LONGEST_STEP)
        forecast, leads = tracklet.prediction, self._rivals.begin(self._full_step, others)
        self._searched_at, is_hidden = scene.time, forecast.hidden_for > BRIEF_SECONDS
        if not is_hidden:
            leads = [tracklet.window] * self._has_leapt
        doubt = self._doubt > 0.5 or not self.is_following
        candidates = cast(Proposer, parts.search).propose(scene, parts.appearance, forecast, leads, doubt)
        owners = self._judge.assign(scene, others, candidates)
        records = self._score(scene, candidates, owners, "return" if is_hidden else "follow")
        best = max(candidates, key=lambda each: self._rank(records[each]))
        self._decide(scene, best, records[best], is_hidden)
        self._rivals.learn(records, best if self.is_following else None, self._trust)
        if self.is_following:
            record, owner = records.pop(best), owners.pop(best, None)
            if owner is not None and not owner.id and (is_hidden or record.bystander < 0.5):
                # That tracklet was the target itself, while it was in doubt.
                owner.detected_at = -math.inf
        elif self._stand_in is not None and best not in owners:
            self._rivals.make_way(best, owners)
        for candidate, owner in owners.items():
            if not owner.id:
                owner.take(scene, candidate, 0.0)
        return self._rivals.admit({each: records[each] for each in records if each not in owners}, best)

    def settle(self, scene: Scene, match: Match | None) -> None:
        """Take a match that no association model has judged, or None if the target is hidden."""
        self.tracklet.decide(scene, match, self._lost_after)
        self.is_following, self._trust, self._is_guess = self.tracklet.status == "visible", 0.0, False
        self._cut_at = -math.inf
        if match is not None and self.is_following:
            self._follow(scene, match.noise, 1.0)
            self.tracklet.parts.appearance.learn(scene, match.window)

    def rivals(self, scene: Scene, look_alikes: list[Tracklet]) -> list[Tracklet]:
        """Return those of `look_alikes` that are still worth following."""
        return self._rivals.worth_following(scene, look_alikes, self._stand_in)

    def _coast(self, scene: Scene, others: list[Tracklet]) -> bool:
        """Keep to the last decision. One on probation is carried by its own tracklet, if that finds it."""
        tracklet, guess = self.tracklet, self.tracklet.window.copy()
        if self._stand_in is not None:
            owner = self._rivals.owner(self._stand_in, others)
            if owner is None or (match := owner.localise(scene)) is None:
                return False
            guess[:2] = match.window[:2]
        self._temper(scene)
        self._report(scene, Match(guess, tracklet.confidence))
        tracklet.window = guess if self._is_guess else tracklet.window
        return True

    @property
    def _has_leapt(self) -> bool:
        """Whether the forecast is so far from the last box that the camera's motion may be mistaken."""
        window = self.tracklet.window
        return math.dist(window[:2], self.tracklet.prediction.window[:2]) > window_size(window) / 2

    @property
    def _steadiness(self) -> float:
        return math.exp(-((self._usual_drift / _UNSTEADY) ** 2))

    def _drift_to(self, window: np.ndarray) -> np.ndarray:
        """A box that slides onto something else errs a little in each frame, but always the same way."""
        forecast = self.tracklet.prediction
        fading = math.exp(-(self._step + forecast.hidden_for) / _DRIFT_SECONDS)
        return fading * self._drift + (window[:2] - forecast.window[:2]) / window_size(forecast.window)

    def _temper(self, scene: Scene) -> None:
        """Doubt the camera's motion, and seek a hidden or doubtful target at its size in the clear."""
        if scene.resized or not scene.is_still:
            self._carried = scene.carry(self._carried)
        if scene.resized:
            self._seen, self._clear = scene.carry(self._seen), scene.carry(self._clear)
        forecast, settings, steady = self.tracklet.prediction, self._judge.settings, self._steadiness
        window, most = forecast.window.copy(), math.exp(settings.hidden_zoom)
        if forecast.hidden_for > BRIEF_SECONDS:
            window[2:4] = self._clear[2:4] * min(max(self._carried[2] / self._seen[2], 1 / most), most)
        else:
            window[2:4] *= (self._clear[2:4] / window[2:4]) ** (settings.restoring * steady * self._doubt)
        camera = settings.camera_doubt * math.dist(self._seen[:2], self._carried[:2])
        spread = math.hypot(forecast.spread, camera)
        self.tracklet.prediction = Prediction(
            window, spread, forecast.hidden_for, forecast.velocity, self._seen, steady
        )

    def _score(
        self, scene: Scene, candidates: list[Candidate], owners: dict[Candidate, Tracklet], part: str
    ) -> dict[Candidate, Record]:
        """Return each candidate's record, with its log odds."""
        pairs, forecast = [(self.tracklet, each) for each in candidates], self.tracklet.prediction.window
        own, other = np.array([self.tracklet.state] * len(pairs)), np.array([c.state for c in candidates])
        records, rows, steady, size = {}, [], self._steadiness, window_size(forecast)
        for candidate, values in zip(candidates, cues_of(scene, own, other, pairs).tolist(), strict=True):
            pair, window = Pair(*values), candidate.window
            records[candidate], history = self._rivals.note(scene, candidate, owners.get(candidate), pair)
            nearest = min(math.dist(window[:2], forecast[:2]), math.dist(window[:2], self._seen[:2]))
            swerve = math.hypot(*self._drift_to(window)) / (self._usual_drift + _UNSTEADY / 4)
            course = Course(
                math.log1p(nearest / size),
                math.log1p(swerve**2 / 4),
                2 * abs(math.log(window_size(window) / window_size(self._clear))),
                steady,
                steady * pair.distance,
                steady * history.origin,
                steady * history.heading,
                steady * pair.misfit,
                candidate.looks.subtracted * pair.distance,
                (1 - candidate.looks.subtracted) * candidate.looks.rival,
            )
            rows.append((*pair, *candidate.looks, *history, *course))
        odds = self._judge.log_odds(self.tracklet.setup.part(part), np.array(rows), pairs)
        for record, each in zip(records.values(), odds.tolist(), strict=True):
            record.odds = each
        return records

    def _favour(self, record: Record) -> float:
        return record.odds + self._judge.settings.hysteresis * (record is self._stand_in and record.gait >= 0)

    def _rank(self, record: Record) -> tuple[bool, float]:
        """The gait only chooses among candidates that would each do: in coarse video it is mostly noise."""
        settings, favour = self._judge.settings, self._favour(record)
        would_do = favour >= settings.return_odds
        return would_do, favour + would_do * settings.gait_odds * record.gait

    def _decide(self, scene: Scene, best: Candidate, record: Record, is_hidden: bool) -> None:
        tracklet, settings = self.tracklet, self._judge.settings
        margin = self._favour(record) - (settings.return_odds if is_hidden else settings.follow_odds)
        if self._is_cut_off and best.looks.match < _SAME_VIEW and record is not self._stand_in:
            margin = -math.inf
        trust = min(max((record.odds - settings.sure_odds) / 2 + 1, 0.0), 1.0)
        self._trust = trust * (record.odds >= settings.shown_odds)
        self._doubt += (1 - self._trust - self._doubt) * min(10 * self._step, 1)
        self.is_following = margin >= 0 and (not is_hidden or self._ends_probation(record))
        if self.is_following:
            self._learn(scene, best, is_hidden)
        elif margin < 0:
            self._stand_in = None
        least = settings.shown_odds if self.is_following else settings.visible_odds
        self._report(scene, Match(best.window, to_confidence(min(margin, record.odds - least))))
        # An erratic or long hidden target is likelier to be at a doubtful candidate than on its forecast.
        vagueness = tracklet.prediction.spread / window_size(tracklet.prediction.window)
        on_forecast = max(self._steadiness * math.exp(-2 * vagueness**2), 0.05)
        self._is_guess = margin >= 0 or 1 / (1 + math.exp(min(-margin, 50))) > on_forecast
        if self._is_guess:
            tracklet.window = best.window if best.shown is None else best.shown

    def _learn(self, scene: Scene, best: Candidate, has_returned: bool) -> None:
        """Go on from `best`, and learn its course and its looks as far as it is trusted."""
        tracklet, trust = self.tracklet, min(max(self._trust, self._judge.settings.least_trust), 1.0)
        tracklet.window, tracklet.candidate = best.window, best
        self._drift = self._drift_to(best.window) * (not has_returned)
        self._n_drifts = min(self._n_drifts + trust, 30)
        self._usual_drift += trust / self._n_drifts * (min(math.hypot(*self._drift), 1.5) - self._usual_drift)
        # A steady target that sticks on a pole matches poorly, and then falls behind its forecast.
        mismatch = 0.0 if has_returned else (1 - trust) * min(max(-best.looks.match, 0.0), 1.0)
        noise = self._judge.settings.stubbornness * self._steadiness * mismatch * tracklet.prediction.spread
        self._follow(scene, noise, trust * self._step / _CLEAR_SECONDS)
        tracklet.remember(scene, best.signature, trust)
        cast(Proposer, tracklet.parts.search).learn(scene, tracklet.parts.appearance, best, trust)

    def _report(self, scene: Scene, match: Match) -> None:
        self.tracklet.decide(scene, match, 0 if self._is_cut_off else self._lost_after)

    def _ends_probation(self, record: Record) -> bool:
        """Make `record` the stand-in, and say whether its log odds have now added up to enough."""
        if record is not self._stand_in:
            self._stand_in, self._evidence = record, 0.0
        settings = self._judge.settings
        # Someone who returns out of step may be a look-alike, so the target is awaited for longer.
        margin = min(record.odds - settings.return_odds + settings.persistence, 4)
        self._evidence += margin * self._full_step / (4 if record.gait < 0 else 1)
        return self._evidence >= settings.probation * min(self.tracklet.prediction.hidden_for, 1)

    def _follow(self, scene: Scene, noise: float, size_rate: float) -> None:
        self._stand_in, self._is_cut_off = None, scene.time - self._cut_at < _DISSOLVE_SECONDS
        self._seen = self._carried = self.tracklet.window
        self._clear = self._clear + min(size_rate, 1) * (self._seen - self._clear)
        self.tracklet.learn_motion(scene, noise)
