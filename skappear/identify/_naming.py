"""Whose face one track shows: when to ask the embedder, and what to make of its answers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..manifold import PosePrior
from ..recognition import Calibration, ManifoldRecognizer
from ..results import Identity
from ._crops import FaceCrop
from ._track_manifold import TrackManifold

Embed = Callable[[list[FaceCrop]], np.ndarray]

UNDECIDED = Identity(None, 0.0, None, "undecided")
# From this quality a frontal picture can show that a face is someone else's; from the second, any can.
CLEAR, _EXCELLENT = 0.6, 0.95

# A new view, or a doubt, is looked into this many seconds after the last look. A lasting doubt waits longer.
_SOON = 0.19
# Seconds for which a name outlasts looks that are too poor to confirm it.
_LONGEST_CARRY = 1.0

# Without a calibration, these log odds rule a person out.
RULED_OUT = -2.2
# There, each second for which a name is recognised earns it this many of hold, up to a limit.
_HOLD_PER_SECOND, _LONGEST_HOLD = 4.0, 10.0
# A longer gap between looks counts as this, so that two glimpses earn little.
_LONGEST_STEP = 0.25
# After a jump, so many unfamiliar looks in a row show another face, not a blurred one.
_LONGEST_SUSPENSION = 8


def is_telling(crop: FaceCrop, quality: float) -> bool:
    """Whether `crop`, of this `quality`, would have matched a person if it showed them."""
    return quality >= _EXCELLENT or (quality >= CLEAR and crop.is_frontal)


@dataclass(frozen=True)
class Schedule:
    """When the embedder is asked: at least every `ask_every` seconds, and at the track `manifold`'s call."""

    ask_every: float
    manifold: bool
    prior: PosePrior | None


class Namer:
    """The part that both ways of naming share.

    Attributes
    ----------
    identity : Identity
    """

    def __init__(self, embed: Embed, schedule: Schedule) -> None:
        self.embed, self.schedule = embed, schedule
        self.manifold = TrackManifold(schedule.prior)
        self.identity, self._is_another_face = UNDECIDED, False
        self._asked_at, self._wait = -math.inf, 0.0

    def update(self, crop: FaceCrop, time: float) -> bool:
        """Set `identity` from the track's face at `time`. Return whether that is another face."""
        manifold, waited, self._is_another_face = self.manifold, time - self._asked_at, False
        is_due = waited >= min(self._wait, self.schedule.ask_every)
        if self.schedule.manifold:
            manifold.observe(crop.row())
            is_due = is_due or manifold.has_jumped or (manifold.is_novel and waited >= _SOON)
        if is_due:
            is_settled = self._look(crop, time)
            self._asked_at = time
            self._wait = (
                math.inf if is_settled else _SOON if self._wait in (0, math.inf) else 1.5 * self._wait
            )
        return self._is_another_face

    def _look(self, crop: FaceCrop, time: float) -> bool:
        """Embed `crop` and set `identity`; return whether no doubt is left."""
        raise NotImplementedError


