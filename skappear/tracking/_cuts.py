"""Tells a new shot from a change of light or a quick movement."""

import math
from dataclasses import dataclass

import numpy as np

from ._flow import View, follow, pyramid

# Both come from datasets/fit_cuts.py. A hard cut leaves this share of the likeness between recent frames.
HARD_CUT = 0.35
# The likeness of a dissolve's ends, times the share of its middle that no blend of them explains.
DISSOLVE = 0.04
# Half the lengths of the dissolves that are looked for, in frames.
_HALF_SPANS = (1, 2, 4, 8, 16, 32)


@dataclass(frozen=True)
class Shot:
    """The latest `views` since a cut, with the `edges` of each and its `likenesses` to the one before."""

    views: tuple[View, ...] = ()
    edges: tuple[np.ndarray, ...] = ()
    likenesses: tuple[float, ...] = ()
    is_blank: bool = False

    def after(self, view: View, alike: float) -> tuple["Shot", bool]:
        """Return the shot with the next `view`, which is so `alike` to the last, and whether it is new."""
        coarse = view[-1]
        edges = np.concatenate([coarse[1:] - coarse[:-1], coarse[:, 1:] - coarse[:, :-1]], axis=None)
        strength = math.sqrt(edges @ edges)
        if strength < math.sqrt(len(edges)):
            # Black or white says nothing: what follows it is compared with what came before.
            return Shot(self.views, self.edges, self.likenesses, is_blank=True), False
        edges /= strength
        # In confetti or noise no two frames are alike, so likeness is judged against the usual.
        least = HARD_CUT * min(self.likenesses, default=0.0)
        before = self.views[-1:]
        if self.is_blank and self.views:
            before = (*before, max(self.views, key=lambda earlier: earlier[-1].std()))
            alike = 0.0
        is_cut = alike < least and all(_relit_likeness(earlier, view) < least for earlier in before)
        if is_cut or self._dissolves_into(view, edges):
            return Shot((view,), (edges,)), True
        kept = 1 - 2 * _HALF_SPANS[-1]
        likenesses = self.likenesses if self.is_blank or not self.views else (*self.likenesses[-2:], alike)
        return Shot((*self.views[kept:], view), (*self.edges[kept:], edges), likenesses), False

    def _dissolves_into(self, view: View, end: np.ndarray) -> bool:
        """In a dissolve the middle is a blend of two unlike pictures. Movement passes through no blend."""
        for half in _HALF_SPANS:
            if 2 * half > len(self.edges):
                break
            start, middle = self.edges[-2 * half], self.edges[-half]
            ends = float(start @ end)
            if ends > 0.8:
                continue
            early, late = float(start @ middle), float(middle @ end)
            old, new = (early - ends * late) / (1 - ends**2), (late - ends * early) / (1 - ends**2)
            unexplained = math.sqrt(max(1.01 - old * early - new * late, 0.0))
            if min(old, new) > 0.2 and unexplained < 0.7:
                earlier = self.views[-2 * half]
                if unexplained * follow(earlier, view, DISSOLVE / unexplained)[1] < DISSOLVE:
                    return True
        return False


def _relit_likeness(before: View, after: View) -> float:
    """A flash or darkness clips a part of the picture, so give each view the other's histogram."""
    return max(
        follow(before, after)[1],
        follow(_relit(before, after), after)[1],
        follow(before, _relit(after, before))[1],
    )


def _relit(view: View, like: View) -> View:
    levels = np.interp(view[0], np.sort(view[0], axis=None), np.sort(like[0], axis=None))
    return pyramid(levels)
