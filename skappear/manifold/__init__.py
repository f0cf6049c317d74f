"""LK section 3: subspaces learned a row at a time, and the pose manifold made of them."""

from ._incremental import IncrementalSubspace
from ._online import OnlinePoseManifold
from ._prior import FACE_POSES, FACE_PRIORS, PosePrior, face_prior, resolve_prior
from ._subspaces import Subspaces
from ._synthesis import barycentric_weights, synthesize

__all__ = [
    "FACE_POSES",
    "FACE_PRIORS",
    "IncrementalSubspace",
    "OnlinePoseManifold",
    "PosePrior",
    "Subspaces",
    "barycentric_weights",
    "face_prior",
    "resolve_prior",
    "synthesize",
]
