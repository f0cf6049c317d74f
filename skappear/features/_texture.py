"""The recipe ``texture-1``: local histograms of the signs of derivative filters.

A sign is unchanged by any brightness or contrast, and the filters leave out the horizontal slope that
light from one side lays over a face. The codes are binarised filter responses in the manner of BSIF
(Kannala and Rahtu, ICPR 2012), with Gaussian derivatives in place of learned filters.
"""

import math

import numpy as np

from .._kernel import kernel

SIDE = 64
# Cells are wider than tall, since a turning head moves its features sideways.
ROWS, COLUMNS = 6, 4

# Each filter's order of derivative (across, down). One bit of a pixel's code comes from each.
_ORDERS = np.array([(0, 1), (1, 1), (0, 2), (2, 0), (1, 2), (2, 1)])
N_CODES = 2 ** len(_ORDERS)

_SIGMA = 1.4
_RADIUS = 4
_TAPS = 2 * _RADIUS + 1
_STRIDE = SIDE + 2 * _RADIUS
# Responses nearer zero than this are rounding errors in a flat region.
_FLAT = np.float32(1e-4)
# The logarithm makes shading additive; the offset keeps it from magnifying the noise of dark pixels.
_LOG_INTENSITY = np.log(np.arange(256) + 4).astype(np.float32)


def _gaussian_derivatives() -> np.ndarray:
    t = np.arange(-_RADIUS, _RADIUS + 1) / _SIGMA
    gaussian = np.exp(-t * t / 2) / np.exp(-t * t / 2).sum()
    return np.array([gaussian, t * gaussian, (t * t - t * t @ gaussian) * gaussian], np.float32)


def _between_cells(n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Return how many cells' centres lie before each pixel, and how far it is on the way to the next."""
    share, passed = np.modf((np.arange(SIDE) + 0.5) * n_cells / SIDE + 0.5)
    return passed.astype(np.uint8), share.astype(np.float32)


_FILTERS = _gaussian_derivatives()
_CELL_ABOVE, _DOWN = _between_cells(ROWS)
_CELL_LEFT, _RIGHT = _between_cells(COLUMNS)


@kernel
def texture_features(patches: np.ndarray) -> np.ndarray:
    """Return ``(n, ROWS × COLUMNS × N_CODES)`` for grey float32 `patches` ``(n, SIDE, SIDE)`` in 0..255.

    Cells follow one another row by row. Each is the square root of its histogram, so has unit length.
    """
    rows = np.empty((len(patches), ROWS * COLUMNS * N_CODES), np.float32)
    for n in range(len(patches)):
        _pool(_codes(_padded_logarithm(patches[n])), rows[n])
    return rows


@kernel
def _padded_logarithm(patch: np.ndarray) -> np.ndarray:
    """Return the patch with mirrored borders as one flat run, so that each filter is one long loop."""
    image = np.zeros(_STRIDE * _STRIDE + _TAPS, np.float32)
    for y in range(_STRIDE):
        source = patch[SIDE - 1 - abs(SIDE - 1 - abs(y - _RADIUS))]
        line = image[y * _STRIDE :]
        for x in range(SIDE):
            line[x + _RADIUS] = _LOG_INTENSITY[np.uint8(source[x])]
        for x in range(_RADIUS):
            line[x], line[_STRIDE - 1 - x] = line[2 * _RADIUS - x], line[SIDE - 1 + x]
    return image


@kernel
def _codes(image: np.ndarray) -> np.ndarray:
    across = np.empty((len(_FILTERS), _STRIDE * _STRIDE), np.float32)
    for order in range(len(_FILTERS)):
        _correlate(image, _FILTERS[order], 1, across[order])
    response, codes = np.empty(SIDE * _STRIDE, np.float32), np.zeros(SIDE * _STRIDE, np.uint8)
    for bit in range(len(_ORDERS)):
        _correlate(across[_ORDERS[bit, 0]], _FILTERS[_ORDERS[bit, 1]], _STRIDE, response)
        for p in range(len(codes)):
            codes[p] += codes[p] + (response[p] > _FLAT)
    return codes


@kernel
def _correlate(source: np.ndarray, taps: np.ndarray, step: int, target: np.ndarray) -> None:
    for p in range(len(target)):
        total = np.float32(0)
        for tap in range(_TAPS):
            total += taps[tap] * source[np.uint64(p + tap * step)]
        target[p] = total


@kernel
def _pool(codes: np.ndarray, row: np.ndarray) -> None:
    """Share each pixel among the four nearest cells, so that a small shift changes the row little.

    The four shares of a code are counted side by side in memory, and gathered by cell afterwards.
    """
    corners = np.zeros((ROWS + 1, COLUMNS + 1, N_CODES, 4), np.float32)
    for y in range(SIDE):
        band, down = corners[_CELL_ABOVE[y]], _DOWN[y]
        up = np.float32(1) - down
        for x in range(SIDE):
            j, code, right = _CELL_LEFT[x], codes[y * _STRIDE + x], _RIGHT[x]
            left = np.float32(1) - right
            band[j, code, 0] += up * left
            band[j, code, 1] += up * right
            band[j, code, 2] += down * left
            band[j, code, 3] += down * right
    for cell in range(ROWS * COLUMNS):
        i, j = divmod(cell, COLUMNS)
        counts, total = row[cell * N_CODES : (cell + 1) * N_CODES], np.float32(0)
        for code in range(N_CODES):
            counts[code] = corners[i + 1, j + 1, code, 0] + corners[i + 1, j, code, 1]
            counts[code] += corners[i, j + 1, code, 2] + corners[i, j, code, 3]
            total += counts[code]
        for code in range(N_CODES):
            counts[code] = math.sqrt(counts[code] / total)
