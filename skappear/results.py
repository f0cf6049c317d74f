"""What the trackers report."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .geometry import Box

Status = Literal["visible", "occluded", "lost"]


def located_statuses(is_refined: bool) -> tuple[Status, ...]:
    """Return the statuses whose boxes are findings, not forecasts: refinement places the occluded."""
    return ("visible", "occluded") if is_refined else ("visible",)


@dataclass(frozen=True)
class Track:
    """A target in one frame.

    Attributes
    ----------
    box : (x, y, w, h)
        0-based. While the target is hidden this is the predicted box.
    angle : float
        Degrees by which the box is turned anticlockwise about its centre.
    status : {"visible", "occluded", "lost"}
        It is lost once it has been hidden for too long.
    confidence : float
        From 0 to 1; it falls as the target is covered.
    pose : int or None
        The view last learned, if the appearance model has views.
    id : int
        Which target this is, from 1.
    label : str, int or None
        Its class, if the detector gave one.
    detection : int or None
        The index of the detection that shows it in this frame, if there is one.
    shot : int
        How many cuts the video has had. No id passes from one shot to the next.
    signature : ndarray or None
        A unit vector that describes its appearance, by which `Tracks.refine` joins broken tracks.
    tentative : tuple of boxes
        In the frame in which a new tracklet is confirmed, its boxes in the frames just before, oldest
        first and one a frame. Otherwise empty.

    Examples
    --------
    >>> Track((10, 20, 30, 60), 0.0, "visible", 0.9, None, 1).box
    (10, 20, 30, 60)
    """

    box: Box
    angle: float
    status: Status
    confidence: float
    pose: int | None
    id: int
    label: str | int | None = None
    detection: int | None = None
    shot: int = 0
    signature: np.ndarray | None = field(default=None, repr=False, compare=False)
    tentative: tuple[Box, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class Identity:
    """Whose face a photo or a track shows.

    Attributes
    ----------
    label : a name, or None unless `status` is "known"
    probability : float
        Of that name; if "unknown", of a stranger; if "undecided", of whichever leads.
    pose : a pose's label, or None if nobody is enrolled
        The pose in the manifold of the likeliest person.
    status : {"known", "unknown", "undecided"}
    nearest : a name, or None if nobody is enrolled
        The enrolled person who matches best, even if this is a stranger.
    score : float or None
        That person's match score, which the threshold applies to.

    Examples
    --------
    >>> stranger = Identity(None, 0.98, None, "unknown", nearest="Ada", score=0.1)
    >>> stranger.label or stranger.status
    'unknown'
    """

    label: Any
    probability: float
    pose: Any
    status: Literal["known", "unknown", "undecided"]
    nearest: Any = None
    score: float | None = None
