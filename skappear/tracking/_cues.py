"""What the association model is told. Every cue is free of units, and zero is neutral."""

import math
from typing import NamedTuple

import numpy as np

from .._kernel import kernel

# A detection's standard errors, as shares of its size: of the centre, and of the height.
_DETECTION_ERROR = 0.12
# Degrees of freedom of the errors' Student distributions: people turn back, and detectors slip.
_TAILS = 4.0


class Pair(NamedTuple):
    """A tracklet and a candidate.

    Attributes
    ----------
    distance, misfit : minus the log density of the centre's and the height's error from the forecast.
    uncertainty : the log of that centre's variance.
    remoteness, rise : the log of one plus the distance in target sizes, and of its vertical part.
    overlap : intersection over union with the forecast.
    likeness : of their signatures, from 0 for what others usually reach to 1; `striking` is its top quarter.
    familiarity : the log of that similarity over what the tracklet's own candidates usually reach.
    hidden, absence : whether the tracklet is hidden, and the log of one plus the seconds.
    tentative, departed : whether it has no id yet, and whether it was seen to leave the frame.
    score, inside : the detector's score, and the share of the candidate's surroundings in the frame.
    established : whether the candidate is itself a tracklet, with the signature of several views.
    """

    distance: float
    misfit: float
    uncertainty: float
    remoteness: float
    rise: float
    overlap: float
    likeness: float
    striking: float
    familiarity: float
    hidden: float
    absence: float
    tentative: float
    departed: float
    score: float
    inside: float
    established: float


class Carry(NamedTuple):
    """A tracklet and the place that its pixels found, with no detection.

    Attributes
    ----------
    similarity : the colour template's confidence.
    missed, missed_for : whether the detector's last run missed it, and the log of one plus the seconds.
    history : the log of the seconds for which it has been detected.
    score : its recent detections' mean score.
    inside : the share of it that is in the frame.
    """

    similarity: float
    missed: float
    missed_for: float
    history: float
    score: float
    inside: float


class Looks(NamedTuple):
    """How much a candidate looks like a pinned target.

    Attributes
    ----------
    match, colour : the logs of the correlation filter's and the colour posterior's scores over the usual.
    manifold : the share of the view that the pose manifold explains, less the usual share.
    odd_match, odd_colour, odd_manifold : the log of one plus each one's fall, in usual spreads.
    gait : the correlation with the view that the gait forecasts.
    movement : the log of the share of foreground over the usual.
    subtracted : whether there is a foreground to judge by, and a still camera.
    verified, surprise : the verifier's log odds over 7, and how far that is below the target's usual.
    agreement, proposed : the overlap with the verifier's box, less the usual; or that it is that box.
    fresh : whether the verifier has looked here in this frame.
    rival : the filter's score for the best other candidate, over this one's.
    contrast : how well colour usually separates the target from its surroundings.
    rigidity : the correlation with the first view, less one half.
    novelty, change : the log of the view's distance from the likest other thing in a keyframe, over its
        distance from the pose manifold, and over its own variance.
    """

    match: float = 0.0
    colour: float = 0.0
    manifold: float = 0.0
    odd_match: float = 0.0
    odd_colour: float = 0.0
    odd_manifold: float = 0.0
    gait: float = 0.0
    movement: float = 0.0
    subtracted: float = 0.0
    verified: float = 0.0
    surprise: float = 0.0
    agreement: float = 0.0
    proposed: float = 0.0
    fresh: float = 0.0
    rival: float = 0.0
    contrast: float = 0.0
    rigidity: float = 0.0
    novelty: float = 0.0
    change: float = 0.0


class History(NamedTuple):
    """The past of the tracklet that a candidate continues, as it bears on a pinned target.

    Attributes
    ----------
    origin, heading : `Pair.distance` where it first appeared, and its velocity along the target's.
    mean_verified, mean_novelty : those `Looks` of it over the last second.
    bystander : for how much of half a second it was in sight beside the target, and so is someone else.
    claim : that, times how much better its signature fits the candidate than the target's does.
    impostor : the best `Pair.likeness` that others have lately reached.
    crowded_origin : that times `origin`, since place matters most among look-alikes.
    clutter : the log odds that other places have lately reached, less the usual, times `Pair.absence`. Where
        much resembles the target, a long search is sure to find something.
    """

    origin: float
    heading: float
    mean_verified: float
    mean_novelty: float
    bystander: float
    claim: float
    impostor: float
    crowded_origin: float
    clutter: float


