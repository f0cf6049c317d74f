"""Frames, boxes and windows.

A *box* is ``(x, y, w, h)``: top-left corner and size, 0-based, so pixel ``i`` spans ``[i, i + 1)``.
A *window* is ``(centre x, centre y, w, h, angle)``, turned anticlockwise by `angle` degrees.
"""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

Box = tuple[float, float, float, float]

MAX_FRAME_SIDE = 16384


def is_image(array: np.ndarray) -> bool:
    """Whether `array` is one image rather than a stack of them."""
    return array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))


def as_frame(frame: ArrayLike) -> np.ndarray:
    """Return one image as contiguous uint8, grey ``(h, w)`` or BGR ``(h, w, 3)``.

    Alpha is dropped, and 16-bit images keep their high byte.

    Parameters
    ----------
    frame : array-like of shape (h, w) or (h, w, 1, 3 or 4)

    Returns
    -------
    ndarray
    """
    if frame is None:
        raise ValueError("The frame is None: OpenCV gives that for an unreadable file or a video's end.")
    image = np.asarray(frame)
    if not is_image(image) or image.size == 0:
        raise ValueError(f"A frame has shape (h, w) or (h, w, 1, 3 or 4); got {image.shape}.")
    if max(image.shape) > MAX_FRAME_SIDE:
        raise ValueError(f"A frame's sides are limited to {MAX_FRAME_SIDE} pixels; got {image.shape}.")
    if image.dtype == np.uint16:
        image = (image >> 8).astype(np.uint8)
    elif image.dtype != np.uint8:
        raise ValueError(f"A frame holds uint8 (or uint16) pixels; got {image.dtype}. Convert it to 0..255.")
    if image.ndim == 3:
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    return np.ascontiguousarray(image)


def to_grey(image: np.ndarray) -> np.ndarray:
    """Return a grey or BGR image as grey."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def to_bgr(image: np.ndarray) -> np.ndarray:
    """Return a grey or BGR image as BGR."""
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def as_box(box: ArrayLike, frame_shape: tuple[int, ...]) -> Box:
    """Return `box` as four floats, if it has an area and some of that lies in the frame.

    Parameters
    ----------
    box : array-like of shape (4,)
    frame_shape : (height, width, ...)

    Returns
    -------
    (x, y, w, h)
    """
    height, width = frame_shape[:2]

    def refuse(reason: str) -> ValueError:
        shown = tuple(box.tolist()) if isinstance(box, np.ndarray) and box.ndim else box
        return ValueError(f"The box {shown} {reason}: give (x, y, w, h) in the {width}x{height} frame.")

    try:
        x, y, w, h = np.asarray(box, dtype=float).reshape(4).tolist()
    except (TypeError, ValueError):
        raise refuse("is not four numbers") from None
    if not math.isfinite(x + y + w + h):
        raise refuse("is not finite")
    if w < 1 or h < 1:
        raise refuse("is less than a pixel wide or high")
    if x >= width or y >= height or x + w <= 0 or y + h <= 0:
        raise refuse("lies outside the frame")
    return x, y, w, h


def rescale_box(box: Box, old_shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Box:
    """Return `box` in the same picture at another resolution.

    Parameters
    ----------
    box : (x, y, w, h)
    old_shape, new_shape : (height, width, ...)

    Returns
    -------
    (x, y, w, h)
    """
    x, y, w, h = box
    across, down = new_shape[1] / old_shape[1], new_shape[0] / old_shape[0]
    return x * across, y * down, w * across, h * down


def box_to_window(box: ArrayLike, angle: float = 0.0) -> np.ndarray:
    """Return the window with the centre and size of `box`.

    Parameters
    ----------
    box : (x, y, w, h)
    angle : float, default=0.0
        In degrees, anticlockwise.

    Returns
    -------
    ndarray of shape (5,)
    """
    x, y, w, h = np.asarray(box, dtype=float).tolist()
    return np.array([x + w / 2, y + h / 2, w, h, angle])


def window_to_box(window: np.ndarray) -> Box:
    """Return the box with the centre and size of `window`.

    Parameters
    ----------
    window : ndarray of shape (5,)

    Returns
    -------
    (x, y, w, h)
    """
    x, y, w, h = window[:4].tolist()
    return x - w / 2, y - h / 2, w, h


def window_size(window: np.ndarray) -> float:
    """Return the side of the square with the area of `window`: the unit of "target sizes"."""
    return math.sqrt(window[2] * window[3])


def intersection(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Return the areas that boxes share.

    Parameters
    ----------
    a, b : array-like of shape (..., 4)
        They broadcast.

    Returns
    -------
    ndarray
    """
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    ends = np.minimum(a[..., :2] + a[..., 2:4], b[..., :2] + b[..., 2:4])
    sides = np.maximum(ends - np.maximum(a[..., :2], b[..., :2]), 0.0)
    return sides[..., 0] * sides[..., 1]


