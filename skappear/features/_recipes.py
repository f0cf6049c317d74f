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


@dataclass(frozen=True)
class Recipe:
    """How rows are made.

    Attributes
    ----------
    name : str
    size : (width, height)
        Of the patches that `describe` takes.
    n_features : int
        The rows' length; no two recipes have the same.
    n_cells : int
        A row is this many equal runs, each from one part of the patch.
    describe : callable
        From C-contiguous grey float32 patches ``(n, height, width)`` in 0..255, as `sample_windows` gives
        them, to float32 rows ``(n, n_features)``.
    """

    name: str
    size: tuple[int, int]
    n_features: int
    n_cells: int
    describe: Callable[[np.ndarray], np.ndarray]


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


PIXELS = Recipe("pixels-1", (_LK_SIDE, _LK_SIDE), _LK_SIDE**2, _LK_SIDE, _pixel_features)
TEXTURE = Recipe(
    "texture-1",
    (_texture.SIDE, _texture.SIDE),
    _texture.ROWS * _texture.COLUMNS * _texture.N_CODES,
    _texture.ROWS * _texture.COLUMNS,
    _texture.texture_features,
)
RECIPES = {recipe.name: recipe for recipe in (PIXELS, TEXTURE)}


def recipe_of_width(n_features: int) -> Recipe | None:
    """Return the recipe whose rows have this length, if any."""
    return next((recipe for recipe in RECIPES.values() if recipe.n_features == n_features), None)
