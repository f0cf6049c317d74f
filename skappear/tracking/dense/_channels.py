"""The default tracker's features: gradient histograms and colour, in cells of 4x4 pixels."""

import functools
import math

import cv2
import numpy as np
from numpy import float32, uint32

from ..._kernel import kernel

CELL = 4
N_ORIENTATIONS = 12
N_COLOURS = 6
N_CHANNELS = N_ORIENTATIONS + N_COLOURS
N_COLOUR_BINS = 16**3
# The colour bin of whatever lies outside the frame: pure magenta, which no camera sees.
OUTSIDE = 0xF0F

# The weight of the colours beside the gradients.
_COLOUR_WEIGHT = 1.2
# Gradients are divided by their local energy, which is at least the floor, and then clipped.
_ENERGY_FLOOR, _CLIP = 100.0, 0.2


Bounds = tuple[int, int, int, int]


def view_channels(patch: np.ndarray, level: np.ndarray, bounds: Bounds) -> np.ndarray:
    """Return ``(N_CHANNELS, rows, columns)`` for a BGR patch of whole cells and a one-pixel border.

    Cells beyond `bounds` (left, top, right, bottom) are outside the frame, and take the values `level`.
    Otherwise its repeated edge would be learned as streaks.
    """
    return _view_channels(patch, _colour_table(), level, *bounds)


def area_channels(patch: np.ndarray, taper: np.ndarray, bounds: Bounds) -> tuple[np.ndarray, ...]:
    """Return the channels less their means and tapered, those means, and each half cell's colour bin."""
    return _area_channels(patch, _colour_table(), taper, *bounds)


@functools.cache
def _colour_table() -> np.ndarray:
    """Two harmonics of lightness and of hue for 32³ colours, so that a linear filter can ask for a colour."""
    colours = (np.indices((32, 32, 32), float32).reshape(3, 1, -1).T + 0.5) / 32
    lightness, a, b = cv2.cvtColor(np.ascontiguousarray(colours), cv2.COLOR_BGR2Lab)[:, 0].T
    tone, hue = lightness * np.pi / 100, np.arctan2(b, a)
    vivid = (a * a + b * b) / (a * a + b * b + 15**2)
    hues = [0.5 * np.cos(hue), 0.5 * np.sin(hue), 0.35 * np.cos(2 * hue), 0.35 * np.sin(2 * hue)]
    return _COLOUR_WEIGHT * np.column_stack([-0.5 * np.cos(tone), 0.4 * np.sin(tone), *(vivid * hues)])


@kernel
def _row_gradients(patch: np.ndarray, y: int, strengths: np.ndarray, angles: np.ndarray) -> None:
    """Write the gradients of row `y`, each from its strongest colour, with angles in units of bins."""
    above, row, below = patch[y - 1].ravel(), patch[y].ravel(), patch[y + 1].ravel()
    for x in range(len(strengths)):
        dx = dy = energy = float32(0)
        for colour in range(3):
            across = float32(row[3 * x + colour + 6]) - float32(row[3 * x + colour])
            down = float32(below[3 * x + colour + 3]) - float32(above[3 * x + colour + 3])
            stronger = across * across + down * down > energy
            dx, dy = (across if stronger else dx), (down if stronger else dy)
            energy = dx * dx + dy * dy
        # The way round a diamond, from 0 to 4, orders directions as atan2 does at far less cost.
        turn = abs(dy) / (abs(dx) + abs(dy) + float32(1e-3))
        turn = float32(2) - turn if dx < 0 else turn
        turn = float32(4) - turn if dy < 0 else turn
        strengths[x], angles[x] = math.sqrt(energy), turn * float32(N_ORIENTATIONS / 4)


