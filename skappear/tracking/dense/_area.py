"""The features round a window, on a grid of cells that is the same for any size of target or frame."""

import math

import numpy as np

from ...geometry import crop, to_bgr
from ._channels import CELL, cell_channels, colour_bins
from ._fourier import PERIOD, centred, transform

# The side in cells of a square target; an area is PERIOD cells across.
TARGET_CELLS = 8.0
# The colour bin of whatever lies outside the frame: pure magenta, which no camera sees.
OUTSIDE = 0xF0F

# A view holds the target and a little of its surroundings.
_VIEW_MARGIN = 1.3
# A thin target is drawn squarer than it is, to have cells across it and room along it.
_ASPECT_POWER, _MOST_ASPECT = 0.35, 1.8

_HANN = np.hanning(PERIOD + 2)[1:-1]
_TAPER = np.sqrt(np.outer(_HANN, _HANN)).astype(np.float32)
_MEAN = np.full(PERIOD**2, 1 / PERIOD**2, np.float32)

Position = tuple[float, float]


class Grid:
    """The cells, as (columns, rows), of a `target` shaped like `window` and of a `view` of it."""

    def __init__(self, window: np.ndarray) -> None:
        aspect = min(max(float(window[2] / window[3]) ** _ASPECT_POWER, 1 / _MOST_ASPECT), _MOST_ASPECT)
        columns, rows = self.target = (TARGET_CELLS * aspect, TARGET_CELLS / aspect)
        self.view = (2 * round(columns * _VIEW_MARGIN / 2), 2 * round(rows * _VIEW_MARGIN / 2))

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

    def see(self, image: np.ndarray, window: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Return the view ``(channels, rows, columns)`` in `window`; outside the frame it equals `level`."""
        view = cell_channels(self.patch(image, window, *self.view))
        self.blank(view, image, window, level)
        return view

    def blank(
        self,
        block: np.ndarray,
        image: np.ndarray,
        window: np.ndarray,
        value: np.ndarray | int,
        fineness: int = 1,
    ) -> None:
        """Overwrite what lies outside the frame, or its repeated edge would be learned as streaks."""
        (x, y, w, h, _), (rows, columns) = window.tolist(), block.shape[-2:]
        across, down = fineness * self.target[0] / w, fineness * self.target[1] / h
        left, right = round(columns / 2 - x * across), round(columns / 2 + (image.shape[1] - x) * across)
        top, bottom = round(rows / 2 - y * down), round(rows / 2 + (image.shape[0] - y) * down)
        if left > 0 or right < columns:
            block[..., : max(left, 0)] = block[..., max(right, 0) :] = value
        if top > 0 or bottom < rows:
            block[..., : max(top, 0), :] = block[..., max(bottom, 0) :, :] = value


class Area:
    """The surroundings of `window`. A position in it is (across, down) from its centre, in cells.

    Attributes
    ----------
    level : the channels' means, ``(channels, 1, 1)``.
    spectra : the spectra of the channels less their means.
    bins : the colour bin at every half cell.
    moving : how much of every half cell is foreground, or None if that is not known.
    """

    def __init__(
        self, image: np.ndarray, window: np.ndarray, grid: Grid, moving: np.ndarray | None = None
    ) -> None:
        self.window, self.grid, self.moving = window, grid, moving
        patch = grid.patch(image, window, PERIOD, PERIOD)
        self.bins = colour_bins(patch, CELL // 2)
        grid.blank(self.bins, image, window, OUTSIDE, fineness=2)
        channels = cell_channels(patch)
        self.level = (channels.reshape(len(channels), -1) @ _MEAN)[:, None, None]
        channels -= self.level
        grid.blank(channels, image, window, 0)
        channels *= _TAPER
        self.spectra = transform(PERIOD, PERIOD).forward(channels)

    def window_at(self, at: Position) -> np.ndarray:
        """Return the area's window, moved to a position."""
        x, y, w, h, angle = self.window.tolist()
        across, down = at[0] * w / self.grid.target[0], at[1] * h / self.grid.target[1]
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        return np.array([x + cos * across + sin * down, y + cos * down - sin * across, w, h, angle])
