"""Who is in front where templates collide (DAM section 5.1, figure 9)."""

import math

import numpy as np

from ..geometry import intersection
from ._detector_model import to_boxes
from ._parts import Scene
from ._tracklet import Tracklet
from .colour import ColourAppearance

# Boxes that share less than this of either are not examined: a box's edges are mostly background.
_MIN_OVERLAP = 0.25
# Similarity credited to a tracklet that was detected, as detectors mostly find the one in front. One whose
# feet are lower in the picture, or that was visible in the last frame, gets half as much.
_CREDIT = 0.2


def covered_shares(scene: Scene, tracklets: list[Tracklet], in_front: list[np.ndarray]) -> np.ndarray:
    """Return how much of each tracklet lies behind another, or behind one of the windows `in_front`.

    Of two that overlap, the one whose template is more likely in the overlap is in front.
    """
    covers = np.zeros(len(tracklets))
    found = [(index, each.match.window) for index, each in enumerate(tracklets) if each.match]
    windows = [window for _, window in found] + in_front
    if not found or len(windows) < 2:
        return covers
    boxes = to_boxes(windows)
    shares = intersection(boxes[:, None], boxes) / (boxes[:, 2:3] * boxes[:, 3:4])
    colliding = np.argwhere(np.maximum(shares, shares.T)[: len(found)] > _MIN_OVERLAP).tolist()
    for rear, front in (pair for pair in colliding if pair[0] < pair[1]):
        if front < len(found):
            claims = [
                _claim(scene, tracklets[found[one][0]], windows[one], windows[other])
                for one, other in ((rear, front), (front, rear))
            ]
            rear, front = (front, rear) if claims[0] >= claims[1] else (rear, front)
        index = found[rear][0]
        covers[index] = max(
            covers[index], _template(tracklets[index]).share_within(windows[rear], windows[front])
        )
    return covers


def _claim(scene: Scene, tracklet: Tracklet, window: np.ndarray, other: np.ndarray) -> float:
    # A newcomer's template was cut from these very pixels, so its likelihood proves nothing.
    if not tracklet.id and tracklet.evidence:
        return 0.0
    lower = (window[1] + window[3] / 2 - other[1] - other[3] / 2) / min(window[3], other[3])
    credit = _CREDIT * (
        (not tracklet.is_missed) + (math.tanh(10 * lower) + (tracklet.status == "visible")) / 2
    )
    return _template(tracklet).similarity(scene, window, within=other) + credit


def _template(tracklet: Tracklet) -> ColourAppearance:
    assert isinstance(tracklet.parts.appearance, ColourAppearance)
    return tracklet.parts.appearance
