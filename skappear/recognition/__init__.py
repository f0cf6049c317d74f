"""LK section 5.2: who is in a video, by an appearance manifold for each person."""

from ..results import Identity
from ._continuity import ContinuousStream
from ._priors import fit_face_prior
from ._recognizer import ManifoldRecognizer
from ._stream import IdentityStream

__all__ = ["ContinuousStream", "Identity", "IdentityStream", "ManifoldRecognizer", "fit_face_prior"]