@kernel
def _gradient_histograms(patch: np.ndarray) -> np.ndarray:
    """Share each gradient between two orientations and four cells; the result has a border of one cell."""
    height, width = patch.shape[0] - 2, patch.shape[1] - 2
    # One spare bin spares the loop a test for wrapping round; `_normalise` folds it into the first.
    n_bins = uint32(N_ORIENTATIONS + 1)
    histograms = np.zeros((height // CELL + 2, (width // CELL + 2) * n_bins), float32)
    strengths, angles = np.empty(width, float32), np.empty(width, float32)
    row = np.empty(histograms.shape[1], float32)
    for y in range(height):
        _row_gradients(patch, y + 1, strengths, angles)
        row.fill(0)
        for x in range(width):
            low = min(uint32(angles[x]), uint32(N_ORIENTATIONS - 1))
            to_high = strengths[x] * (angles[x] - float32(low))
            to_low = strengths[x] - to_high
            right = float32(((x + 2) & 3) + 0.5) / float32(CELL)
            at = uint32(uint32((x + 2) >> 2) * n_bins + low)
            row[at] += to_low - to_low * right
            row[at + uint32(1)] += to_high - to_high * right
            row[at + n_bins] += to_low * right
            row[at + n_bins + uint32(1)] += to_high * right
        down = float32(((y + 2) & 3) + 0.5) / float32(CELL)
        upper, lower = histograms[(y + 2) >> 2], histograms[((y + 2) >> 2) + 1]
        for i in range(len(row)):
            upper[i] += row[i] - row[i] * down
            lower[i] += row[i] * down
    return histograms


@kernel
def _normalise(histograms: np.ndarray, channels: np.ndarray) -> None:
    """Divide each cell by the energy of the four 2x2 blocks that hold it, clip, and add (Felzenszwalb)."""
    rows, columns = channels.shape[1:]
    n_bins, half = N_ORIENTATIONS + 1, N_ORIENTATIONS // 2
    energy = np.empty((rows, columns), float32)
    for r in range(rows):
        for c in range(columns):
            cell = histograms[r + 1, (c + 1) * n_bins :]
            cell[0] += cell[N_ORIENTATIONS]
            total = float32(0)
            for k in range(half):
                channels[k, r, c], channels[k + half, r, c] = cell[k], cell[k + half]
                total += (cell[k] + cell[k + half]) * (cell[k] + cell[k + half])
            energy[r, c] = total
    gains = np.empty((rows + 1, columns + 1), float32)
    for r in range(rows + 1):
        above, below = energy[max(r - 1, 0)], energy[min(r, rows - 1)]
        for c in range(columns + 1):
            left, right = max(c - 1, 0), min(c, columns - 1)
            block = above[left] + above[right] + below[left] + below[right]
            gains[r, c] = float32(1) / math.sqrt(block + float32(_ENERGY_FLOOR))
    clip = float32(_CLIP)
    for k in range(N_ORIENTATIONS):
        for r in range(rows):
            for c in range(columns):
                value = channels[k, r, c]
                upper = min(value * gains[r, c], clip) + min(value * gains[r, c + 1], clip)
                lower = min(value * gains[r + 1, c], clip) + min(value * gains[r + 1, c + 1], clip)
                channels[k, r, c] = float32(0.5) * (upper + lower)


@kernel
def _colour_index(patch: np.ndarray, y: int, x: int, bits: int) -> np.uint32:
    drop = 8 - bits
    return uint32(
        (((patch[y, x, 0] >> drop << bits) | patch[y, x, 1] >> drop) << bits) | patch[y, x, 2] >> drop
    )


@kernel
def _mean_colours(patch: np.ndarray, table: np.ndarray, channels: np.ndarray) -> None:
    """Average the table over four pixels of each cell, one in each of its rows and columns."""
    for r in range(channels.shape[1]):
        for c in range(channels.shape[2]):
            y, x = CELL * r, CELL * c
            top, right = _colour_index(patch, y + 1, x + 2, 5), _colour_index(patch, y + 2, x + 4, 5)
            left, bottom = _colour_index(patch, y + 3, x + 1, 5), _colour_index(patch, y + 4, x + 3, 5)
            for k in range(N_COLOURS):
                total = table[top, k] + table[right, k] + table[left, k] + table[bottom, k]
                channels[N_ORIENTATIONS + k, r, c] = float32(0.25) * total


@kernel
def colour_bins(image: np.ndarray, step: int) -> np.ndarray:
    """Return which of `N_COLOUR_BINS` holds every `step`-th pixel of a BGR image, from the second on."""
    first = step // 2
    bins = np.empty(((image.shape[0] - first) // step, (image.shape[1] - first) // step), np.int32)
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            bins[y, x] = _colour_index(image, first + step * y, first + step * x, 4)
    return bins


@kernel
def _cell_channels(patch: np.ndarray, table: np.ndarray) -> np.ndarray:
    channels = np.empty((N_CHANNELS, patch.shape[0] // CELL, patch.shape[1] // CELL), float32)
    _normalise(_gradient_histograms(patch), channels)
    _mean_colours(patch, table, channels)
    return channels


@kernel
def _view_channels(
    patch: np.ndarray, table: np.ndarray, level: np.ndarray, left: int, top: int, right: int, bottom: int
) -> np.ndarray:
    channels = _cell_channels(patch, table)
    for r in range(channels.shape[1]):
        for c in range(channels.shape[2]):
            if not (left <= c < right and top <= r < bottom):
                for k in range(N_CHANNELS):
                    channels[k, r, c] = level[k, 0, 0]
    return channels


@kernel
def _area_channels(
    patch: np.ndarray, table: np.ndarray, taper: np.ndarray, left: int, top: int, right: int, bottom: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    channels, bins = _cell_channels(patch, table), colour_bins(patch, CELL // 2)
    level, weights = np.empty((N_CHANNELS, 1, 1), float32), np.empty(taper.size, float32)
    for r in range(len(bins)):
        for c in range(len(bins)):
            is_inside = left <= c // 2 < right and top <= r // 2 < bottom
            weights[r // 2 * len(taper) + c // 2] = taper[r // 2, c // 2] if is_inside else 0
            bins[r, c] = bins[r, c] if is_inside else OUTSIDE
    for k in range(N_CHANNELS):
        values, mean = channels[k].ravel(), float32(0)
        for i in range(len(values)):
            mean += values[i]
        level[k, 0, 0] = mean = mean / float32(len(values))
        for i in range(len(values)):
            values[i] = (values[i] - mean) * weights[i]
    return channels, level, bins
