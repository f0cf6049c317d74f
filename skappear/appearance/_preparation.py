"""Preparing a walker's frames: subtraction, centring, a normalised window and YCbCr 4:2:0 (DAM 6.1)."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter

from ..geometry import as_frame, box_to_window, crop, to_bgr

_MEAN_SHIFT_STEPS = 5
_MEAN_SHIFT_GRID = 32
_BACKGROUND_FRAMES = 25
_MARGIN = 1.2  # the window's height, in walker's heights
_HEIGHT_FRAMES = 9  # the walker's height is the median over this many frames
_SMALLEST_SHARE = 0.5  # of the median area; a smaller blob is noise or part of a walker


class Walk(NamedTuple):
    """A walker cut out of a clip.

    Attributes
    ----------
    images : uint8 ndarray of shape (n, 3 h / 2, w)
        YCbCr 4:2:0 on black; `from_ycbcr420` makes them viewable.
    windows : ndarray of shape (n, 5)
        Where each was cut.
    times : ndarray of shape (n,)
        The indices of the frames in which the walker was wholly in view.
    """

    images: np.ndarray
    windows: np.ndarray
    times: np.ndarray


def to_ycbcr420(image: np.ndarray) -> np.ndarray:
    """Return an image as planar YCbCr 4:2:0, which has half of BGR's numbers.

    Parameters
    ----------
    image : uint8 ndarray
        Grey or BGR, with even sides.

    Returns
    -------
    uint8 ndarray of shape (3 h / 2, w)
    """
    if image.shape[0] % 2 or image.shape[1] % 2:
        raise ValueError(
            f"YCbCr 4:2:0 needs an even width and height; got {image.shape[1]}x{image.shape[0]}."
        )
    return cv2.cvtColor(to_bgr(image), cv2.COLOR_BGR2YUV_I420)


def from_ycbcr420(planes: np.ndarray) -> np.ndarray:
    """Return planar YCbCr 4:2:0 as BGR.

    Parameters
    ----------
    planes : ndarray of shape (3 h / 2, w)
        A forecast's floats will do.

    Returns
    -------
    uint8 ndarray of shape (h, w, 3)
    """
    return cv2.cvtColor(np.rint(planes).clip(0, 255).astype(np.uint8), cv2.COLOR_YUV2BGR_I420)


def mean_shift(mask: np.ndarray, window: ArrayLike) -> np.ndarray:
    """Move an upright `window` until it is centred on the part of the boolean `mask` inside it.

    OpenCV's moves in whole pixels, which would make a small walker jitter.

    Parameters
    ----------
    mask : boolean ndarray of shape (h, w)
    window : array-like of shape (5,)

    Returns
    -------
    ndarray of shape (5,)
    """
    centred, weights = np.array(window, dtype=float), mask.astype(np.float32)
    for _ in range(_MEAN_SHIFT_STEPS):
        moments = cv2.moments(crop(weights, centred, (_MEAN_SHIFT_GRID, _MEAN_SHIFT_GRID)))
        if not moments["m00"]:
            break
        centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        centred[:2] += ((centroid + 0.5) / _MEAN_SHIFT_GRID - 0.5) * centred[2:4]
    return centred


def cut_out(frame: np.ndarray, mask: np.ndarray, window: ArrayLike, size: tuple[int, int]) -> np.ndarray:
    """Return a window of the masked frame, in YCbCr 4:2:0.

    Parameters
    ----------
    frame : uint8 ndarray
    mask : boolean ndarray of shape (h, w)
    window : array-like of shape (5,)
    size : (width, height)

    Returns
    -------
    uint8 ndarray of shape (3 height / 2, width)
    """
    return to_ycbcr420(crop(to_bgr(frame) * mask[..., None], window, size))


def prepare_walk(
    frames: Iterable[np.ndarray], background: ArrayLike | None = None, size: tuple[int, int] = (48, 64)
) -> Walk:
    """Cut the largest moving figure out of a short clip from a still camera.

    Parameters
    ----------
    frames : iterable of images
        They are all held in memory.
    background : image, optional
        The empty scene; by default the median frame, which needs the walker to move on.
    size : (width, height), default=(48, 64)

    Returns
    -------
    Walk
        It suits ``DynamicAppearanceModel().fit(walk.images, times=walk.times)``.

    References
    ----------
    H. Lim, V. I. Morariu, O. I. Camps and M. Sznaier, "Dynamic Appearance Modeling for Human Tracking", CVPR
    2006, section 6.1.

    Examples
    --------
    >>> from skappear.datasets import make_walker
    >>> prepare_walk(make_walker(60, tree=False, size=(240, 136)).frames).images.shape[1:]
    (96, 48)
    """
    from ..detection import foreground_mask

    clip = [as_frame(frame) for frame in frames]
    if not clip:
        raise ValueError("There are no frames to prepare.")
    if background is None:
        background = np.median(clip[:: max(len(clip) // _BACKGROUND_FRAMES, 1)], axis=0).astype(np.uint8)
    masks = [foreground_mask(frame, background) for frame in clip]
    blobs = np.array([_largest_blob(mask) for mask in masks])
    areas = blobs[:, cv2.CC_STAT_AREA]
    if not areas.any():
        raise ValueError("Nothing moves clear of the frame's edges: give a background, or another clip.")
    times = np.flatnonzero(areas >= _SMALLEST_SHARE * np.median(areas[areas > 0]))
    windows = np.array([box_to_window(blob[:4]) for blob in blobs[times]])
    windows[:, 3] = _MARGIN * median_filter(windows[:, 3], _HEIGHT_FRAMES)
    windows[:, 2] = windows[:, 3] * size[0] / size[1]
    windows = np.array([mean_shift(masks[t], window) for t, window in zip(times, windows, strict=True)])
    images = [cut_out(clip[t], masks[t], window, size) for t, window in zip(times, windows, strict=True)]
    return Walk(np.array(images), windows, times)


def _largest_blob(mask: np.ndarray) -> np.ndarray:
    """Return the largest blob's box and area, or zeros if there is none or it runs off the frame's side."""
    blobs = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:]
    if len(blobs):
        x, _, w, _, _ = largest = blobs[blobs[:, cv2.CC_STAT_AREA].argmax()]
        if x > 0 and x + w < mask.shape[1]:
            return largest
    return np.zeros(5, dtype=np.int32)
