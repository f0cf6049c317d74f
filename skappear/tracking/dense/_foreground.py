"""Which pixels show something other than what was there before the target came."""

import math

import cv2
import numpy as np

from ..._kernel import kernel
from ...geometry import window_size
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

    Under a still camera, the foreground that was in sight beside the target is traced while that is in doubt.
    """

    def __init__(self, scene: Scene, window: np.ndarray, is_used: bool) -> None:
        self._colours, self._is_used = scene.thumbnail.copy(), is_used
        self._votes = np.full(THUMBNAIL[::-1], 1.5 * _HELD_SECONDS, np.float32)
        self._mask, self._usual_share, self._n_shares = np.ones_like(self._votes), 0.0, 0
        self._time = self._sure_at = self._moved_at = scene.time
        self._target, self._seen = block(window, scale(scene), 1.4), window
        self._trace: tuple[np.ndarray, np.ndarray] | None = None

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
        self._moved_at = self._moved_at if scene.is_still else scene.time
        if self.mask is None or scene.time - self._moved_at <= _HELD_SECONDS or self._sure_at == self._time:
            self._trace = None
        elif self._trace is None:
            self._trace = self._mask.copy(), self._mask.copy()
            self._trace[0][block(self._seen, scale(scene), 1.3)] = 0
        kept = self._votes[self._target].copy(), self._colours[self._target].copy()
        _vote(scene.thumbnail, self._colours, self._votes, self._mask, np.float32(step))
        self._votes[self._target], self._colours[self._target] = kept
        _open(self._mask)
        if self._trace is not None:
            side = (
                2 * math.ceil(1.6 * step * window_size(self._seen) * math.sqrt(math.prod(scale(scene)))) + 1
            )
            self._trace = cv2.blur(self._trace[0], (side, side)), cv2.blur(self._trace[1], (side, side))
            _inherit(*self._trace, self._mask, np.float32(math.exp(-step / 0.15)))
        self._time, self._target = scene.time, np.s_[:0, :0]

    def learn(self, scene: Scene, window: np.ndarray, weight: float) -> None:
        """Note that the target is in `window`."""
        self._target = block(window, scale(scene), 1.4)
        if weight > 0.5 and self._is_used:
            self._sure_at, self._seen, self._n_shares = scene.time, window, min(self._n_shares + 1, 200)
            self._usual_share += (self._share(scene, window) - self._usual_share) / self._n_shares

    def movement(self, scene: Scene, window: np.ndarray) -> float:
        """Return the log of the window's share of foreground over the target's usual one."""
        if self.mask is None:
            return 0.0
        return math.log(min(max(self._share(scene, window) / self._usual_share, 0.1), 1.0))

    def foreign(self, scene: Scene, window: np.ndarray) -> float:
        """Return the share of the window's foreground that comes from what was beside the target."""
        if self._trace is None:
            return 0.0
        core = block(window, scale(scene), 0.7)
        return float(np.vdot(self._trace[0][core], self._mask[core]) / (self._mask[core].sum() + 1e-3))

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


@kernel
def _open(mask: np.ndarray) -> None:
    """Keep whole 2x2 blocks. Specks and what flutters would pass their trace to whoever touches them."""
    above, blocks = np.zeros((2, mask.shape[1] + 1), np.float32)
    for y in range(len(mask)):
        row, below = mask[y], mask[min(y + 1, len(mask) - 1)]
        for x in range(len(row) - 1):
            blocks[x + 1] = row[x] * row[x + 1] * below[x] * below[x + 1]
        blocks[-1] = row[-1] * below[-1]
        for x in range(len(row)):
            row[x] = max(above[x], above[x + 1], blocks[x], blocks[x + 1])
        above, blocks = blocks, above


@kernel
def _inherit(total: np.ndarray, weight: np.ndarray, mask: np.ndarray, fading: np.float32) -> None:
    """Give each moving pixel the mean of the blurred trace round it, and let the trace fade elsewhere."""
    sums, weights, moving = total.ravel(), weight.ravel(), mask.ravel()
    for i in range(len(sums)):
        # Cleared once faint, before it decays into slow, subnormal numbers.
        kept = fading if weights[i] > 1e-6 else np.float32(0)
        sums[i] = sums[i] / (weights[i] + np.float32(0.01)) if moving[i] else sums[i] * kept
        weights[i] = max(moving[i], weights[i] * kept)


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
