"""Dynamic appearance: preparing, embedding, forecasting and decoding a walker's image (DAM 3 and 6.1)."""

from ._decoder import RBFAppearanceDecoder
from ._model import DynamicAppearanceModel
from ._preparation import Walk, cut_out, from_ycbcr420, mean_shift, prepare_walk, to_ycbcr420

__all__ = [
    "DynamicAppearanceModel",
    "RBFAppearanceDecoder",
    "Walk",
    "cut_out",
    "from_ycbcr420",
    "mean_shift",
    "prepare_walk",
    "to_ycbcr420",
]
