"""What the scene looked like a moment ago, by which a view is known for something that is not the target."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..._kernel import kernel
from .._parts import Scene
from ._area import Grid

# The keyframe is between one and two of these seconds old.
_INTERVAL = 0.55
# In pixels, of a keyframe, and in cells, of the square of it that a view is sought in.
_LONGEST_SIDE, _SIDE = 1280, 24
# A pixel has surely changed if it differs by this many grey levels, summed over the channels.
_FULL_CHANGE = 60


@dataclass
class Keyframe:
    """A reduced copy of a frame. `warp` takes the latest frame's background to it."""

    time: float
    image: np.ndarray
    thumbnail: np.ndarray
    warp: np.ndarray
    target: np.ndarray | None = None


class Keyframes:
    """Keeps one keyframe to compare with, and the next while it ages."""

    def __init__(self, scene: Scene, window: np.ndarray) -> None:
        self._old = self._new = _keyframe(scene)
        self.learn(scene, window)

    def carry(self, scene: Scene) -> None:
        """Note the camera's motion, which must be done in every frame."""
        if scene.resized or not scene.is_still:
            back = np.vstack([cv2.invertAffineTransform(scene.warp), (0, 0, 1)])
            self._old.warp, self._new.warp = self._old.warp @ back, self._new.warp @ back

    def watch(self, scene: Scene) -> None:
        """Keep this frame if one is due."""
        if scene.time - self._new.time >= _INTERVAL:
            self._old, self._new = self._new, _keyframe(scene)

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        """Note that the target is in `window`."""
        if self._new.time == scene.time:
            self._new.target = _then(self._new, scene, window)

    def moved(self, scene: Scene) -> np.ndarray:
        """Return from 0 to 1 how far each thumbnail pixel is neither background nor fixed in the picture."""
        key, size = self._old, scene.thumbnail.shape[1::-1]
        warp = key.warp * [*np.divide(scene.image.shape[1::-1], size), 1]
        warp *= np.divide(size, key.image.shape[1::-1])[:, None]
        carried = cv2.warpAffine(key.thumbnail, warp, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        changes = [cv2.absdiff(each, scene.thumbnail) for each in (carried, key.thumbnail)]
        least = np.minimum(*(cv2.transform(each, np.ones((1, 3))) for each in changes))
        return np.minimum(least * np.float32(1 / _FULL_CHANGE), 1)

    def distance(
        self, scene: Scene, window: np.ndarray, view: np.ndarray, grid: Grid, level: np.ndarray
    ) -> float:
        """Return the least squared distance from `view` to anything near `window` but the target."""
        key, then = self._old, _then(self._old, scene, window)
        cells, target = grid.see(key.image, then, level, (_SIDE, _SIDE)), np.array([np.inf, 0, 1, 1])
        if key.target is not None:
            apart = 0.6 * np.maximum(key.target[2:4], then[2:4])
            target = np.concatenate([key.target[:2] - then[:2], apart]) * np.tile(grid.target / then[2:4], 2)
        return _least_distance(cells, view, grid.weights, target)


def _keyframe(scene: Scene) -> Keyframe:
    scale = min(_LONGEST_SIDE / max(scene.image.shape), 1)
    size = [max(round(scale * side), 1) for side in scene.image.shape[1::-1]]
    return Keyframe(scene.time, cv2.resize(scene.image, size), scene.thumbnail, scale * np.eye(2, 3))


def _then(key: Keyframe, scene: Scene, window: np.ndarray) -> np.ndarray:
    """The camera's zoom is left out, since it is measured too poorly to change a view by."""
    scale = key.image.shape[1] / scene.image.shape[1]
    return np.concatenate([key.warp @ (*window[:2], 1), scale * window[2:4], window[4:]])


@kernel
def _least_distance(cells: np.ndarray, view: np.ndarray, weights: np.ndarray, target: np.ndarray) -> float:
    """Slide `view` over a square of `cells`, outside the ellipse `target`: its offset and its radii."""
    (channels, rows, columns), side = view.shape, cells.shape[1]
    # Whole rows are summed as one run, which vectorises; the places that wrap round are then passed over.
    sums = np.zeros((side - rows) * side + side - columns + 1, np.float32)
    for k in range(channels):
        plane = cells[k].ravel()
        for r in range(rows):
            for c in range(columns):
                shifted = plane[r * side + c :]
                weight, value = weights[r, c], view[k, r, c]
                for i in range(len(sums) * (weight > 0)):
                    sums[i] += weight * (shifted[i] - value) ** 2
    least = np.inf
    for r in range(side - rows + 1):
        for c in range(side - columns + 1):
            across, down = c - (side - columns) / 2 - target[0], r - (side - rows) / 2 - target[1]
            if (across / target[2]) ** 2 + (down / target[3]) ** 2 > 1:
                least = min(least, sums[r * side + c])
    return least
