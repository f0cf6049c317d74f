"""Smoothing that takes the jitter out of boxes, and leaves their real jumps."""

import numpy as np

from ._runs import bounds

# A shift of this many standard deviations of the jitter is always allowed.
_JITTER_LIMIT = 3.0


def smooth_boxes(
    boxes: np.ndarray, is_start: np.ndarray, centre_width: float, size_width: float, max_shift: float
) -> np.ndarray:
    """Return smooth `boxes` ``(n, 4)``, a row a frame, in runs begun by `is_start`. Widths are in frames.

    A large shift would blur a jump or a jolt of the camera, so shifts saturate at `max_shift` of a side
    beyond the run's jitter. That is measured on the sides, which a shaking camera leaves alone.
    """
    if len(boxes) < 3:
        return boxes
    corners, sides = np.hsplit(boxes.astype(float), 2)
    centres, sizes = corners + sides / 2, np.log(sides)
    limit = max_shift + _JITTER_LIMIT * _jitter(sizes, is_start)
    for values, width, most in ((centres, centre_width, limit * sides), (sizes, size_width, limit)):
        values += most * np.tanh((whittaker(values, is_start, width) - values) / most)
    return np.hstack([centres - np.exp(sizes) / 2, np.exp(sizes)])


def whittaker(values: np.ndarray, is_start: np.ndarray, width: float) -> np.ndarray:
    """Minimise each run's squared error plus ``width**4`` times its squared second differences."""
    from scipy.linalg import solveh_banded

    penalty, difference = width**4 * _is_triple(is_start), (1, -2, 1)
    bands = np.zeros((3, len(values)))
    bands[0] = 1
    for row, left in enumerate(difference):
        for band, right in enumerate(difference[row:]):
            bands[band, row : row + len(penalty)] += left * right * penalty
    return solveh_banded(bands, values, lower=True, check_finite=False)


def _is_triple(is_start: np.ndarray) -> np.ndarray:
    """Return whether each three consecutive rows lie in one run."""
    return ~(is_start[1:-1] | is_start[2:])


def _jitter(values: np.ndarray, is_start: np.ndarray) -> np.ndarray:
    """Return the standard deviation of each run's white noise.

    Noise of variance v gives consecutive second differences a covariance of −4 v, which motion does not.
    """
    bends = np.diff(values, 2, axis=0) * _is_triple(is_start)[:, None]
    products = np.pad(bends[1:] * bends[:-1], ((0, 3), (0, 0)))
    first, last = bounds(is_start)
    lengths = last - first + 1
    variance = -np.add.reduceat(products, first) / (4 * lengths[:, None])
    return np.repeat(np.sqrt(np.maximum(variance, 0)), lengths, axis=0)
