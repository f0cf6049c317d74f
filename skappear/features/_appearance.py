"""Crops to rows, as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from .._validation import check_choice
from ..geometry import as_frame, is_image, to_grey
from ._recipes import RECIPES, TEXTURE, Recipe

# Added noise takes a crop out of its range, and is clipped; by this factor, the crop is in other units.
_OVERSHOOT = 2


class AppearanceFeatures(TransformerMixin, BaseEstimator):
    """Turn crops of any size into rows of one length. Nothing is learned, so `fit` is optional.

    Crops are grey or BGR: a stack ``(n, h, w)`` or ``(n, h, w, 3)``, or a list of any sizes. Values lie in
    0..255 or, for floats, in 0..1. Colour is not used. A 3-D array whose last axis is 1, 3 or 4 is one
    image, and gives one row.

    Parameters
    ----------
    recipe : {"texture-1", "pixels-1"}
        Local histograms of texture, which withstand changes of light and small shifts; or LK's 19x19
        pixels, at mean 0 and variance 1.
    """

    def __init__(self, recipe: str = TEXTURE.name) -> None:
        self.recipe = recipe

    def fit(self, X: object = None, y: object = None) -> Self:
        """Check the recipe's name."""
        self._resolved_recipe()
        return self

    def transform(self, X: ArrayLike | Iterable[ArrayLike]) -> np.ndarray:
        """Return float32 rows ``(n, d)``."""
        recipe = self._resolved_recipe()
        rows = [recipe.describe(_as_patch(crop, recipe.size)[None]) for crop in _crops(X)]
        if not rows:
            raise ValueError("X holds no crops.")
        return np.concatenate(rows)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return a name for each column, such as ``texture-1_0``."""
        recipe = self._resolved_recipe()
        return np.array([f"{recipe.name}_{j}" for j in range(recipe.n_features)], dtype=object)

    def _resolved_recipe(self) -> Recipe:
        check_choice(self.recipe, "recipe", RECIPES)
        return RECIPES[self.recipe]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _crops(X: ArrayLike | Iterable[ArrayLike]) -> Iterable[ArrayLike]:
    if isinstance(X, np.ndarray) and is_image(X):
        if X.ndim == 2:
            raise ValueError(
                f"X is a stack or list of crops; got shape {X.shape}. For one crop, pass [crop]."
            )
        return [X]
    if not isinstance(X, Iterable) or isinstance(X, str):
        raise ValueError(f"X is a stack or list of crops; got {X!r}.")
    return X


def _as_pixels(crop: ArrayLike) -> ArrayLike:
    """Return floats in 0..1, or floats or signed integers in 0..255, as uint8; anything else as it is."""
    values = np.asarray(crop)
    if values.dtype.kind not in "fi" or values.size == 0:
        return crop
    low, high = float(values.min()), float(values.max())
    if not -high / _OVERSHOOT <= low <= high < 255 * _OVERSHOOT:
        raise ValueError(f"A crop's values lie in 0..1 or 0..255; got {low:.3g} to {high:.3g}.")
    scale = 255 if values.dtype.kind == "f" and high < _OVERSHOOT else 1
    return np.rint(values * float(scale)).clip(0, 255).astype(np.uint8)


def _as_patch(crop: ArrayLike, size: tuple[int, int]) -> np.ndarray:
    image = to_grey(as_frame(_as_pixels(crop)))
    if image.shape[::-1] != size:
        shrinks = image.shape[1] >= size[0] and image.shape[0] >= size[1]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    return image.astype(np.float32)
