"""The estimator that follows one target."""

import copy
import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .._threads import one_blas_thread
from .._validation import check_choice
from ..geometry import as_box, as_frame, box_to_window, iou, is_image
from ..networks import MissingWeightsError, MissingWeightsWarning
from ..networks.nanotrack import NanoTrack
from ..results import Track
from ._association import Association
from ._configurations import CONFIGURATIONS
from ._engine import Engine
from ._parts import Appearance, Candidate, Match, Motion, Parts, Proposer, Search, Seed, Verifier, make_setup
from ._scene import Camera
from .colour import colour_signature

Frames = np.ndarray | Iterable[np.ndarray]

OVERLAPS = np.linspace(0, 1, 21)
# Marks the end of the frames. None cannot: it is a bad frame, with an error of its own.
_END = np.empty(0)


class ManifoldTracker(BaseEstimator):
    """Follow one target from its first box, say when it is hidden, and find it again.

    Parameters
    ----------
    target : {"object", "face", "person"}
    frame_rate : float
        Frames a second; it sets the clock when `update` is given no time.
    verifier : "nanotrack", None or Verifier
        The network that `DenseSearch` asks on a slow clock and in doubt. If NanoTrack's weights cannot be
        had, it warns and goes on as with None.
    association : str, path or Association
        The fitted weights and settings: the shipped ones, or what ``skappear-fit`` wrote.
    configuration : str
        ``"default"``; the LK paper's ``"lk"``, ``"lk-two-frame"`` or ``"lk-frozen"``; or the DAM paper's
        ``"dam"``, ``"dam-kalman"`` or ``"dam-velocity"``.
    appearance, search, motion : optional
        Parts that replace the configuration's own. They are copied, never changed.
    lost_after : float
        Seconds hidden before the status turns from ``"occluded"`` to ``"lost"``.
    random_state : int, RandomState or None
        Seeds the configurations that sample. The default one does not.

    Attributes
    ----------
    track_ : Track
        Of the latest frame.
    parts_ : Parts
        The fitted appearance, search and motion.

    References
    ----------
    Lee and Kriegman, "Online Learning of Probabilistic Appearance Manifolds for Video-based Recognition and
    Tracking", CVPR 2005. Lim, Morariu, Camps and Sznaier, "Dynamic Appearance Modeling for Human Tracking",
    CVPR 2006.

    Examples
    --------
    >>> from skappear.datasets import make_moving_target
    >>> scene = make_moving_target(20)
    >>> tracker = ManifoldTracker(verifier=None).fit(scene.frames[0], scene.boxes[0])
    >>> tracker.update(scene.frames[1]).status
    'visible'
    >>> tracker.score(scene.frames, scene.boxes) > 0.7
    True
    """

    track_: Track
    parts_: Parts
    engine_: Engine
    _camera: Camera

    def __init__(
        self,
        target: str = "object",
        *,
        frame_rate: float = 25.0,
        verifier: str | Verifier | None = "nanotrack",
        association: str | os.PathLike[str] | Association = "default",
        configuration: str = "default",
        appearance: Appearance | None = None,
        search: Search | Proposer | None = None,
        motion: Motion | None = None,
        lost_after: float = 6.0,
        random_state: Seed = None,
    ) -> None:
        self.target = target
        self.frame_rate = frame_rate
        self.verifier = verifier
        self.association = association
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
        setup = make_setup(self.target, self.frame_rate, self.random_state, self.association)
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
        parts = self._make_parts()
        if isinstance(parts.search, Proposer):
            setup = replace(setup, verifier=self._make_verifier())
        engine = Engine(setup, self.lost_after)
        engine.pin(scene, parts, Candidate(window, colour_signature(scene.image, window), 1.0))
        if one_each:
            for later, given in _with_boxes(stream, boxes[1:], n_before=1):
                _correct(engine, camera, later, None if np.isnan(given.astype(float)).all() else given)
        else:
            for later in stream:
                engine.step(camera.see(later, None, engine.windows))
        self._camera, self.engine_, self.parts_, [self.track_] = camera, engine, parts, engine.tracks()
        return self

    @one_blas_thread
    def update(self, frame: np.ndarray, time: float | None = None) -> Track:
        """Follow the target into the next frame. `time`, in seconds, covers dropped frames."""
        self._require_start()
        self.engine_.step(self._camera.see(frame, time, self.engine_.windows))
        [self.track_] = self.engine_.tracks()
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
                _correct(self.engine_, self._camera, frame, box)
                [self.track_] = self.engine_.tracks()
            else:
                self.update(frame)
        return self

    def predict(self, frames: Frames) -> np.ndarray:
        """Return the boxes ``(n, 4)`` that a copy of this tracker finds; this one does not move."""
        self._require_start()
        follower = copy.deepcopy(self)
        return np.array([follower.update(frame).box for frame in _each_frame(frames)]).reshape(-1, 4)

    def set_params(self, **parameters: object) -> Self:
        """Set parameters. One such as ``search__n_samples`` also reaches the configuration's own part."""
        super().set_params(**{name: value for name, value in parameters.items() if "__" not in name})
        for part in {name.partition("__")[0] for name in parameters if "__" in name}:
            if part in ("appearance", "search", "motion") and getattr(self, part) is None:
                setattr(self, part, getattr(self._make_parts(), part))
        return super().set_params(**{name: value for name, value in parameters.items() if "__" in name})

    def score(self, frames: Frames, boxes: ArrayLike) -> float:
        """Return the success AUC of a copy that starts at the first true box.

        Parameters
        ----------
        frames : iterable of ndarray
        boxes : array (n, 4)
            One for each frame. Rows of NaN are not scored, and tracking starts at the first other one.

        Returns
        -------
        float
            The share of frames whose overlap is above a threshold, averaged over 21 from 0 to 1.
        """
        follower, overlaps = type(self)(**self.get_params(deep=False)), list[np.ndarray]()
        for frame, box in _with_boxes(_each_frame(frames), np.asarray(boxes, dtype=float)):
            if overlaps:
                overlaps.append(iou(follower.update(frame).box, box))
            elif not np.isnan(box).all():
                overlaps.append(iou(follower.fit(frame, box).track_.box, box))
        if not overlaps:
            raise ValueError("There is no box to start from.")
        return float(success_curve(np.array(overlaps)).mean())

    def _make_verifier(self) -> Verifier | None:
        if not isinstance(self.verifier, str):
            if self.verifier is not None and not hasattr(self.verifier, "propose"):
                raise ValueError(f'verifier must be "nanotrack", None or a Verifier; got {self.verifier!r}.')
            return copy.deepcopy(self.verifier)
        check_choice(self.verifier, "verifier", ("nanotrack", None))
        try:
            return NanoTrack().load()
        except MissingWeightsError as error:
            warnings.warn(f"{error} Tracking with verifier=None.", MissingWeightsWarning, stacklevel=1)
            return None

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


def success_curve(overlaps: np.ndarray) -> np.ndarray:
    """Return the share of `overlaps`, NaN apart, above each of the thresholds `OVERLAPS`."""
    return (np.minimum(overlaps[~np.isnan(overlaps), None], 1) > OVERLAPS).mean(axis=0)


def _with_boxes(
    frames: Iterable[np.ndarray], boxes: np.ndarray, n_before: int = 0
) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    for frame, box in zip_longest(frames, boxes, fillvalue=_END):
        if frame is _END or box is _END:
            n_boxes, fewer = len(boxes) + n_before, "fewer" if frame is _END else "more"
            raise ValueError(f"Give one box a frame: there are {n_boxes} boxes but {fewer} frames.")
        yield frame, box


def _correct(engine: Engine, camera: Camera, frame: np.ndarray, box: ArrayLike | None) -> None:
    match = None if box is None else Match(box_to_window(as_box(box, as_frame(frame).shape)), 1.0)
    engine.correct(camera.see(frame), match)
