"""Turns frames into scenes: keeps the clock, measures how the camera moves, and knows a cut."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .._validation import check_time
from ..geometry import as_frame, to_bgr, to_grey
from ._cuts import Shot
from ._flow import FLOW_SIZE, GRID, View, add_travel, discount, fit_motion, follow, pyramid

# Width and height in pixels, whatever the frame's shape.
THUMBNAIL = (192, 144)
# The camera comes to rest when this share of the picture's corners does, since people may fill the rest.
# It stays so down to half of that.
_STILL_SHARE = 0.3
# In patches with strong corners.
_LEAST_SUPPORT = 0.5


@dataclass(frozen=True)
class Scene:
    """One frame, shared by every target in it.

    `image` is uint8, grey or BGR, and may be the caller's buffer: copy whatever must outlive the frame.
    `time` is in seconds. `thumbnail` is the image in BGR at the size `THUMBNAIL`, for work whose cost must
    not grow with the frame.

    `warp` ``(2, 3)`` takes the background from the previous frame's pixels to this one's: the camera's shift,
    zoom and roll, none of which there is if it `is_still`, and the stretch if the frame was `resized`. `jerk`
    is the doubt about the shift, in pixels. `cut` is true once for each new shot.
    """

    image: np.ndarray
    time: float
    thumbnail: np.ndarray
    warp: np.ndarray
    jerk: float
    is_still: bool
    cut: bool
    resized: bool

    def carry(self, window: np.ndarray) -> np.ndarray:
        """Return where a `window` on the previous frame's background is now."""
        (xx, xy, dx), (yx, yy, dy) = self.warp.tolist()
        x, y, w, h, angle = window.tolist()
        w, h = w * math.hypot(xx, xy), h * math.hypot(yx, yy)
        angle += math.degrees(math.atan2(xy, xx))
        return np.array([xx * x + xy * y + dx, yx * x + yy * y + dy, w, h, angle])


class Camera:
    """Follows the background in a thumbnail, at one cost for any frame size.

    `see` replaces attributes and changes nothing inside them, so a shallow copy is independent.
    """

    def __init__(self, frame_rate: float) -> None:
        self.frame_rate = frame_rate
        self._time: float | None = None
        self._shape: tuple[int, ...] = ()
        self._view: View = ()
        self._shot = Shot()
        self._shift, self._is_still = np.zeros(2), True
        self._travel = self._owed = np.zeros(GRID.shape)

    def see(self, frame: ArrayLike, time: float | None = None, ignore: ArrayLike | None = None) -> Scene:
        """Return the next scene. A bad frame or time raises before anything changes.

        `ignore` holds the windows ``(n, 5)`` of known targets in the previous frame.
        """
        image = as_frame(frame)
        if time is None:
            time = 0.0 if self._time is None else self._time + 1 / self.frame_rate
        check_time(time, self._time)
        before = self._shape or image.shape
        image = to_grey(image) if len(before) == 2 else to_bgr(image)
        thumbnail = cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_LINEAR)
        view = pyramid(to_grey(thumbnail))
        pixel = np.divide(before[1::-1], FLOW_SIZE)
        patches, likeness = follow(self._view or view, view, guess=tuple((self._shift / pixel).tolist()))
        if ignore is not None:
            discount(patches, np.asarray(ignore, dtype=float).reshape(-1, 5)[:, :4] / np.tile(pixel, 2))
        motion, doubt = self._measure(patches, time - (time if self._time is None else self._time), pixel)
        shot, cut = self._shot.after(view, likeness, complex(*motion[:2]))
        if cut:
            self._travel = self._owed = np.zeros(GRID.shape)
            self._is_still, motion, doubt = False, np.zeros(4), 0.0
        shift = motion[:2] * pixel
        jerk = max(math.dist(shift, self._shift), doubt)
        self._time, self._shape = float(time), image.shape
        self._view, self._shot, self._shift = view, shot, shift
        warp, resized = _warp(motion, before, image.shape), before != image.shape
        return Scene(image, self._time, to_bgr(thumbnail), warp, jerk, self._is_still, cut, resized)

    def _measure(self, patches: np.ndarray, seconds: float, pixel: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the camera's motion, and the doubt in pixels if it could not be measured.

        While the camera seems still, flow is held back until it adds up, as a slow pan's does.
        """
        memory = math.exp(-seconds)
        self._travel, still, moving = add_travel(self._travel, patches, memory)
        if still + moving > _LEAST_SUPPORT:
            self._is_still = still / (still + moving) > _STILL_SHARE / (1 + self._is_still)
        patches[:, :2] += memory * self._owed
        self._owed = patches[:, :2] * self._is_still
        motion, support = (np.zeros(4), still) if self._is_still else fit_motion(patches, pixel[1] / pixel[0])
        if support > _LEAST_SUPPORT:
            return motion, 0.0
        coasting = np.r_[self._shift / pixel / 2, 0, 0] * (not self._is_still)
        return coasting, math.hypot(*self._shift) + pixel[0]


def _warp(motion: np.ndarray, before: tuple[int, ...], after: tuple[int, ...]) -> np.ndarray:
    dx, dy, zoom, roll = motion.tolist()
    height, width = before[:2]
    across = 1 + zoom, -roll, (dx / FLOW_SIZE[0] - zoom / 2) * width + roll * height / 2
    down = roll, 1 + zoom, (dy / FLOW_SIZE[1] - zoom / 2) * height - roll * width / 2
    return np.array([across, down]) * [[after[1] / width], [after[0] / height]]
