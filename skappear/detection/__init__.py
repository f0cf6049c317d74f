"""Finding targets in a frame: faces by YuNet, and people by their motion before a still camera."""

from ._blobs import MotionDetector
from ._faces import CROP_RULE, CROP_SIZE, Face, FaceDetector
from ._foreground import BackgroundModel, foreground_mask

__all__ = [
    "CROP_RULE",
    "CROP_SIZE",
    "BackgroundModel",
    "Face",
    "FaceDetector",
    "MotionDetector",
    "foreground_mask",
]
