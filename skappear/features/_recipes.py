"""Named ways of turning a grey patch into a row. A released recipe never changes: galleries depend on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._kernel import kernel
from . import _texture

_LK_SIDE = 19
# In grey levels. It keeps a flat patch at zero, where dividing by its own spread would magnify noise.
_LEAST_SPREAD = 1.0
# Room for rows that were stored in half precision.
_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Recipe:
    """How rows are made.

    Attributes
    ----------
    name : str
    size : (width, height)
        Of the patches that `describe` takes.
    n_features : int
        The rows' length.
    n_cells : int
        A row is this many equal runs, each from one part of the patch.
    describe : callable
        From C-contiguous grey float32 patches ``(n, height, width)`` in 0..255, as `sample_windows` gives
        them, to float32 rows ``(n, n_features)``.
    is_normalised : callable
        Whether rows are normalised as `describe` leaves them.
    """

    name: str
    size: tuple[int, int]
    n_features: int
    n_cells: int
    describe: Callable[[np.ndarray], np.ndarray]
    is_normalised: Callable[[np.ndarray], bool]

    def could_have_made(self, rows: np.ndarray) -> bool:
        """Whether `rows` ``(n, d)`` are as this recipe makes them, and not since scaled or projected."""
        return rows.shape[1] == self.n_features and self.is_normalised(rows)


@kernel
def _pixel_features(patches: np.ndarray) -> np.ndarray:
    """Return each float32 patch ``(n, h, w)`` as a row of mean 0 and variance 1."""
    pixels = patches.reshape(len(patches), patches.shape[1] * patches.shape[2])
    rows = np.empty_like(pixels)
    for n in range(len(pixels)):
        source, row = pixels[n], rows[n]
        total = squares = np.float32(0)
        for p in range(len(row)):
            total += source[p]
        mean = np.float32(total / len(row))
        for p in range(len(row)):
            squares += (source[p] - mean) * (source[p] - mean)
        gain = np.float32(1 / max(math.sqrt(squares / len(row)), _LEAST_SPREAD))
        for p in range(len(row)):
            row[p] = (source[p] - mean) * gain
    return rows


def _is_standardised(rows: np.ndarray) -> bool:
    # Only a nearly flat patch has less than unit variance.
    spreads = rows.std(axis=1)
    return bool(abs(rows.mean(axis=1)).max() < _TOLERANCE and spreads.max() < 1 + _TOLERANCE)


def _has_unit_cells(rows: np.ndarray) -> bool:
    cells = rows.reshape(-1, _texture.N_CODES)
    return bool(cells.min() >= 0 and abs(np.vecdot(cells, cells) - 1).max() < _TOLERANCE)


PIXELS = Recipe("pixels-1", (_LK_SIDE, _LK_SIDE), _LK_SIDE**2, _LK_SIDE, _pixel_features, _is_standardised)
TEXTURE = Recipe(
    "texture-1",
    (_texture.SIDE, _texture.SIDE),
    _texture.ROWS * _texture.COLUMNS * _texture.N_CODES,
    _texture.ROWS * _texture.COLUMNS,
    _texture.texture_features,
    _has_unit_cells,
)
RECIPES = {recipe.name: recipe for recipe in (PIXELS, TEXTURE)}


def unaltered_recipe(rows: np.ndarray) -> str | None:
    """Return the recipe whose exact output the whole of `rows` ``(n, d)`` is, if any.

    This is for rows without names, which are all that a plain `Pipeline` passes on.
    """
    return next((name for name, recipe in RECIPES.items() if recipe.could_have_made(rows)), None)
