"""A cheap localiser for the ordinary tracklets: a colour template, slid round the forecast."""

from ._appearance import ColourAppearance, ColourSearch, colour_signature

__all__ = ["ColourAppearance", "ColourSearch", "colour_signature"]
