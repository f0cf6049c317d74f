"""The fitted numbers of the engine: how cues add up to log odds, and the settings that were searched."""

import functools
import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from .._validation import check_positive
from ._cues import CUES

_SHIPPED = ("default", "fold-0", "fold-1", "fold-2", "fold-3")


@dataclass(frozen=True)
class Settings:
    """The numbers that act through the tracker's loop, so that they are searched and not fitted.

    Attributes
    ----------
    follow_odds, return_odds : the log odds at which a pinned target is followed on, and is taken back.
    shown_odds, visible_odds : those from which it is called visible, while followed and on probation.
    sure_odds, least_trust : those from which its view is learned in full, and the least weight that it has.
    hysteresis, persistence : the log odds that one on probation gains against others, and towards its end.
    probation : the log odds times seconds that make a return final, after a second's absence or more.
    gait_odds : what the gait counts for, in choosing among candidates that would each be taken back.
    hidden_zoom : the most, in logs, that the camera's zoom changes a hidden target, which may keep pace.
    camera_doubt : the standard error of the camera's measured shift, as a share of it.
    stubbornness : how far the motion model keeps to a steady target's forecast against a doubtful match.
    scale_gain, turn_gain : the shares of a box's estimated errors that a step corrects.
    colour_size : the share of the target's colour round a box's edges by which a step enlarges it.
    restoring : the share of the way back to its size in the clear that a steady box in full doubt goes.
    spring : the share of the way back to the first box's aspect that a step goes.
    verifier_shift, verifier_size : the shares of the way to the verifier's box that a step goes.
    return_gain : both of those shares, for a hidden target's candidates.
    verifier_bias : by how much, in logs, its boxes are too wide.
    calibration : the share of its error on the first box that is taken out of later ones, but for people.
    rigid_share : how much of `verifier_shift` and `verifier_size` a view like the first withholds.
    steady_share : how much of `verifier_size` a steady target withholds from shrinking; half, from growing.
    view_seconds, colour_seconds : time constants of the mean view and of the colour posterior.
    manifold_share : how much of the correlation filter is aimed at the manifold's poses.
    caution : how far the filter keeps to the middle of the box at first.
    colour_weight : of the colour posterior in the search, beside the filter.
    peak_width, noise : the filter's response in cells, and its regularisation.
    verify_seconds, step_seconds : between a plain target's full steps, with a verifier and with none.
    detection_odds, carry_odds : at which an ordinary tracklet takes a detection, and its pixels carry it.
    centre_seconds, size_seconds : in which those found by pixels drift by an unsteady detection's error.
    reunion_odds : at which a newcomer gets a hidden tracklet's id.
    speed_drift : the standard error that a second adds to a detected target's velocity, in target sizes.
    growth_gain : the growth a second that a surprise in height adds.
    aspect_pull : the most that an unsteady width is moved towards a standing person's, in logs.
    hidden_cover : the share behind others from which even a detected tracklet is hidden.
    search_seconds, confirm_seconds : for which pixels seek a missed tracklet, and a newcomer is on trial.
    confirm_evidence : the sum of a newcomer's scores that ends its trial sooner.
    close_call : a newcomer within these log odds of a hidden tracklet's id needs twice the evidence.
    gone_seconds : hidden for longer, it comes back only by its pixels or as a newcomer with enough evidence.
    duplicate_overlap : with a visible tracklet, from which a detection starts no other.
    score_odds, foreground_odds : added to YOLOX's log odds under a moving camera, and in the foreground.
    """

    follow_odds: float = -0.6
    return_odds: float = -0.4
    shown_odds: float = -0.35
    visible_odds: float = 0.6
    sure_odds: float = 1.3
    least_trust: float = 0.05
    hysteresis: float = 1.5
    persistence: float = 0.6
    probation: float = 2.0
    gait_odds: float = 15.0
    hidden_zoom: float = 0.2
    camera_doubt: float = 0.4
    stubbornness: float = 10.0
    scale_gain: float = 0.95
    colour_size: float = 0.35
    restoring: float = 0.8
    spring: float = 0.12
    verifier_shift: float = 0.3
    verifier_size: float = 0.55
    return_gain: float = 0.9
    verifier_bias: float = 0.06
    calibration: float = 0.5
    rigid_share: float = 0.7
    steady_share: float = 0.8
    turn_gain: float = 0.7
    view_seconds: float = 3.0
    colour_seconds: float = 1.0
    manifold_share: float = 0.35
    caution: float = 0.6
    colour_weight: float = 1.2
    peak_width: float = 0.5
    noise: float = 0.012
    verify_seconds: float = 0.165
    step_seconds: float = 0.125
    detection_odds: float = -0.7
    carry_odds: float = 0.0
    centre_seconds: float = 0.9
    size_seconds: float = 2.0
    reunion_odds: float = -1.5
    speed_drift: float = 0.4
    growth_gain: float = 0.5
    aspect_pull: float = 0.35
    hidden_cover: float = 0.9
    search_seconds: float = 1.0
    gone_seconds: float = 0.45
    confirm_seconds: float = 0.45
    confirm_evidence: float = 3.5
    close_call: float = 2.0
    duplicate_overlap: float = 0.2
    score_odds: float = 0.4
    foreground_odds: float = 1.3

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name.endswith("_seconds") or name in ("peak_width", "noise"):
                check_positive(value, name)
            elif not math.isfinite(value):
                raise ValueError(f"{name} must be a finite number; got {value!r}.")