class EmbeddingNamer(Namer):
    """Names the mean of a track's embeddings, for as long as each new one shows the same face.

    With no `recognizer` it only notices changes of face.
    """

    def __init__(
        self,
        embed: Embed,
        schedule: Schedule,
        calibration: Calibration,
        recognizer: ManifoldRecognizer | None,
    ) -> None:
        super().__init__(embed, schedule)
        self.calibration, self.recognizer = calibration, recognizer
        self._mean = self._last = np.empty(0, np.float32)
        self._weight, self._threshold = 0.0, recognizer.threshold_ if recognizer else math.inf
        self._verdict, self._doubted_since = UNDECIDED, math.inf
        self._is_broken = self._has_drifted = self._was_clear = False

    def _look(self, crop: FaceCrop, time: float) -> bool:
        row, calibration, name = self.embed([crop])[0], self.calibration, self._verdict.label
        quality = float(calibration.quality(row))
        is_clear = is_telling(crop, quality)
        # After a jump, nothing links this frame to the earlier ones but the embedding.
        self._is_broken |= self.manifold.has_jumped_unusually
        needed = calibration.surely_same_face if self._is_broken else calibration.same_face
        earlier = np.array([self._mean, self._last])
        follows = bool(self._weight and calibration.compare(row[None], earlier).max() >= needed)
        # A slow dissolve follows from its own last frame throughout, so a name needs a match with the person.
        to_name = -1.0 if name is None else self._score(row, name)
        is_match = to_name >= min(calibration.same_face if follows else needed, self._threshold)

        if follows if name is None else is_match:
            self.manifold.vouch()
        elif (
            name is None
            or (is_clear and self._has_drifted)
            or (not follows and (is_clear or self._judge(row).label))
        ):
            self._is_another_face = name is not None or (self._was_clear and is_clear)
            self._weight, self._verdict, self._was_clear = 0.0, UNDECIDED, False
            self.manifold.restart()
        else:
            self._doubt(row, follows, is_clear, time)
            return False

        self._mean = np.average([self._mean, row], 0, [self._weight, quality]) if self._weight else row
        self._weight, self._last, self._doubted_since = self._weight + quality, row, math.inf
        self._is_broken = self._has_drifted = False
        self._was_clear |= is_clear
        return self._decide(row)

    def _doubt(self, row: np.ndarray, follows: bool, is_clear: bool, time: float) -> None:
        """Carry the name through a look that does not confirm it, unless there is reason to withhold it."""
        if follows:
            self._last, self._is_broken = row, False
        self.manifold.discard()
        self._has_drifted |= is_clear
        self._doubted_since = min(self._doubted_since, time)
        is_withheld = self._is_broken or self._has_drifted or time - self._doubted_since > _LONGEST_CARRY
        withheld = replace(self._verdict, label=None, probability=0.5, status="undecided")
        self.identity = withheld if is_withheld else self._verdict

    def _decide(self, row: np.ndarray) -> bool:
        name, verdict = self._verdict.label, self._judge(self._mean)
        if verdict.score is None:
            self.identity = verdict
            return True
        # A name is kept a little below the threshold, so that it does not flicker.
        is_near = verdict.score >= self._threshold - self.calibration.stranger_spread
        if verdict.label is None and is_near and verdict.nearest == name:
            verdict = replace(verdict, label=name, probability=1 - verdict.probability, status="known")
        self.identity = self._verdict = verdict
        return not is_near if verdict.label is None else self._score(row, verdict.label) >= self._threshold

    def _judge(self, row: np.ndarray) -> Identity:
        return self.recognizer.identify(row[None])[0] if self.recognizer else UNDECIDED

    def _score(self, row: np.ndarray, name: str) -> float:
        assert self.recognizer is not None
        return self.recognizer.match_scores(row[None])[0, self.recognizer.classes_.searchsorted(name)]


class StreamNamer(Namer):
    """Names a track by an `IdentityStream`, for features whose scores are not calibrated.

    A stream takes views that were never enrolled for a stranger's, so the name is held through those. A jump
    suspends it, until the track's manifold or a fresh stream knows the face again. So does a slow change to
    a face that is surely not the person's, which shows against a second manifold that learns a second late.
    """

    def __init__(self, embed: Embed, schedule: Schedule, recognizer: ManifoldRecognizer) -> None:
        super().__init__(embed, schedule)
        self.stream, self._late = recognizer.stream(), TrackManifold(schedule.prior)
        self._named: Identity | None = None
        self._hold, self._n_suspended, self._has_drifted = 0.0, 0, False

    def _look(self, crop: FaceCrop, time: float) -> bool:
        manifold, named, step = self.manifold, self._named, min(time - self._asked_at, _LONGEST_STEP)
        if manifold.has_jumped_unusually and not self._n_suspended:
            self.stream = self.stream.recognizer.stream()
        identity = self.stream.update(self.embed([crop])[0], time)
        is_suspended = named and identity.label is None and manifold.is_novel
        self._n_suspended = (self._n_suspended + 1) * bool(
            is_suspended and (self._n_suspended or manifold.has_jumped_unusually)
        )
        self._is_another_face = named is not None and (
            identity.label not in (None, named.label) or self._n_suspended > _LONGEST_SUSPENSION
        )
        self._late.observe(crop.row())
        least_score = 0 if self._has_drifted else RULED_OUT
        self._has_drifted = named is not None and self._late.is_novel and (identity.score or 0) < least_score

        if self._is_another_face:
            self._named, self._hold, self._n_suspended, self._has_drifted = None, 0.0, 0, False
            manifold.restart()
            self._late.restart()
        else:
            manifold.discard() if self._n_suspended else manifold.vouch()
            self._late.discard() if self._has_drifted else self._late.vouch(
                n_later=round(1 / max(step, 0.01))
            )
        self.identity = self._held(identity, step)
        return identity.label is not None

    def _held(self, identity: Identity, step: float) -> Identity:
        """Return the stream's `identity`, with the name held or withheld."""
        if identity.label is not None:
            self._named, self._hold = identity, min(self._hold + _HOLD_PER_SECOND * step, _LONGEST_HOLD)
            return replace(identity, label=None, status="undecided") if self._has_drifted else identity
        self._hold = max(self._hold - step, 0.0)
        self._named = self._named if self._hold else None
        if self._named is None or self._n_suspended or self._has_drifted:
            return identity
        return replace(self._named, pose=identity.pose, score=identity.score)
