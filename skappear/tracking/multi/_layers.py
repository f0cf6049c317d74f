"""Who is in front where templates collide (DAM section 5.1, figure 9)."""

import math

import numpy as np

from ...geometry import intersection
from .._parts import Scene
from ._detections import to_boxes
from ._member import Member

# Boxes that share less than this of either are not examined: a box's edges are mostly background.
_MIN_OVERLAP = 0.25
# Similarity credited to a target that the detector found, since it mostly finds the one in front.
_DETECTED_CREDIT = 0.2
# And to one whose feet are lower in the picture, by this share of a height or more.
_NEARER_CREDIT, _NEARER_HEIGHTS = 0.1, 0.1


def covered_shares(scene: Scene, members: list[Member]) -> np.ndarray:
    """Return how much of each member lies behind another.

    Of two that overlap, the one whose template is more likely in the overlap is in front.
    """
    covers = np.zeros(len(members))
    windows = {index: member.match.window for index, member in enumerate(members) if member.match}
    if len(windows) < 2:
        return covers
    boxes = to_boxes(np.array(list(windows.values())))
    shares = intersection(boxes[:, None], boxes) / (boxes[:, 2:3] * boxes[:, 3:4])
    colliding = np.argwhere(np.triu(np.maximum(shares, shares.T) > _MIN_OVERLAP, 1))
    for first, second in np.array(list(windows))[colliding].tolist():
        claims = [
            _claim(scene, members[one], windows[one], windows[other])
            for one, other in ((first, second), (second, first))
        ]
        front, rear = (first, second) if claims[0] >= claims[1] else (second, first)
        covers[rear] = max(covers[rear], members[rear].appearance.share_within(windows[rear], windows[front]))
    return covers


def _claim(scene: Scene, member: Member, window: np.ndarray, other: np.ndarray) -> float:
    # A newcomer's template was cut from these very pixels, so its likelihood proves nothing.
    if not member.target.id:
        return 0.0
    lower = (window[1] + window[3] / 2 - other[1] - other[3] / 2) / min(window[3], other[3])
    credit = _DETECTED_CREDIT * member.detected + _NEARER_CREDIT * math.tanh(lower / _NEARER_HEIGHTS)
    return member.appearance.similarity(scene, window, within=other) + credit
