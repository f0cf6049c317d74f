"""Boxes, labels and trails drawn on frames."""

import functools
import math
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..geometry import as_frame, box_to_window, intersection, to_bgr
from ..io import Result, split_result
from ..results import Identity, Track

Colour = tuple[int, int, int]

# BGR; light enough for black lettering.
_PALETTE: list[Colour] = [
    (60, 215, 255), (255, 200, 70), (200, 130, 255), (110, 235, 120), (70, 150, 255),
    (255, 160, 180), (210, 240, 110), (130, 130, 255), (90, 240, 210), (235, 220, 220),
]  # fmt: skip
_FONT = "fonts/ttf/DejaVuSans.ttf"
_SMALLEST_LETTERS, _LETTERS_A_SIDE = 12, 45
# With more tracks than this, labels are brief, and their letters at most a quarter of their box's height.
_MOST_IN_FULL, _BOX_IN_LETTERS, _LETTER_STEP = 4, 4, 4
_INK, _WHITE = (20, 20, 20), (255, 255, 255)
_ARROWS = {"down": "↓", "up": "↑", "right": "→", "left": "←"}
# OpenCV's fixed-point coordinates overflow not far beyond this.
_FARTHEST = 1e7
_SUBPIXEL_BITS = 3
_DASHES_A_SIDE = 4


def track_colour(track_id: int) -> Colour:
    """Return the BGR colour that a track has in videos and plots."""
    return _PALETTE[track_id % len(_PALETTE)]


class Overlay:
    """Draws each frame's results: a solid box while visible, a dashed one while hidden, and a trail.

    Parameters
    ----------
    trail : float
        How many seconds of each track's past to show.
    classes : bool
        Whether a label has its track's class.

    Examples
    --------
    >>> track = Track((10, 20, 30, 60), 0.0, "visible", 0.9, None, 1)
    >>> Overlay().draw(np.zeros((120, 160), np.uint8), [track], time=0.0).shape
    (120, 160, 3)
    """

    def __init__(self, trail: float = 2.0, classes: bool = True) -> None:
        self.trail, self.classes = trail, classes
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}
        self._places: dict[int, int] = {}

    def draw(self, frame: np.ndarray, results: Iterable[Result], time: float) -> np.ndarray:
        """Return a copy of a frame with its results drawn on it.

        Parameters
        ----------
        frame : image
        results : iterable of Track, or of (Track, Identity)
        time : float
            In seconds.

        Returns
        -------
        uint8 ndarray of shape (h, w, 3)
        """
        image = to_bgr(as_frame(frame)).copy()
        pairs = [split_result(result) for result in results]
        self._trails = {track.id: self._trails.get(track.id, deque()) for track, _ in pairs}
        self._places = {track.id: self._places.get(track.id, 0) for track, _ in pairs}
        # Visible tracks go on top, and labels on top of every line.
        pairs.sort(key=lambda pair: pair[0].status == "visible")
        outlines = [_corners(box_to_window(track.box, track.angle)) for track, _ in pairs]
        for (track, _), corners in zip(pairs, outlines, strict=True):
            if track.status != "lost":
                colour = track_colour(track.id)
                _draw_lines(image, [self._extend_trail(track.id, corners[2:].mean(axis=0), time)], colour)
                _draw_lines(image, _outline(corners, is_dashed=track.status != "visible"), colour)
        self._draw_labels(image, pairs[::-1], outlines[::-1])
        return image

    def _draw_labels(
        self, image: np.ndarray, pairs: list[tuple[Track, Identity | None]], outlines: list[np.ndarray]
    ) -> None:
        """Give each label in turn the place by its box where it covers least of those before it."""
        is_crowd, size = len(pairs) > _MOST_IN_FULL, _letter_size(image)
        taken, tabs = np.zeros((len(pairs), 4)), []
        for at, ((track, identity), corners) in enumerate(zip(pairs, outlines, strict=True)):
            # Letters suit the box, in steps so that they do not pulse. In a crowd, dashes say "occluded".
            letters = max(
                _SMALLEST_LETTERS,
                min(size, _LETTER_STEP * int(track.box[3] / _BOX_IN_LETTERS / _LETTER_STEP)),
            )
            is_plain = track.status == "visible" or (is_crowd and track.status == "occluded")
            text = _label(track, identity, self.classes) + ("" if is_plain else f" {track.status}")
            tabs.append(_tab(text, letters if is_crowd else size, track_colour(track.id)))
            (left, top), bottom, height = corners.min(axis=0), corners[:, 1].max(), len(tabs[-1])
            rows = (top, top + height, bottom + height, bottom, top + 2 * height, top - height)
            places = np.array([_place(image, tabs[-1], (left, row)) for row in rows])
            covered = intersection(places[:, None], taken[:at]).sum(axis=1)
            # A label goes back to the top as soon as it can, and otherwise keeps still.
            if not covered[0] or covered[self._places[track.id]]:
                self._places[track.id] = int(covered.argmin())
            taken[at] = places[self._places[track.id]]
        for tab, place in zip(tabs[::-1], taken[::-1].astype(int), strict=True):
            _paste(image, tab, place)

    def _extend_trail(self, track_id: int, point: np.ndarray, time: float) -> np.ndarray:
        trail = self._trails[track_id]
        trail.append((time, point[0], point[1]))
        while trail[0][0] < time - self.trail:
            trail.popleft()
        return np.array(trail)[:, 1:]