class Linear(NamedTuple):
    """A linear model on rows of cues."""

    weights: np.ndarray
    bias: float

    def __call__(self, cues: np.ndarray) -> np.ndarray:
        return cues.dot(self.weights) + self.bias


@dataclass(frozen=True, eq=False)
class Association:
    """What decides which candidate is whose. ``skappear-fit`` makes one from annotated footage.

    Attributes
    ----------
    parts : dict
        For each kind of decision, a function from rows of cues to log odds, or to a box's correction.
    settings : Settings

    Examples
    --------
    >>> Association.load("default").settings.verify_seconds > 0
    True
    """

    parts: Mapping[str, Linear]
    settings: Settings = field(default_factory=Settings)

    @classmethod
    def load(cls, source: "str | os.PathLike[str] | Association") -> "Association":
        """Return the shipped ``"default"``, one fitted without a fold (``"fold-0"`` to 3), or a file's."""
        if isinstance(source, Association):
            return source
        if not isinstance(source, str | os.PathLike):
            raise ValueError(f'association must be "default", a path or an Association; got {source!r}.')
        return _shipped(str(source)) if source in _SHIPPED else cls._read(Path(source))

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        """Return the association that `save` describes. A cue that is not named has no weight."""
        parts = {}
        for kind, names in CUES.items():
            weights, bias = content["parts"][kind]["weights"], float(content["parts"][kind]["bias"])
            if unknown := weights.keys() - set(names):
                raise ValueError(f"it weighs the unknown cue {min(unknown)!r}")
            parts[kind] = Linear(np.array([weights.get(name, 0) for name in names], float), bias)
            if not np.isfinite(parts[kind].weights.sum() + bias):
                raise ValueError(f"the weights of {kind!r} are not finite")
        return cls(parts, Settings(**{name: float(value) for name, value in content["settings"].items()}))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings, and the weights that are not zero, as JSON."""
        parts = {}
        for kind, (weights, bias) in self.parts.items():
            named = {
                name: each for name, each in zip(CUES[kind], weights.round(4).tolist(), strict=True) if each
            }
            parts[kind] = {"bias": round(bias, 4), "weights": named}
        Path(path).write_text(
            json.dumps({"settings": asdict(self.settings), "parts": parts}, indent=1) + "\n"
        )

    @classmethod
    def _read(cls, path: Path) -> Self:
        try:
            return cls.from_dict(json.loads(path.read_bytes()))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is not an association that skappear-fit wrote: {error}.") from error


@functools.cache
def _shipped(name: str) -> Association:
    return Association._read(Path(__file__).with_name("associations") / f"{name}.json")
