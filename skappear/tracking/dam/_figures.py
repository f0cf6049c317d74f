"""Cutting a tracked target out of its frames as they arrive (DAM 6.1)."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from ...appearance import cut_out, from_ycbcr420, mean_shift, to_ycbcr420
from ...detection import foreground_mask
from ...geometry import crop, to_bgr
from .._parts import Scene

FIGURE_SIZE = (16, 32)

# A context is a window and its surroundings, at twice a figure's resolution.
_CONTEXT = np.array([1, 1, 1.5, 1.25, 1])
_CONTEXT_SIZE = (48, 80)
_WINDOW_IN_CONTEXT = np.array([24.0, 40.0, 32.0, 64.0, 0.0])
_BACKGROUND_SIDE = 640  # larger frames are reduced
_BACKGROUND_MEMORY = 25  # frames
_TARGET_REACH = 0.6  # window sizes from the centre, within which no background is learned
_CAMERA_TOLERANCE = 1.0  # pixels of the background
_FOREGROUND_SHARE = (0.2, 0.85)  # of the window; outside this range subtraction has failed
_LARGEST_RESIZE = 1.15
_LARGEST_SHIFT = 0.2  # of the window; mean shift that goes further has met someone else


@dataclass(frozen=True)
class Figure:
    """A target's colours, uint8 BGR, and its silhouette, from 0 to 1, both of `FIGURE_SIZE`."""

    colours: np.ndarray
    silhouette: np.ndarray

    @classmethod
    def decode(cls, image: np.ndarray) -> "Figure":
        """Split an image made by `FigureCutter`, or a blend of several."""
        planes, silhouette = image[: -FIGURE_SIZE[1]], image[-FIGURE_SIZE[1] :] / 255
        colours = from_ycbcr420(planes) / silhouette.clip(0.05)[..., None]
        return cls(colours.clip(0, 255).astype(np.uint8), silhouette)


class FigureCutter:
    """Learns the background around a target, and cuts the target out of it.

    A tracker starts with no empty frame, so a view waits until the target has uncovered what lay behind it.
    If it never does, or the camera moves, the expected silhouette stands in for subtraction.
    """

    def __init__(self, scene: Scene, patience: int) -> None:
        self._patience = patience
        self._waiting: deque[tuple[int, np.ndarray, np.ndarray]] = deque()
        height, width = scene.image.shape[:2]
        self._scale = min(_BACKGROUND_SIDE / max(height, width), 1.0)
        self._size = max(round(width * self._scale), 1), max(round(height * self._scale), 1)
        self._forget_background(scene)

    def add(
        self, scene: Scene, window: np.ndarray, index: int, expected: np.ndarray
    ) -> dict[int, np.ndarray]:
        """Take frame `index`, and return by index the images now ready: YCbCr 4:2:0 above a silhouette."""
        ready = {}
        if np.abs(scene.camera - self._camera).max() * self._scale > _CAMERA_TOLERANCE:
            ready = self._release(expected, patience=0)
            self._forget_background(scene)
        image = to_bgr(cv2.resize(scene.image, self._size))
        around = window * _CONTEXT * np.array([self._scale] * 4 + [1])
        self._learn_background(image, around)
        self._waiting.append((index, around, crop(image, around, _CONTEXT_SIZE)))
        return ready | self._release(expected, self._patience)

    def _forget_background(self, scene: Scene) -> None:
        self._camera = scene.camera
        self._background = np.zeros((*self._size[::-1], 3), np.float32)
        self._known = np.zeros(self._size[::-1], np.uint8)

    def _learn_background(self, image: np.ndarray, around: np.ndarray) -> None:
        clear = np.ones_like(self._known)
        half = around[2:4] / _CONTEXT[2:4] * _TARGET_REACH
        cv2.rectangle(clear, (around[:2] - half).astype(int), (around[:2] + half).astype(int), 0, cv2.FILLED)
        cv2.accumulateWeighted(image, self._background, 1.0, cv2.subtract(clear, self._known))
        cv2.accumulateWeighted(image, self._background, 1 / _BACKGROUND_MEMORY, clear)
        self._known |= clear

    def _release(self, expected: np.ndarray, patience: int) -> dict[int, np.ndarray]:
        """Cut out the views whose background is now known, and any beyond the latest `patience`."""
        ready = {}
        while self._waiting:
            index, around, context = self._waiting[0]
            uncovered = crop(self._known, around, _CONTEXT_SIZE).all()
            if not uncovered and len(self._waiting) <= patience:
                break
            self._waiting.popleft()
            image = self._subtract(context, around) if uncovered else None
            ready[index] = _cut_by_silhouette(context, expected) if image is None else image
        return ready

    def _subtract(self, context: np.ndarray, around: np.ndarray) -> np.ndarray | None:
        """Return the figure that background subtraction finds in `context`, unless it is implausible."""
        mask = foreground_mask(context, crop(self._background, around, _CONTEXT_SIZE).astype(np.uint8))
        centred = mean_shift(mask, _WINDOW_IN_CONTEXT)
        centred[2:4] *= np.clip(_height(mask, centred) / centred[3], 1 / _LARGEST_RESIZE, _LARGEST_RESIZE)
        silhouette = crop(mask * np.uint8(255), centred, FIGURE_SIZE)
        shift = np.abs(centred - _WINDOW_IN_CONTEXT)[:2] / _WINDOW_IN_CONTEXT[2:4]
        share = silhouette.mean() / 255
        if shift.max() > _LARGEST_SHIFT or not _FOREGROUND_SHARE[0] < share < _FOREGROUND_SHARE[1]:
            return None
        return np.vstack([cut_out(context, mask, centred, FIGURE_SIZE), silhouette])


def _height(mask: np.ndarray, window: np.ndarray) -> int:
    """Return how many rows hold foreground within the columns of `window`."""
    left = max(round(window[0] - window[2] / 2), 0)
    return int(mask[:, left : left + round(window[2])].any(axis=1).sum())


def _cut_by_silhouette(context: np.ndarray, silhouette: np.ndarray) -> np.ndarray:
    colours = crop(context, _WINDOW_IN_CONTEXT, FIGURE_SIZE) * silhouette[..., None]
    return np.vstack(
        [to_ycbcr420(np.rint(colours).astype(np.uint8)), np.rint(255 * silhouette).astype(np.uint8)]
    )
