"""Crops to rows, as a scikit-learn transformer."""

from collections.abc import Iterable, Iterator
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from .._validation import check_choice
from ..geometry import as_frame, is_image, to_grey
from ._columns import column_names
from ._recipes import RECIPES, TEXTURE, Recipe

# Added noise takes a crop out of its range, and is clipped; by this factor, the crop is in other units.
_OVERSHOOT = 2


class CropTransformer(TransformerMixin, BaseEstimator):
    """The base of transformers that take crops of any size, and learn nothing."""

    def _crops(self, X: ArrayLike | Iterable[ArrayLike]) -> Iterator[np.ndarray]:
        if isinstance(X, np.ndarray) and is_image(X):
            if X.ndim == 2:
                raise ValueError(
                    f"X is a stack or list of crops; got shape {X.shape}. For one crop, pass [crop]."
                )
            X = [X]
        if not isinstance(X, Iterable) or isinstance(X, str):
            raise ValueError(f"X is a stack or list of crops; got {X!r}.")
        is_empty = True
        for crop in X:
            is_empty = False
            yield as_frame(_as_pixels(crop))
        if is_empty:
            raise ValueError("X holds no crops.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class AppearanceFeatures(CropTransformer):
    """Turn crops of any size into rows of one length. Nothing is learned, so `fit` is optional.

    Crops are grey or BGR: a stack ``(n, h, w)`` or ``(n, h, w, 3)``, or a list of any sizes. Values lie in
    0..255 or, for floats, in 0..1. Colour is not used. A 3-D array whose last axis is 1, 3 or 4 is one
    image, and gives one row.

    Parameters
    ----------
    recipe : {"texture-1", "pixels-1"}
        Local histograms of texture, which withstand changes of light and small shifts; or LK's 19x19
        pixels, at mean 0 and variance 1.

    Examples
    --------
    >>> import numpy as np
    >>> AppearanceFeatures().transform([np.zeros((80, 60, 3), np.uint8)]).shape
    (1, 1536)
    """

    def __init__(self, recipe: str = TEXTURE.name) -> None:
        self.recipe = recipe

    def fit(self, X: object = None, y: object = None) -> Self:
        """Check the recipe's name.

        Parameters
        ----------
        X, y : None
            Ignored.

        Returns
        -------
        self
        """
        self._resolved_recipe()
        return self

    def transform(self, X: ArrayLike | Iterable[ArrayLike]) -> np.ndarray:
        """Describe each crop by one row.

        Parameters
        ----------
        X : stack or list of images
            Grey or BGR, of any sizes.

        Returns
        -------
        float32 ndarray of shape (n, d)
        """
        recipe = self._resolved_recipe()
        patches = (resized(to_grey(crop), recipe.size).astype(np.float32) for crop in self._crops(X))
        return np.concatenate([recipe.describe(patch[None]) for patch in patches])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return a name for each column, such as ``texture-1_0``.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of shape (d,)
        """
        recipe = self._resolved_recipe()
        return column_names(recipe.name, recipe.n_features)

    def _resolved_recipe(self) -> Recipe:
        check_choice(self.recipe, "recipe", RECIPES)
        return RECIPES[self.recipe]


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


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return `image` at another size, averaged if it shrinks.

    Parameters
    ----------
    image : ndarray
    size : (width, height)

    Returns
    -------
    ndarray
    """
    if image.shape[1::-1] == size:
        return image
    shrinks = image.shape[1] >= size[0] and image.shape[0] >= size[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
