"""From image windows to rows of features."""

from ._appearance import AppearanceFeatures, CropTransformer, resized
from ._columns import column_kinds, column_names, feature_names, unnamed_kinds
from ._recipes import PIXELS, RECIPES, TEXTURE, Recipe, unaltered_recipe
from ._windows import sample_windows

__all__ = [
    "PIXELS",
    "RECIPES",
    "TEXTURE",
    "AppearanceFeatures",
    "CropTransformer",
    "Recipe",
    "column_kinds",
    "column_names",
    "feature_names",
    "resized",
    "sample_windows",
    "unaltered_recipe",
    "unnamed_kinds",
]
