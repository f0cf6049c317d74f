"""The estimator that follows everyone in a scene."""

import copy
import os
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from .._threads import one_blas_thread
from .._validation import check_not_negative
from ..detection import as_detections
from ..results import Track
from ._association import Association
from ._engine import Engine
from ._parts import make_setup
from ._scene import Camera

Detector = Callable[[np.ndarray], Any]


class MultiTargetTracker(BaseEstimator):
    """Follow everyone in a scene, keep their identities, and say who is hidden.

    Parameters
    ----------
    target : ``"person"``, ``"face"`` or ``"object"``.
    detector : what finds targets when `update` is given no detections: ``"faces"`` (YuNet), ``"motion"``
        (people before a still camera), a function from a frame to detections, or None.
    frame_rate : frames a second; it sets the clock when `update` is given no time.
    detect_every : run `detector` on one frame in this many. Targets are followed through the others.
    min_score : a weaker detection may continue a track, but starts none. Scores run from 0 to 1.
    lost_after : seconds for which a hidden target is still reported, as ``"occluded"``.
    memory : seconds for which someone who has gone can come back to their old id.

    Attributes
    ----------
    tracks_ : the `Track` list of the latest frame.
    """

    def __init__(
        self,
        target: str = "person",
        detector: str | Detector | None = None,
        *,
        frame_rate: float = 25.0,
        detect_every: int = 1,
        min_score: float = 0.5,
        lost_after: float = 3.0,
        memory: float = 10.0,
        box_format: str = "xywh",
        association: str | os.PathLike[str] | Association = "default",
    ) -> None:
        self.target = target
        self.detector = detector
        self.frame_rate = frame_rate
        self.detect_every = detect_every
        self.min_score = min_score
        self.lost_after = lost_after
        self.memory = memory
        self.box_format = box_format
        self.association = association

    @one_blas_thread
    def fit(
        self, frame: np.ndarray, detections: ArrayLike | None = None, *, time: float | None = None
    ) -> Self:
        """Forget everyone and start from `frame`; the arguments are those of `update`."""
        fresh = type(self)(**self.get_params(deep=False))
        fresh._start()
        fresh._follow(frame, detections, time)
        self.__dict__.update(vars(fresh))
        return self

    @one_blas_thread
    def update(
        self, frame: np.ndarray, detections: ArrayLike | None = None, time: float | None = None
    ) -> list[Track]:
        """Follow everyone into the next frame, and return the visible and the occluded, in order of id.

        Parameters
        ----------
        frame : uint8, grey or BGR.
        detections : ``(n, 5)`` x, y, w, h, score; empty if nobody was seen. Boxes ``(n, 4)`` are taken as
            certain, and start their tracks at once. None runs `detector`; if there is none, targets are
            followed by their appearance.
        time : in seconds; it covers dropped frames.

        Bad input raises a ValueError and leaves the tracker as it was.
        """
        if hasattr(self, "tracks_"):
            self._follow(frame, detections, time)
        else:
            self.fit(frame, detections, time=time)
        return list(self.tracks_)

    def _start(self) -> None:
        setup = make_setup(self.target, self.frame_rate, 0, self.association)
        check_scalar(self.detect_every, "detect_every", Integral, min_val=1)
        for name in ("min_score", "lost_after", "memory"):
            check_not_negative(getattr(self, name), name)
        self._detect = _make_detector(self.detector, setup.frame_rate / self.detect_every)
        self._camera = Camera(setup.frame_rate)
        self.engine_ = Engine(setup, self.lost_after, self.min_score, max(self.memory, self.lost_after))
        self._n_frames = 0

    def _follow(self, frame: np.ndarray, detections: ArrayLike | None, time: float | None) -> None:
        # The camera is kept only once the detections prove sound.
        camera = copy.copy(self._camera)
        scene = camera.see(frame, time, self.engine_.windows)
        if detections is None and self._detect is not None and self._n_frames % self.detect_every == 0:
            detections = self._detect(scene.image)
        checked = (
            None if detections is None else as_detections(detections, self.box_format, scene.image.shape)
        )
        engine = self.engine_
        engine.step(scene, lambda scene: None if checked is None else engine.detector.read(scene, checked))
        self.scene_, self.tracks_ = scene, [track for track in engine.tracks() if track.status != "lost"]
        self._camera = camera
        self._n_frames += 1


def _make_detector(detector: str | Detector | None, frame_rate: float) -> Detector | None:
    if detector is None or callable(detector):
        return detector
    from ..detection import FaceDetector, MotionDetector

    if detector == "faces":
        return FaceDetector()
    if detector == "motion":
        return MotionDetector(frame_rate)
    raise ValueError(f'detector must be "faces", "motion", a function of a frame, or None; got {detector!r}.')
