"""A track's own appearance manifold, which says at little cost whether a frame needs the network."""

import numpy as np

from ..features import TEXTURE
from ..manifold import OnlinePoseManifold, PosePrior, face_prior

_N_POSES, _N_COMPONENTS = 6, 4
# Of the frames between two checks, at most this many are learned.
_MOST_LEARNED = 4
# A frame jumps if it lies this many times as far (squared) from the last frame as from the prior.
_JUMP = 1.2
# An unusual jump is this many times the running mean, which moves at this rate.
_UNUSUAL, _USUAL_RATE = 1.5, 0.2


class TrackManifold:
    """The views of one face that have been vouched for, in ``texture-1`` features.

    Frames are learned only once a later check has shown that the face was the same all along, so that a slow
    change to another face cannot creep in. Distances are in units of the frame's distance from the prior:
    anyone else's face is at least as near to faces in general as to this one.

    Attributes
    ----------
    is_novel : bool
        Whether the prior explains the latest frame better than this manifold does.
    has_jumped : bool
        Whether it is also unlike the frame before.
    step, usual_step : float
        The latest frame's distance from the one before, and the running mean of the earlier distances.
    """

    def __init__(self, prior: PosePrior | None) -> None:
        self._generic = (
            prior if prior and prior.recipe == TEXTURE.name else face_prior(TEXTURE.name)
        ).subspaces
        self._manifold: OnlinePoseManifold | None = None
        self._pending: list[np.ndarray] = []
        self._last: np.ndarray | None = None
        self.is_novel, self.has_jumped = True, False
        self.step = self.usual_step = 0.0

    def observe(self, row: np.ndarray) -> None:
        """Judge the next frame's `row` ``(d,)``."""
        generic, rows = self._generic, row[None]
        unit = generic.project(rows.astype(generic.means.dtype, copy=False), generic.components.shape[1])[
            1
        ].min()
        self.usual_step += (self.step - self.usual_step) * (_USUAL_RATE if self.usual_step else 1)
        self.step = 0.0 if self._last is None else float(np.square(row - self._last).sum() / unit)
        if self._manifold is not None:
            poses = self._manifold.subspaces_
            self.is_novel = bool(poses.project(rows, _N_COMPONENTS)[1][0, poses.counts > 0].min() > unit)
        self.has_jumped = self.is_novel and self.step > _JUMP
        self._last = row
        self._pending.append(row)

    def vouch(self, n_later: int = 0) -> None:
        """Learn the frames since the last check, which showed the same face, but for the last `n_later`."""
        n_due = len(self._pending) - (n_later if self._manifold else 0)
        if n_due > 0:
            rows = self._pending[n_due - 1 :: -max(n_due // _MOST_LEARNED, 1)][:_MOST_LEARNED]
            self._manifold = self._manifold or OnlinePoseManifold(_N_POSES, _N_COMPONENTS, n_spare=1)
            self._manifold.partial_fit(np.array(rows[::-1]))
            del self._pending[:n_due]

    def discard(self) -> None:
        """Drop the frames since the last check, which could not tell."""
        self._pending.clear()

    def restart(self) -> None:
        """Start afresh from the latest frame, which shows another face."""
        self._manifold, self._pending = None, self._pending[-1:]
        self.vouch()

    @property
    def has_jumped_unusually(self) -> bool:
        """Whether the jump is large even for this track, as it must be at few frames a second."""
        return self.has_jumped and self.step > _UNUSUAL * self.usual_step
