"""Follows faces closely enough to recognise them, with YuNet on small views instead of whole frames."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from .._validation import check_time
from ..detection import Face, FaceDetector
from ..geometry import Box, as_frame, iou
from ..manifold import PosePrior
from ..results import Track
from ..tracking import MultiTargetTracker
from ._crops import upright

# Seconds between searches of the whole frame for newcomers.
_SCAN_SECONDS = 0.39
# Boxes that overlap by more than this show the same face.
_SAME_FACE = 0.3
# A newcomer who scores this much close up is reported at once; others wait for the tracker to confirm them.
_SURE_SCORE = 0.7


@dataclass
class _Known:
    """What is kept of one of the tracker's tracks: the `id` that it is reported under, and its lean."""

    id: int
    angle: float = 0.0
    reported_at: float = 0.0


class FaceFollower:
    """Gives each face's track, and the face itself wherever YuNet can see it.

    It decides where YuNet looks: close up at each known face, and now and then at the whole frame.
    `MultiTargetTracker` does the rest. The `prior` is that of `upright`.

    Attributes
    ----------
    faces : list of Face
        All that were seen in the latest frame, including any whose track is not yet confirmed.
    """

    def __init__(self, detector: FaceDetector, frame_rate: float, prior: PosePrior | None = None) -> None:
        self.detector, self.prior = detector, prior
        self._tracker = MultiTargetTracker("face", frame_rate=frame_rate)
        self.faces: list[Face] = []
        self._tracks: list[Track] = []
        self._n_frames = 0
        self._time = self._scan_at = -math.inf
        self._known: dict[int, _Known] = {}
        self._n_ids = 0

    def update(self, frame: ArrayLike, time: float) -> list[tuple[Track, Face | None]]:
        """Follow the faces into `frame`. A `time` before the last one starts another video."""
        image = as_frame(frame)
        check_time(time)
        if time < self._time:
            self._tracker, self._known = clone(self._tracker), {}
            self.faces, self._tracks, self._scan_at = [], [], -math.inf
        followed, newcomers = self._look_again(image), []
        if len(followed) < len(self.faces) or time >= self._scan_at:
            places = [(tuple(row[:4]), 0.0) for row in self.detector(image)]
            newcomers, self._scan_at = self._look(image, places, followed, is_new=True), time + _SCAN_SECONDS
        rows = [(*face.box, face.score) for face in followed]
        rows += [(*face.box, 1.0 if face.score >= _SURE_SCORE else face.score) for face in newcomers]
        tracks = self._tracker.update(image, rows, time)
        if self._tracker.scene_.cut or self._tracker.scene_.resized:
            self._scan_at = time
        self.faces, self._n_frames, self._time = followed + newcomers, self._n_frames + 1, time
        memory = self._tracker.memory
        self._known = {id: known for id, known in self._known.items() if time - known.reported_at <= memory}
        pairs = [self._reported(track) for track in tracks]
        self._tracks = [track for track, _ in pairs]
        return pairs

    def remembers(self, id: int) -> bool:
        """Whether the track `id` can still be reported."""
        return any(known.id == id for known in self._known.values())

    def renew(self, track: Track) -> Track:
        """Return `track` under a new id, which it keeps: it has passed to another face."""
        known = next(known for known in self._known.values() if known.id == track.id)
        known.id = self._n_ids = self._n_ids + 1
        return replace(track, id=known.id)

    def _reported(self, track: Track) -> tuple[Track, Face | None]:
        if track.id not in self._known:
            self._n_ids += 1
            self._known[track.id] = _Known(self._n_ids)
        known, face = self._known[track.id], None if track.detection is None else self.faces[track.detection]
        known.reported_at, known.angle = self._time, float(face.window[4]) if face else known.angle
        return replace(track, id=known.id, angle=known.angle), face

    def _look_again(self, image: np.ndarray) -> list[Face]:
        # A face that went out of sight while leaning is sought leaning and level by turns.
        places = [(face.box, face.window[4]) for face in self.faces]
        places += [
            (track.box, track.angle * (self._n_frames % 2))
            for track in self._tracks
            if not is_among(track.box, self.faces)
        ]
        return self._look(image, places, [], is_new=False)

    def _look(
        self, image: np.ndarray, places: list[tuple[Box, float]], known: list[Face], is_new: bool
    ) -> list[Face]:
        """Return the faces that are not yet `known`, each once, at `places`: boxes with their angles."""
        faces = list(known)
        for box, angle in places:
            face = None if is_among(box, faces) else self.detector.look(image, box, angle)
            if face is not None and not is_among(face.box, faces):
                faces.append(upright(image, face, self.prior, is_new))
        return faces[len(known) :]


def is_among(box: Box, faces: list[Face]) -> bool:
    """Whether `box` shows one of `faces`."""
    return bool(faces) and iou(box, [face.box for face in faces]).max() > _SAME_FACE
