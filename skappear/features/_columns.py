"""Columns say what they are by their names, such as ``texture-1_0`` or ``union__sface-1_127``."""

import re

import numpy as np
from numpy.typing import ArrayLike

_NAME = re.compile(r"(?:.*__)?([a-z]+-\d+)_\d+")


def column_names(kind: str, n_features: int) -> np.ndarray:
    """Return the names of the columns that the recipe or embedder `kind` makes."""
    return np.array([f"{kind}_{j}" for j in range(n_features)], dtype=object)


def column_kinds(names: ArrayLike) -> np.ndarray:
    """Return the recipe or embedder that each of `names` declares, or an empty string."""
    matches = (_NAME.fullmatch(str(name)) for name in np.asarray(names).tolist())
    return np.array([match[1] if match else "" for match in matches])