class Course(NamedTuple):
    """How a candidate fits a pinned target's way of moving.

    Attributes
    ----------
    nearest : the log of one plus its distance in sizes from the forecast or the last sighting.
    swerve, resized : in logs, its drift from the forecasts over the usual, and its change of area.
    steady : from 0 to 1, how well the target keeps to its forecasts.
    steady_distance, steady_origin, steady_heading, steady_misfit : that times those cues, which say little
        otherwise.
    still_distance, moving_rival : those cues if `Looks.subtracted`, and if not. A moving camera spoils the
        forecast, which leaves looks to decide.
    """

    nearest: float
    swerve: float
    resized: float
    steady: float
    steady_distance: float
    steady_origin: float
    steady_heading: float
    steady_misfit: float
    still_distance: float
    moving_rival: float


class Shift(NamedTuple):
    """Estimates of how far a box's centre is off along one axis, in box sides.

    Attributes
    ----------
    verifier, verifier_mean : the verifier's latest box, and its running mean.
    forecast : the motion model's.
    first : the Gauss-Newton step that aligns the view with the first one.
    colour : how much more target-coloured the band round one edge is than that round the other.
    """

    verifier: float
    verifier_mean: float
    forecast: float
    first: float
    colour: float


class Stretch(NamedTuple):
    """Estimates of how wrong a box's scale or its aspect is, in logs.

    Attributes
    ----------
    first : the Gauss-Newton step that aligns the view with the first one.
    inner, outer : how target-coloured the bands inside and outside the edges are, against the first frame.
    verifier, verifier_mean : its latest box, and their running mean.
    probe : the top of the parabola through the filter's scores a step either way, if they were tried.
    spring : the way back to the first box's aspect.
    slimming : a constant for people, whose swinging limbs widen any box that follows them.
    """

    first: float
    inner: float
    outer: float
    verifier: float
    verifier_mean: float
    probe: float
    spring: float
    slimming: float


class Gates(NamedTuple):
    """What decides how far each estimate counts, from 0 to 1. They come from `Looks`."""

    rigid: float
    changed: float
    mismatch: float
    contrast: float
    verified: float


def _gated(evidence: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{name} x {gate}" for name in evidence for gate in Gates._fields)


_PINNED = {
    **dict.fromkeys(("follow", "return"), Pair._fields + Looks._fields + History._fields + Course._fields),
    "shift": _gated(Shift._fields),
    "scale": _gated(Stretch._fields),
    "aspect": _gated(Stretch._fields),
}
# The inputs of each of the association model's parts.
CUES = {
    "detection": Pair._fields + tuple(f"{name} if gone" for name in Pair._fields),
    "carry": Carry._fields,
    **_PINNED,
    **{f"verified {part}": names for part, names in _PINNED.items()},
}


@kernel
def share_in_frame(x: float, y: float, w: float, h: float, width: float, height: float) -> float:
    """Return the share of a window that lies in the frame, of as much as could."""
    across, down = min(x + w / 2, width) - max(x - w / 2, 0), min(y + h / 2, height) - max(y - h / 2, 0)
    return max(across, 0) * max(down, 0) / (min(w, width) * min(h, height))


@kernel
def pair_cues(
    tracklets: np.ndarray, candidates: np.ndarray, similarities: np.ndarray, width: float, height: float
) -> np.ndarray:
    """Return the `Pair` cues ``(k, 16)`` of k pairs, from rows of `Tracklet.state` and `Candidate.state`."""
    cues = np.empty((len(similarities), 16))
    for i in range(len(cues)):
        x, y, w, h, spread, hidden_for, to_others, to_own, tentative, departed = tracklets[i]
        other_x, other_y, other_w, other_h, score, established = candidates[i]
        size, right, down = math.sqrt(w * h), abs(other_x - x), abs(other_y - y)
        # However long a target is hidden, it is sought about two sizes around.
        variance = min(spread / size, 2.0) ** 2 + _DETECTION_ERROR**2
        distance = math.hypot(right, down) / size
        growth = math.log(other_h / h) ** 2 / (_DETECTION_ERROR**2 * (1 + hidden_for))
        shared = max(min((w + other_w) / 2 - right, w, other_w), 0)
        shared *= max(min((h + other_h) / 2 - down, h, other_h), 0)
        likeness = 1 - (1 - similarities[i]) / max(1 - to_others, 0.25)
        row = (
            math.log1p(distance**2 / variance / _TAILS),
            math.log1p(growth / _TAILS),
            math.log(variance),
            math.log1p(distance),
            math.log1p(down / size),
            shared / (w * h + other_w * other_h - shared),
            max(likeness, -1.0),
            max(likeness - 0.75, 0.0),
            math.log(max(similarities[i] / max(to_own, 0.1), 0.1)),
            min(2 * hidden_for, 1.0),
            math.log1p(min(hidden_for, 10.0)),
            tentative,
            departed,
            score,
            share_in_frame(other_x, other_y, 3 * other_w, other_h / 2, width, height),
            established,
        )
        for j in range(len(row)):
            cues[i, j] = row[j]
    return cues
