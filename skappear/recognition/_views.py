"""Groups of columns that are learned and scored apart, so that neither's units can drown the other."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._threads import one_blas_thread
from ..features import PIXELS, TEXTURE
from ..manifold import OnlinePoseManifold, PosePrior, Subspaces
from ._gallery import Gallery
from ._metric import factors

# Texture cells have equal lengths; this leaves room for rows that were stored in half precision.
_CELL_TOLERANCE = 0.01
_ROWS_INSPECTED = 8


@dataclass(frozen=True, eq=False)
class View:
    """What is known of everyone in some of the columns.

    Attributes
    ----------
    columns : (d,)
    n_cells : int
        How many parts of the crop these columns describe in turn; 1 if that is not known.
    prior : PosePrior or None
    manifolds : list of OnlinePoseManifold
        One for each person. A manifold in a view is never changed: it is replaced.
    """

    columns: np.ndarray
    n_cells: int
    prior: PosePrior | None
    manifolds: list[OnlinePoseManifold]

    @cached_property
    @one_blas_thread
    def gallery(self) -> Gallery:
        """The manifolds arranged for scoring; built on first use, and never stored."""
        return Gallery(self.manifolds, self.prior, self.n_cells, vars(self).pop("_earlier", None))

    def holding(self, manifolds: list[OnlinePoseManifold]) -> Self:
        """Return this view with other `manifolds`. Its gallery will reuse what it can of this one's."""
        view = replace(self, manifolds=manifolds)
        vars(view)["_earlier"] = vars(self).get("gallery") or vars(self).get("_earlier")
        return view

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.columns, self.n_cells, self.prior, self.manifolds)


def split_into_views(rows: np.ndarray, prior: PosePrior | None) -> list[View]:
    """Return empty views: of the texture columns, if `rows` has them, and of all the others."""
    columns = np.arange(rows.shape[1])
    start = _find_texture(rows[:_ROWS_INSPECTED])
    if start is None:
        return [View(columns, PIXELS.n_cells if len(columns) == PIXELS.n_features else 1, prior, [])]
    if len(columns) == TEXTURE.n_features:
        return [View(columns, TEXTURE.n_cells, prior, [])]
    texture = columns[start : start + TEXTURE.n_features]
    return [
        View(part, n_cells, _restricted(prior, part) if prior else None, [])
        for part, n_cells in ((texture, TEXTURE.n_cells), (np.delete(columns, texture), 1))
    ]


def _find_texture(rows: np.ndarray) -> int | None:
    """Return the first of the texture recipe's columns, known by their cells of equal length."""
    starts = np.arange(rows.shape[1] - TEXTURE.n_features + 1)
    if len(starts) == 0:
        return None
    cell = TEXTURE.n_features // TEXTURE.n_cells
    energy = np.lib.stride_tricks.sliding_window_view(rows.astype(float) ** 2, cell, axis=1).sum(axis=2)
    cells = energy[:, starts[:, None] + cell * np.arange(TEXTURE.n_cells)]
    unevenness = (np.ptp(cells, axis=2) / (cells.mean(axis=2) + np.finfo(float).tiny)).max(axis=0)
    start = int(unevenness.argmin())
    is_histogram = rows[:, start : start + TEXTURE.n_features].min() >= 0
    return start if is_histogram and unevenness[start] < _CELL_TOLERANCE else None


def _restricted(prior: PosePrior, columns: np.ndarray) -> PosePrior:
    """Return what `prior` says of `columns`, taking their discarded variance to be in proportion."""
    whole = prior.subspaces
    _, singular, components = np.linalg.svd(factors(whole)[..., columns], full_matrices=False)
    variances = singular.astype(float) ** 2
    share = variances.sum(axis=1) / np.maximum(whole.variances.sum(axis=1), np.finfo(float).tiny)
    components *= (variances > 0)[..., None]
    means = np.ascontiguousarray(whole.means[:, columns], np.float32)
    part = Subspaces(means, components, variances, share * whole.total_variances, whole.counts)
    return PosePrior(part, prior.exemplars[..., columns], prior.poses, citation=prior.citation)
