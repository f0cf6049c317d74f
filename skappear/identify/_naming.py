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
# A picture of at least this quality can show that a face is someone else's.
CLEAR = 0.6

# A new view, or a doubt, is looked into this many seconds after the last look. A lasting doubt waits longer.
_SOON = 0.19
# Seconds for which a name outlasts looks that are too poor to confirm it.
_LONGEST_CARRY = 1.0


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
        self._weight = 0.0
        self._verdict, self._confirmed_at = UNDECIDED, -math.inf
        self._is_broken = self._has_drifted = self._was_clear = False

    def _look(self, crop: FaceCrop, time: float) -> bool:
        row, calibration, name = self.embed([crop])[0], self.calibration, self._verdict.label
        quality = float(calibration.quality(row))
        is_clear = quality >= CLEAR and crop.is_frontal
        # After a jump, nothing links this frame to the earlier ones but the embedding.
        self._is_broken |= self.manifold.has_jumped_unusually
        needed = calibration.surely_same_face if self._is_broken else calibration.same_face
        likeness = (
            calibration.compare(row[None], np.array([self._mean, self._last])).max() if self._weight else -1.0
        )
        to_name = -1.0 if name is None else self._score(row, name)
        # A slow dissolve resembles its own last frame throughout, but ends as someone else.
        has_drifted = name is not None and is_clear and to_name < calibration.same_face

        if max(likeness, to_name) >= needed and not has_drifted:
            self.manifold.vouch()
        elif (
            name is None
            or (is_clear and (likeness < needed or self._has_drifted))
            or self._judge(row).label not in (None, name)
        ):
            self._is_another_face = name is not None or (self._was_clear and is_clear)
            self._weight, self._verdict, self._was_clear = 0.0, UNDECIDED, False
            self.manifold.restart()
        else:
            self.manifold.discard()
            self._has_drifted = has_drifted
            if self._is_broken or has_drifted or time - self._confirmed_at > _LONGEST_CARRY:
                self.identity = replace(self._verdict, label=None, probability=0.5, status="undecided")
            return False

        self._mean = (
            (self._weight * self._mean + quality * row) / (self._weight + quality) if self._weight else row
        )
        self._weight, self._last, self._confirmed_at = self._weight + quality, row, time
        self._is_broken = self._has_drifted = False
        self._was_clear |= is_clear
        return self._decide(row)

    def _decide(self, row: np.ndarray) -> bool:
        name, verdict = self._verdict.label, self._judge(self._mean)
        if self.recognizer is None or verdict.score is None:
            self.identity = verdict
            return True
        threshold = self.recognizer.threshold_
        # A name is kept a little below the threshold, so that it does not flicker.
        is_near = verdict.score >= threshold - self.calibration.stranger_spread
        if verdict.label is None and is_near and verdict.nearest == name:
            verdict = replace(verdict, label=name, probability=1 - verdict.probability, status="known")
        self.identity = self._verdict = verdict
        return not is_near if verdict.label is None else self._score(row, verdict.label) >= threshold

    def _judge(self, row: np.ndarray) -> Identity:
        return self.recognizer.identify(row[None])[0] if self.recognizer else UNDECIDED

    def _score(self, row: np.ndarray, name: str) -> float:
        assert self.recognizer is not None
        return self.recognizer.match_scores(row[None])[0, self.recognizer.classes_.searchsorted(name)]


class StreamNamer(Namer):
    """Names a track by an `IdentityStream`, for features whose scores are not calibrated.

    A stream takes views that were never enrolled for a stranger's. So the name is held while the track's
    manifold, which learns the frames that were recognised, still explains the face.
    """

    def __init__(self, embed: Embed, schedule: Schedule, recognizer: ManifoldRecognizer) -> None:
        super().__init__(embed, schedule)
        self.stream = recognizer.stream()
        self._explained_at = -math.inf

    def _look(self, crop: FaceCrop, time: float) -> bool:
        manifold = self.manifold
        if manifold.has_jumped_unusually:
            self.stream, self.identity = self.stream.recognizer.stream(), UNDECIDED
        identity, name = self.stream.update(self.embed([crop])[0], time), self.identity.label
        is_recognised = identity.label is not None and identity.score is not None and identity.score > 0
        if is_recognised or not manifold.is_novel:
            self._explained_at = time
        if identity.label is None and name is not None and time - self._explained_at <= _LONGEST_CARRY:
            identity = replace(self.identity, pose=identity.pose, score=identity.score)
        if is_recognised:
            manifold.vouch() if identity.label == name or name is None else manifold.restart()
        else:
            manifold.discard()
        self.identity = identity
        return is_recognised
