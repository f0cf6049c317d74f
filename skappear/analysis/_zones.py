"""Where a box stands, and whether that is in a polygon."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Anchor = Literal["centre", "feet"]

_ANCHORS = {"centre": (0.5, 0.5), "center": (0.5, 0.5), "feet": (0.5, 1.0)}


def anchor_points(boxes: np.ndarray, anchor: Anchor) -> np.ndarray:
    """Return the centre of each box ``(n, 4)``, or the middle of its lower edge."""
    if anchor not in _ANCHORS:
        raise ValueError(f"The anchor is 'centre' or 'feet'; got {anchor!r}.")
    return boxes[:, :2] + boxes[:, 2:] * _ANCHORS[anchor]


def as_points(points: ArrayLike, rule: str) -> np.ndarray:
    """Return pairs of x and y, flat or nested, as ``(n, 2)``; `rule` says what was wanted otherwise."""
    try:
        array = np.asarray(points, dtype=float)
    except (TypeError, ValueError):
        array = np.array([np.nan])
    if array.size % 2 or (array.ndim > 1 and array.shape[-1] != 2) or not np.isfinite(array).all():
        raise ValueError(f"{rule}; got {points!r}.")
    return array.reshape(-1, 2)


class Zone:
    """A polygon, which may be concave.

    Parameters
    ----------
    polygon : array-like of shape (n, 2)
        Three or more corners in order, in pixels.
    anchor : {"centre", "feet"}
        The point of a box that must be inside.
    """

    def __init__(self, polygon: ArrayLike, anchor: Anchor = "centre") -> None:
        rule = "A polygon is three or more corners (x, y) that enclose an area"
        self.corners, self.anchor = as_points(polygon, rule), anchor
        if len(self.corners) < 3 or np.linalg.matrix_rank(self.corners - self.corners[0]) < 2:
            raise ValueError(f"{rule}; got {polygon!r}.")

    def contains(self, boxes: np.ndarray) -> np.ndarray:
        """Return whether each of `boxes` ``(n, 4)`` is inside."""
        from matplotlib.path import Path

        return Path(self.corners).contains_points(anchor_points(boxes, self.anchor))
