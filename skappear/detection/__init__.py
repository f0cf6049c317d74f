"""Finding targets in a frame: faces by YuNet, people and objects by YOLOX, and people by their motion."""

from ._blobs import MotionDetector
from ._detections import Detections, as_detections, to_supervision
from ._faces import CROP_RULE, CROP_SIZE, Face, FaceDetector
from ._foreground import BackgroundModel, foreground_mask
from ._objects import ObjectDetector
from ._policy import DetectionPolicy, Detector
from ._support import PEOPLE_AND_MOVERS

__all__ = [
    "CROP_RULE",
    "CROP_SIZE",
    "PEOPLE_AND_MOVERS",
    "BackgroundModel",
    "DetectionPolicy",
    "Detections",
    "Detector",
    "Face",
    "FaceDetector",
    "MotionDetector",
    "ObjectDetector",
    "as_detections",
    "foreground_mask",
    "to_supervision",
]
