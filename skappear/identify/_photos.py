"""The faces of one photo, however small they are and whichever way up it is."""

import numpy as np

from ..detection import FaceDetector
from ..geometry import Box
from ..manifold import PosePrior
from ._crops import FaceCrop, upright
from ._follower import is_among

# Larger photos are shrunk to this area, at which a search takes about a second.
_MOST_PIXELS = 50_000_000
# YuNet finds sideways faces too, but scores them lower. A photo with a face that scores this is upright.
_SURELY_UPRIGHT = 0.9
# Any other is turned if that raises its best score by this much, and to at least this.
_TURN_GAIN, _LEAST_TURNED = 0.03, 0.8


def photo_faces(photo: np.ndarray, prior: PosePrior | None) -> list[tuple[Box, FaceCrop]]:
    """Return each face's box in `photo` as it was given, and its upright crops; the clearest first.

    The `prior` is that of `upright`.
    """
    detector = FaceDetector(max_pixels=_MOST_PIXELS)
    turns, crops = 0, _faces(photo, detector, prior)
    if (score := _best(crops)) < _SURELY_UPRIGHT:
        turned = {k: _best(_faces(_turned(photo, k), FaceDetector(), None)) for k in (1, 2, 3)}
        if max(turned.values()) > max(score + _TURN_GAIN, _LEAST_TURNED):
            turns = max(turned, key=turned.__getitem__)
            crops = _faces(_turned(photo, turns), detector, prior)
    return [(_turned_back(each.face.box, photo.shape, turns), each) for each in crops]


def _faces(image: np.ndarray, detector: FaceDetector, prior: PosePrior | None) -> list[FaceCrop]:
    crops: list[FaceCrop] = []
    for row in detector(image):
        if (face := detector.look(image, row[:4])) and not is_among(face.box, [each.face for each in crops]):
            face = upright(image, face, prior, is_new=True)
            # Landmarks are right only once the face is seen level.
            if prior is None and face.window[4]:
                face = detector.look(image, face.box, face.window[4]) or face
            crops.append(FaceCrop(image, face))
    return crops


def _best(crops: list[FaceCrop]) -> float:
    return max((each.face.score for each in crops), default=0.0)


def _turned(image: np.ndarray, turns: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(image, turns))


def _turned_back(box: Box, shape: tuple[int, ...], turns: int) -> Box:
    """Return where a `box` of the picture after `turns` quarter turns anticlockwise lies in the original."""
    x, y, w, h = box
    for turn in reversed(range(turns)):
        width = shape[1 - turn % 2]
        x, y, w, h = width - y - h, x, h, w
    return x, y, w, h
