"""Cartoon heads that turn: a painted map of the face, wrapped round a lit ellipsoid."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ._scenery import as_pixels, fill, mottle, oval

ASPECT = 0.8

_HAIR_COLOURS = np.array([(30, 30, 35), (35, 60, 100), (85, 160, 200), (40, 75, 160), (165, 165, 170)])
_EYE_COLOURS = np.array([(30, 50, 80), (140, 105, 60), (70, 110, 70)])
_DARK = (35, 30, 32)
# The map has a pixel for each degree of longitude and latitude, with the nose in the middle.
_MAP_SIZE, _MAP_CENTRE = (360, 180), np.array([180, 90])


class Head:
    """The looks of one `person`, which depend on that number alone."""

    def __init__(self, person: int) -> None:
        rng = np.random.default_rng([person, 2005])
        self.shirt = rng.uniform(40, 170, 3)
        self.skin = rng.uniform(0.62, 1.05) * np.array([160, 188, 236]) - rng.uniform(0, 14, 3)
        self._hair = _HAIR_COLOURS[person % len(_HAIR_COLOURS)] * rng.uniform(0.8, 1.1)
        self._map = as_pixels(self.skin * (1 + 0.025 * mottle(_MAP_SIZE, (14, 14), rng)))
        self._paint_mouth_and_nose(rng, has_beard=person % 3 == 1)
        self._paint_eyes(rng, has_glasses=person % 4 == 2)
        self._paint_hair(rng)
        self._map = cv2.GaussianBlur(self._map, (0, 0), 0.8)

    def draw(self, frame: np.ndarray, box: np.ndarray, pan: float, tilt: float, light: float) -> None:
        """Draw the head in `box`, turned right by `pan` and up by `tilt` degrees, lit from -1 (left) to 1."""
        centre, radii = box[:2] + box[2:] / 2, box[2:] / 2
        fill(frame, oval(centre + radii * (0, 2.5), radii * (2.2, 1.35)), self.shirt)
        fill(frame, oval(centre + radii * (0, 0.85), radii * (0.5, 0.55)), 0.72 * self.skin)
        left, top = np.maximum(box[:2], 0).astype(int)
        area = frame[top : int(box[1] + box[3]) + 1, left : int(box[0] + box[2]) + 1]
        rows, columns = np.indices(area.shape[:2]) + 0.5
        y = (rows + top - centre[1]) / radii[1]
        x = (columns + left - centre[0]) / radii[0] * (1 + 0.16 * np.maximum(y, 0) ** 2)  # A narrower jaw.
        z = np.sqrt(np.maximum(1 - x**2 - y**2, 0))
        shade = 0.66 + 0.36 * z + 0.16 * light * x - 0.08 * y
        colours = self._look_up(x, y, z, np.radians(pan), np.radians(tilt)) * shade[..., None]
        opacity = np.clip((1 - np.hypot(x, y)) * radii[0], 0, 1)[..., None]
        area[:] = as_pixels(opacity * colours + (1 - opacity) * area)

    def _look_up(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, pan: float, tilt: float) -> np.ndarray:
        x, z = x * np.cos(pan) - z * np.sin(pan), x * np.sin(pan) + z * np.cos(pan)
        y, z = y * np.cos(tilt) + z * np.sin(tilt), z * np.cos(tilt) - y * np.sin(tilt)
        degrees = np.degrees(np.dstack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))]))
        places = (degrees + _MAP_CENTRE - 0.5).astype(np.float32)
        return cv2.remap(
            self._map, places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )

    def _paint_pair(self, points: ArrayLike, colour: ArrayLike) -> None:
        for side in (-1, 1):
            fill(self._map, _MAP_CENTRE + np.asarray(points) * (side, 1), colour)

    def _paint_mouth_and_nose(self, rng: np.random.Generator, has_beard: bool) -> None:
        mouth, width, nose = rng.uniform(30, 38), rng.uniform(15, 27), rng.uniform(12, 20)
        if has_beard:
            self._paint_pair(oval((0, 62), (rng.uniform(40, 85), 66 - mouth + 6)), self._hair)
        lips = oval((0, mouth), (width, rng.uniform(3, 5.5)))
        teeth = oval((0, mouth - 0.5), (width - 4, rng.uniform(0.6, 2)))
        for outline, colour in ((lips, self.skin * (0.66, 0.6, 0.85)), (teeth, (215, 220, 225))):
            outline[:, 1] -= 6 * (outline[:, 0] / width) ** 2  # A smile.
            self._paint_pair(outline, colour)
        wing = rng.uniform(7, 13)
        self._paint_pair([(0, -8), (4, -8), (wing, nose), (0, nose + 3)], 0.86 * self.skin)
        self._paint_pair([(0, -10), (2, -8), (wing / 2, nose - 3), (0, nose - 1)], 1.04 * self.skin)
        self._paint_pair(oval((wing / 2, nose), (2.8, 1.5)), 0.42 * self.skin)

    def _paint_eyes(self, rng: np.random.Generator, has_glasses: bool) -> None:
        x, y, size = rng.uniform(20, 29), rng.uniform(-12, -4), rng.uniform((8, 3.2), (12, 5.2))
        if has_glasses:
            self._paint_pair([(0, y - 3), (88, y - 3), (88, y - 1), (0, y - 1)], _DARK)
            self._paint_pair(oval((x, y), (18, 11.5)), _DARK)
        self._paint_pair(oval((x, y), (15.5, 9.5)), 0.88 * self.skin)
        self._paint_pair(oval((x, y - 1), size + 1), 0.3 * self.skin)
        self._paint_pair(oval((x, y), size), (232, 235, 238))
        self._paint_pair(oval((x, y), size[1] * np.array([1.3, 1])), rng.choice(_EYE_COLOURS))
        self._paint_pair(oval((x, y), (2.6, 2)), _DARK)
        brow, slant, thickness = y - rng.uniform(9, 14), rng.uniform(-3, 1.5), rng.uniform(2, 5.5)
        arch = np.array([(x - 13, brow + slant), (x, brow - 2), (x + 14, brow - slant + 1)])
        self._paint_pair(np.vstack([arch, arch[::-1] - (0, thickness)]), 0.55 * self._hair)

    def _paint_hair(self, rng: np.random.Generator) -> None:
        longitude, latitude = np.meshgrid(np.arange(-180, 180), np.arange(-90, 90))
        fringe = rng.uniform(-52, -30) + rng.uniform(-0.25, 0.25) * longitude + 2 * np.sin(longitude / 4)
        sides = np.clip((np.abs(longitude) - rng.uniform(45, 70)) / 30, 0, 1) ** 2
        is_hair = latitude < fringe + sides * (rng.uniform(0, 70) - fringe)
        self._map[is_hair] = as_pixels(self._hair * (1 + 0.1 * mottle(_MAP_SIZE, (3, 30), rng)))[is_hair]
        self._paint_pair(oval((92, 2), (8, 13)), 0.92 * self.skin)
        self._paint_pair(oval((91, 2), (4, 8)), 0.7 * self.skin)
