"""Boxes, labels and trails drawn on frames."""

import functools
import math
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..geometry import as_frame, box_to_window, to_bgr
from ..io import Result, split_result

if TYPE_CHECKING:
    from ..recognition import Identity

Colour = tuple[int, int, int]

# BGR; light enough for black lettering.
_PALETTE: list[Colour] = [
    (60, 215, 255), (255, 200, 70), (200, 130, 255), (110, 235, 120), (70, 150, 255),
    (255, 160, 180), (210, 240, 110), (130, 130, 255), (90, 240, 210), (235, 220, 220),
]  # fmt: skip
_FONT = "fonts/ttf/DejaVuSans.ttf"
_SMALLEST_LETTERS, _LETTERS_A_SIDE = 12, 45
_INK = (20, 20, 20)
_SUBPIXEL_BITS = 3
_DASHES_A_SIDE = 4
_GHOST_GLOW = 70


def track_colour(track_id: int) -> Colour:
    """Return the BGR colour that a track has in videos and plots."""
    return _PALETTE[track_id % len(_PALETTE)]


class Overlay:
    """Draws each frame's results: a solid box while visible, a dashed one while hidden, and a trail.

    Parameters
    ----------
    trail : float
        How many seconds of each track's past to show.
    """

    def __init__(self, trail: float = 2.0) -> None:
        self.trail = trail
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}

    def draw(self, frame: np.ndarray, results: Iterable[Result], time: float) -> np.ndarray:
        """Return a BGR copy of `frame` with `results`: tracks, or pairs of a track and its identity."""
        image = to_bgr(as_frame(frame)).copy()
        pairs = [split_result(result) for result in results]
        self._trails = {track.id: self._trails.get(track.id, deque()) for track, _ in pairs}
        # Visible tracks go on top.
        for track, identity in sorted(pairs, key=lambda pair: pair[0].status == "visible"):
            colour, corners = track_colour(track.id), _corners(box_to_window(track.box, track.angle))
            label = _label(track.id, identity)
            if track.status != "lost":
                _draw_lines(image, [self._extend_trail(track.id, corners[2:].mean(axis=0), time)], colour)
                _draw_lines(image, _outline(corners, is_dashed=track.status != "visible"), colour)
            label = label if track.status == "visible" else f"{label} {track.status}"
            draw_label(image, label, corners.min(axis=0), colour)
        return image

    def _extend_trail(self, track_id: int, point: np.ndarray, time: float) -> np.ndarray:
        trail = self._trails[track_id]
        trail.append((time, point[0], point[1]))
        while trail[0][0] < time - self.trail:
            trail.popleft()
        return np.array(trail)[:, 1:]


def draw_label(image: np.ndarray, text: str, corner: Iterable[float], colour: Colour) -> None:
    """Write `text` on a tab of `colour` that stands on the point `corner`, moved to fit in the image."""
    size = max(_SMALLEST_LETTERS, round(math.sqrt(image.shape[0] * image.shape[1]) / _LETTERS_A_SIDE))
    tab = _tab(text, size, colour)[: image.shape[0], : image.shape[1]]
    height, width = tab.shape[:2]
    x, y = corner
    x, y = round(max(min(x - 1, image.shape[1] - width), 0)), round(min(max(y, height), image.shape[0]))
    image[y - height : y, x : x + width] = tab


@functools.lru_cache(maxsize=512)
def _tab(text: str, size: int, colour: Colour) -> np.ndarray:
    """Return `text` as a BGR image. OpenCV 4 draws ASCII only, so the letters are matplotlib's font."""
    import matplotlib

    font = ImageFont.truetype(Path(matplotlib.get_data_path(), _FONT), size)
    margin = size // 4
    tab = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, size + 2 * margin), colour)
    ImageDraw.Draw(tab).text((margin, tab.height / 2), text, _INK, font, anchor="lm")
    return np.asarray(tab)


def draw_figure(image: np.ndarray, figure: np.ndarray, window: np.ndarray, opacity: float = 0.85) -> None:
    """Lay a `figure` over an upright `window` of a BGR image, like a ghost.

    The figure is BGRA from 0 to 255, and black where it is transparent.
    """
    scale = window[2:4] / figure.shape[1::-1]
    warp = np.column_stack([np.diag(scale), window[:2] - window[2:4] / 2 + (scale - 1) / 2])
    layer = opacity * cv2.warpAffine(np.clip(figure, 0, 255).astype(np.float32), warp, image.shape[1::-1])
    alpha = layer[..., 3:] / 255
    image[:] = np.minimum((1 - alpha) * image + layer[..., :3] + _GHOST_GLOW * alpha, 255)


def _label(track_id: int, identity: "Identity | None") -> str:
    if identity is None or identity.status == "undecided":
        return f"#{track_id}"
    return str(identity.label) if identity.status == "known" else "unknown"


def _corners(window: np.ndarray) -> np.ndarray:
    """Return a window's corners, clockwise from the top left."""
    cos, sin = math.cos(math.radians(window[4])), math.sin(math.radians(window[4]))
    upright = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]) * window[2:4]
    return window[:2] + upright @ np.array([[cos, -sin], [sin, cos]])


def _outline(corners: np.ndarray, is_dashed: bool) -> list[np.ndarray]:
    ends = np.roll(corners, -1, axis=0)
    stops = np.linspace(corners, ends, 2 * _DASHES_A_SIDE if is_dashed else 2, axis=1)
    return list(stops.reshape(-1, 2, 2))


def _draw_lines(image: np.ndarray, lines: list[np.ndarray], colour: Colour) -> None:
    points = [np.rint((line - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines]
    thickness = max(1, round(min(image.shape[:2]) / 210))
    cv2.polylines(image, points, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
