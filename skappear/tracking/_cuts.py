"""Tells a new shot from a change of light or a quick movement."""

from typing import NamedTuple

import cv2
import numpy as np

from ._flow import View, blending, follow, pyramid

# datasets/fit_cuts.py chooses these two. In steady footage, a likeness below the first is a hard cut.
HARD_CUT = 0.45
# A `blending` above this is a dissolve.
DISSOLVE = 0.016
# The lengths of the dissolves that are looked for, in frames.
_SPANS = (4, 8, 16, 32, 64)


class Shot(NamedTuple):
    """The latest `views` since a cut, the `places` to which the camera had shifted them, and `likenesses`.

    `age` counts its frames, from below zero while the dissolve that began it may still be going on.
    """

    views: tuple[View, ...] = ()
    places: tuple[complex, ...] = (0j,)
    likenesses: tuple[float, ...] = ()
    age: int = 0
    is_blank: bool = False

    def after(self, view: View, likeness: float, shift: complex) -> tuple["Shot", bool]:
        """Return the shot with the next `view`, and whether it is new, given how it follows from the last."""
        coarse = view[-1]
        edges = cv2.norm(coarse[1:], coarse[:-1]) ** 2 + cv2.norm(coarse[:, 1:], coarse[:, :-1]) ** 2
        if edges < coarse[1:].size + coarse[:, 1:].size:
            # Black or white says nothing: what follows it is compared with what came before.
            return self._replace(is_blank=True), False
        if not self.views or self._is_hard_cut(view, likeness):
            return Shot((view,)), bool(self.views)
        place = self.places[-1] + shift
        if span := self._dissolve(view, place):
            return Shot((view,), age=-span // 4), True
        likenesses = self.likenesses if self.is_blank else (*self.likenesses[-3:], likeness)
        kept = 1 - _SPANS[-1] if self.age >= 0 else len(self.views)
        return Shot((*self.views[kept:], view), (*self.places[kept:], place), likenesses, self.age + 1), False

    def _is_hard_cut(self, view: View, likeness: float) -> bool:
        # In confetti or noise no two frames are alike, and their likeness is erratic as well as low.
        least = HARD_CUT * min(self.likenesses, default=0.0) ** 1.5
        if self.is_blank:
            clearest = max(self.views, key=lambda earlier: earlier[-1].std())
            return _differ(clearest, view, least) and _differ(self.views[-1], view, least)
        return likeness < least and _differ(self.views[-1], view, least)

    def _dissolve(self, view: View, place: complex) -> int:
        """Return the frames over which the picture has dissolved into `view`, or 0."""
        for span in _SPANS:
            if span > len(self.views) or self.age % (span // 4):
                break
            views, origin = (self.views[-span], self.views[-span // 2], view), self.places[-span // 2]
            # The camera's shift follows the old picture up to the middle, and the new one from there.
            shifts = self.places[-span] - origin, place - origin
            if blending(*views, shifts) > DISSOLVE and not _is_one_picture(views, shifts, span):
                return span
        return 0


def _is_one_picture(views: tuple[View, View, View], shifts: tuple[complex, complex], span: int) -> bool:
    """One picture also changes steadily as it loses focus, is smeared by a fast pan, or dims."""
    least, most = sorted(cv2.Laplacian(view[0], -1).std() for view in views[::2])
    start, middle, end = (pyramid(view[0] * (views[1][0].mean() / view[0].mean())) for view in views)
    is_blurred = most > 2.5 * least or sum(map(abs, shifts)) > 3 * span
    return is_blurred or blending(start, middle, end, shifts) < DISSOLVE


def _differ(before: View, after: View, least: float) -> bool:
    """A flash or darkness clips a part of the picture, so each view also tries the other's histogram."""
    return (
        follow(before, after, least)[1] < least
        and follow(_relit(before, after), after, least)[1] < least
        and follow(before, _relit(after, before), least)[1] < least
    )


def _relit(view: View, like: View) -> View:
    return pyramid(np.interp(view[0], np.sort(view[0], axis=None), np.sort(like[0], axis=None)))
