"""Which pixels show something other than what was there before the target came."""

import math

import numpy as np

from ..._kernel import kernel
from .._parts import Scene
from .._scene import THUMBNAIL

# Colours within this many grey levels, summed over the channels, are the same.
_SAME_COLOUR = 36
# A colour is background once it has held for the first of these seconds, and is given up within the second.
_HELD_SECONDS, _MOST_SECONDS = 0.5, 3.0
# The foreground is evidence only of a target that usually fills this share of its box's core with it.
_LEAST_SHARE = 0.25


class Foreground:
    """Background subtraction on the thumbnail (DAM section 6.1), by a majority vote in each pixel.

    Under a moving camera little holds its colour but the sky and what is fixed in the picture, such as a
    window's frame. Either way only background is evidence: a box that is left on it is known to be empty.
    """

    def __init__(self, scene: Scene, window: np.ndarray, is_used: bool) -> None:
        self._colours, self._is_used = scene.thumbnail.copy(), is_used
        self._votes = np.full(THUMBNAIL[::-1], 1.5 * _HELD_SECONDS, np.float32)
        self._mask, self._usual_share, self._n_shares = np.ones_like(self._votes), 0.0, 0
        self._time, self._target = scene.time, block(window, scale(scene), 1.4)

    @property
    def mask(self) -> np.ndarray | None:
        """The foreground, if it says anything about this target."""
        return self._mask if self._usual_share >= _LEAST_SHARE else None

    def watch(self, scene: Scene) -> None:
        """Take in the next frame. Nothing is learned under the target, which may stand still."""
        if not (step := self._is_used * (scene.time - self._time)):
            return
        if scene.cut:
            self._votes.fill(0)
        kept = self._votes[self._target].copy(), self._colours[self._target].copy()
        _vote(scene.thumbnail, self._colours, self._votes, self._mask, np.float32(step))
        self._votes[self._target], self._colours[self._target] = kept
        self._time, self._target = scene.time, np.s_[:0, :0]

    def learn(self, scene: Scene, window: np.ndarray, weight: float) -> None:
        """Note that the target is in `window`."""
        self._target = block(window, scale(scene), 1.4)
        if weight > 0.5 and self._is_used:
            self._n_shares = min(self._n_shares + 1, 200)
            self._usual_share += (self._share(scene, window) - self._usual_share) / self._n_shares

    def movement(self, scene: Scene, window: np.ndarray) -> float:
        """Return the log of the window's share of foreground over the target's usual one."""
        if self.mask is None:
            return 0.0
        return math.log(min(max(self._share(scene, window) / self._usual_share, 0.1), 1.0))

    def _share(self, scene: Scene, window: np.ndarray) -> float:
        core = self._mask[block(window, scale(scene), 0.7)]
        return np.count_nonzero(core) / max(core.size, 1)


@kernel
def _vote(
    image: np.ndarray, colours: np.ndarray, votes: np.ndarray, mask: np.ndarray, step: np.float32
) -> None:
    new, old, tally, moving = image.ravel(), colours.ravel(), votes.ravel(), mask.ravel()
    for i in range(len(tally)):
        change = np.int32(0)
        for at in range(3):
            change += abs(np.int32(new[3 * i + at]) - np.int32(old[3 * i + at]))
        is_same, before = change < _SAME_COLOUR, tally[i]
        moving[i] = not (is_same and before >= _HELD_SECONDS)
        tally[i] = (
            min(before + step, np.float32(_MOST_SECONDS)) if is_same else max(before - step, np.float32(0))
        )
    for i in range(len(tally)):
        for at in range(3):
            old[3 * i + at] = old[3 * i + at] if tally[i] else new[3 * i + at]


def scale(scene: Scene) -> tuple[float, float]:
    """Return thumbnail pixels for each of the frame's, across and down."""
    return THUMBNAIL[0] / scene.image.shape[1], THUMBNAIL[1] / scene.image.shape[0]


def block(window: np.ndarray, scale: tuple[float, float], size: float) -> tuple[slice, slice]:
    """Return the thumbnail's rows and columns under `window`, enlarged by the factor `size`."""
    (x, y, w, h, _), (across, down) = window.tolist(), scale
    return _span(y * down, size * h * down), _span(x * across, size * w * across)


def _span(middle: float, length: float) -> slice:
    first = round(middle - length / 2)
    return slice(max(first, 0), max(first + max(round(length), 1), 0))
