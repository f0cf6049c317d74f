"""Background subtraction and morphology for a still camera (DAM section 6.1)."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .._validation import check_positive
from ..geometry import as_frame, to_bgr
from . import _pixels

_LEARNING_SECONDS = 3.0
# What stands still this long becomes background: something wide, such as a parked car, and something
# that could be a person.
_ABSORB_SECONDS = (60.0, 900.0)
# A still patch is examined after this long; it is a ghost if its outline is this much stronger in
# the background than in the frame.
_GHOST_SECONDS = 0.25
_GHOST_EDGE_RATIO = 1.2
# A blob whose outline changes the light by less than this share is a pool of light or shade.
_LEAST_OUTLINE = 0.12
# The view has changed if this share of the picture or of its edges is foreground, if slivers line
# this share of its edges, or if its light or colour has changed by this factor.
# It must then hold for this long before it is trusted.
_MAX_FOREGROUND = 0.6
_MAX_SLIVERS = 0.08
_MAX_CHANGE = 2.0
_SETTLING_SECONDS = 1.0

_SPECK = np.ones((2, 2), np.uint8)
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_LIMB = np.ones((5, 5), np.uint8)
# Taller than wide: it joins a person's parts sooner than two people.
_GAP = np.ones((5, 3), np.uint8)


def foreground_mask(frame: ArrayLike, background: ArrayLike) -> np.ndarray:
    """Return where `frame` differs from `background`, without shadows, specks or small holes.

    Both are grey or BGR images of one size; the result is boolean, ``(h, w)``.
    """
    image, empty = _planes(frame), _planes(background).astype(np.float32)
    if image.shape != empty.shape:
        raise ValueError(f"The frame's shape is {image.shape[1:]}, the background's {empty.shape[1:]}.")
    noise, (exposure, _) = np.zeros(image.shape[1:], np.float32), _pixels.compare_light(image, empty)
    return _clean(_pixels.subtract(image, empty, noise, exposure)).view(bool)


class BackgroundModel:
    """The empty scene before a still camera, learned as frames arrive.

    Foreground is not learned, so someone who stops stays foreground for a quarter of an hour. Someone who
    was in the first frame leaves a ghost on moving, which is known by its outline and erased. So is a pool
    of light. When the whole view changes it starts again.

    Parameters
    ----------
    frame_rate : float
        Calls of `update` a second.

    Attributes
    ----------
    is_settled : bool
        False while the camera moves, and for a second after the view has changed. Masks are then empty.

    Examples
    --------
    >>> model, frame = BackgroundModel(), np.full((60, 80), 200, np.uint8)
    >>> int(model.update(frame).sum())
    0
    >>> frame[20:50, 30:40] = 40
    >>> int(model.update(frame).sum())
    300
    """

    def __init__(self, frame_rate: float = 25.0) -> None:
        check_positive(frame_rate, "frame_rate")
        self.frame_rate = frame_rate
        self.is_settled = True
        self._settling, self._was_shaken = 0.0, False
        self._restart(np.zeros((3, 0, 0), np.uint8))

    def _restart(self, image: np.ndarray) -> None:
        self._n_frames: int = 0
        self._previous: np.ndarray = image
        self._mean: np.ndarray = image.astype(np.float32)
        self._noise: np.ndarray = np.zeros(image.shape[1:], np.float32)
        self._still: np.ndarray = np.zeros(image.shape[1:], np.float32)

    def update(self, frame: ArrayLike, is_still: bool = True) -> np.ndarray:
        """Find a frame's foreground, and learn from the rest.

        Parameters
        ----------
        frame : ndarray
            uint8, grey or BGR. Its size may change.
        is_still : bool
            Pass False if the camera is known to move. The frame is then skipped.

        Returns
        -------
        ndarray of bool, (h, w)
        """
        if not is_still:
            self.is_settled, self._was_shaken = False, True
            return np.zeros(as_frame(frame).shape[:2], bool)
        image, step = _planes(frame), 1 / self.frame_rate
        if self._n_frames == 0:
            self._restart(image)
        elif image.shape != self._mean.shape:
            self._resize(image)
        exposure, colour = _pixels.compare_light(image, self._mean)
        mask = _clean(_pixels.subtract(image, self._mean, self._noise, exposure))
        self._settling -= step
        if self._has_changed(mask, exposure, colour):
            self._restart(image)
            self._settling, exposure, mask[:] = _SETTLING_SECONDS, 1.0, 0
        self._n_frames += 1
        _pixels.time_stillness(image, self._previous, mask, self._still, step)
        self._erase_light(image, mask)
        if self._n_frames % math.ceil(_GHOST_SECONDS / 2 / step) == 0:
            self._erase_still(image, mask)
        rate = max(1 - math.exp(-step / _LEARNING_SECONDS), 1 / (self._n_frames + 1))
        _pixels.learn(image, cv2.dilate(mask, _NEIGHBOURS), self._mean, self._noise, exposure, rate)
        self._previous, self.is_settled, self._was_shaken = image, self._settling <= 0, False
        return mask.view(bool) if self.is_settled else np.zeros(mask.shape, bool)

    def _resize(self, image: np.ndarray) -> None:
        planes = np.array(
            [cv2.resize(p, image.shape[:0:-1]) for p in (*self._mean, self._noise, self._still)]
        )
        self._previous, self._mean, self._noise, self._still = image, planes[:3], planes[3], planes[4]

    def _has_changed(self, mask: np.ndarray, exposure: float, colour: float) -> bool:
        area, edges = _shares(self._mean, mask)
        # A slight move of the camera lines edges with slivers all over the picture. People's are local.
        slivers = cv2.subtract(mask, cv2.dilate(cv2.erode(mask, _LIMB), _LIMB))
        thin_area, thin_edges = _shares(self._mean, slivers)
        # A camera that was moving a moment ago gets no benefit of the doubt.
        most = _MAX_FOREGROUND / (2 if self._was_shaken or self._settling > 0 else 1)
        return (
            area > most
            or (edges > most and area > most / 2)
            or (thin_edges - thin_area > _MAX_SLIVERS and _is_widespread(slivers))
            or max(exposure, 1 / exposure, colour, 1 / colour) > _MAX_CHANGE
        )

    def _erase_light(self, image: np.ndarray, mask: np.ndarray) -> None:
        labels, blobs = _pixels.find_blobs(mask)
        clear, _, _, step = _pixels.measure_outlines(labels, blobs, mask, image, self._mean).T
        _pixels.absorb(labels, blobs, (clear > 0) & (step < _LEAST_OUTLINE), image, self._mean, mask)

    def _erase_still(self, image: np.ndarray, mask: np.ndarray) -> None:
        """Erase ghosts, and whatever has stood for too long."""
        labels, patches = _pixels.find_blobs((self._still >= _GHOST_SECONDS).view(np.uint8) & mask)
        clear, seen, stored, _ = _pixels.measure_outlines(labels, patches, mask, image, self._mean).T
        # Where the rim is moving foreground an edge says nothing, so most of it must be clear.
        chosen = (clear >= 0.5) & (stored > _GHOST_EDGE_RATIO * seen)
        if self._still.max() > _ABSORB_SECONDS[0]:
            seconds = np.bincount(labels.ravel(), self._still.ravel())[1:] / patches[:, 4]
            chosen |= seconds > np.where(patches[:, 2] > patches[:, 3], *_ABSORB_SECONDS)
        _pixels.absorb(labels, patches, chosen, image, self._mean, mask)


def _shares(background: np.ndarray, mask: np.ndarray) -> tuple[float, float]:
    """Return the shares of the picture and of the background's edges that `mask` covers."""
    return cv2.countNonZero(mask) / mask.size, _pixels.share_of_edges(background, mask)


def _is_widespread(mask: np.ndarray) -> bool:
    return bool((cv2.resize(255 * mask, (8, 6), interpolation=cv2.INTER_AREA) > 1).mean() > 0.5)


def _planes(frame: ArrayLike) -> np.ndarray:
    return np.array(cv2.split(to_bgr(as_frame(frame))))


def _clean(mask: np.ndarray) -> np.ndarray:
    # An even kernel has no centre, so its two passes take opposite anchors to stay in place.
    opened = cv2.dilate(cv2.erode(mask, _SPECK, anchor=(0, 0)), _SPECK, anchor=(1, 1))
    return cv2.morphologyEx(opened, cv2.MORPH_CLOSE, _GAP)
