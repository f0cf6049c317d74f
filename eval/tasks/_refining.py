"""Scoring any tracker's results after `Tracks.refine`."""

from typing import Any

import numpy as np

from skappear import Track, Tracks


def as_track(answer: Any, id: int, box: Any, is_visible: bool) -> Track:
    """Return `answer` if it is one of ours, and otherwise a track with what a peer has said."""
    if isinstance(answer, Track):
        return answer
    x, y, w, h = map(float, box)
    is_visible = is_visible and bool(np.isfinite([x, y, w, h]).all()) and min(w, h) > 0
    return Track((x, y, w, h), 0.0, "visible" if is_visible else "occluded", 1.0, None, id)


def located_rows(tracks: Tracks) -> np.ndarray:
    """Return the rows ``(frame, id, x, y, w, h)`` that are scored."""
    return np.column_stack([tracks.frame, tracks.id, tracks.box])[tracks.is_located]
