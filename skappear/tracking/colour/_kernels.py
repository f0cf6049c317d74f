"""The compiled loops of the colour appearance model. Patches are uint8 BGR, ``(rows, columns, 3)``."""

import math

import numpy as np

from ..._kernel import kernel

_STRIPES = 5
_LUMA_BINS, _CHROMA_BINS = 8, 5
_N_BINS = _LUMA_BINS * _CHROMA_BINS**2
# Two colours this far apart, in grey levels over the three channels, have nothing in common.
_COLOUR_REACH = 70.0
# The share of its weight that a cell keeps however much it changes.
_MIN_STEADINESS = 0.1


@kernel
def _chroma_bin(difference: float, luma: float) -> float:
    """Spread weak tints over most of the bins, since clothes are seldom vivid."""
    tint = 8 * difference / (luma + 30)
    return (tint / (1 + abs(tint)) + 1) / 2 * (_CHROMA_BINS - 1)


@kernel
def describe(patch: np.ndarray, flank: int) -> tuple[np.ndarray, np.ndarray]:
    """Describe a target that has `flank` columns of background on either side.

    Returns its signature (the root of a colour histogram for each horizontal stripe, of unit length) and
    each cell's weight. In both, colours count less the more common they are in the flanks.
    """
    rows, columns = patch.shape[0], patch.shape[1] - 2 * flank
    stripes, around = np.zeros((_STRIPES, _N_BINS), np.float32), np.zeros(_N_BINS, np.float32)
    weights, nearest = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.int64)
    for column in range(-flank, columns + flank):
        inside = 0 <= column < columns
        centrality = math.exp(-8 * ((column + 0.5) / columns - 0.5) ** 2)
        for row in range(rows):
            blue, green = float(patch[row, column + flank, 0]), float(patch[row, column + flank, 1])
            red = float(patch[row, column + flank, 2])
            luma = (blue + green + red) / 3
            y = math.sqrt(luma / 256) * (_LUMA_BINS - 1)
            u, v = _chroma_bin(red - green, luma), _chroma_bin(blue - (red + green) / 2, luma)
            for corner in range(8):
                i, j, k = int(y) + (corner >> 2), int(u) + (corner >> 1 & 1), int(v) + (corner & 1)
                share = (1 - abs(y - i)) * (1 - abs(u - j)) * (1 - abs(v - k))
                index = (i * _CHROMA_BINS + j) * _CHROMA_BINS + k
                if inside:
                    stripes[row * _STRIPES // rows, index] += share * centrality
                else:
                    around[index] += share / (2 * flank * rows)
            if inside:
                weights[row, column] = centrality
                i, j, k = int(y + 0.5), int(u + 0.5), int(v + 0.5)
                nearest[row, column] = (i * _CHROMA_BINS + j) * _CHROMA_BINS + k
    total, ownership, mass = stripes.sum(), np.empty(_N_BINS, np.float32), 0.0
    for index in range(_N_BINS):
        within = stripes[:, index].sum() / total
        ownership[index] = (within / (within + around[index] + 1e-9)) ** 2
        mass += within * total * ownership[index]
    signature = np.empty(_STRIPES * _N_BINS, np.float32)
    for stripe in range(_STRIPES):
        for index in range(_N_BINS):
            signature[stripe * _N_BINS + index] = math.sqrt(stripes[stripe, index] * ownership[index] / mass)
    for row in range(rows):
        for column in range(columns):
            weights[row, column] *= ownership[nearest[row, column]]
    return signature, weights


@kernel
def slide(patch: np.ndarray, template: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean colour similarity, 0 to 1, of `template` at each place in `patch`."""
    rows, columns = weights.shape
    stride = patch.shape[1]
    n_down, n_across = patch.shape[0] - rows + 1, stride - columns + 1
    planes = np.empty((3, patch.shape[0] * stride), np.float32)
    for row in range(patch.shape[0]):
        for column in range(stride):
            for channel in range(3):
                planes[channel, row * stride + column] = patch[row, column, channel]
    # One flat run covers every shift, so that the inner loop is long enough to vectorise.
    length = (n_down - 1) * stride + n_across
    sums, reach, total = np.zeros(n_down * stride, np.float32), np.float32(_COLOUR_REACH**2), 1e-9
    for row in range(rows):
        for column in range(columns):
            weight, start = weights[row, column], row * stride + column
            blue, green, red = template[row, column, 0], template[row, column, 1], template[row, column, 2]
            blues, greens, reds = planes[0, start:], planes[1, start:], planes[2, start:]
            total += weight
            for shift in range(length):
                b, g, r = blues[shift] - blue, greens[shift] - green, reds[shift] - red
                sums[shift] += weight * max(reach - (b * b + g * g + r * r), np.float32(0))
    similarity = np.empty((n_down, n_across))
    for row in range(n_down):
        for column in range(n_across):
            similarity[row, column] = sums[row * stride + column] / (total * reach)
    return similarity


@kernel
def blend(
    patch: np.ndarray,
    seen: np.ndarray,
    template: np.ndarray,
    weights: np.ndarray,
    rate: float,
    weight_rate: float,
) -> float:
    """Move `template` towards the middle of `patch` and `weights` towards `seen`; return the similarity.

    Cells that keep changing, such as the background between swinging legs, lose weight.
    """
    rows, columns = weights.shape
    flank = (patch.shape[1] - columns) // 2
    matched = total = 0.0
    for row in range(rows):
        for column in range(columns):
            distance = 0.0
            for channel in range(3):
                change = patch[row, column + flank, channel] - template[row, column, channel]
                template[row, column, channel] += rate * change
                distance += change * change
            similarity, weight = max(1 - distance / _COLOUR_REACH**2, 0.0), weights[row, column]
            matched, total = matched + weight * similarity, total + weight
            steadiness = _MIN_STEADINESS + (1 - _MIN_STEADINESS) * similarity
            weights[row, column] += weight_rate * (seen[row, column] * steadiness - weight)
    return matched / total
