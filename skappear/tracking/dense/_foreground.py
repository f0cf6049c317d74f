"""What moves before a still camera, and where each moving thing came from."""

import math

import cv2
import numpy as np

from ...detection import BackgroundModel
from ...geometry import crop
from .._parts import THUMBNAIL, Scene

# The camera counts as still until it has moved this many thumbnail pixels.
_STILL = 0.75
# Seconds between updates of the background.
_INTERVAL = 0.11
# The foreground is evidence only of a target that usually fills this share of its box's core with it.
_LEAST_SHARE, _CORE, _SHARE_SECONDS = 0.2, 0.7, 0.67
# The remoteness of whatever was in sight at the same time as the target; a newcomer's is at most 1 less.
BYSTANDER = 5.0
# Foreground inherits from what lay within this many target sizes a second of it, this many seconds ago.
_SPEED, _TRACE_SECONDS = 0.8, 0.15
# The weight of a pixel's own remoteness beside what it inherits.
_NEWBORN_WEIGHT = 0.01
# Foreground within this many boxes of the last sighting is the target's own, and no bystander.
_OWN_REACH = 1.2
# A window with no foreground counts as having this share of the usual.
_LEAST_MOVEMENT = 0.1


def thumbnail_scale(scene: Scene) -> np.ndarray:
    """Return thumbnail pixels for each of the frame's, across and down."""
    return np.divide(THUMBNAIL, scene.image.shape[1::-1])


def thumbnail_block(window: np.ndarray, scale: np.ndarray, size: float) -> tuple[slice, slice]:
    """Return the thumbnail's rows and columns under `window`, enlarged by the factor `size`."""
    x, y, w, h = (window[:4].reshape(2, 2) * scale).ravel().tolist()
    return _span(y, size * h), _span(x, size * w)


def _span(middle: float, length: float) -> slice:
    first = round(middle - length / 2)
    return slice(max(first, 0), max(first + max(round(length), 1), 0))


class Foreground:
    """Background subtraction on the thumbnail (DAM section 6.1), for as long as the camera stays still.

    A wall is background, so a box that is left on one is known to be empty. And someone who has been in
    sight all along cannot be the hidden target, however alike they look.
    """

    def __init__(self, scene: Scene, window: np.ndarray, frame_rate: float) -> None:
        self._scale, self._seen_at = thumbnail_scale(scene), window
        self._frame_rate = frame_rate
        self._step = math.ceil(_INTERVAL * frame_rate) / frame_rate
        self._restart(scene)

    def _restart(self, scene: Scene) -> None:
        self._camera, self._time, self._first = scene.camera, scene.time, scene.thumbnail
        self._background: BackgroundModel | None = None
        self._mask = self._before = np.zeros(THUMBNAIL[::-1], np.float32)
        self._trace: tuple[np.ndarray, np.ndarray] | None = None
        self._usual_share, self._n_shares = 0.0, 0

    @property
    def mask(self) -> np.ndarray | None:
        """The foreground, if it says anything about this target."""
        return self._mask if self._usual_share >= _LEAST_SHARE else None

    def watch(self, scene: Scene) -> None:
        """Take in the next frame."""
        self._before = self._mask
        if np.abs((scene.camera - self._camera) * self._scale).max() > _STILL:
            self._restart(scene)
        elif scene.time - self._time >= _INTERVAL:
            if self._background is None:
                self._background = BackgroundModel(1 / self._step)
                self._background.update(self._first)
            self._mask, self._time = self._background.update(scene.thumbnail).astype(np.float32), scene.time

    def learn(self, window: np.ndarray, is_sure: bool) -> None:
        """Note that the target is in `window`; everything else that moves is then a bystander."""
        if self._background is not None and (is_sure or self.mask is None):
            self._seen_at, self._trace = window, None
            self._n_shares += 1
            rate = 1 / min(self._n_shares, max(_SHARE_SECONDS * self._frame_rate, 1))
            self._usual_share += rate * (self._share(window) - self._usual_share)

    def movement(self, window: np.ndarray) -> float:
        """Return the log of the window's share of foreground over the target's usual one."""
        if self.mask is None:
            return 0.0
        return math.log(min(max(self._share(window) / self._usual_share, _LEAST_MOVEMENT), 1.0))

    def within(self, block: tuple[float, ...], side: int) -> np.ndarray | None:
        """Return the foreground in the window `block`, `side` pixels square."""
        if self.mask is None:
            return None
        across, down = self._scale.tolist()
        x, y, w, h, angle = block
        return crop(
            self.mask, (x * across, y * down, w * across, h * down, angle), (side, side), max_samples=1
        )

    def trace(self, remoteness: np.ndarray) -> np.ndarray:
        """Return the `remoteness` map with each moving pixel given that of the place where it appeared."""
        if self.mask is None:
            return remoteness
        if self._trace is None:
            bystanders = self._before * BYSTANDER
            bystanders[thumbnail_block(self._seen_at, self._scale, _OWN_REACH)] = 0
            self._trace = bystanders, self._before
        reach = math.ceil(_SPEED * math.sqrt(np.prod(self._seen_at[2:4] * self._scale)) / self._frame_rate)
        total, weight = (cv2.blur(values, (2 * reach + 1, 2 * reach + 1)) for values in self._trace)
        newborn = _NEWBORN_WEIGHT * np.minimum(remoteness, BYSTANDER - 1)
        inherited = (total + newborn) / (weight + _NEWBORN_WEIGHT)
        moving, fading = self.mask > 0, math.exp(-1 / self._frame_rate / _TRACE_SECONDS)
        # Cleared once faint, before it decays into slow, subnormal numbers.
        kept = (weight > 1e-6) * np.float32(fading)
        self._trace = np.where(moving, inherited, total * kept), np.maximum(self.mask, weight * kept)
        return np.where(moving, inherited, remoteness)

    def _share(self, window: np.ndarray) -> float:
        core = self._mask[thumbnail_block(window, self._scale, _CORE)]
        return np.count_nonzero(core) / max(core.size, 1)
