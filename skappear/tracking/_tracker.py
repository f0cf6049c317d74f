"""The estimator that follows one target."""

import copy
import os
from collections.abc import Iterable
from itertools import zip_longest
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .._threads import one_blas_thread
from .._validation import check_choice
from ..geometry import as_box, as_frame, box_to_window, is_image
from ._camera import Camera
from ._configurations import CONFIGURATIONS
from ._parts import Appearance, Match, Motion, Parts, Search, Seed, make_setup
from ._target import Target, Track

Frames = np.ndarray | Iterable[np.ndarray]

# Marks the end of the frames. None cannot: it is a bad frame, with an error of its own.
_END = np.empty(0)


class ManifoldTracker(BaseEstimator):
    """Follow one target from its first box, say when it is hidden, and find it again.

    Parameters
    ----------
    target : ``"face"``, ``"person"`` or ``"object"``.
    frame_rate : frames a second; it sets the clock when `update` is given no time.
    configuration : ``"default"``; the LK paper's ``"lk"``, ``"lk-two-frame"`` or ``"lk-frozen"``; or the DAM
        paper's ``"dam"``, ``"dam-kalman"`` or ``"dam-velocity"``.
    appearance, search, motion : parts that replace the configuration's own. They are copied, never changed.
    lost_after : seconds hidden before the status turns from ``"occluded"`` to ``"lost"``.
    random_state : seeds the configurations that sample. The default one does not.

    Attributes
    ----------
    track_ : the `Track` of the latest frame.
    parts_ : the fitted appearance, search and motion.
    """

    track_: Track
    _camera: Camera
    _target: Target

    def __init__(
        self,
        target: str = "object",
        *,
        frame_rate: float = 25.0,
        configuration: str = "default",
        appearance: Appearance | None = None,
        search: Search | None = None,
        motion: Motion | None = None,
        lost_after: float = 6.0,
        random_state: Seed = None,
    ) -> None:
        self.target = target
        self.frame_rate = frame_rate
        self.configuration = configuration
        self.appearance = appearance
        self.search = search
        self.motion = motion
        self.lost_after = lost_after
        self.random_state = random_state

    @one_blas_thread
    def fit(self, frame: Frames, box: ArrayLike, *, time: float | None = None) -> Self:
        """Start afresh from a frame and its box ``(x, y, w, h)``, or from frames and their boxes ``(n, 4)``.

        Given frames and one box, it starts from the first and follows the target through the rest. A later
        box of NaNs says that the target is hidden. `time` is the first frame's, in seconds.
        """
        setup = make_setup(self.target, self.frame_rate, self.random_state)
        if not isinstance(self.lost_after, Real) or not self.lost_after >= 0:
            raise ValueError(f"lost_after must be a number of seconds, 0 or more; got {self.lost_after!r}.")
        stream = iter(_each_frame(frame))
        first = next(stream, _END)
        if first is _END:
            raise ValueError("There is no frame to start from.")
        camera = Camera(setup.frame_rate)
        scene = camera.see(first, time)
        boxes = np.asarray(box, dtype=object)
        one_each = boxes.ndim == 2 and len(boxes) > 0
        window = box_to_window(as_box(boxes[0] if one_each else box, scene.image.shape))
        target = Target(self._make_parts(), setup, scene, window, self.lost_after)
        if one_each:
            _teach(target, camera, stream, boxes[1:])
        else:
            for later in stream:
                target.step(camera.see(later))
        self._camera, self._target = camera, target
        self.parts_, self.track_ = target.parts, target.track
        return self

    @one_blas_thread
    def update(self, frame: np.ndarray, time: float | None = None) -> Track:
        """Follow the target into the next frame. `time`, in seconds, covers dropped frames."""
        self._require_start()
        self.track_ = self._target.step(self._camera.see(frame, time))
        return self.track_

    def partial_fit(self, frames: Frames, box: ArrayLike | None = None) -> Self:
        """Follow the target through one frame or any iterable of them, read one at a time.

        `box` starts an unfitted tracker. To a fitted one it says where the target is in the first of
        `frames`, and what has been learned is kept.
        """
        if box is not None and not hasattr(self, "track_"):
            return self.fit(frames, box)
        self._require_start()
        for index, frame in enumerate(_each_frame(frames)):
            if index == 0 and box is not None:
                _correct(self._target, self._camera, frame, box)
                self.track_ = self._target.track
            else:
                self.update(frame)
        return self

    def predict(self, frames: Frames) -> np.ndarray:
        """Return the boxes ``(n, 4)`` that a copy of this tracker finds; this one does not move."""
        self._require_start()
        follower = copy.deepcopy(self)
        return np.array([follower.update(frame).box for frame in _each_frame(frames)]).reshape(-1, 4)

    def _require_start(self) -> None:
        if not hasattr(self, "track_"):
            raise NotFittedError("This ManifoldTracker has no target yet: call fit(frame, box) first.")

    def _make_parts(self) -> Parts:
        check_choice(self.configuration, "configuration", CONFIGURATIONS)
        own = CONFIGURATIONS[self.configuration]()
        appearance, search, motion = copy.deepcopy((self.appearance, self.search, self.motion))
        return Parts(appearance or own.appearance, search or own.search, motion or own.motion)


def _each_frame(frames: Frames) -> Iterable[np.ndarray]:
    if isinstance(frames, str | os.PathLike):
        raise ValueError(f"Give frames, not the path {str(frames)!r}: skappear.read_video(path) reads them.")
    if frames is None or (isinstance(frames, np.ndarray) and (frames.ndim < 3 or is_image(frames))):
        return [frames]
    return frames


def _teach(target: Target, camera: Camera, frames: Iterable[np.ndarray], boxes: np.ndarray) -> None:
    for frame, box in zip_longest(frames, boxes, fillvalue=_END):
        if frame is _END or box is _END:
            fewer = "fewer" if frame is _END else "more"
            raise ValueError(f"Give one box a frame: there are {len(boxes) + 1} boxes but {fewer} frames.")
        if np.isnan(box.astype(float)).all():
            scene = camera.see(frame)
            target.decide(scene, target.predict(scene), None)
        else:
            _correct(target, camera, frame, box)


def _correct(target: Target, camera: Camera, frame: np.ndarray, box: ArrayLike) -> None:
    window = box_to_window(as_box(box, as_frame(frame).shape))
    scene = camera.see(frame)
    target.decide(scene, target.predict(scene), Match(window, 1.0))
    target.learn(scene)
