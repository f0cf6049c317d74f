"""What a pinned target knows of the tracklets round it: which are someone else, and how alike they look."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..geometry import window_size
from ._cues import History, Looks
from ._parts import Candidate, Scene
from ._tracklet import Tracklet

# So many look-alikes are followed, each until it has been out of sight or unexamined for these seconds.
_MAX_RIVALS, _UNSEEN_SECONDS, _MEMORY_SECONDS = 4, 0.7, 3.0
# A candidate becomes a look-alike if the filter's score is this share of the usual, or the verifier's is.
_PLAUSIBLE = 0.45


@dataclass(eq=False)
class Record:
    """The past of another tracklet, or of a candidate that has none yet.

    `looks` is the fading sum of its `Looks` over `count` frames, `verified` the last that the verifier had a
    say in, and `odds` its latest log odds of being the target.
    """

    origin: float
    bystander: float
    looks: np.ndarray = field(default_factory=lambda: np.zeros(len(Looks._fields)))
    count: float = 0.0
    verified: Looks = field(default_factory=Looks)
    odds: float = 0.0

    @property
    def is_out_of_step(self) -> bool:
        return bool(Looks(*self.looks).gait < 0)


class Rivals:
    """Keeps a `Record` of every other tracklet, and the best scores that others have lately reached."""

    def __init__(self, target: Tracklet) -> None:
        self._target, self._step = target, 1 / target.setup.frame_rate
        self._records: dict[Tracklet, Record] = {}
        self._newcomers: dict[Candidate, Record] = {}
        self._impostor = np.zeros(3)

    def leads(self, others: list[Tracklet]) -> list[np.ndarray]:
        """Begin a frame, and return where the look-alikes are, the likeliest to be the target first."""
        self._records = {each: self._record(each) for each in others}
        ranked = sorted(others, key=lambda each: -self._records[each].odds)
        return [each.match.window for each in ranked if each.match and not each.id]

    def note(self, candidate: Candidate, owner: Tracklet | None, distance: float) -> Record:
        """Add a candidate to its `owner`'s record. With no owner, it takes after any tracklet beside it."""
        if owner is not None:
            record = self._records[owner]
        else:
            near = [
                each for other, each in self._records.items() if not _is_apart(candidate.window, other.window)
            ]
            record = Record(
                max([distance, *(r.origin for r in near)]), max([0, *(r.bystander for r in near)])
            )
        if candidate.looks.fresh:
            record.verified = candidate.looks
        elif not candidate.looks.verified:
            candidate.looks = candidate.looks._replace(
                verified=record.verified.verified, surprise=record.verified.surprise
            )
        heading = self._target.prediction.velocity
        if owner is not None and owner.prediction.velocity @ heading < -0.5 * heading @ heading:
            # Someone who has turned back keeps no phase.
            candidate.looks = candidate.looks._replace(gait=0.0)
        fading = math.exp(-self._step)
        record.looks, record.count = fading * record.looks + candidate.looks, fading * record.count + 1
        return record

    def history(self, scene: Scene, candidate: Candidate, owner: Tracklet | None, record: Record) -> History:
        """Return the cues that a candidate's past gives."""
        forecast, mean = self._target.prediction, Looks(*(record.looks / record.count).tolist())
        age = heading = claim = 0.0
        if owner is not None:
            age = scene.time - owner.born
            heading = math.tanh(
                owner.prediction.velocity @ forecast.velocity / window_size(forecast.window) ** 2
            )
            claim = max(float(candidate.signature @ (owner.signature - self._target.signature)), 0.0)
        origin, bystander = record.origin * math.exp(-age / _MEMORY_SECONDS / 2), min(record.bystander, 1.0)
        # A phase shows only over several frames.
        gait = mean.gait * record.count / (record.count + 3)
        means = mean.match, mean.manifold, mean.movement, mean.verified, gait
        past = math.log1p(10 * min(age, 3)), bystander, bystander * claim, origin, heading
        return History._make((*past, *means, *self._impostor.tolist(), origin * self._impostor[1]))

    def learn(
        self, records: dict[Candidate, Record], likenesses: list[float], target: Candidate | None
    ) -> None:
        """Whatever is in sight beside the `target` is someone else. So is what is far off as it vanishes."""
        if target is not None:
            self._impostor *= math.exp(-self._step / _MEMORY_SECONDS)
            for other, record in self._records.items():
                record.bystander += (
                    2 * self._step * (other.status == "visible" and _is_apart(target.window, other.window))
                )
        for (candidate, record), likeness in zip(records.items(), likenesses, strict=True):
            is_known = record.bystander > 0.5 or (
                record.origin > 2 and self._target.prediction.hidden_for < 1
            )
            if is_known if target is None else _is_apart(target.window, candidate.window):
                looks = math.exp(candidate.looks.match), likeness, candidate.looks.verified
                self._impostor = np.maximum(self._impostor, looks)

    def admit(self, spare: dict[Candidate, Record], best: Candidate) -> list[Candidate]:
        """Return the candidates that should start tracklets."""
        self._newcomers = {
            each: record for each, record in spare.items() if each is best or _plausibility(each) > _PLAUSIBLE
        }
        return list(self._newcomers)

    def worth_following(
        self, scene: Scene, look_alikes: list[Tracklet], favourite: Record | None
    ) -> list[Tracklet]:
        """Return the few `look_alikes` that are still in sight and most like the target."""
        alive = [
            each
            for each in look_alikes
            if scene.time - each.last_seen <= _UNSEEN_SECONDS
            and scene.time - each.detected_at <= _MEMORY_SECONDS
        ]
        alive.sort(key=lambda each: (self._record(each) is not favourite, -_plausibility(each.candidate)))
        return alive[:_MAX_RIVALS]

    def _record(self, other: Tracklet) -> Record:
        return self._records.get(other) or self._newcomers.get(other.candidate) or Record(0.0, 1.0)


def _is_apart(window: np.ndarray, other: np.ndarray) -> bool:
    return abs(window[0] - other[0]) > 0.8 * window[2] or abs(window[1] - other[1]) > 0.8 * window[3]


def _plausibility(candidate: Candidate) -> float:
    return max(math.exp(candidate.looks.match), candidate.looks.fresh * candidate.looks.verified)
