"""The generic appearance manifold of LK section 3, from which a particular one is learned."""

import functools
import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Self

import numpy as np

from ..features import RECIPES, unaltered_recipe
from ..io import read_archive, refusing_damage, write_archive
from ._subspaces import Subspaces

FACE_PRIORS = Path(__file__).parent / "priors"
# What a data set's pose numbers stand for.
FACE_POSES = ("frontal", "left", "right", "up", "down")

_HOW_TO_FIT = (
    "Use prior=None, or fit one on your own features: "
    "OnlinePoseManifold(n_poses=5).fit(X, poses, subject=people).to_prior()."
)
# Rows this many times longer than the prior's are in other units, such as 0..255 for 0..1.
_FOREIGN_SCALE = 30


@dataclass(frozen=True, eq=False)
class PosePrior:
    """What a class of objects, such as faces, looks like in each of m poses. Made by `to_prior`.

    It is a value, not an estimator: its arrays are read-only and it clones to itself, so it survives
    cross-validation and grid search.

    Attributes
    ----------
    subspaces : Subspaces
        One for each pose.
    exemplars : (m, q, d)
        Each of q people's mean row in each pose; q is 0 if the people were not given.
    poses : (m,)
        The poses' labels.
    recipe : str or None
        The name of the `AppearanceFeatures` recipe that made the rows, if known.
    citation : str
        Credit for the data that it was fitted on.

    References
    ----------
    K.-C. Lee and D. Kriegman, "Online Learning of Probabilistic Appearance Manifolds for Video-based
    Recognition and Tracking", CVPR 2005, section 3.

    Examples
    --------
    >>> prior = face_prior("pixels-1")
    >>> prior.poses.tolist(), prior.n_features
    (['down', 'frontal', 'left', 'right', 'up'], 361)
    """

    subspaces: Subspaces = field(repr=False)
    exemplars: np.ndarray = field(repr=False)
    poses: np.ndarray
    recipe: str | None = None
    citation: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        m, d = self.subspaces.means.shape
        if self.exemplars.ndim != 3 or self.exemplars.shape[::2] != (m, d) or self.poses.shape != (m,):
            raise ValueError("The prior's arrays disagree about the number of poses or features.")
        if not all(np.isfinite(array).all() for array in self._arrays[:-1]):
            raise ValueError("The prior's arrays must be finite.")
        *subspaces, exemplars, poses = map(_read_only_copy, self._arrays)
        vars(self).update(subspaces=Subspaces(*subspaces), exemplars=exemplars, poses=poses)

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return *self.subspaces.arrays, self.exemplars, self.poses

    @property
    def n_features(self) -> int:
        return self.subspaces.means.shape[1]

    def check_features(self, rows: np.ndarray, recipe: str | None = None) -> None:
        """Raise `ValueError` unless `rows` are the prior's kind.

        Parameters
        ----------
        rows : ndarray of shape (n, d)
        recipe : str, optional
            What made them, if that is known.
        """
        if rows.shape[1] != self.n_features or (recipe and self.recipe and recipe != self.recipe):
            raise ValueError(
                f"The prior was fitted on {_describe(self.n_features, self.recipe)}, but meets "
                f"{_describe(rows.shape[1], recipe)}. {_HOW_TO_FIT}"
            )
        own_length = np.sqrt((self.subspaces.means**2).sum(axis=1) + self.subspaces.total_variances).max()
        length = np.linalg.norm(rows, axis=1).mean()
        if length > _FOREIGN_SCALE * own_length:
            raise ValueError(
                f"The prior was fitted on {_describe(self.n_features, self.recipe)} with rows of length "
                f"{own_length:.3g}, but meets rows of length {length:.3g}. {_HOW_TO_FIT}"
            )

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the prior in the form in which the shipped ones are kept. For your own, see `save`.

        Parameters
        ----------
        path : path
        """
        arrays = {**vars(self.subspaces), "exemplars": self.exemplars, "poses": self.poses}
        write_archive(path, {"recipe": self.recipe, "citation": self.citation}, arrays)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Return the prior that `write` left at `path`.

        Parameters
        ----------
        path : path

        Returns
        -------
        PosePrior
        """
        header, arrays = read_archive(path)
        with refusing_damage(path):
            exemplars, poses = arrays.pop("exemplars"), arrays.pop("poses")
            return cls(Subspaces(**arrays), exemplars, poses, header["recipe"], header["citation"])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, PosePrior)
            and self.recipe == other.recipe
            and all(map(np.array_equal, self._arrays, other._arrays))
        )

    def __hash__(self) -> int:
        return hash((self.recipe, self.exemplars.shape))

    def __sklearn_clone__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def __reduce__(self) -> tuple:
        # Through the constructor, so that the arrays come back read-only.
        return type(self), tuple(getattr(self, entry.name) for entry in fields(self))


@functools.cache
def face_prior(recipe: str) -> PosePrior:
    """Return the shipped face prior for the features that `recipe` makes.

    Parameters
    ----------
    recipe : {"texture-1", "pixels-1"}

    Returns
    -------
    PosePrior
    """
    if recipe not in RECIPES:
        raise ValueError(f"Face priors are shipped for {sorted(RECIPES)}, not {recipe!r}. {_HOW_TO_FIT}")
    return PosePrior.read(FACE_PRIORS / f"{recipe}.npz")


def resolve_prior(
    prior: PosePrior | str | None, rows: np.ndarray, recipe: str | None = None
) -> PosePrior | None:
    """Return what an estimator's `prior` parameter means, if it suits `rows`.

    Parameters
    ----------
    prior : PosePrior, "face" or None
    rows : ndarray of shape (n, d)
    recipe : str, optional
        What the columns' names declare, if they have any.

    Returns
    -------
    PosePrior or None
    """
    if prior is None:
        return None
    if isinstance(prior, str) and prior == "face":
        if (maker := unaltered_recipe(rows)) is None:
            raise ValueError(
                f'prior="face" needs rows straight from AppearanceFeatures, not these {rows.shape[1]} '
                f"features. {_HOW_TO_FIT}"
            )
        prior = face_prior(maker)
    if not isinstance(prior, PosePrior):
        raise ValueError(
            f'prior must be None, "face" or a PosePrior, which a fitted manifold gives through to_prior(); '
            f"got {prior!r}."
        )
    prior.check_features(rows, recipe)
    return prior


def _describe(n_features: int, recipe: str | None) -> str:
    return f"{n_features} features" + (f" ({recipe})" if recipe else "")


def _read_only_copy(array: np.ndarray) -> np.ndarray:
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy
