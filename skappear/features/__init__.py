"""From image windows to rows of features."""

from ._appearance import AppearanceFeatures
from ._recipes import PIXELS, RECIPES, TEXTURE, Recipe, recipe_of_width
from ._windows import sample_windows

__all__ = [
    "PIXELS",
    "RECIPES",
    "TEXTURE",
    "AppearanceFeatures",
    "Recipe",
    "recipe_of_width",
    "sample_windows",
]
