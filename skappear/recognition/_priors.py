"""Fitting a face prior as the shipped ones are fitted."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..features import AppearanceFeatures
from ..geometry import as_frame
from ..manifold import OnlinePoseManifold, PosePrior

_POSES = np.array(["frontal", "left", "right", "up", "down"])
_MIRRORED_POSES = _POSES[[0, 2, 1, 3, 4]]


def fit_face_prior(
    features: AppearanceFeatures,
    crops: Iterable[ArrayLike],
    pose: ArrayLike,
    subject: ArrayLike,
    citation: str = "",
) -> PosePrior:
    """Return the prior of face `crops` and their mirror images.

    `pose` is 0 to 4 for frontal, left, right, up and down; `subject` says whose face each crop shows.
    """
    images = [as_frame(crop) for crop in crops]
    rows = features.transform([*images, *(image[:, ::-1] for image in images)])
    indices = np.asarray(pose)
    if indices.dtype.kind not in "iu" or not np.isin(indices, range(len(_POSES))).all():
        raise ValueError(f"pose holds indices into {_POSES.tolist()}; got {np.unique(indices).tolist()}.")
    poses = np.concatenate([_POSES[indices], _MIRRORED_POSES[indices]])
    manifold = OnlinePoseManifold().fit(rows, poses, subject=np.tile(subject, 2))
    return manifold.to_prior(features.recipe, citation)
