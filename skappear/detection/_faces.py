"""Faces found by YuNet, and the one crop that the priors, enrolment and recognition share."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import Box, as_frame, box_to_window, crop, intersection, iou, window_to_box
from ..networks.yunet import YuNet

# YuNet's boxes shrink and split on faces much taller than this, in pixels.
_TALLEST_FACE = 320
# Further passes find those: each this much smaller, down to a shorter side of so many pixels.
_COARSE_STEP, _COARSE_SIDE = 0.2, 128
# Larger images are searched in parts of this side, which bounds the memory.
_TILE = 1536
# The share of a box that lies inside a better one, above which it is the same face.
_SAME_FACE = 0.6

# The crop rule. Galleries record its name, so these numbers never change: a new rule takes a new name.
# They are least-squares fits to the squares of Pointing'04, on which the face priors are fitted.
CROP_RULE = "yunet-square-1"
CROP_SIZE = (64, 64)
_LOOK_PIXELS = 96
_LOOK_SPAN = 1.8
_TOWARDS_EYES, _TOWARDS_MOUTH = 0.49, 0.33
_CROP_SIDE = 0.8

# Where a face is expected, weaker evidence will do.
_LOOK_THRESHOLD = 0.5
_LOOK_OVERLAP = 0.1


@dataclass(frozen=True, eq=False)
class Face:
    """One face seen close up.

    Attributes
    ----------
    box : (x, y, w, h)
    score : float
    window : (5,)
        The square that the crop rule cuts for `AppearanceFeatures`.
    landmarks : (5, 2)
        x, y of the eyes, the nose and the mouth's corners, each pair from left to right in the picture.
    """

    box: Box
    score: float
    window: np.ndarray
    landmarks: np.ndarray


class FaceDetector:
    """Find faces with YuNet: ``detector(frame)`` gives ``(n, 5)`` rows of x, y, w, h and score, best first.

    The weights are read on first use, from the folder that ``SKAPPEAR_MODELS`` names or by download.

    Parameters
    ----------
    threshold : float
        The lowest score reported, from 0 to 1.
    max_pixels : int
        Larger frames are shrunk to this area, which bounds the cost. After that a face needs about 12 pixels.
    """

    def __init__(self, threshold: float = 0.65, max_pixels: int = 960 * 540) -> None:
        if not 0 < threshold < 1:
            raise ValueError(f"threshold lies between 0 and 1; got {threshold}.")
        if max_pixels < _COARSE_SIDE**2:
            raise ValueError(f"max_pixels is at least {_COARSE_SIDE**2}; got {max_pixels}.")
        self.threshold = threshold
        self.max_pixels = max_pixels
        self._network = YuNet()

    def __call__(self, frame: ArrayLike) -> np.ndarray:
        frame = as_frame(frame)
        height, width = frame.shape[:2]
        scale = min(1.0, math.sqrt(self.max_pixels / (height * width)))
        image = _shrink(frame, scale)
        found, side = self._boxes(image, frame.shape), min(image.shape[:2])
        while side > _TALLEST_FACE:
            # The faces that were too tall for the last pass.
            least_height = _TALLEST_FACE / 2 * min(height, width) / side
            image = _shrink(image, max(_COARSE_SIDE / side, _COARSE_STEP))
            coarse, side = self._boxes(image, frame.shape), min(image.shape[:2])
            found = _distinct(np.vstack([found, coarse[coarse[:, 3] > least_height]]))
        return _distinct(found) if max(height, width) * scale > _TILE else found

    def look(self, frame: np.ndarray, box: ArrayLike, angle: float = 0.0) -> Face | None:
        """Return the face at or beside `box`, if there is one, in under a millisecond for any frame size.

        The face is always shown to YuNet at one size, so its crop is the same in a photo and a small video.
        `angle` is how far the head leans, anticlockwise in degrees; the result is turned by it too.
        """
        view = box_to_window(box, angle)
        view[2:4] = _LOOK_SPAN * math.sqrt(view[2] * view[3])
        rows = self._network.detect(crop(frame, view, (_LOOK_PIXELS, _LOOK_PIXELS)), _LOOK_THRESHOLD)
        faces = [_face_in_view(row, view) for row in rows]
        overlaps = [iou(face.box, box) for face in faces]
        return faces[np.argmax(overlaps)] if faces and max(overlaps) > _LOOK_OVERLAP else None

    def _boxes(self, image: np.ndarray, frame_shape: tuple[int, ...]) -> np.ndarray:
        across, down = frame_shape[1] / image.shape[1], frame_shape[0] / image.shape[0]
        found = []
        for (rows, top, bottom), (columns, left, right) in itertools.product(*map(_tiles, image.shape[:2])):
            boxes = self._network.detect(image[rows, columns], self.threshold)[:, [0, 1, 2, 3, 14]]
            boxes[:, :2] += columns.start, rows.start
            x, y = (boxes[:, :2] + boxes[:, 2:4] / 2).T
            found.append(boxes[(left <= x) & (x < right) & (top <= y) & (y < bottom)])
        return np.vstack(found) * [across, down, across, down, 1]


def _tiles(length: int) -> list[tuple[slice, float, float]]:
    """Return overlapping parts of one side of an image, each with the span of the faces that it reports."""
    edges = np.linspace(0, length, math.ceil(length / _TILE) + 1).round().astype(int).tolist()
    margin = _TALLEST_FACE // 2
    # Spans overlap a little, lest a face on the line be lost to both; the repeat is dropped later.
    return [
        (
            slice(max(start - margin, 0), end + margin),
            start - margin / 8 if start else -math.inf,
            end + margin / 8 if end < length else math.inf,
        )
        for start, end in itertools.pairwise(edges)
    ]


def _face_in_view(row: np.ndarray, view: np.ndarray) -> Face:
    """Apply the crop rule to a row of YuNet's, and return from the pixels of `view` to the frame's.

    YuNet's box holds the whole front of the head; the crop centres on the features.
    """
    centre, landmarks = row[:2] + row[2:4] / 2, row[4:14].reshape(5, 2)
    eyes, mouth = landmarks[:2].mean(axis=0), landmarks[3:].mean(axis=0)
    crop_centre = centre + _TOWARDS_EYES * (eyes - centre) + _TOWARDS_MOUTH * (mouth - centre)
    scale, angle = view[2] / _LOOK_PIXELS, view[4]
    cos, sin = scale * math.cos(math.radians(angle)), scale * math.sin(math.radians(angle))
    points = np.vstack([centre, crop_centre, landmarks])
    points = view[:2] + (points - _LOOK_PIXELS / 2) @ [[cos, -sin], [sin, cos]]
    size = scale * row[2:4]
    side = _CROP_SIDE * math.sqrt(size.prod())
    box, window = window_to_box(np.array([*points[0], *size])), np.array([*points[1], side, side, angle])
    return Face(box, float(row[14]), window, points[2:])


def _shrink(image: np.ndarray, scale: float) -> np.ndarray:
    height, width = image.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return image if scale == 1 else crop(image, (width / 2, height / 2, width, height, 0), size)


def _distinct(found: np.ndarray) -> np.ndarray:
    """Return detections best first, without those that repeat or are part of a better one."""
    kept = np.empty((0, 5))
    for row in found[np.argsort(-found[:, 4])]:
        smaller = np.minimum(kept[:, 2] * kept[:, 3], row[2] * row[3])
        if not (intersection(kept, row) > _SAME_FACE * smaller).any():
            kept = np.vstack([kept, row])
    return kept
