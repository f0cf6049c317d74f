"""Which face to enrol in each picture: the only one, or the one that a box chooses."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import Box, as_box, intersection
from ..io import TimedFrame
from ..manifold import PosePrior
from ._crops import FaceCrop
from ._follower import FaceFollower
from ._photos import photo_faces

Found = list[tuple[Box, FaceCrop]]

# Beside the main face, one that scores less than this or is less than this share of its height is background.
_RIVAL_SCORE, _RIVAL_HEIGHT = 0.8, 0.5
# A second face in fewer frames than this, and in a smaller share of them, is the detector's slip.
_CROWDED_FRAMES, _CROWDED_SHARE = 5, 0.1
# A box chooses the face with which it shares this much of the smaller one's area.
_CHOSEN_OVERLAP = 0.5


def from_photos(
    photos: Iterator[TimedFrame], box: ArrayLike | None, prior: PosePrior | None
) -> Iterator[tuple[str, FaceCrop]]:
    """Yield each photo's description and its one face. `box` chooses in the first, and among several."""

    def found() -> Iterator[tuple[TimedFrame, Found]]:
        area = None
        for photo in photos:
            faces = photo_faces(photo.image, prior)
            if box is not None and area is None:
                area = as_box(box, photo.image.shape)
                if not (faces := _in_box(faces, area)):
                    raise ValueError(f"No face was found in the box {area}.")
            elif area and len(_rivals(faces)) > 1:
                faces = _in_box(faces, area) or faces
            yield photo, faces

    return _only_faces(found(), are_photos=True)


def from_video(
    frames: Iterator[TimedFrame], box: ArrayLike | None, follower: FaceFollower
) -> Iterator[tuple[str, FaceCrop]]:
    """Yield each frame's description and its one face, or the face that is first seen in `box`."""
    if box is not None:
        return _followed(frames, box, follower)

    def found() -> Iterator[tuple[TimedFrame, Found]]:
        for frame in frames:
            follower.update(frame.image, frame.time)
            yield frame, [(face.box, FaceCrop(frame.image, face)) for face in follower.faces]

    return _only_faces(found(), are_photos=False)


def _only_faces(
    found: Iterable[tuple[TimedFrame, Found]], are_photos: bool
) -> Iterator[tuple[str, FaceCrop]]:
    n_alone, n_crowded, complaint = 0, 0, ""
    for frame, faces in found:
        if len(faces := _rivals(faces)) > 1:
            complaint = complaint or _several_faces(frame, faces, are_photos)
            if (n_crowded := n_crowded + 1) == _CROWDED_FRAMES:
                break
        elif faces:
            n_alone += 1
            yield _where(frame), faces[0][1]
    if n_crowded == _CROWDED_FRAMES or n_crowded > _CROWDED_SHARE * n_alone:
        raise ValueError(complaint)
    if not n_alone:
        raise ValueError("No face was found to enrol.")


def _followed(
    frames: Iterator[TimedFrame], box: ArrayLike, follower: FaceFollower
) -> Iterator[tuple[str, FaceCrop]]:
    first, chosen = next(frames, None), None
    if first is None:
        raise ValueError("There are no frames to enrol from.")
    area = as_box(box, first.image.shape)
    for frame in itertools.chain([first], frames):
        pairs = follower.update(frame.image, frame.time)
        crops = {track.id: FaceCrop(frame.image, face) for track, face in pairs if face}
        if chosen is None and (inside := _in_box([(each.face.box, each) for each in crops.values()], area)):
            chosen = next(id for id, each in crops.items() if each is inside[0][1])
        if chosen in crops:
            yield _where(frame), crops[chosen]
    if chosen is None:
        raise ValueError(f"No face was found in the box {area}.")


def _rivals(faces: Found) -> Found:
    """Return the main face and any others that could as well be meant."""
    if not faces:
        return []
    main = max((crop for _, crop in faces), key=lambda crop: crop.face.score**2 * crop.face.box[3])
    least_height = _RIVAL_HEIGHT * main.face.box[3]
    return [
        (box, crop)
        for box, crop in faces
        if crop is main or (crop.face.score >= _RIVAL_SCORE and crop.face.box[3] >= least_height)
    ]


def _in_box(faces: Found, area: Box) -> Found:
    inside = _rivals(
        [
            (box, crop)
            for box, crop in faces
            if intersection(box, area) > _CHOSEN_OVERLAP * min(math.prod(box[2:]), math.prod(area[2:]))
        ]
    )
    if len(inside) > 1:
        raise ValueError(f"The box {area} holds {len(inside)} faces; draw it around one.")
    return inside


def _several_faces(frame: TimedFrame, faces: Found, are_photos: bool) -> str:
    places = " and ".join(
        ",".join(map(str, np.rint(box).astype(int))) for box in sorted(box for box, _ in faces)
    )
    also = ""
    if frame.number:
        also = (
            ", giving that picture alone"
            if are_photos
            else f", and --start {math.floor(frame.time * 100) / 100:g}"
        )
    return (
        f"There are several faces: {_where(frame)} has them at {places}. Choose one with --box X,Y,W,H or "
        f"box=(x, y, w, h){also}."
    )


def _where(frame: TimedFrame) -> str:
    return str(frame.path) if frame.path else f"frame {frame.number}"
