"""Which detector a tracker uses, and when it runs."""

import copy
import math
import warnings
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..networks import MissingWeightsError, MissingWeightsWarning
from ._blobs import MotionDetector
from ._detections import Detections, as_detections
from ._faces import FaceDetector
from ._objects import ObjectDetector, people_detector
from ._support import PEOPLE_AND_MOVERS, ForegroundSupport, Odds, is_unexplained

Detector = Callable[[np.ndarray], Any]
# The least time between a network's runs: in doubt or at new movement, under a moving camera, and under a
# still one. These set the cost of a frame. The foreground is found only at the first of these rates.
_DOUBT_SECONDS, _MOVING_SECONDS, _STILL_SECONDS = 0.06, 0.11, 0.13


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
    """Runs a tracker's `detector` on one frame in `every`.

    With None, an `ObjectDetector` runs when it is needed, and any other detector on every frame. One that
    finds only people is supported by the foreground, with these `odds`.
    """

    def __init__(
        self,
        detector: str | Detector | None,
        every: int | None,
        frame_rate: float,
        box_format: str,
        odds: tuple[float, float],
    ) -> None:
        self.detector, self.box_format, self.odds = _resolve(detector), box_format, Odds(*odds)
        self.every, self._finds_people, self._on_demand = every or 1, False, False
        if isinstance(self.detector, ObjectDetector):
            self.every, self._on_demand = every or max(round(_DOUBT_SECONDS * frame_rate), 1), not every
            self._finds_people = np.ravel(np.array(self.detector.classes)).tolist() == ["person"]
            if self._finds_people:
                self.detector = copy.copy(self.detector).set_params(classes=PEOPLE_AND_MOVERS)
        self._motion_rate = frame_rate / self.every
        self._last_run: float
        self._begin_shot()

    def __call__(self, view: View, index: int, known: np.ndarray, in_doubt: bool) -> Detections | None:
        """Return the detections of the frame with this `index`, or None if no detector runs on it.

        `known` holds the boxes of the visible tracks, and `in_doubt` is whether a tracklet needs a look.
        """
        if view.cut:
            self._begin_shot()
        if self.detector is None or (index % self.every and not (self._on_demand and view.cut)):
            return None
        if isinstance(self.detector, str):
            return as_detections(self._motion(view.image, view.is_still))
        if not self._on_demand and not self._finds_people:
            return as_detections(self.detector(view.image), self.box_format, view.image.shape)
        blobs = self._motion(view.image, view.is_still)
        is_due = view.time - self._last_run >= (
            _MOVING_SECONDS if self._motion.mask is None else _STILL_SECONDS
        )
        if self._on_demand and not (is_due or in_doubt or is_unexplained(blobs, known).any()):
            return None
        found: Detections = self.detector(view.image)
        self._last_run = view.time
        if not self._finds_people:
            return found
        return self._support(found, blobs, self._motion.mask, view.image.shape, known)

    def _begin_shot(self) -> None:
        self._motion = MotionDetector(self._motion_rate, warn=isinstance(self.detector, str))
        self._support, self._last_run = ForegroundSupport(self.odds), -math.inf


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
        return people_detector().load()
    except MissingWeightsError as error:
        warnings.warn(f"{error} Finding people by their motion.", MissingWeightsWarning, stacklevel=1)
        return "motion"