def iou(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Return the intersection over union of boxes.

    Parameters
    ----------
    a, b : array-like of shape (..., 4)
        They broadcast, so ``iou(a[:, None], b)`` gives every pair.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> iou((0, 0, 4, 2), [(0, 0, 2, 2), (4, 0, 2, 2)]).tolist()
    [0.5, 0.0]
    """
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    shared = intersection(a, b)
    return shared / np.maximum(a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared, 1e-12)


def look_like_corners(boxes: ArrayLike, frame_shape: tuple[int, ...]) -> bool:
    """Whether boxes ``(n, 4)`` that were given as ``x, y, w, h`` are plainly ``x1, y1, x2, y2``.

    They must all be valid as corners, and as sizes either overrun the frame or grow as they move.
    """
    boxes, (height, width) = np.asarray(boxes, dtype=float), frame_shape[:2]
    starts, ends = boxes[:, :2], boxes[:, 2:]
    if not len(boxes) or not (ends > starts).all():
        return False
    inside = intersection(boxes, (0, 0, width, height)) / ends.prod(axis=1)
    overruns = (starts + ends > (width, height)).any(axis=1) & (inside < 0.75)
    # A far corner goes where the near one goes, so the difference between them is the steadier.
    moves = ends.std(axis=0) > 0.02 * max(width, height)
    follows = moves & ((ends - starts).std(axis=0) < ends.std(axis=0) / 3)
    return bool(overruns.mean() > 0.25 or (len(boxes) >= 10 and follows.any()))


def crop(frame: np.ndarray, window: ArrayLike, size: tuple[int, int], *, max_samples: int = 4) -> np.ndarray:
    """Return `window` upright as an image, repeating the frame's edge.

    Parameters
    ----------
    frame : ndarray
    window : array (5,)
        The centre's x and y, the width, the height, and the angle in degrees.
    size : (width, height)
        Of the result. The cost depends on it alone.
    max_samples : int
        A large window is averaged from at most this many samples a side for each pixel.

    Returns
    -------
    ndarray of shape (height, width) or (height, width, channels)

    Examples
    --------
    >>> frame = np.arange(16, dtype=np.uint8).reshape(4, 4)
    >>> crop(frame, box_to_window((1, 2, 2, 2)), (2, 2)).tolist()
    [[9, 10], [13, 14]]
    """
    x, y, w, h, angle = np.asarray(window, dtype=float).tolist()
    step = math.sqrt(w * h / (size[0] * size[1]))
    samples = min(1 if step < 2 else 2 if step < 4 else 4, max_samples)
    columns, rows = size[0] * samples, size[1] * samples
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    xx, xy, yx, yy = cos * w / columns, sin * h / rows, -sin * w / columns, cos * h / rows
    u, v = (columns - 1) / 2, (rows - 1) / 2
    warp = np.array([[xx, xy, x - 0.5 - xx * u - xy * v], [yx, yy, y - 0.5 - yx * u - yy * v]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image = cv2.warpAffine(frame, warp, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return image if samples == 1 else cv2.resize(image, size, interpolation=cv2.INTER_AREA)
