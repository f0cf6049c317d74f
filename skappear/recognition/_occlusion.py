"""Occlusion weights: the parts of a crop that the best reconstruction misses count for less."""

import math
from functools import cache

import cv2
import numpy as np

from .._kernel import kernel
from ..features import TEXTURE

_MEMORY_SECONDS = 0.25
# Added to a cell's covariance, as a share of its mean eigenvalue.
_RIDGE = 0.2
# Covers are contiguous: a neighbour's miss counts this much, against 1 for a cell's own.
_NEIGHBOUR = 0.3
# The cell of this quantile is taken to be clear, so up to 70% of the crop may be covered.
_CLEAR_QUANTILE = 0.3
# A cell that is missed this many times as badly as that one is half way down to the least weight.
_HALF_WEIGHT_AT = 1.3
_STEEPNESS = 7
# Cells overlap, so most covered ones still show a little of the face.
_LEAST_WEIGHT = 0.08

_TEXTURE_CELLS_ACROSS = 4
# A cell with this share of flat pixels has its miss doubled.
_FLAT_SHARE = 0.4
# From a few blotches across the crop to white noise.
_GRAINS_ACROSS = np.geomspace(8, 64, 24).astype(int)
_GRAIN_EXPONENT = 1.5
# Squared distances between cells. A histogram of so few pixels has an error that a reconstruction lacks.
_LEAST_DISTANCE, _SAMPLING_ERROR = 1e-3, 0.03
_TINY = 1e-300


class CellWeights:
    """The `weights` ``(n_cells,)`` of one video's cells, carried from frame to frame."""

    def __init__(self, n_cells: int) -> None:
        self.weights = np.ones(n_cells, np.float32)
        self._misses = np.zeros(n_cells)
        self._has_histograms = n_cells == TEXTURE.n_cells

    def update(self, row: np.ndarray, residual: np.ndarray, precisions: np.ndarray, interval: float) -> float:
        """Learn from a `row`, `interval` seconds after the last; return the weights' mean change."""
        misses, across = _mahalanobis(residual, precisions), 1
        if self._has_histograms:
            _raise_where_cover_like(misses, row, residual, _random_texture())
            across = _TEXTURE_CELLS_ACROSS
        return _reweigh(misses, math.exp(-interval / _MEMORY_SECONDS), across, self._misses, self.weights)


def cell_precisions(scatter: np.ndarray, n_cells: int) -> np.ndarray:
    """Return each cell's inverse covariance ``(n_cells, c, c)``, for rows whose own is ``scatterᵀ scatter``.

    Plain residuals are no guide: a cover changes a histogram little more than a slight turn of the head
    does, but in directions in which faces do not vary.
    """
    cells = scatter.reshape(len(scatter), n_cells, -1).transpose(1, 0, 2)
    covariances = (cells.transpose(0, 2, 1) @ cells).astype(float)
    covariances /= covariances.max() or 1.0
    ridge = _RIDGE * np.einsum("nii->n", covariances) / cells.shape[2] + np.finfo(np.float32).eps
    return np.linalg.inv(covariances + ridge[:, None, None] * np.eye(cells.shape[2])).astype(np.float32)


@cache
def _random_texture() -> np.ndarray:
    """Return the mean cell of patches that have grain but no structure."""
    rng = np.random.default_rng(0)
    patches = [cv2.resize(rng.uniform(0, 255, (n, n)), TEXTURE.size) for n in _GRAINS_ACROSS]
    rows = TEXTURE.describe(np.array(patches, np.float32))
    return rows.reshape(len(rows) * TEXTURE.n_cells, -1).mean(axis=0)


@kernel
def _mahalanobis(residual: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Return the squared length of each cell of `residual`."""
    n_cells, size, _ = precisions.shape
    misses, product = np.empty(n_cells), np.empty(size, np.float32)
    for cell in range(n_cells):
        part, miss = residual[cell * size : (cell + 1) * size], np.float32(0)
        product[:] = 0
        for i in range(size):
            column, amount = precisions[cell, i], part[i]
            for j in range(size):
                product[j] += amount * column[j]
        for j in range(size):
            miss += part[j] * product[j]
        misses[cell] = miss
    return misses


@kernel
def _raise_where_cover_like(
    misses: np.ndarray, row: np.ndarray, residual: np.ndarray, texture: np.ndarray
) -> None:
    """Raise the `misses` of cells that are flat, or nearer to random `texture` than their reconstruction.

    The residual overlooks both. Fine grain has a histogram near the average face's, and a flat patch is
    reconstructed by anyone who was enrolled against a plain wall.
    """
    size, nearness = len(texture), np.empty(len(misses))
    for cell in range(len(misses)):
        part, missed = row[cell * size :], residual[cell * size :]
        seen, expected = np.float32(_LEAST_DISTANCE), np.float32(_SAMPLING_ERROR)
        for j in range(size):
            offset = part[j] - texture[j]
            seen += offset * offset
            expected += (offset - missed[j]) * (offset - missed[j])
        nearness[cell] = expected / seen
    usual = _quantile(nearness, 0.5)
    for cell in range(len(misses)):
        # Flat pixels have code 0, and a cell holds the square roots of the codes' shares.
        flat = row[cell * size] ** 2
        misses[cell] *= max(nearness[cell] / usual, 1.0) ** _GRAIN_EXPONENT * (1 + (flat / _FLAT_SHARE) ** 2)


@kernel
def _reweigh(
    misses: np.ndarray, memory: float, across: int, totals: np.ndarray, weights: np.ndarray
) -> float:
    """Add a frame's `misses` to the fading `totals`, set `weights` from those; return their mean change."""
    logarithms = np.empty(len(misses))
    for cell in range(len(misses)):
        totals[cell] = memory * totals[cell] + misses[cell]
        logarithms[cell] = math.log(max(totals[cell], _TINY))
    levels = _smoothed(logarithms, across)
    half_way, change = _quantile(levels, _CLEAR_QUANTILE) + math.log(_HALF_WEIGHT_AT), 0.0
    for cell in range(len(misses)):
        weight = _LEAST_WEIGHT + (1 - _LEAST_WEIGHT) / (1 + math.exp(_STEEPNESS * (levels[cell] - half_way)))
        change += abs(weight - weights[cell])
        weights[cell] = weight
    return change / len(misses)


@kernel
def _smoothed(values: np.ndarray, across: int) -> np.ndarray:
    """Average each of `values`, a grid in rows of `across`, with those above, below and beside it."""
    result = np.empty_like(values)
    for cell in range(len(values)):
        total, count = values[cell], 1.0
        left = cell - 1 if cell % across > 0 else -1
        right = cell + 1 if cell % across < across - 1 else -1
        for other in (cell - across, cell + across, left, right):
            if 0 <= other < len(values):
                total += _NEIGHBOUR * values[other]
                count += _NEIGHBOUR
        result[cell] = total / count
    return result


@kernel
def _quantile(values: np.ndarray, share: float) -> float:
    """Return the least of a few `values` that more than `share` of them do not exceed."""
    least = np.inf
    for value in values:
        n_below = 0
        for other in values:
            n_below += other <= value
        if n_below > share * len(values):
            least = min(least, value)
    return least
