"""Many rotated windows of one frame, sampled at once: the cropping function f(u, F) of LK section 4."""

import math

import cv2
import numpy as np

from .._kernel import kernel
from ..geometry import crop, to_grey

# The region under the windows is resampled this much finer than they are, then averaged over as many pixels.
_FINENESS = 3


def sample_windows(frame: np.ndarray, windows: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return many windows of one frame, upright and grey.

    Each pixel averages the area that it covers in a window of the mean size, so the windows should be of
    about one size. The frame's edge is repeated. The cost depends on how far the windows spread relative to
    their size, not on the frame's resolution.

    Parameters
    ----------
    frame : uint8 ndarray
    windows : ndarray of shape (n, 5)
        The centre's x and y, the width, the height, and the angle in degrees.
    size : (width, height)
        Of each patch.

    Returns
    -------
    float32 ndarray of shape (n, height, width)
        In 0..255.
    """
    windows = np.ascontiguousarray(windows, dtype=float)
    if windows.ndim != 2 or windows.shape[1] != 5 or not np.isfinite(windows).all():
        raise ValueError(f"Windows are finite rows of (centre x, centre y, w, h, angle); got {windows}.")
    patches = np.empty((len(windows), size[1], size[0]), np.float32)
    if len(windows) == 0:
        return patches
    left, top, right, bottom = _bounds(windows, frame.shape[1], frame.shape[0])
    step = math.sqrt(abs(windows[:, 2] @ windows[:, 3]) / patches.size)
    pixel = max(step / _FINENESS, 1.0)
    # Room for the average and the interpolation at the outermost samples.
    left, top = math.floor(left - 2 * pixel), math.floor(top - 2 * pixel)
    columns, rows = int((right - left) / pixel) + 3, int((bottom - top) / pixel) + 3
    width, height = columns * pixel, rows * pixel
    region = crop(frame, (left + width / 2, top + height / 2, width, height, 0), (columns, rows))
    region = to_grey(region).astype(np.float32)
    if step >= 2:
        region = cv2.blur(region, (_FINENESS, _FINENESS))
    _interpolate(region, (windows - (left, top, 0, 0, 0)) / (pixel, pixel, pixel, pixel, 1), patches)
    return patches


@kernel
def _bounds(windows: np.ndarray, width: int, height: int) -> tuple[float, float, float, float]:
    """Return the left, top, right and bottom of what the windows read of a frame."""
    left, top, right, bottom = float(width), float(height), 0.0, 0.0
    for n in range(len(windows)):
        x, y, w, h = windows[n, 0], windows[n, 1], abs(windows[n, 2]), abs(windows[n, 3])
        cos, sin = abs(math.cos(math.radians(windows[n, 4]))), abs(math.sin(math.radians(windows[n, 4])))
        reach_x, reach_y = (cos * w + sin * h) / 2, (sin * w + cos * h) / 2
        left, right = min(left, x - reach_x), max(right, x + reach_x)
        top, bottom = min(top, y - reach_y), max(bottom, y + reach_y)
    return max(left, 0.0), max(top, 0.0), min(right, width), min(bottom, height)


@kernel
def _interpolate(image: np.ndarray, windows: np.ndarray, patches: np.ndarray) -> None:
    """Fill `patches` bilinearly. Addresses are worked out apart from the reads, so that they vectorise."""
    _, rows, columns = patches.shape
    height, width = image.shape
    pixels, stride, one = image.ravel(), np.uint32(width), np.uint32(1)
    # Just short of the last pixel, so that its right and lower neighbours are never read.
    zero, last_x, last_y = np.float32(0), np.float32(width - 1.01), np.float32(height - 1.01)
    us, vs = np.empty(rows * columns, np.float32), np.empty(rows * columns, np.float32)
    for p in range(rows * columns):
        us[p], vs[p] = (p % columns + 0.5) / columns - 0.5, (p // columns + 0.5) / rows - 0.5
    addresses, across, down = np.empty(len(us), np.uint32), np.empty_like(us), np.empty_like(us)

    for n in range(len(windows)):
        cos, sin = math.cos(math.radians(windows[n, 4])), math.sin(math.radians(windows[n, 4]))
        x0, y0 = np.float32(windows[n, 0] - 0.5), np.float32(windows[n, 1] - 0.5)
        xu, yu = np.float32(cos * windows[n, 2]), np.float32(-sin * windows[n, 2])
        xv, yv = np.float32(sin * windows[n, 3]), np.float32(cos * windows[n, 3])
        for p in range(len(us)):
            x = min(max(zero, x0 + xu * us[p] + xv * vs[p]), last_x)
            y = min(max(zero, y0 + yu * us[p] + yv * vs[p]), last_y)
            column, row = np.int32(x), np.int32(y)
            addresses[p], across[p], down[p] = (
                row * width + column,
                x - np.float32(column),
                y - np.float32(row),
            )
        patch = patches[n].ravel()
        for p in range(len(us)):
            a, b = addresses[p], addresses[p] + stride
            upper = pixels[a] + across[p] * (pixels[a + one] - pixels[a])
            lower = pixels[b] + across[p] * (pixels[b + one] - pixels[b])
            patch[p] = upper + down[p] * (lower - upper)
