"""One face, cut out of its picture in the ways that recognition needs."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..detection import CROP_SIZE, Face
from ..features import RECIPES, TEXTURE, AppearanceFeatures, Recipe, resized, sample_windows
from ..geometry import crop, to_grey
from ..manifold import PosePrior
from ..networks.sface import align

# In a frontal face the nose lies at most this far to the side of the line from the eyes to the mouth, and
# this far along it, in units of its length.
_FRONTAL_ASIDE, _FRONTAL_ALONG = 0.25, (0.4, 0.75)
# Degrees by which a head may have leant since the last frame, or on first sight.
_LEANS, _FIRST_LEANS = (-12.0, 0.0, 12.0), (-36.0, -18.0, 0.0, 18.0, 36.0)
# Most heads are upright, so each degree of lean must shorten the squared distance to the prior by this share.
_LEAN_COST = 0.003
# Up to this lean, in degrees, YuNet's landmarks are as good as on a level face.
_SLIGHT_LEAN = 15.0


class FaceCrop:
    """The crops of `face` in `image`, each made when it is first asked for.

    Attributes
    ----------
    grey : (64, 64)
        By the crop rule.
    """

    def __init__(self, image: np.ndarray, face: Face) -> None:
        self._image, self.face = image, face
        self.grey = to_grey(crop(image, face.window, CROP_SIZE))
        self._rows: dict[str, np.ndarray] = {}

    @cached_property
    def aligned(self) -> np.ndarray:
        """The colour crop ``(112, 112, 3)`` that embedders get."""
        return align(self._image, self.face.landmarks)

    @property
    def is_frontal(self) -> bool:
        eyes, nose, mouth = _axis(self.face)
        place = (nose - eyes) / ((mouth - eyes) or 1)
        return abs(place.imag) < _FRONTAL_ASIDE and _FRONTAL_ALONG[0] < place.real < _FRONTAL_ALONG[1]

    def row(self, recipe: Recipe = TEXTURE) -> np.ndarray:
        """Return the grey crop's features ``(d,)``."""
        if recipe.name not in self._rows:
            self._rows[recipe.name] = recipe.describe(
                resized(self.grey, recipe.size)[None].astype(np.float32)
            )[0]
        return self._rows[recipe.name]

    def pose(self, prior: PosePrior | None) -> int:
        """Return the index of the prior's nearest pose."""
        if prior is None:
            return 0
        offsets = prior.subspaces.means - self.row(recipe_of(prior))
        return int(np.vecdot(offsets, offsets).argmin())

    def detached(self) -> Self:
        """Return these crops, no longer keeping the whole picture in memory."""
        self._image = self.aligned
        return self


def describe(features: Any, crops: list[FaceCrop]) -> np.ndarray:
    """Return the rows that `features`, an embedder or `AppearanceFeatures`, makes of `crops`."""
    if isinstance(features, AppearanceFeatures):
        return np.array([each.row(RECIPES[features.recipe]) for each in crops])
    return np.asarray(features.transform(np.array([each.aligned for each in crops])), np.float32)


def recipe_of(prior: PosePrior | None) -> Recipe:
    """Return the recipe of a face prior. One that names none must be the default's."""
    recipe = RECIPES.get(prior.recipe or "", TEXTURE) if prior else TEXTURE
    if prior and prior.n_features != recipe.n_features:
        raise ValueError(
            f"The prior has {prior.n_features} features, and {recipe.name} has {recipe.n_features}. "
            f"Fit it on AppearanceFeatures, and name the recipe: to_prior(recipe), one of {list(RECIPES)}."
        )
    return recipe


def upright(image: np.ndarray, face: Face, prior: PosePrior | None, is_new: bool) -> Face:
    """Return `face` with its window turned as the head leans.

    With a `prior`, the angle is the one that it finds most like a face, as the crop rule demands. With none
    it is the landmarks'. They follow only part of a lean, but the next look starts from that angle.
    """
    if prior is None:
        eyes, _, mouth = _axis(face)
        lean = math.degrees(math.atan2((mouth - eyes).real, (mouth - eyes).imag))
        angle = math.copysign(min(3 * max(abs(lean) - _SLIGHT_LEAN, 0), abs(lean)), lean)
        return replace(face, window=np.array([*face.window[:4], angle]))
    angles = sorted({0.0, *(face.window[4] + lean for lean in (_FIRST_LEANS if is_new else _LEANS))}, key=abs)
    windows, recipe = np.array([[*face.window[:4], angle] for angle in angles]), recipe_of(prior)
    rows, poses = recipe.describe(sample_windows(image, windows, recipe.size)), prior.subspaces
    distances = poses.project(rows.astype(poses.means.dtype), poses.components.shape[1])[1].min(axis=1)
    return replace(face, window=windows[(distances * np.exp(_LEAN_COST * np.abs(angles))).argmin()])


def _axis(face: Face) -> tuple[complex, complex, complex]:
    """Return the middle of the eyes, the nose and the middle of the mouth, as x + iy."""
    left_eye, right_eye, nose, left, right = (complex(x, y) for x, y in face.landmarks.tolist())
    return (left_eye + right_eye) / 2, nose, (left + right) / 2
