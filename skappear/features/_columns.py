"""Columns say what they are by their names, such as ``texture-1_0`` or ``union__sface-1_127``."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from ._recipes import TEXTURE, unaltered_recipe

_NAME = re.compile(r"(?:.*__)?([a-z]+-\d+)_\d+")


def column_names(kind: str, n_features: int) -> np.ndarray:
    """Return the names of the columns that the recipe or embedder `kind` makes.

    Parameters
    ----------
    kind : str
    n_features : int

    Returns
    -------
    ndarray of shape (n_features,)
    """
    return np.array([f"{kind}_{j}" for j in range(n_features)], dtype=object)


def column_kinds(names: ArrayLike) -> np.ndarray:
    """Return the recipe or embedder that each of `names` declares, or an empty string.

    Parameters
    ----------
    names : array-like of shape (d,)

    Returns
    -------
    ndarray of shape (d,)
    """
    matches = (_NAME.fullmatch(str(name)) for name in np.asarray(names).tolist())
    return np.array([match[1] if match else "" for match in matches])


def unnamed_kinds(rows: np.ndarray) -> np.ndarray:
    """Return each column's recipe, or an empty string, where `rows` hold a recipe's exact output.

    Parameters
    ----------
    rows : ndarray of shape (n, d)

    Returns
    -------
    ndarray of shape (d,)
    """
    kinds, width = np.full(rows.shape[1], unaltered_recipe(rows) or "", object), TEXTURE.n_features
    # Each cell of texture has unit length, which rules out nearly every start at once.
    energy = np.append(0, np.cumsum(rows[0].astype(float) ** 2))
    for start in np.flatnonzero(abs(energy[width:] - energy[:-width] - TEXTURE.n_cells) < 0.1):
        if TEXTURE.could_have_made(rows[:, start : start + width]):
            kinds[start : start + width] = TEXTURE.name
            break
    return kinds.astype(str)


def feature_names(steps: Sequence[Any], X: Any, names: Any = None) -> np.ndarray:
    """Return the names of the columns that a chain of transformers makes.

    Unlike ``get_feature_names_out``, it allows steps that give none: their columns' names are empty.

    Parameters
    ----------
    steps : sequence of fitted transformers
    X : array-like
        What the first step takes. Only its first row is used.
    names : array-like, optional
        Those of the columns of `X`.

    Returns
    -------
    ndarray of shape (d,)
    """
    X, names = X[:1], getattr(X, "columns", names)
    for step in (step for step in steps if step not in (None, "passthrough")):
        result = step.transform(X)
        if isinstance(step, FeatureUnion):
            members = [member for _, member in step.transformer_list if member != "drop"]
            names = np.concatenate([feature_names([member], X, names) for member in members])
        elif isinstance(step, Pipeline):
            names = feature_names([part for _, part in step.steps], X, names)
        elif not isinstance(
            step.estimator if isinstance(step, FrozenEstimator) else step, OneToOneFeatureMixin
        ):
            try:
                names = step.get_feature_names_out()
            except AttributeError:  # It gives no names, or one of its own parts gives none.
                names = None
        X = result
    return np.full(np.shape(X)[-1], "", object) if names is None else np.asarray(names, object)
