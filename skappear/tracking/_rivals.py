"""What a pinned target knows of the tracklets round it: which are someone else, and how alike they look."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from ..geometry import window_size
from ._cues import History, Looks, Pair
from ._parts import BRIEF_SECONDS, Candidate, Scene
from ._tracklet import Tracklet

# So many look-alikes are followed, each until it has been out of sight or unexamined for these seconds.
_MAX_RIVALS, _UNSEEN_SECONDS, _MEMORY_SECONDS = 3, 0.7, 3.0
# A candidate becomes a look-alike if the filter's score is this share of the usual, or the verifier's is.
_PLAUSIBLE = 0.45
# The rates a second at which a tracklet becomes a bystander, and at which it ceases to be one where the
# target is or should be, since it may have slid onto it.
_BYSTANDING_RATE, _SLIDING_RATE = 2.0, 1.5
# The clutter is the best quarter of so many of the latest candidates' log odds, less what is usual.
_N_TRIED, _USUAL_CLUTTER = 60, -3.0


@dataclass(eq=False)
class Record:
    """The past of another tracklet, or of a candidate that has none yet.

    `verified` holds the last `Looks` that the verifier had a say in, `sums` the fading sums of its frames,
    verdicts, novelty and gait, and `likeness` and `odds` its latest.
    """

    origin: float
    bystander: float
    verified: Looks = field(default_factory=Looks)
    sums: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    likeness: float = 0.0
    odds: float = 0.0

    @property
    def gait(self) -> float:
        """A phase shows only over several frames."""
        return self.sums[3] / (self.sums[0] + 3)


class Rivals:
    """Keeps a `Record` of every other tracklet, and the best likeness that others have lately reached."""

    def __init__(self, target: Tracklet) -> None:
        self._target, self._step, self._impostor = target, 0.0, 0.0
        self._records: dict[Tracklet, Record] = {}
        self._newcomers: dict[Candidate, Record] = {}
        self._tried: deque[tuple[float, Record, list[float]]] = deque(maxlen=_N_TRIED)

    def begin(self, seconds: float, others: list[Tracklet]) -> list[np.ndarray]:
        """Begin a step of these `seconds`, and return where the look-alikes are, the likeliest first."""
        self._step, self._records = seconds, {each: self._record(each) for each in others}
        ranked = sorted(others, key=lambda each: -self._records[each].odds)
        return [each.match.window for each in ranked if each.match and not each.id]

    def note(
        self, scene: Scene, candidate: Candidate, owner: Tracklet | None, pair: Pair
    ) -> tuple[Record, History]:
        """Add a candidate to its `owner`'s record. With no owner, it takes after any tracklet beside it."""
        looks, forecast, gait = candidate.looks, self._target.prediction, candidate.looks.gait
        age = heading = claim = 0.0
        if owner is None:
            near = [r for other, r in self._records.items() if not _is_apart(candidate.window, other.window)]
            record = Record(
                max([pair.distance, *(r.origin for r in near)]), max([0, *(r.bystander for r in near)])
            )
        else:
            record, age = self._records[owner], scene.time - owner.born
            along = float(owner.prediction.velocity @ forecast.velocity)
            heading = math.tanh(along / window_size(forecast.window) ** 2)
            claim = max(float(candidate.signature @ (owner.signature - self._target.signature)), 0.0)
            # Someone who has turned back keeps no phase.
            gait *= along >= -0.5 * forecast.velocity @ forecast.velocity
        if looks.fresh:
            record.verified = looks
        elif not looks.verified:
            said = record.verified
            candidate.looks = looks._replace(
                verified=said.verified, surprise=said.surprise, agreement=said.agreement
            )
        fading, latest = math.exp(-self._step), (1, candidate.looks.verified, looks.novelty, gait)
        record.sums = tuple(fading * total + each for total, each in zip(record.sums, latest, strict=True))
        record.likeness, origin = pair.likeness, record.origin * math.exp(-age / _MEMORY_SECONDS / 2)
        others = record.bystander, record.bystander * claim, self._impostor, origin * self._impostor
        means = record.sums[1] / record.sums[0], record.sums[2] / record.sums[0]
        clutter = pair.absence * self._clutter(candidate, record)
        return record, History(origin, heading, *means, *others, clutter)

    def learn(self, records: dict[Candidate, Record], target: Candidate | None, trust: float) -> None:
        """Whatever is in sight beside the `target` is someone else. So is what is far off as it vanishes."""
        if target is not None:
            self._impostor *= math.exp(-self._step / _MEMORY_SECONDS)
            self._tried.clear()
        elif self._target.prediction.hidden_for > BRIEF_SECONDS:
            self._tried += [
                (record.odds, record, each.window[:2].tolist()) for each, record in records.items()
            ]
        for other, record in self._records.items():
            is_apart = _is_apart((target or self._target.prediction).window, other.window)
            if target is not None:
                rate = _BYSTANDING_RATE * (other.status == "visible") if is_apart else -_SLIDING_RATE * trust
                record.bystander = min(max(record.bystander + rate * self._step, 0.0), 1.0)
            elif not is_apart:
                fading = math.exp(-_SLIDING_RATE * self._step)
                record.bystander, record.origin = fading * record.bystander, fading * record.origin
        for candidate, record in records.items():
            is_known = record.bystander > 0.5 or (
                record.origin > 2 and self._target.prediction.hidden_for < 1
            )
            if is_known if target is None else _is_apart(target.window, candidate.window):
                self._impostor = max(self._impostor, record.likeness)

    def admit(self, spare: dict[Candidate, Record], best: Candidate) -> list[Candidate]:
        """Return the candidates that should start tracklets."""
        self._newcomers = {
            each: record for each, record in spare.items() if each is best or _plausibility(each) > _PLAUSIBLE
        }
        return list(self._newcomers)

    def make_way(self, stand_in: Candidate, owners: dict[Candidate, Tracklet]) -> None:
        """End the look-alikes that sit where a `stand_in` is, but no longer fit it.

        They would keep it from starting a tracklet, and with none its probation starts again in every step.
        """
        for other in set(self._records).difference(owners.values()):
            if not other.id and not _is_apart(stand_in.window, other.window):
                other.match, other.detected_at = None, -math.inf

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

    def owner(self, record: Record, others: list[Tracklet]) -> Tracklet | None:
        """Return the one of `others` whose `record` it is."""
        return next((each for each in others if self._record(each) is record), None)

    def _clutter(self, candidate: Candidate, record: Record) -> float:
        centre, size = candidate.window[:2].tolist(), window_size(candidate.window)
        others = [
            odds for odds, whose, at in self._tried if whose is not record and math.dist(at, centre) > size
        ]
        best = sorted(others)[-max(len(others) // 4, 1) :]
        return sum(best) / len(best) - _USUAL_CLUTTER if best else 0.0

    def _record(self, other: Tracklet) -> Record:
        return self._records.get(other) or self._newcomers.get(other.candidate) or Record(0.0, 1.0)


def _is_apart(window: np.ndarray, other: np.ndarray) -> bool:
    return abs(window[0] - other[0]) > 0.8 * window[2] or abs(window[1] - other[1]) > 0.8 * window[3]


def _plausibility(candidate: Candidate) -> float:
    return max(math.exp(candidate.looks.match), candidate.looks.fresh * candidate.looks.verified)
