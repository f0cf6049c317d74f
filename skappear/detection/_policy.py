"""When a tracker's detector runs, and how the foreground of a still camera supports it."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..networks import MissingWeightsError, MissingWeightsWarning
from ._blobs import MotionDetector
from ._detections import Detections, as_detections
from ._faces import FaceDetector
from ._objects import ObjectDetector

Detector = Callable[[np.ndarray], Any]


class View(Protocol):
    """A frame, its time in seconds, whether the camera is still, and whether a new shot begins."""

    @property
    def image(self) -> np.ndarray: ...
    @property
    def time(self) -> float: ...
    @property
    def is_still(self) -> bool: ...
    @property
    def cut(self) -> bool: ...


class DetectionPolicy:
    """Runs a `detector` on one frame in `every`, or with None as often as that kind needs."""

    def __init__(
        self, detector: str | Detector | None, every: int | None, frame_rate: float, box_format: str
    ) -> None:
        self.detector, self.box_format = _resolve(detector), box_format
        self.every = every or (None if isinstance(self.detector, ObjectDetector) else 1)
        self._motion_rate = frame_rate / (self.every or 1)
        self._motion = MotionDetector(self._motion_rate) if self.detector == "motion" else None
        self._last_run = -math.inf

    def __call__(self, view: View, index: int, known: np.ndarray, in_doubt: bool) -> Detections | None:
        """Return the detections of the frame with this `index`, or None if no detector runs on it."""
        if view.cut and self._motion:
            self._motion = MotionDetector(self._motion_rate)
        if self.detector is None or (self.every and index % self.every):
            return None
        if isinstance(self.detector, str):
            assert self._motion is not None
            return as_detections(self._motion(view.image, view.is_still))
        if not (self.every or view.cut or view.time - self._last_run > (0.06 if in_doubt else 0.13)):
            return None
        found = as_detections(self.detector(view.image), self.box_format, view.image.shape)
        self._last_run = view.time
        return found


def _resolve(detector: str | Detector | None) -> str | Detector | None:
    if isinstance(detector, ObjectDetector):
        return detector.load()
    if detector is None or callable(detector) or detector == "motion":
        return detector
    if detector == "faces":
        return FaceDetector()
    if detector != "people":
        raise ValueError(
            f'detector must be "people", "faces", "motion", a function of a frame, or None; got {detector!r}.'
        )
    try:
        return ObjectDetector().load()
    except MissingWeightsError as error:
        warnings.warn(f"{error} Finding people by their motion.", MissingWeightsWarning, stacklevel=1)
        return "motion"
