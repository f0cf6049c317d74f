"""Dynamic appearance: preparing, embedding, forecasting and decoding a walker's image (DAM 3 and 6.1)."""

from ._decoder import RBFAppearanceDecoder
from ._model import DynamicAppearanceModel

__all__ = ["DynamicAppearanceModel", "RBFAppearanceDecoder"]
