"""Tells a new shot from a change of light or a quick movement."""

import math
from typing import NamedTuple

import numpy as np

from ._flow import View, follow, pyramid

# datasets/fit_cuts.py chooses these two. In steady footage, a likeness below the first is a hard cut.
HARD_CUT = 0.45
# The likeness of a dissolve's ends, times the share of its middle that no blend of them explains.
DISSOLVE = 0.06
# The lengths of the dissolves that are looked for, in frames.
_SPANS = (2, 4, 8, 16, 32, 64)


class Shot(NamedTuple):
    """The latest `views` since a cut, their `edges` as unit vectors, and their `likenesses` in turn.

    `age` counts its frames, from below zero while the dissolve that began it may still be going on.
    """

    views: tuple[View, ...] = ()
    edges: tuple[np.ndarray, ...] = ()
    likenesses: tuple[float, ...] = ()
    age: int = 0
    is_blank: bool = False

    def after(self, view: View, likeness: float) -> tuple["Shot", bool]:
        """Return the shot with the next `view`, of that `likeness` to the last, and whether it is new."""
        coarse = view[-1]
        edges = np.concatenate([coarse[1:] - coarse[:-1], coarse[:, 1:] - coarse[:, :-1]], axis=None)
        energy = float(edges @ edges)
        if energy < len(edges):
            # Black or white says nothing: what follows it is compared with what came before.
            return self._replace(is_blank=True), False
        edges /= math.sqrt(energy)
        if not self.views or self._is_hard_cut(view, likeness):
            return Shot((view,), (edges,)), bool(self.views)
        if span := self._dissolve(view, edges):
            return Shot((view,), (edges,), age=-span), True
        likenesses = self.likenesses if self.is_blank else (*self.likenesses[-3:], likeness)
        kept = 1 - _SPANS[-1] if self.age >= 0 else len(self.views)
        return Shot((*self.views[kept:], view), (*self.edges[kept:], edges), likenesses, self.age + 1), False

    def _is_hard_cut(self, view: View, likeness: float) -> bool:
        # In confetti or noise no two frames are alike, and their likeness is erratic as well as low.
        least = HARD_CUT * min(self.likenesses, default=0.0) ** 1.5
        if self.is_blank:
            clearest = max(self.views, key=lambda earlier: earlier[-1].std())
            return _differ(clearest, view, least) and _differ(self.views[-1], view, least)
        return likeness < least and _differ(self.views[-1], view, least)

    def _dissolve(self, view: View, end: np.ndarray) -> int:
        """Return the frames over which the picture has dissolved into `view`, or 0.

        In a dissolve the middle is a blend of two unlike pictures. Movement passes through no blend.
        """
        for span in _SPANS:
            if span > len(self.edges) or self.age % max(span // 8, 1):
                break
            start, middle = self.edges[-span], self.edges[-span // 2]
            ends = float(start @ end)
            if ends > 0.7:
                continue
            early, late = float(start @ middle), float(middle @ end)
            old, new = (early - ends * late) / (1 - ends**2), (late - ends * early) / (1 - ends**2)
            unexplained = math.sqrt(1.01 - old * early - new * late)
            is_blend = min(old, new) > 0.2 and unexplained < 0.6
            if is_blend and _differ(self.views[-span], view, DISSOLVE / unexplained):
                return span
        return 0


def _differ(before: View, after: View, least: float) -> bool:
    """A flash or darkness clips a part of the picture, so each view also tries the other's histogram."""
    return (
        follow(before, after, least)[1] < least
        and follow(_relit(before, after), after, least)[1] < least
        and follow(before, _relit(after, before), least)[1] < least
    )


def _relit(view: View, like: View) -> View:
    return pyramid(np.interp(view[0], np.sort(view[0], axis=None), np.sort(like[0], axis=None)))
