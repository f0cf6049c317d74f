"""The peer for whole pictures: YuNet and SFace on every frame, as OpenCV's users run them."""

import functools
from collections.abc import Iterable
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from skappear import Identity, Track
from skappear.geometry import Box, iou, is_image
from skappear.networks import fetch
from skappear.networks._runtime import quiet_opencv
from skappear.networks.sface import SFace, align


class SFaceEveryFrame:
    """Names each face by the nearest mean embedding, if their cosine reaches OpenCV's `threshold`."""

    def __init__(self, threshold: float = 0.363, detection_threshold: float = 0.6) -> None:
        self.threshold, self._sums = threshold, dict[str, np.ndarray]()
        self.detection_threshold = detection_threshold

    def enroll(self, name: str, frames: Iterable[np.ndarray], box: ArrayLike | None = None) -> Self:
        """Learn the face in each frame that overlaps `box` most, or else the largest."""
        for frame in [frames] if isinstance(frames, np.ndarray) and is_image(frames) else frames:
            if len(rows := self._detect(frame)):
                row = rows[np.argmax(rows[:, 3] if box is None else iou(rows[:, :4], box))]
                self._sums[name] = self._sums.get(name, 0) + _embed(frame, row)
        means = np.array(list(self._sums.values()))
        self._means = means / np.linalg.norm(means, axis=1, keepdims=True)
        return self

    def identify(self, photo: np.ndarray) -> list[tuple[Box, Identity]]:
        results = []
        for row in self._detect(photo):
            scores = self._means @ _embed(photo, row)
            name, score = list(self._sums)[scores.argmax()], float(scores.max())
            label = name if score >= self.threshold else None
            identity = Identity(label, np.nan, None, "known" if label else "unknown", name, score)
            results.append((tuple(row[:4].tolist()), identity))
        return results

    def update(self, frame: np.ndarray) -> list[tuple[Track, Identity]]:
        return [
            (Track(box, 0.0, "visible", 1.0, None, 1), identity) for box, identity in self.identify(frame)
        ]

    def reset(self) -> Self:
        return self

    def _detect(self, frame: np.ndarray) -> np.ndarray:
        detector = _detector(self.detection_threshold)
        detector.setInputSize(frame.shape[1::-1])
        rows = detector.detect(frame)[1]
        return np.empty((0, 15)) if rows is None else rows


@functools.cache
def _detector(threshold: float) -> cv2.FaceDetectorYN:
    with quiet_opencv():
        return cv2.FaceDetectorYN.create(str(fetch("yunet")), "", (320, 320), threshold)


def _embed(frame: np.ndarray, row: np.ndarray) -> np.ndarray:
    embedding = SFace().embed(align(frame, row[4:14].reshape(5, 2)))
    return embedding / np.linalg.norm(embedding)
