"""Follow and recognise faces and people in video on a CPU."""

import lazy_loader

# Importing scikit-learn takes a second, so the names in __init__.pyi load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
