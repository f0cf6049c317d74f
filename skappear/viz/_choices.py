"""A frame to choose from: its detections numbered, and rulers along its edges."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from ..geometry import Box
from ..io import ANNOTATED, check_annotated_output
from ..results import Track
from ._overlay import Overlay, draw_label

_GRID_STEPS = (20, 50, 100, 200, 500, 1000, 2000)
_MOST_GRID_LINES = 13
_GRID_OPACITY = 0.25
_WHITE = (255, 255, 255)


def draw_choices(frame: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    """Return a copy of a frame with a grid, and boxes numbered from 1.

    Parameters
    ----------
    frame : uint8 ndarray of shape (h, w, 3)
    boxes : sequence of (x, y, w, h)

    Returns
    -------
    uint8 ndarray of shape (h, w, 3)
    """
    height, width = frame.shape[:2]
    step = next(step for step in _GRID_STEPS if max(width, height) <= _MOST_GRID_LINES * step)
    grid = frame.copy()
    grid[::step], grid[:, ::step] = _WHITE, _WHITE
    image = cv2.addWeighted(grid, _GRID_OPACITY, frame, 1 - _GRID_OPACITY, 0)
    for x in range(step, width - step // 2, step):
        draw_label(image, str(x), (x + 1, 0), _WHITE)
    for y in range(step, height, step):
        draw_label(image, str(y), (0, y), _WHITE)
    tracks = [Track(box, 0.0, "visible", 1.0, None, id) for id, box in enumerate(boxes, 1)]
    return Overlay().draw(image, tracks, 0.0)


def check_picture_output(path: Path) -> None:
    """Refuse any name but a PNG's or JPEG's, and any existing picture that `save_picture` did not write."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise ValueError(f"The picture's name ends in .png or .jpg; got {path}.")
    try:
        check_annotated_output(path)
    except FileExistsError:
        raise FileExistsError(
            f"{path} is another picture: choose another name, or delete it first."
        ) from None


def save_picture(path: Path, image: np.ndarray) -> None:
    """Save a BGR image, marked as annotated."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", ANNOTATED)
    Image.fromarray(image[..., ::-1]).save(path, pnginfo=notes, comment=ANNOTATED, quality=95)
