"""Which colours belong to the target rather than to its surroundings."""

import math

import cv2
import numpy as np

from ..._kernel import kernel
from ._area import Area, Grid, Position
from ._channels import N_COLOUR_BINS, OUTSIDE
from ._fourier import PERIOD

_SIDE = 2 * PERIOD
# In half sizes of the box: the ring of surroundings, and the core that is scored.
_RING, _CORE = (1.05, 3.2), 0.8
_OUTSIDE_PROBABILITY = 0.3
# Neither colour nor foreground is reliable enough to veto the other: this much is left of a zero.
_LEAST_WORTH = 0.2


class ColourPosterior:
    """Colour histograms of the target and of a ring round it; `probability` is each bin's posterior."""

    def __init__(self, grid: Grid) -> None:
        self._view, self._target_cells = grid.view, grid.target
        self._core = (2 * round(_CORE * grid.target[0]), 2 * round(_CORE * grid.target[1]))
        across, down = grid.radii(_SIDE, _SIDE, 0.5)
        self._inside = np.maximum(1 - across**2 - down**2, 0)
        ring = (np.maximum(across, down) > _RING[0]) & (np.hypot(across, down) < _RING[1])
        self._ring = ring.astype(np.float32)
        self._target, self._surroundings = np.zeros((2, N_COLOUR_BINS), np.float32)
        self.probability: np.ndarray = np.zeros(N_COLOUR_BINS, np.float32)

    def learn(self, area: Area, at: Position, rate: float) -> np.ndarray:
        """Learn from the target `at` a position, and return the probability of each cell of its view."""
        bins = _recentred(area.bins, at)
        worth = _worth(np.ones_like(self._inside) if area.moving is None else _recentred(area.moving, at))
        _blend_histogram(self._target, bins, self._inside * worth, rate)
        _blend_histogram(self._surroundings, bins, self._ring, rate)
        self.probability = self._target / (self._target + self._surroundings + 1e-4)
        self.probability[OUTSIDE] = _OUTSIDE_PROBABILITY
        columns, rows = self._view
        view = np.s_[PERIOD - rows : PERIOD + rows, PERIOD - columns : PERIOD + columns]
        likely = self.probability.take(bins[view]) * worth[view]
        return cv2.resize(likely, self._view, interpolation=cv2.INTER_AREA)

    def respond(self, area: Area) -> np.ndarray:
        """Return the mean probability in the box's core at every shift, as the filter's response."""
        likely = area.likely if area.moving is None else 1.25 * _worth(area.likely) * area.moving
        return cv2.blur(likely, self._core)[1:, 1:]

    def bands(self, area: Area, at: Position) -> np.ndarray:
        """Return for each axis how target-coloured four bands are at the box's near edge, and at its far one.

        A last column holds the contrast of the core with its surroundings, and the core's mean probability.
        """
        return _bands(area.likely, area.side + 2 * at[0], area.side + 2 * at[1], *self._target_cells)


@kernel
def _bands(likely: np.ndarray, x: float, y: float, half_width: float, half_height: float) -> np.ndarray:
    """The bands are a quarter of a half side wide, and run from halfway to the edge to as far beyond it."""
    sums, counts = np.zeros((2, 9)), np.full((2, 9), 1e-6)
    for row in range(max(int(y - 1.5 * half_height), 0), min(int(y + 1.5 * half_height) + 1, len(likely))):
        for column in range(
            max(int(x - 1.5 * half_width), 0), min(int(x + 1.5 * half_width) + 1, len(likely))
        ):
            radii, value = (
                ((column + 0.5 - x) / half_width, (row + 0.5 - y) / half_height),
                likely[row, column],
            )
            for axis in range(2):
                band = 4 * abs(radii[axis]) - 2.5
                if abs(radii[1 - axis]) < 1:
                    for index in range(max(math.floor(band), 0), min(math.floor(band) + 2, 4)):
                        share, slot = 1 - abs(band - index), index + 4 * (radii[axis] > 0)
                        sums[axis, slot] += share * value
                        counts[axis, slot] += share
            radius = max(abs(radii[0]), abs(radii[1]))
            if radius < _CORE or radius > _RING[0]:
                sums[int(radius < _CORE), 8] += value
                counts[int(radius < _CORE), 8] += 1
    around, core = sums[0, 8] / counts[0, 8], sums[1, 8] / counts[1, 8]
    for axis in range(2):
        for slot in range(8):
            sums[axis, slot] = (sums[axis, slot] / counts[axis, slot] - around) / (abs(core - around) + 0.15)
    sums[0, 8], sums[1, 8] = core - around, core
    return sums


def _worth(shares: np.ndarray) -> np.ndarray:
    return _LEAST_WORTH + (1 - _LEAST_WORTH) * shares


def _recentred(half_cells: np.ndarray, at: Position) -> np.ndarray:
    across, down = round(2 * at[0]), round(2 * at[1])
    margins = max(-down, 0), max(down, 0), max(-across, 0), max(across, 0)
    padded = cv2.copyMakeBorder(half_cells, *margins, cv2.BORDER_REFLECT)
    return np.ascontiguousarray(padded[margins[1] : margins[1] + _SIDE, margins[3] : margins[3] + _SIDE])


@kernel
def _blend_histogram(histogram: np.ndarray, bins: np.ndarray, weights: np.ndarray, rate: float) -> None:
    total = 0.0
    for row in range(bins.shape[0]):
        for column in range(bins.shape[1]):
            total += weights[row, column]
    for index in range(len(histogram)):
        # The floor keeps colours that are long gone from decaying into slow, subnormal numbers.
        histogram[index] = max(histogram[index] * np.float32(1 - rate), np.float32(1e-12))
    for row in range(bins.shape[0]):
        for column in range(bins.shape[1]):
            if weights[row, column] > 0:
                histogram[bins[row, column]] += weights[row, column] * (rate / total)
