"""The estimator that follows everyone in a scene."""

import copy
import os
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from .._threads import one_blas_thread
from .._validation import check_choice, check_not_negative
from ..detection import DetectionPolicy, Detections, Detector, as_detections
from ..results import Track
from ._association import Association
from ._detector_model import to_boxes
from ._engine import Engine
from ._parts import make_setup
from ._scene import Camera


class MultiTargetTracker(BaseEstimator):
    """Follow everyone in a scene, keep their identities, and say who is hidden.

    Parameters
    ----------
    target : ``"person"``, ``"face"`` or ``"object"``.
    detector : what finds targets when `update` is given no detections: ``"people"`` (YOLOX), an
        `ObjectDetector`, ``"faces"`` (YuNet), ``"motion"`` (people before a still camera), a function from
        a frame to detections, or None. With no weights at hand, ``"people"`` warns and uses motion.
    frame_rate : frames a second; it sets the clock when `update` is given no time.
    detect_every : run `detector` on one frame in this many. Targets are followed through the others.
        None runs YOLOX when it is needed, and other detectors on every frame.
    min_score : a weaker detection may continue a track, but starts none. Scores run from 0 to 1.
    lost_after : seconds for which a hidden target is still reported, as ``"occluded"``.
    memory : seconds for which someone who has gone can come back to their old id.
    box_format : ``"xywh"`` or ``"xyxy"``: whether arrays of detections hold sizes or far corners.
    association : ``"default"``, or a file that ``skappear-fit`` wrote, or an `Association`.

    Attributes
    ----------
    tracks_ : the `Track` list of the latest frame.
    scene_ : its time, the camera's motion, and whether it is a cut. Its `image` is not kept.

    References
    ----------
    Lim, Morariu, Camps and Sznaier, "Dynamic Appearance Modeling for Human Tracking", CVPR 2006: who is in
    front where two targets collide.

    Examples
    --------
    >>> from skappear.datasets import make_crossing
    >>> scene, tracker = make_crossing(2), MultiTargetTracker()
    >>> for frame, detections in zip(scene.frames, scene.detections):
    ...     tracks = tracker.update(frame, detections)
    >>> [track.id for track in tracks]
    [1, 2]
    """

    def __init__(
        self,
        target: str = "person",
        detector: str | Detector | None = None,
        *,
        frame_rate: float = 25.0,
        detect_every: int | None = None,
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
        self,
        frame: np.ndarray,
        detections: Any = None,
        *,
        time: float | None = None,
        embeddings: ArrayLike | None = None,
    ) -> Self:
        """Forget everyone and start from `frame`; the arguments are those of `update`."""
        fresh = type(self)(**self.get_params(deep=False))
        fresh._start()
        fresh._follow(frame, detections, time, embeddings)
        self.__dict__.update(vars(fresh))
        return self

    @one_blas_thread
    def update(
        self,
        frame: np.ndarray,
        detections: Any = None,
        time: float | None = None,
        *,
        embeddings: ArrayLike | None = None,
    ) -> list[Track]:
        """Follow everyone into the next frame, and return the visible and the occluded, in order of id.

        Parameters
        ----------
        frame : uint8, grey or BGR.
        detections : ``(n, 5)`` x, y, w, h, score; empty if nobody was seen. Boxes ``(n, 4)`` are taken as
            certain, and start their tracks at once. supervision's and Ultralytics' detections do too.
            None runs `detector`; if there is none, targets are followed by their appearance.
        time : in seconds; it covers dropped frames.
        embeddings : ``(n, d)``, a vector for each detection, which replaces colour in telling who is who.
            Give them with all detections or with none.

        Bad input raises a ValueError and leaves the tracker as it was.
        """
        if hasattr(self, "tracks_"):
            self._follow(frame, detections, time, embeddings)
        else:
            self.fit(frame, detections, time=time, embeddings=embeddings)
        return list(self.tracks_)

    def _start(self) -> None:
        setup = make_setup(self.target, self.frame_rate, 0, self.association)
        if self.detect_every is not None:
            check_scalar(self.detect_every, "detect_every", Integral, min_val=1)
        for name in ("min_score", "lost_after", "memory"):
            check_not_negative(getattr(self, name), name)
        check_choice(self.box_format, "box_format", ("xywh", "xyxy"))
        odds = setup.association.settings.score_odds, setup.association.settings.foreground_odds
        self._policy = DetectionPolicy(
            self.detector, self.detect_every, setup.frame_rate, self.box_format, odds
        )
        self._camera, self._n_frames = Camera(setup.frame_rate), 0
        self.engine_ = Engine(setup, self.lost_after, self.min_score, max(self.memory, self.lost_after))

    def _follow(self, frame: np.ndarray, given: Any, time: float | None, vectors: ArrayLike | None) -> None:
        # The camera is kept only once the detections prove sound.
        camera, engine = copy.copy(self._camera), self.engine_
        scene = camera.see(frame, time, engine.windows)
        if given is not None:
            found: Detections | None = as_detections(given, self.box_format, scene.image.shape, vectors)
        elif vectors is not None:
            raise ValueError("embeddings describe detections, and none were given.")
        else:
            found = self._policy(scene, self._n_frames, to_boxes(engine.windows), engine.is_in_doubt)
        engine.step(scene, None if found is None else engine.detector.read(scene, found))
        self.tracks_ = [track for track in engine.tracks() if track.status != "lost"]
        self.scene_ = replace(scene, image=np.empty((0, 0), np.uint8))
        self._camera, self._n_frames = camera, self._n_frames + 1
