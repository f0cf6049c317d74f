"""Keeps a name on a face that turns or is lit anew, for as long as it is plainly the same face."""

from dataclasses import replace

import numpy as np

from ..results import Identity
from ._stream import IdentityStream

# A name that has been recognised for this many seconds starts to earn a hold, ...
_EARNING_AFTER = 0.6
# ... of this many seconds for each further second, up to a limit.
_HOLD_PER_SECOND, _LONGEST_HOLD = 4.0, 10.0
# A longer gap between frames counts as this, so that two glimpses earn nothing.
_LONGEST_STEP = 0.25
# Successive views of one face correlate about this well, and each track then learns its own figure.
_USUAL_LIKENESS, _USUAL_RATE = 0.6, 0.1
# So many frames in a row below this share of the usual likeness show another face, not a blurred one.
_BREAK_FRAMES, _BREAK_SHARE = 5, 0.5
# Two people's faces seldom correlate better than this, however noisy the video.
_STRANGERS_LIKENESS = 0.33


class ContinuousStream:
    """An `IdentityStream` for one tracked face, which holds a name through views that were never enrolled.

    A stream takes such views for a stranger's. But nobody becomes someone else gradually, so the name is
    held while each frame resembles the last few. Another enrolled name always takes over, and with no
    prior, whose mean face likeness is measured from, nothing is held.
    """

    def __init__(self, stream: IdentityStream) -> None:
        self.stream = stream
        prior = stream.recognizer.prior_
        self._mean_face = None if prior is None else prior.subspaces.means.mean(axis=0)
        self._look: np.ndarray | None = None
        self._usual, self._n_unlike = _USUAL_LIKENESS, 0
        self._named: Identity | None = None
        self._hold = 0.0
        self._time: float | None = None

    def update(self, row: np.ndarray, time: float) -> Identity:
        """Return whose face this is, given the next frame's `row` ``(d,)`` and its `time` in seconds."""
        identity = self.stream.update(row, time)
        step = 0.0 if self._time is None else min(time - self._time, _LONGEST_STEP)
        self._time = time
        if self._mean_face is None or self._is_another_face(_unit(row - self._mean_face)):
            self._named = None
        if identity.status == "known":
            if self._named is None or identity.label != self._named.label:
                self._hold = -_EARNING_AFTER * _HOLD_PER_SECOND
            self._named, self._hold = identity, min(self._hold + _HOLD_PER_SECOND * step, _LONGEST_HOLD)
        elif self._named is not None and self._hold > 0:
            self._hold -= step
            return replace(self._named, pose=identity.pose)
        else:
            self._named = None
        return identity

    def _is_another_face(self, view: np.ndarray) -> bool:
        if self._look is not None:
            likeness = float(view @ self._look)
            if likeness > max(_BREAK_SHARE * self._usual, _STRANGERS_LIKENESS):
                self._look, self._n_unlike = _unit(self._look + view), 0
                self._usual += _USUAL_RATE * (likeness - self._usual)
                return False
            self._n_unlike += 1
            if self._n_unlike < _BREAK_FRAMES:
                return False
        self._look, self._usual, self._n_unlike = view, _USUAL_LIKENESS, 0
        return True


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1.0)
