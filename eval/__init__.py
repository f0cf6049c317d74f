"""Evaluate trackers, recognisers and forecasters, from Python or with ``skappear-eval``."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
