"""Follows faces closely enough to recognise them, with YuNet on small views instead of whole frames."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .._validation import check_time
from ..detection import Face, FaceDetector
from ..features import recipe_of_width, sample_windows
from ..geometry import Box, as_frame, iou, to_grey
from ..manifold import PosePrior
from ..results import Track
from ..tracking import MultiTargetTracker

# Seconds between searches of the whole frame for newcomers.
_SCAN_SECONDS = 0.3
# Boxes that overlap by more than this show the same face.
_SAME_FACE = 0.3
# A newcomer who scores this much close up is reported at once; others wait for the tracker to confirm them.
_SURE_SCORE = 0.7
# Successive thumbnails that correlate less than this are searched at once, as they may be separate photos.
_STEADY = 0.9
# A cut changes the layout, which a change of light does not, and most of the frame, which a head does not.
_CUT_CORRELATION, _CUT_GREY_LEVELS = 0.5, 20
_THUMBNAIL = (16, 12)
# Degrees by which a head may have leant since the last frame, or on first sight.
_LEANS, _FIRST_LEANS = (-12.0, 0.0, 12.0), (-36.0, -18.0, 0.0, 18.0, 36.0)
# Most heads are upright, so each degree of lean must shorten the squared distance to the prior by this share.
_LEAN_COST = 0.003


class FaceFollower:
    """Gives each face's track, and the face itself wherever YuNet can see it.

    A cut, or a frame of another size, ends every track; ids are never used twice. Given a `prior`,
    leaning heads are turned upright: YuNet's landmarks follow only a fraction of a lean.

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
        self._shape: tuple[int, ...] = ()
        self._thumbnail = np.zeros(math.prod(_THUMBNAIL))
        self._time = self._scanned_at = -math.inf
        self._id_offset = self._highest_id = 0

    @property
    def memory(self) -> float:
        """Seconds for which a track that is no longer reported can still return."""
        return self._tracker.memory

    def update(self, frame: ArrayLike, time: float) -> list[tuple[Track, Face | None]]:
        """Follow the faces into `frame`. A `time` before the last one starts another video."""
        image = as_frame(frame)
        check_time(time)
        thumbnail = _thumbnail(image)
        is_steady, is_cut = _compare(self._thumbnail, thumbnail)
        starts_afresh = is_cut or image.shape[:2] != self._shape or time < self._time
        followed = [] if starts_afresh else self._look_again(image)
        newcomers = []
        has_lost_one = len(followed) < len(self.faces)
        if starts_afresh or has_lost_one or not is_steady or time - self._scanned_at >= _SCAN_SECONDS:
            places = [(tuple(row[:4]), 0.0) for row in self.detector(image)]
            newcomers = self._look(image, places, _FIRST_LEANS, followed)
            self._scanned_at = time
        rows = [(*face.box, face.score) for face in followed]
        rows += [(*face.box, 1.0 if face.score >= _SURE_SCORE else face.score) for face in newcomers]
        if starts_afresh:
            tracks, self._id_offset = self._tracker.fit(image, rows, time=time).tracks_, self._highest_id
        else:
            tracks = self._tracker.update(image, rows, time)
        self.faces = followed + newcomers
        self._shape, self._thumbnail, self._time = image.shape[:2], thumbnail, time
        pairs = _pair([replace(track, id=track.id + self._id_offset) for track in tracks], self.faces)
        angles = {track.id: track.angle for track in self._tracks}
        angles |= {track.id: float(face.window[4]) for track, face in pairs if face}
        pairs = [(replace(track, angle=angles.get(track.id, 0.0)), face) for track, face in pairs]
        self._tracks, self._n_frames = [track for track, _ in pairs], self._n_frames + 1
        self._highest_id = max([self._highest_id, *angles])
        return pairs

    def _look_again(self, image: np.ndarray) -> list[Face]:
        # A face that went out of sight while leaning is sought leaning and level by turns.
        places = [(face.box, face.window[4]) for face in self.faces]
        places += [
            (track.box, track.angle * (self._n_frames % 2))
            for track in self._tracks
            if not _is_among(track.box, self.faces)
        ]
        return self._look(image, places, _LEANS, [])

    def _look(
        self, image: np.ndarray, places: list[tuple[Box, float]], leans: tuple[float, ...], known: list[Face]
    ) -> list[Face]:
        """Return the faces that are not yet `known`, each once, at `places`: boxes with their angles."""
        faces = list(known)
        for box, angle in places:
            face = None if _is_among(box, faces) else self.detector.look(image, box, angle)
            if face is not None and not _is_among(face.box, faces):
                faces.append(self._upright(image, face, leans))
        return faces[len(known) :]

    def _upright(self, image: np.ndarray, face: Face, leans: tuple[float, ...]) -> Face:
        """Return `face` level, or turned by one of `leans`, whichever the prior finds most like a face."""
        if self.prior is None or (recipe := recipe_of_width(self.prior.n_features)) is None:
            return face
        angles = sorted({0.0, *(face.window[4] + lean for lean in leans)}, key=abs)
        windows = np.array([[*face.window[:4], angle] for angle in angles])
        rows, poses = recipe.describe(sample_windows(image, windows, recipe.size)), self.prior.subspaces
        distances = poses.project(rows.astype(poses.means.dtype), poses.components.shape[1])[1].min(axis=1)
        return replace(face, window=windows[(distances * np.exp(_LEAN_COST * np.abs(angles))).argmin()])


def _is_among(box: Box, faces: list[Face]) -> bool:
    return bool(faces) and iou(box, [face.box for face in faces]).max() > _SAME_FACE


def _pair(tracks: list[Track], faces: list[Face]) -> list[tuple[Track, Face | None]]:
    """Give each face to the visible track that overlaps it most."""
    if not tracks or not faces:
        return [(track, None) for track in tracks]
    overlap = iou(np.array([track.box for track in tracks])[:, None], [face.box for face in faces])
    overlap[[track.status != "visible" for track in tracks]] = 0
    is_owner = (overlap == overlap.max(axis=0)) & (overlap > _SAME_FACE)
    return [
        (track, faces[(overlap[i] * is_owner[i]).argmax()] if is_owner[i].any() else None)
        for i, track in enumerate(tracks)
    ]


def _thumbnail(image: np.ndarray) -> np.ndarray:
    sampled = cv2.resize(image, (4 * _THUMBNAIL[0], 4 * _THUMBNAIL[1]), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(to_grey(sampled), _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel().astype(float)


def _compare(before: np.ndarray, after: np.ndarray) -> tuple[bool, bool]:
    """Return whether the picture is steady between two thumbnails, and whether there is a cut."""
    spread = before.std() * after.std()
    if spread == 0:  # A blank frame hides the faces, but is no other scene.
        return np.array_equal(before, after), False
    correlation = (before - before.mean()) @ after / (spread * len(after))
    is_cut = correlation < _CUT_CORRELATION and np.median(np.abs(after - before)) > _CUT_GREY_LEVELS
    return correlation > _STEADY, is_cut
