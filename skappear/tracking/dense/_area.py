"""The features round a window, on a grid of cells that is the same for any size of target or frame."""

import functools
import math

import numpy as np

from ...geometry import crop, to_bgr
from ._channels import CELL, Bounds, area_channels, view_channels
from ._fourier import PERIOD, centred, transform

# The side in cells of a square target; an area is at most PERIOD cells across.
TARGET_CELLS = 8.0

# A view holds the target and a little of its surroundings.
_VIEW_MARGIN = 1.3
# A thin target is drawn squarer than it is, to have cells across it and room along it.
_ASPECT_POWER, _MOST_ASPECT = 0.35, 1.8

Position = tuple[float, float]


class Grid:
    """The cells, as (columns, rows), of a `target` shaped like `window` and of a `view` of it.

    In comparing views, the cells count by their `weights`, which fall to zero outside the box.
    """

    def __init__(self, window: np.ndarray) -> None:
        aspect = min(max(float(window[2] / window[3]) ** _ASPECT_POWER, 1 / _MOST_ASPECT), _MOST_ASPECT)
        columns, rows = self.target = (TARGET_CELLS * aspect, TARGET_CELLS / aspect)
        self.view = (2 * round(columns * _VIEW_MARGIN / 2), 2 * round(rows * _VIEW_MARGIN / 2))
        across, down = self.radii(*self.view)
        self.weights = np.maximum(1.2 - across**2 - down**2, 0)

    def radii(self, columns: int, rows: int, spacing: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Return how far across and down a block's points are from its centre; the box's edge is at 1."""
        across, down = np.abs(np.meshgrid(centred(columns), centred(rows))) * 2 * spacing
        return (across / self.target[0]).astype(np.float32), (down / self.target[1]).astype(np.float32)

    def block(self, window: np.ndarray, columns: float, rows: float) -> tuple[float, ...]:
        """Return the window of a block of cells that is centred on `window`."""
        x, y, w, h, angle = window.tolist()
        return x, y, w * columns / self.target[0], h * rows / self.target[1], angle

    def patch(self, image: np.ndarray, window: np.ndarray, columns: int, rows: int) -> np.ndarray:
        """Return the BGR pixels of a block of cells, with a border of one pixel."""
        width, height = CELL * columns + 2, CELL * rows + 2
        block = self.block(window, width / CELL, height / CELL)
        return to_bgr(crop(image, block, (width, height), max_samples=1))

    def see(
        self, image: np.ndarray, window: np.ndarray, level: np.ndarray, cells: tuple[int, int] | None = None
    ) -> np.ndarray:
        """Return the view ``(channels, rows, columns)`` in `window`; outside the frame it equals `level`."""
        cells = cells or self.view
        return view_channels(self.patch(image, window, *cells), level, self.bounds(image, window, *cells))

    def bounds(self, image: np.ndarray, window: np.ndarray, columns: int, rows: int) -> Bounds:
        """Return the cells of a block at which the frame begins and ends."""
        x, y, w, h, _ = window.tolist()
        across, down = self.target[0] / w, self.target[1] / h
        left, top = columns / 2 - x * across, rows / 2 - y * down
        return (
            round(left),
            round(top),
            round(left + image.shape[1] * across),
            round(top + image.shape[0] * down),
        )


@functools.cache
def _taper(side: int) -> np.ndarray:
    profile = np.cos(np.pi * centred(side) / (PERIOD + 1))
    return np.outer(profile, profile).astype(np.float32)


class Area:
    """The surroundings of `window`. A position in it is (across, down) from its centre, in cells.

    Attributes
    ----------
    level : the channels' means, ``(channels, 1, 1)``.
    spectra : the spectra of the channels less their means.
    bins : the colour bin at every half cell.
    likely : the probability that each half cell shows the target, which the appearance fills in.
    moving : how much of every half cell is foreground, or None if that is not known.
    """

    likely: np.ndarray

    def __init__(
        self, image: np.ndarray, window: np.ndarray, grid: Grid, side: int, foreground: np.ndarray | None
    ) -> None:
        self.window, self.grid, self.side, self.moving = window, grid, side, None
        self.foreground = foreground
        if foreground is not None:
            across, down = foreground.shape[1] / image.shape[1], foreground.shape[0] / image.shape[0]
            x, y, w, h, angle = grid.block(window, side, side)
            block = x * across, y * down, w * across, h * down, angle
            self.moving = crop(foreground, block, (2 * side, 2 * side), max_samples=1)
        patch, bounds = grid.patch(image, window, side, side), grid.bounds(image, window, side, side)
        channels, self.level, self.bins = area_channels(patch, _taper(side), bounds)
        self.spectra = transform(side, side).forward(channels)

    def position_of(self, window: np.ndarray) -> Position:
        """Return the position of a window's centre, held within the area."""
        x, y, w, h, angle = self.window.tolist()
        right, below = window[0] - x, window[1] - y
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        across = (cos * right - sin * below) * self.grid.target[0] / w
        down = (cos * below + sin * right) * self.grid.target[1] / h
        return min(max(across, -PERIOD / 2), PERIOD / 2), min(max(down, -PERIOD / 2), PERIOD / 2)

    def window_at(self, at: Position) -> np.ndarray:
        """Return the area's window, moved to a position."""
        x, y, w, h, angle = self.window.tolist()
        across, down = at[0] * w / self.grid.target[0], at[1] * h / self.grid.target[1]
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        return np.array([x + cos * across + sin * down, y + cos * down - sin * across, w, h, angle])
