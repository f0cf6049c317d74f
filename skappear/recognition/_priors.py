"""Fitting a face prior as the shipped ones are fitted."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..features import AppearanceFeatures
from ..geometry import as_frame
from ..manifold import OnlinePoseManifold, PosePrior

# Pointing'04's poses are frontal, left, right, up and down.
_MIRRORED_POSE = {1: 2, 2: 1}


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
    poses = np.asarray(pose).tolist()
    poses += [_MIRRORED_POSE.get(label, label) for label in poses]
    manifold = OnlinePoseManifold().fit(rows, poses, subject=np.tile(subject, 2))
    return manifold.to_prior(features.recipe, citation)
