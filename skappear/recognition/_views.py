"""Groups of columns that are learned and scored apart, so that neither's units can drown the other."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._threads import one_blas_thread
from ..features import PIXELS, RECIPES, TEXTURE
from ..manifold import OnlinePoseManifold, PosePrior, Subspaces
from ..networks import sface
from ._calibration import Calibration, Templates
from ._embedder import SFACE, sface_calibration
from ._gallery import Gallery
from ._metric import factors

_KNOWN_KINDS = (TEXTURE.name, PIXELS.name, SFACE)
# The squared length of normalised rows is less than this, and that of any of SFace's own is more.
_UNIT_ROWS = 1.5


@dataclass(frozen=True, eq=False)
class View:
    """What is known of everyone in some of the columns.

    Attributes
    ----------
    columns : (d,)
    kind : str or None
        The recipe or embedder that made them, if that is known.
    prior : PosePrior or None
    manifolds : list of OnlinePoseManifold
        One for each person. A manifold in a view is never changed: it is replaced.
    own_calibration : Calibration or None
        In place of the shipped one, if there is any.
    """

    columns: np.ndarray
    kind: str | None
    prior: PosePrior | None
    manifolds: list[OnlinePoseManifold]
    own_calibration: Calibration | None = None

    @property
    def n_cells(self) -> int:
        """How many parts of the crop these columns describe in turn."""
        return RECIPES[self.kind].n_cells if self.kind in RECIPES else 1

    @property
    def calibration(self) -> Calibration | None:
        return self.own_calibration or (sface_calibration() if self.kind == SFACE else None)

    @cached_property
    def templates(self) -> Templates:
        """The manifolds arranged for scoring under the calibration; built on first use, and never stored."""
        assert self.calibration is not None
        return Templates(self.manifolds, self.calibration)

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
        return type(self), (self.columns, self.kind, self.prior, self.manifolds, self.own_calibration)


def split_into_views(
    rows: np.ndarray, kinds: np.ndarray, prior: PosePrior | None, calibration: Calibration | None
) -> list[View]:
    """Return empty views: one for each kind of column that is known here, and one for all the others.

    `kinds` is what each column's name declares. A user's `calibration` goes to the last view.
    """
    kinds = np.where(np.isin(kinds, _KNOWN_KINDS), kinds, "")
    views = []
    for kind in (*_KNOWN_KINDS, ""):
        if len(columns := np.flatnonzero(kinds == kind)):
            part = _restricted(prior, columns) if prior and len(columns) < len(kinds) else prior
            views.append(View(columns, kind if _is_unaltered(rows[:, columns], kind) else None, part, []))
    if calibration and calibration.centre.shape != views[-1].columns.shape:
        raise ValueError(
            f"The calibration is for {len(calibration.centre)} columns, not {len(views[-1].columns)}."
        )
    return [*views[:-1], replace(views[-1], own_calibration=calibration)]


def _is_unaltered(rows: np.ndarray, kind: str) -> bool:
    """A scaler keeps its columns' names, but what is known of their values no longer holds."""
    if kind in RECIPES:
        return RECIPES[kind].could_have_made(rows)
    return kind == SFACE and rows.shape[1] == sface.N_FEATURES and np.vecdot(rows, rows).min() > _UNIT_ROWS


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
