"""The tracker of LK section 4 and figure 5, as parts of the one loop."""

from ._alignment import locate_crop
from ._appearance import ManifoldAppearance, TwoFrameAppearance
from ._search import SamplingSearch

__all__ = ["ManifoldAppearance", "SamplingSearch", "TwoFrameAppearance", "locate_crop"]
