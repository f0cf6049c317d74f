"""LK section 5.2: who is in a video, by an appearance manifold for each person."""

from ..results import Identity
from ._calibration import Calibration
from ._embedder import SFaceEmbedder, sface_calibration
from ._fitting import fit_calibration, fit_face_prior
from ._recognizer import ManifoldRecognizer, check_rejection
from ._stream import NOBODY_ENROLLED, IdentityStream

__all__ = [
    "NOBODY_ENROLLED",
    "Calibration",
    "Identity",
    "IdentityStream",
    "ManifoldRecognizer",
    "SFaceEmbedder",
    "check_rejection",
    "fit_calibration",
    "fit_face_prior",
    "sface_calibration",
]
