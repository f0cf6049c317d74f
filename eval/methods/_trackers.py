"""Other people's trackers, behind the calls that the harness makes."""

import os
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from skappear.geometry import Box, to_bgr

from .._optional import require, require_contrib


class ResultFiles:
    """Another tool's output: ``<case>.txt`` in `folder`, in the OTB or the MOTChallenge format."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        if not self.folder.is_dir():
            raise FileNotFoundError(f"There is no folder of results {folder}.")

    def path(self, case: str) -> Path:
        return self.folder / f"{case}.txt"


class OpenCVTracker:
    """The class `name` of ``cv2``. `weights` are its model files by parameter name, found at `source`."""

    def __init__(self, name: str, weights: dict[str, str] | None = None, source: str = "") -> None:
        self.name, self.weights = name, weights or {}
        if missing := [Path(file).name for file in self.weights.values() if not Path(file).is_file()]:
            names = " and ".join(missing)
            raise FileNotFoundError(f"Put {names}, from {source}, in the folder that SKAPPEAR_MODELS names.")
        require_contrib(f"{name}_create")

    def fit(self, frame: np.ndarray, box: Box) -> Self:
        create = attrgetter(f"{self.name}_create")(cv2)
        if self.weights:
            parameters = getattr(cv2, f"{self.name}_Params")()
            for role, file in self.weights.items():
                setattr(parameters, role, file)
            # OpenCV 5 warns about a setting of its own whenever it loads a network.
            level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
            self._tracker = create(parameters)
            cv2.utils.logging.setLogLevel(level)
        else:
            self._tracker = create()
        self._tracker.init(to_bgr(frame), tuple(round(value) for value in box))
        return self

    def update(self, frame: np.ndarray) -> tuple[bool, Box]:
        return self._tracker.update(to_bgr(frame))


class _Track(NamedTuple):
    id: int
    box: Box


class DetectionLinker:
    """The class `name` of the ``trackers`` package, at its defaults but for `parameters`.

    Parameters
    ----------
    frame_rate : the footage's, which the task sets.
    detector : ``detector(frame)`` gives boxes ``(n, 5)``. It runs inside each call, in place of any given.
    """

    def __init__(
        self,
        name: str,
        frame_rate: float = 30.0,
        detector: Callable[[np.ndarray], Any] | None = None,
        **parameters: Any,
    ) -> None:
        self.frame_rate, self.detector, self.parameters = frame_rate, detector, parameters
        self._class = getattr(require("trackers", "pip install trackers"), name)
        self._detections = require("supervision", "pip install trackers").Detections

    @cached_property
    def _tracker(self) -> Any:
        return self._class(frame_rate=self.frame_rate, **self.parameters)

    def update(self, frame: np.ndarray, detections: np.ndarray | None) -> list[_Track]:
        if self.detector is not None:
            detections = np.asarray(self.detector(frame))
        boxes = np.empty((0, 5)) if detections is None else detections
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]])
        # Only those that compensate for the camera's motion take the frame; the others warn about it.
        pixels = frame if getattr(self._tracker, "enable_cmc", False) else None
        found = self._tracker.update(self._detections(corners, confidence=boxes[:, 4]), pixels)
        if not len(found):
            return []
        # An id of -1 marks a detection that has no confirmed track yet.
        return [
            _Track(int(number), (left, top, right - left, bottom - top))
            for number, (left, top, right, bottom) in zip(found.tracker_id, found.xyxy.tolist(), strict=True)
            if number >= 0
        ]
