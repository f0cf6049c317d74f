"""Paints something that passes before a target, so that any clip shows an occlusion and a return."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from skappear.geometry import intersection

from ..tasks import Pursuit
from ..tasks._pursuits import pillar_paint

# The least and the most seconds: in the clear, being covered, covered, being uncovered, and in the clear.
_PHASES = np.array([(1.2, 2.5), (0.25, 0.9), (0.1, 1.4), (0.25, 0.7), (0.8, 0.8)])
# A clip gives one case for so many seconds, and at most so many.
_SECONDS_A_CASE, _MOST_CASES = 5, 4
# This share of the cases is of a shadow or a pool of light.
_SHADED = 0.25


@dataclass(frozen=True)
class Occluded(Pursuit):
    """A pursuit with a painted rectangle in the `occluder`'s boxes, which are NaN while there is none.

    With a `shade`, it only multiplies the light there by that, and covers nothing.
    """

    shade: float | None = None
    occluder: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))

    def frames(self) -> Iterator[np.ndarray]:
        paint = None
        for frame, (x, y, w, h) in zip(self.footage, self.occluder.tolist(), strict=True):
            if paint is None:
                paint = _paint(frame, self.boxes[0], self.texture)
            if np.isnan(x):
                yield frame
            else:
                yield (
                    _shaded(frame, x, y, w, h, self.shade)
                    if self.shade
                    else _painted(frame, x, y, w, h, paint)
                )


def occluded(case: Pursuit, random: np.random.Generator) -> Iterator[Occluded]:
    """Yield stretches of `case`, forwards or backwards, in which something passes before the target."""
    rate = case.footage.frame_rate
    for number in range(min(round(case.size / rate / _SECONDS_A_CASE + 0.2), _MOST_CASES)):
        knots = np.cumsum(random.uniform(*_PHASES.T)) * rate
        knots *= min((case.size - 1) / knots[-1], 1)
        start = random.integers(case.size - int(knots[-1]))
        part = case[start : start + int(knots[-1])][:: random.choice([-1, 1])]
        if np.isnan(part.boxes).any():
            continue
        x, y, w, h = uniform_filter1d(part.boxes, round(rate / 2), axis=0, mode="nearest").T
        wider, taller = random.uniform(1.3, 2.5, 2)
        way = np.interp(np.arange(part.size), knots[:4], [-1, 0, 0, 1], left=np.nan, right=np.nan)
        offset = way * random.choice([-1, 1]) * (wider / 2 + 1)
        left, top = x + w * (offset + (1 - wider) / 2), y + h * (1 - taller) / 2
        occluder = np.column_stack([left, top, w * wider, h * taller])
        covered = np.nan_to_num(intersection(part.boxes, occluder) / part.boxes[:, 2:].prod(axis=1))
        shade = (
            2 ** (random.choice([-1, -1, 1]) * random.uniform(0.5, 1.2))
            if random.random() < _SHADED
            else None
        )
        if shade:
            covered, occluder = 0 * covered, occluder + np.outer(h, (0, -1, 0, 2))
        changed = {"name": f"{case.name}+{number}", "covered": covered, "texture": random.integers(1, 2**31)}
        yield Occluded(
            **{each.name: getattr(part, each.name) for each in fields(part)} | changed,
            occluder=occluder,
            shade=shade,
        )


def _paint(frame: np.ndarray, box: np.ndarray, seed: int) -> np.ndarray:
    """Return a piece of the `frame` that is away from `box`, or else a pillar's paint."""
    w, h = np.ceil(2 * box[2:]).astype(int).tolist()
    x, y = (np.random.default_rng(seed).random(2) * np.subtract(frame.shape[1::-1], (w, h))).astype(int)
    is_away = min(x, y) >= 0 and w < frame.shape[1] and h < len(frame) and not intersection(box, (x, y, w, h))
    return frame[y : y + h, x : x + w].copy() if is_away else pillar_paint(w, h, seed)


def _painted(frame: np.ndarray, x: float, y: float, w: float, h: float, paint: np.ndarray) -> np.ndarray:
    warp = np.array([[w / paint.shape[1], 0, x], [0, h / paint.shape[0], y]])
    return cv2.warpAffine(paint, warp, frame.shape[1::-1], frame.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def _shaded(frame: np.ndarray, x: float, y: float, w: float, h: float, shade: float) -> np.ndarray:
    left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + w, y + h))
    frame = frame.copy()
    frame[top:bottom, left:right] = np.minimum(frame[top:bottom, left:right] * np.float32(shade), 255)
    return frame
