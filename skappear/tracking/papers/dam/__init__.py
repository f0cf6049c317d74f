"""The tracker of DAM section 5, as parts of the one loop."""

from ._appearance import ForecastAppearance
from ._search import CondensationSearch, KalmanSearch

__all__ = ["CondensationSearch", "ForecastAppearance", "KalmanSearch"]
