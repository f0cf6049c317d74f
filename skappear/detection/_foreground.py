"""Background subtraction and morphology for a still camera (DAM section 6.1)."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .._kernel import kernel
from ..geometry import as_frame, to_bgr, to_grey

# Grey levels, as the root mean square over the channels.
_MIN_CONTRAST = 16.0
_NOISE_MULTIPLE = 4.0
# A shadow keeps at least this share of the light, and changes the hue by less than this share.
_SHADOW_DEPTH = 0.7
_SHADOW_TINT = 0.04

_LEARNING_SECONDS = 3.0
# Whatever stands still this long, such as a parked car, becomes background.
_ABSORB_SECONDS = 60.0
# A still patch is examined after this long; it is a ghost if its outline is this much stronger in
# the background than in the frame.
_GHOST_SECONDS = 0.25
_GHOST_EDGE_RATIO = 1.2
# More foreground than this means that the lights or the camera changed.
_MAX_FOREGROUND = 0.7

_SPECK = np.ones((2, 2), np.uint8)
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# Taller than wide: it joins a person's parts sooner than two people.
_GAP = np.ones((5, 3), np.uint8)


def foreground_mask(frame: ArrayLike, background: ArrayLike) -> np.ndarray:
    """Return where `frame` differs from `background`, without shadows, specks or small holes.

    Both are grey or BGR images of one size; the result is boolean, ``(h, w)``.
    """
    image, empty = to_bgr(as_frame(frame)), to_bgr(as_frame(background)).astype(np.float32)
    _check_same_size(image, empty)
    noise = np.zeros(image.shape[:2], np.float32)
    return _clean(_subtract(image, empty, noise, _exposure(image, empty))).view(bool)


class BackgroundModel:
    """The empty scene before a still camera, learned as frames arrive.

    Foreground is not learned, so someone who stops stays foreground for a minute. Someone who was in
    the first frame leaves a ghost on moving, which is known by its outline and erased.
    """

    def __init__(self, frame_rate: float = 25.0) -> None:
        self.frame_rate = frame_rate
        self._n_frames = 0
        self._previous = np.zeros((0, 0, 3), np.uint8)

    def update(self, frame: ArrayLike) -> np.ndarray:
        """Return the boolean foreground mask ``(h, w)`` of a grey or BGR frame, and learn from it."""
        image = to_bgr(as_frame(frame))
        if self._n_frames == 0:
            self._restart(image)
        _check_same_size(image, self._mean)
        exposure = _exposure(image, self._mean)
        mask = _clean(_subtract(image, self._mean, self._noise, exposure))
        if cv2.countNonZero(mask) > _MAX_FOREGROUND * mask.size:
            self._restart(image)
            mask[:] = 0
        self._n_frames += 1
        step = 1 / self.frame_rate
        rate = max(1 - math.exp(-step / _LEARNING_SECONDS), 1 / (self._n_frames + 1))
        halo = cv2.dilate(mask, _NEIGHBOURS)
        _learn(image, self._previous, halo, self._mean, self._noise, self._still, exposure, rate, step)
        self._previous = image.copy()
        self._erase_ghosts(image, mask)
        return mask.view(bool)

    def _restart(self, image: np.ndarray) -> None:
        self._n_frames = 0
        self._mean = image.astype(np.float32)
        self._noise = np.zeros(image.shape[:2], np.float32)
        self._still = np.zeros(image.shape[:2], np.float32)
        self._previous = image

    def _erase_ghosts(self, image: np.ndarray, mask: np.ndarray) -> None:
        still = (self._still >= _GHOST_SECONDS).view(np.uint8) & mask
        if not cv2.countNonZero(still):
            return
        n_patches, patches = cv2.connectedComponents(cv2.dilate(still, _NEIGHBOURS))
        seen, stored = _edges(image), _edges(cv2.convertScaleAbs(self._mean))
        ghosts = _find_ghosts(patches, n_patches, still, mask, seen, stored)
        if ghosts.any():
            ghost = ghosts[np.asarray(patches, np.intp)] & (still >= mask)
            self._mean[ghost], mask[ghost] = image[ghost], 0


def _check_same_size(image: np.ndarray, background: np.ndarray) -> None:
    if image.shape != background.shape:
        raise ValueError(f"The frame's shape is {image.shape[:2]}, the background's {background.shape[:2]}.")


def _exposure(image: np.ndarray, background: np.ndarray) -> float:
    """Return how much brighter the whole frame is than the background."""
    ratios = (image[::16, ::16, 1] + 1.0) / (background[::16, ::16, 1] + 1.0)
    return float(np.median(ratios))


def _edges(image: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(to_grey(image), cv2.MORPH_GRADIENT, _NEIGHBOURS)


def _clean(mask: np.ndarray) -> np.ndarray:
    # An even kernel has no centre, so its two passes take opposite anchors to stay in place.
    opened = cv2.dilate(cv2.erode(mask, _SPECK, anchor=(0, 0)), _SPECK, anchor=(1, 1))
    return cv2.morphologyEx(opened, cv2.MORPH_CLOSE, _GAP)


@kernel
def _subtract(image: np.ndarray, mean: np.ndarray, noise: np.ndarray, exposure: float) -> np.ndarray:
    """Return 1 where a pixel is neither background nor its shadow; `noise` is a variance."""
    rows, columns = noise.shape
    mask = np.zeros((rows, columns), np.uint8)
    for y in range(rows):
        for x in range(columns):
            seen = stored = shared = 0.0
            for channel in range(3):
                pixel, expected = float(image[y, x, channel]), exposure * mean[y, x, channel]
                seen += pixel * pixel
                stored += expected * expected
                shared += pixel * expected
            if (seen - 2 * shared + stored) / 3 > max(_MIN_CONTRAST**2, _NOISE_MULTIPLE**2 * noise[y, x]):
                dimmed = _SHADOW_DEPTH * stored < shared < stored
                same_hue = shared * shared > (1 - _SHADOW_TINT**2) * seen * stored
                mask[y, x] = not (dimmed and same_hue)
    return mask


@kernel
def _find_ghosts(
    patches: np.ndarray,
    n_patches: int,
    still: np.ndarray,
    mask: np.ndarray,
    seen: np.ndarray,
    stored: np.ndarray,
) -> np.ndarray:
    """Return whether each labelled patch, `still` pixels and their rim, has its outline in the background.

    `seen` and `stored` are the strengths of edges in the frame and in the background.
    """
    excess, clear = np.zeros(n_patches), np.zeros(n_patches)
    for y in range(patches.shape[0]):
        for x in range(patches.shape[1]):
            patch = patches[y, x]
            if patch and not still[y, x]:
                # Where the rim is moving foreground an edge says nothing, so most of it must be clear.
                clear[patch] += -1 if mask[y, x] else 1
                if not mask[y, x]:
                    excess[patch] += stored[y, x] - _GHOST_EDGE_RATIO * seen[y, x]
    return (excess > 0) & (clear >= 0)


@kernel
def _learn(
    image: np.ndarray,
    previous: np.ndarray,
    mask: np.ndarray,
    mean: np.ndarray,
    noise: np.ndarray,
    still: np.ndarray,
    exposure: float,
    rate: float,
    step: float,
) -> None:
    """Blend background pixels into `mean` and `noise`, and time how long the others have been `still`."""
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            change = 0.0
            if mask[y, x]:
                for channel in range(3):
                    change += (float(image[y, x, channel]) - float(previous[y, x, channel])) ** 2
                    mean[y, x, channel] *= 1 + rate * (exposure - 1)
                still[y, x] = still[y, x] + step if change / 3 < _MIN_CONTRAST**2 else 0.0
                if still[y, x] > _ABSORB_SECONDS:
                    for channel in range(3):
                        mean[y, x, channel] = image[y, x, channel]
            else:
                for channel in range(3):
                    change += (image[y, x, channel] - exposure * mean[y, x, channel]) ** 2
                    mean[y, x, channel] += rate * (image[y, x, channel] - mean[y, x, channel])
                noise[y, x] += rate * (min(change / 3, _MIN_CONTRAST**2) - noise[y, x])
                still[y, x] = 0.0
