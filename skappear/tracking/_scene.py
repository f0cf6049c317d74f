"""Turns frames into scenes: keeps the clock, measures how the camera moves, and knows a cut."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .._validation import check_time
from ..geometry import as_frame, to_bgr, to_grey
from ._cuts import Shot
from ._flow import FLOW_SIZE, GRID, View, fit_motion, follow, pyramid

# Width and height in pixels, whatever the frame's shape.
THUMBNAIL = (192, 144)
# In flow pixels over the last second or so. Less is noise.
_DEAD_BAND = 0.15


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
        self._motion = self._travel = self._owed = np.zeros(4)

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
        pixel = before[1] / FLOW_SIZE[0], before[0] / FLOW_SIZE[1]
        rows, likeness = follow(self._view or view, view)
        shot, cut = self._shot.after(view, likeness)
        weights = rows[:, 2]
        if ignore is not None:
            windows = np.reshape(ignore, (-1, 1, 5))
            weights[(np.abs(GRID * pixel - windows[..., :2]) < windows[..., 2:4] / 2).all(2).any(0)] *= 0.05
        motion, support = fit_motion(rows, weights, pixel[1] / pixel[0])
        motion *= support > 1 and not cut
        jerk = math.dist(motion[:2] * pixel, self._motion[:2] * pixel)
        moved = self._beyond_noise(motion, 0.0 if self._time is None else time - self._time)
        self._time, self._shape, self._view, self._motion = float(time), image.shape, view, motion
        self._shot = shot
        warp = _warp(moved, before, image.shape)
        return Scene(
            image, self._time, to_bgr(thumbnail), warp, jerk, not moved.any(), cut, before != image.shape
        )

    def _beyond_noise(self, motion: np.ndarray, seconds: float) -> np.ndarray:
        """Hold small motions back until they add up, as a slow pan's do and noise does not."""
        memory = math.exp(-seconds)
        travel, owed = memory * self._travel + motion, memory * self._owed + motion
        dx, dy, zoom, roll = travel.tolist()
        excess = (math.hypot(dx, dy) + math.hypot(zoom, roll) * FLOW_SIZE[0] / 3) / _DEAD_BAND
        self._travel, self._owed = travel / max(excess / 2, 1), owed * (excess < 1)
        return owed - self._owed


def _warp(motion: np.ndarray, before: tuple[int, ...], after: tuple[int, ...]) -> np.ndarray:
    dx, dy, zoom, roll = motion.tolist()
    height, width = before[:2]
    across = 1 + zoom, -roll, (dx / FLOW_SIZE[0] - zoom / 2) * width + roll * height / 2
    down = roll, 1 + zoom, (dy / FLOW_SIZE[1] - zoom / 2) * height - roll * width / 2
    return np.array([across, down]) * [[after[1] / width], [after[0] / height]]