def draw_label(image: np.ndarray, text: str, corner: Iterable[float], colour: Colour) -> None:
    """Write `text` on a tab of `colour` that stands on the point `corner`, moved to fit in the image.

    Parameters
    ----------
    image : uint8 ndarray of shape (h, w, 3)
        It is changed in place.
    text : str
    corner : (x, y)
    colour : (b, g, r)
    """
    tab = _tab(text, _letter_size(image), colour)
    _paste(image, tab, _place(image, tab, corner))


def draw_line(image: np.ndarray, ends: np.ndarray, counts: Mapping[str, int]) -> None:
    """Draw a counting line between two points, with the crossings in each direction by its first end."""
    _draw_marking(image, ends)
    draw_label(image, "   ".join(f"{_ARROWS[way]} {n}" for way, n in counts.items()), ends[0], _WHITE)


def draw_zone(image: np.ndarray, corners: np.ndarray) -> None:
    """Draw the outline of a polygon."""
    _draw_marking(image, np.vstack([corners, corners[:1]]))


def _draw_marking(image: np.ndarray, points: np.ndarray) -> None:
    """Draw white on black, which shows on any ground and is no track's colour."""
    for colour, weight in ((_INK, 3), (_WHITE, 1)):
        _draw_lines(image, [np.clip(points, -_FARTHEST, _FARTHEST)], colour, weight)


def _letter_size(image: np.ndarray) -> int:
    return max(_SMALLEST_LETTERS, round(math.sqrt(image.shape[0] * image.shape[1]) / _LETTERS_A_SIDE))


def _place(image: np.ndarray, tab: np.ndarray, corner: Iterable[float]) -> tuple[int, int, int, int]:
    """Return the box of a tab that stands on `corner`, moved and cut to fit in the image."""
    (x, y), height, width = corner, min(len(tab), len(image)), min(tab.shape[1], image.shape[1])
    left, bottom = round(max(min(x - 1, image.shape[1] - width), 0)), round(min(max(y, height), len(image)))
    return left, bottom - height, width, height


def _paste(image: np.ndarray, tab: np.ndarray, place: Iterable[int]) -> None:
    x, y, width, height = place
    image[y : y + height, x : x + width] = tab[:height, :width]


@functools.lru_cache(maxsize=512)
def _tab(text: str, size: int, colour: Colour) -> np.ndarray:
    """Return `text` as a BGR image. OpenCV 4 draws ASCII only, so the letters are matplotlib's font."""
    import matplotlib

    font = ImageFont.truetype(Path(matplotlib.get_data_path(), _FONT), size)
    margin = size // 4
    tab = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, size + 2 * margin), colour)
    ImageDraw.Draw(tab).text((margin, tab.height / 2), text, _INK, font, anchor="lm")
    return np.asarray(tab)


def _label(track: Track, identity: Identity | None, has_class: bool) -> str:
    if identity is None or identity.status == "undecided":
        return f"{track.label} #{track.id}" if has_class and track.label is not None else f"#{track.id}"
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


def _draw_lines(image: np.ndarray, lines: list[np.ndarray], colour: Colour, weight: int = 1) -> None:
    points = [np.rint((line - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines]
    thickness = weight * max(1, round(min(image.shape[:2]) / 210))
    cv2.polylines(image, points, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
