"""Cutting a tracked target out of its frames as they arrive (DAM 6.1)."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from ....appearance import cut_out, from_ycbcr420, mean_shift, to_ycbcr420
from ....detection import foreground_mask
from ....geometry import crop, to_bgr
from ..._parts import Scene

FIGURE_SIZE = (16, 32)

# A context is a window and its surroundings, at twice a figure's resolution.
_CONTEXT_SIZE = (48, 80)
_WINDOW_IN_CONTEXT = np.array([24.0, 40.0, 32.0, 64.0, 0.0])
_BACKGROUND_SIDE = 640  # larger frames are reduced
_FOREGROUND_SHARE = (0.2, 0.85)  # of the window; outside this range subtraction has failed
_WINDOW_ERROR = 0.2  # of its size; a silhouette further off than this is someone else's


class Figure(NamedTuple):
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

    def __init__(self, scene: Scene, memory: int) -> None:
        self._memory = memory  # in frames
        self._waiting: deque[tuple[int, np.ndarray, np.ndarray]] = deque()
        self._forget_background(scene)

    def add(self, scene: Scene, window: np.ndarray, index: int, shape: np.ndarray) -> dict[int, np.ndarray]:
        """Take frame `index`, and return by index the images now ready: YCbCr 4:2:0 above a silhouette."""
        ready = {}
        if scene.resized or not scene.is_still:
            ready = self._release(shape, patience=0)
            self._forget_background(scene)
        image = to_bgr(cv2.resize(scene.image, self._size))
        around = window * np.array([self._scale] * 4 + [1])
        self._learn_background(image, around)
        around[2:4] *= _CONTEXT_SIZE / _WINDOW_IN_CONTEXT[2:4]
        self._waiting.append((index, around, crop(image, around, _CONTEXT_SIZE)))
        return ready | self._release(shape, self._memory // 2)

    def _forget_background(self, scene: Scene) -> None:
        height, width = scene.image.shape[:2]
        self._scale = min(_BACKGROUND_SIDE / max(height, width), 1.0)
        self._size = max(round(width * self._scale), 1), max(round(height * self._scale), 1)
        self._background = np.zeros((*self._size[::-1], 3), np.float32)
        self._known = np.zeros(self._size[::-1], np.uint8)

    def _learn_background(self, image: np.ndarray, around: np.ndarray) -> None:
        clear = np.ones_like(self._known)
        half = around[2:4] * (1 + _WINDOW_ERROR) / 2
        cv2.rectangle(clear, (around[:2] - half).astype(int), (around[:2] + half).astype(int), 0, cv2.FILLED)
        cv2.accumulateWeighted(image, self._background, 1.0, cv2.subtract(clear, self._known))
        cv2.accumulateWeighted(image, self._background, 1 / self._memory, clear)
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
            if image is None:
                colours = (crop(context, _WINDOW_IN_CONTEXT, FIGURE_SIZE) * expected[..., None]).round()
                image = np.vstack([to_ycbcr420(colours.astype(np.uint8)), (255 * expected).round()])
            ready[index] = image
        return ready

    def _subtract(self, context: np.ndarray, around: np.ndarray) -> np.ndarray | None:
        """Return the figure that background subtraction finds in `context`, unless it is implausible."""
        mask = foreground_mask(context, crop(self._background, around, _CONTEXT_SIZE).astype(np.uint8))
        centred = mean_shift(mask, _WINDOW_IN_CONTEXT)
        left = max(round(centred[0] - centred[2] / 2), 0)
        height = mask[:, left : left + round(centred[2])].any(axis=1).sum()
        centred[2:4] *= np.clip(height / centred[3], 1 / (1 + _WINDOW_ERROR), 1 + _WINDOW_ERROR)
        silhouette = crop(mask * np.uint8(255), centred, FIGURE_SIZE)
        shift = np.abs(centred - _WINDOW_IN_CONTEXT)[:2] / _WINDOW_IN_CONTEXT[2:4]
        share = silhouette.mean() / 255
        if shift.max() > _WINDOW_ERROR or not _FOREGROUND_SHARE[0] < share < _FOREGROUND_SHARE[1]:
            return None
        return np.vstack([cut_out(context, mask, centred, FIGURE_SIZE), silhouette])
