"""The default tracker's appearance and search, which score every shift of a window at once."""

from ._appearance import ContrastAppearance
from ._search import DenseSearch

__all__ = ["ContrastAppearance", "DenseSearch"]
