"""A pinned identity: which of a frame's candidates is the target, given the tracklets that they continue."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..geometry import window_size
from ._assignment import Judge, cues_of, to_confidence
from ._cues import History, Looks, Pair
from ._parts import Candidate, Match, Prediction, Proposer, Scene
from ._tracklet import Tracklet

# A target that was hidden for no longer than this is followed on as if it had never been.
_BRIEF_SECONDS = 0.25
_OUT_OF_STEP_SECONDS = 2.5
# A box shrinks as its target is covered, so its size is remembered over this long. The camera's zoom
# changes that by at most this factor, since the target may keep pace with it.
_CLEAR_SECONDS, _MOST_ZOOM = 0.8, 1.4
# So many look-alikes are followed, each until it has been out of sight or unexamined for these seconds.
_MAX_RIVALS, _RIVAL_UNSEEN, _RIVAL_UNEXAMINED = 4, 0.7, 3.0
# A candidate becomes a look-alike if the filter's score is this share of the usual, or the verifier's is.
_PLAUSIBLE = 0.45
# After a cut, only a view that matches this well, in logs, is the same target.
_SAME_VIEW = -0.2
_MEAN_LOOKS = [Looks._fields.index(name[5:]) for name in History._fields if name.startswith("mean_")]
_GAIT, _LIKENESS = _MEAN_LOOKS.index(Looks._fields.index("gait")), Pair._fields.index("likeness")


@dataclass
class _Record:
    """What is known of another tracklet: the sums of its `looks`, and its latest log odds as the target."""

    origin: float
    bystander: float = 0.0
    looks: np.ndarray = field(default_factory=lambda: np.zeros(len(_MEAN_LOOKS)))
    count: float = 0.0
    odds: float = 0.0
    verified: Looks = field(default_factory=Looks)


class Pinned:
    """Follows a tracklet whose search is a `Proposer` by the association model, and any other by its own.

    A target that returns is on probation: it is reported, but nothing is learned and its forecast runs on,
    so a better candidate can still take its place.
    """

    def __init__(self, tracklet: Tracklet, judge: Judge, lost_after: float) -> None:
        self.tracklet, self.judge, self.lost_after = tracklet, judge, lost_after
        self.is_following, self._proposes = True, isinstance(tracklet.parts.search, Proposer)
        self._records: dict[Tracklet, _Record] = {}
        self._newcomers: dict[Candidate, _Record] = {}
        self._stand_in: _Record | None = None
        self._taken_at, self._doubt, self._is_cut_off = 0.0, 0.0, False
        self._impostor = np.zeros(3)
        self._seen = self._carried = self._clear = tracklet.window

    def step(self, scene: Scene, others: list[Tracklet]) -> list[Candidate]:
        """Decide on this frame, hand `others` the candidates that are theirs, and return the new ones."""
        tracklet, search = self.tracklet, self.tracklet.parts.search
        if not self._proposes:
            self.settle(scene, search.find(scene, tracklet.parts.appearance, tracklet.prediction))
            return []
        self._is_cut_off |= scene.cut
        self._temper_forecast(scene)
        self._records = {each: self._record(each) for each in others}
        leads = sorted(
            (each for each in others if each.match and not each.id),
            key=lambda each: -self._records[each].odds,
        )
        is_hidden = tracklet.prediction.hidden_for > _BRIEF_SECONDS
        windows = [each.match.window for each in leads if each.match and is_hidden]
        if (
            not is_hidden
            and math.dist(tracklet.window[:2], tracklet.prediction.window[:2])
            > window_size(tracklet.window) / 2
        ):
            # The camera's motion may have been mistaken.
            windows.append(tracklet.window)
        doubt = self._doubt > 0.5 or not self.is_following
        candidates = search.propose(scene, tracklet.parts.appearance, tracklet.prediction, windows, doubt)
        owners = self.judge.assign(scene, others, candidates)
        records = self._score(scene, candidates, owners, is_hidden)
        best = max(candidates, key=lambda each: self._favour(records[each]))
        self._choose(scene, best, records[best], is_hidden)
        self._note_impostors(best, records)
        if self.is_following:
            self._note_bystanders(best, owners.get(best), is_hidden)
            candidates = [each for each in candidates if each is not best]
        for candidate in candidates:
            if candidate in owners and not owners[candidate].id:
                owners[candidate].take(scene, candidate, 0.0)
        self._newcomers = {
            each: records[each]
            for each in candidates
            if each not in owners and (each is best or _plausibility(each.looks) > _PLAUSIBLE)
        }
        return list(self._newcomers)

    def settle(self, scene: Scene, match: Match | None) -> None:
        """Take a match that no association model has judged, or None if the target is hidden."""
        self.tracklet.decide(scene, match, self.lost_after)
        self.is_following = self.tracklet.status == "visible"
        if match is not None and self.is_following:
            self._stand_in, self._is_cut_off = None, False
            self._note_place(match.window, 1.0)
            self.tracklet.learn_motion(scene, match.noise)
            self.tracklet.parts.appearance.learn(scene, match.window)

    def rivals(self, scene: Scene, look_alikes: list[Tracklet]) -> list[Tracklet]:
        """Return those of `look_alikes` that are still worth following."""
        alive = [
            each
            for each in look_alikes
            if scene.time - each.last_seen <= _RIVAL_UNSEEN
            and scene.time - each.detected_at <= _RIVAL_UNEXAMINED
        ]
        alive.sort(
            key=lambda each: (self._record(each) is not self._stand_in, -_plausibility(each.candidate.looks))
        )
        return alive[:_MAX_RIVALS]

    def _temper_forecast(self, scene: Scene) -> None:
        """Doubt the camera's measured motion, and seek a hidden target at the size that it had in the clear."""
        forecast, settings = self.tracklet.prediction, self.judge.settings
        if scene.resized or not scene.is_still:
            self._carried = scene.carry(self._carried)
        if scene.resized:
            self._seen, self._clear = scene.carry(self._seen), scene.carry(self._clear)
        spread = math.hypot(
            forecast.spread, settings.camera_doubt * math.dist(self._seen[:2], self._carried[:2])
        )
        window = forecast.window
        if forecast.hidden_for > _BRIEF_SECONDS:
            zoom = min(max(self._carried[2] / self._seen[2], 1 / _MOST_ZOOM), _MOST_ZOOM)
            window = np.concatenate([window[:2], zoom * self._clear[2:4], window[4:]])
        self.tracklet.prediction = Prediction(window, spread, forecast.hidden_for, forecast.velocity)

    def _note_place(self, window: np.ndarray, rate: float) -> None:
        self._seen = self._carried = window
        self._clear = self._clear + rate * (window - self._clear)

    def _record(self, other: Tracklet) -> _Record:
        return self._records.get(other) or self._newcomers.get(other.candidate) or _Record(0.0, 1.0)

    def _new_record(self, candidate: Candidate, distance: float) -> _Record:
        """A second candidate on a bystander is that bystander too."""
        beside = [
            each for other, each in self._records.items() if not _is_apart(candidate.window, other.window)
        ]
        return _Record(
            max([distance, *(each.origin for each in beside)]), max([0, *(each.bystander for each in beside)])
        )

    def _score(
        self, scene: Scene, candidates: list[Candidate], owners: dict[Candidate, Tracklet], is_hidden: bool
    ) -> dict[Candidate, _Record]:
        tracklet, setup = self.tracklet, self.tracklet.setup
        pairs = [(tracklet, each) for each in candidates]
        own, other = np.array([tracklet.state] * len(pairs)), np.array([each.state for each in candidates])
        self._cues = cues = cues_of(scene, own, other, pairs)
        records, fading = {}, math.exp(-1 / setup.frame_rate)
        for candidate, distance in zip(candidates, cues[:, 0].tolist(), strict=True):
            records[candidate] = record = self._records.get(owners.get(candidate)) or self._new_record(
                candidate, distance
            )
            if candidate.looks.fresh:
                record.verified = candidate.looks
            elif not candidate.looks.verified:
                said = record.verified
                candidate.looks = candidate.looks._replace(
                    verified=said.verified, agreement=said.agreement, surprise=said.surprise
                )
            record.looks = fading * record.looks + np.take(candidate.looks, _MEAN_LOOKS)
            record.count = fading * record.count + 1
        rows = [
            (*each.looks, *self._history(scene, each, records[each], owners.get(each))) for each in candidates
        ]
        part = setup.part("return" if is_hidden else "follow")
        for record, odds in zip(
            records.values(), self.judge.log_odds(part, np.hstack([cues, rows]), pairs).tolist(), strict=True
        ):
            record.odds = odds
        return records

    def _history(
        self, scene: Scene, candidate: Candidate, record: _Record, owner: Tracklet | None
    ) -> History:
        forecast = self.tracklet.prediction
        # Three imagined frames of neutral looks keep one lucky frame from counting as a long run.
        means = (record.looks / (record.count + 3)).tolist()
        age = heading = lag = claim = 0.0
        if owner is not None:
            size, age = window_size(forecast.window), scene.time - owner.born
            heading = math.tanh(owner.prediction.velocity @ forecast.velocity / size**2)
            lag = math.log1p(math.dist(owner.prediction.velocity, forecast.velocity) / size)
            claim = max(float(candidate.signature @ (owner.signature - self.tracklet.signature)), 0.0)
        unbroken = math.exp(-record.origin - abs(forecast.hidden_for - age) / _BRIEF_SECONDS)
        origin = record.origin * math.exp(-age / _RIVAL_UNEXAMINED / 2)
        bystander = min(record.bystander, 1.0)
        past = math.log1p(10 * min(age, 3)), bystander, bystander * claim, origin, heading, lag
        return History(*past, *means, *self._impostor.tolist(), origin * self._impostor[1], unbroken)

    def _favour(self, record: _Record) -> float:
        is_kept = record is self._stand_in and record.looks[_GAIT] >= 0
        return record.odds + self.judge.settings.hysteresis * is_kept

    def _choose(self, scene: Scene, best: Candidate, record: _Record, is_hidden: bool) -> None:
        tracklet, settings = self.tracklet, self.judge.settings
        margin = self._favour(record) - (settings.return_odds if is_hidden else settings.follow_odds)
        if self._is_cut_off and best.looks.match < _SAME_VIEW:
            margin = -math.inf
        tracklet.decide(
            scene, Match(best.window, to_confidence(margin)), 0 if self._is_cut_off else self.lost_after
        )
        trust = min(max((record.odds - settings.sure_odds) / 2 + 1, 0.0), 1.0)
        self._doubt += (1 - trust - self._doubt) * min(10 / tracklet.setup.frame_rate, 1)
        self.is_following = margin >= 0
        if self.is_following and is_hidden:
            if record is not self._stand_in:
                self._stand_in, self._taken_at = record, scene.time
            absence = tracklet.prediction.hidden_for - (scene.time - self._taken_at)
            # Someone who is out of step may be a look-alike, with the target still to come.
            wait = _OUT_OF_STEP_SECONDS if record.looks[_GAIT] < 0 else settings.probation_seconds
            self.is_following = scene.time - self._taken_at >= min(absence, 1) * wait
        if self.is_following:
            self._stand_in, self._is_cut_off, tracklet.candidate = None, False, best
            mismatch = 0.0 if is_hidden else (1 - trust) * min(max(-best.looks.match, 0.0), 1.0)
            # A target that sticks on a pole then falls behind its forecast.
            tracklet.learn_motion(scene, settings.stubbornness * mismatch * tracklet.prediction.spread)
            tracklet.remember(scene, best.signature, trust)
            self._note_place(best.window, min(trust / tracklet.setup.frame_rate / _CLEAR_SECONDS, 1))
            tracklet.parts.search.learn(scene, tracklet.parts.appearance, best, trust)
        if margin >= 0 and best.shown is not None:
            tracklet.window = best.shown

    def _note_bystanders(self, best: Candidate, owner: Tracklet | None, was_hidden: bool) -> None:
        """Whatever is in sight beside the target is someone else."""
        step = 1 / self.tracklet.setup.frame_rate
        for other, record in self._records.items():
            record.bystander += (
                2 * step * (other.status == "visible" and _is_apart(best.window, other.window))
            )
        if owner is not None and not owner.id and self._records[owner].bystander < 0.5 + 10 * was_hidden:
            # That tracklet was the target itself, while it was in doubt.
            owner.detected_at = -math.inf

    def _note_impostors(self, best: Candidate, records: dict[Candidate, _Record]) -> None:
        """Remember how much like the target others look: all beside it, and those far off as it vanishes."""
        self._impostor *= math.exp(
            -float(self.is_following) / self.tracklet.setup.frame_rate / _RIVAL_UNEXAMINED
        )
        for (candidate, record), likeness in zip(
            records.items(), self._cues[:, _LIKENESS].tolist(), strict=True
        ):
            if self.is_following:
                is_other = _is_apart(best.window, candidate.window)
            else:
                is_other = record.bystander > 0.5 or (
                    record.origin > 2 and self.tracklet.prediction.hidden_for < 1
                )
            if is_other:
                looks = math.exp(candidate.looks.match), likeness, candidate.looks.verified
                self._impostor = np.maximum(self._impostor, looks)


def _is_apart(window: np.ndarray, other: np.ndarray) -> bool:
    return abs(window[0] - other[0]) > 0.8 * window[2] or abs(window[1] - other[1]) > 0.8 * window[3]


def _plausibility(looks: Looks) -> float:
    return max(math.exp(looks.match), looks.fresh * looks.verified)
