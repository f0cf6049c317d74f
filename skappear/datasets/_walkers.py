"""A jointed figure seen from the side. Lengths are fractions of its height."""

import colorsys
from dataclasses import dataclass

import numpy as np

from ._scenery import fill, oval

WIDTH = 0.42

_THIGH, _SHIN, _TORSO, _UPPER_ARM, _FOREARM = 0.235, 0.235, 0.3, 0.16, 0.15
_HAIR, _SHOES = (35, 42, 58), (38, 36, 36)
# Red and blue first; then each hue lies far from those before it.
_FIRST_HUES, _HUE_STEP = (0.0, 0.61, 0.13, 0.8, 0.47), 0.382


@dataclass(frozen=True)
class Outfit:
    """BGR colours."""

    shirt: np.ndarray
    trousers: np.ndarray
    skin: np.ndarray


def make_outfit(person: int, rng: np.random.Generator) -> Outfit:
    hue = _FIRST_HUES[person] if person < len(_FIRST_HUES) else person * _HUE_STEP % 1
    shirt = 255 * np.array(colorsys.hsv_to_rgb(hue, 0.8, rng.uniform(0.75, 0.9))[::-1])
    trousers = rng.uniform(45, 95) + rng.uniform(-10, 25, 3)
    return Outfit(shirt, trousers, rng.uniform(0.6, 1) * np.array([150, 180, 230]))


def draw_walker(frame: np.ndarray, box: np.ndarray, phase: float, facing: float, outfit: Outfit) -> None:
    """Draw a walker in `box` at `phase` of the stride (two steps are 2π), `facing` +1 for right."""
    feet, scale = box[:2] + box[2:] * (0.5, 1), box[3] * np.array([facing, 1])
    near, far = _leg(phase), _leg(phase + np.pi)
    hip = np.array([0.0, -0.03 - max(near[-1, 1], far[-1, 1])])
    shoulder = hip + np.array([0.015, -_TORSO])
    head = shoulder + np.array([0.015, -0.125])

    def paint(points: np.ndarray, colour: np.ndarray | tuple[int, int, int]) -> None:
        fill(frame, feet + scale * points, colour)

    def paint_leg(joints: np.ndarray, light: float) -> None:
        paint(_limb(joints[0], joints[1], 0.055, 0.04), light * outfit.trousers)
        paint(_limb(joints[1], joints[2], 0.04, 0.027), light * outfit.trousers)
        paint(_limb(joints[2], joints[2] + (0.05, 0.008), 0.026, 0.018), _SHOES)

    def paint_arm(joints: np.ndarray, light: float) -> None:
        paint(_limb(joints[1], joints[2], 0.026, 0.022), light * outfit.skin)
        paint(_limb(joints[0], joints[1], 0.038, 0.03), 0.8 * light * outfit.shirt)

    paint_arm(shoulder + _arm(phase), 0.75)
    paint_leg(hip + far, 0.7)
    paint_leg(hip + near, 1.0)
    paint(_limb(shoulder, head, 0.028, 0.028), 0.85 * outfit.skin)
    paint(_limb(shoulder + np.array([0, 0.03]), hip - (0, 0.04), 0.075, 0.068), outfit.shirt)
    paint(oval(head, (0.056, 0.066)), outfit.skin)
    paint(oval(head - (0.005, 0.006), (0.06, 0.068), arc=(125, 325)), _HAIR)
    paint_arm(shoulder + _arm(phase + np.pi), 1.0)


def _chain(lengths: tuple[float, float], angles: tuple[float, float]) -> np.ndarray:
    """Return three joints hanging from the origin; an angle swings its bone forwards from the vertical."""
    bones = np.array(lengths)[:, None] * np.column_stack([np.sin(angles), np.cos(angles)])
    return np.vstack([np.zeros(2), np.cumsum(bones, axis=0)])


def _leg(phase: float) -> np.ndarray:
    thigh = 0.06 + 0.36 * np.sin(phase)
    knee = 0.08 + 0.8 * ((1 + np.cos(phase + 0.45)) / 2) ** 4  # It bends as the leg swings through.
    return _chain((_THIGH, _SHIN), (thigh, thigh - knee))


def _arm(phase: float) -> np.ndarray:
    swing = 0.45 * np.sin(phase)
    return _chain((_UPPER_ARM, _FOREARM), (swing - 0.05, 1.3 * swing + 0.3)) + np.array([0, 0.02])


def _limb(start: np.ndarray, end: np.ndarray, start_radius: float, end_radius: float) -> np.ndarray:
    """Return the outline of a tapering rod with round ends."""
    heading = np.degrees(np.arctan2(end[1] - start[1], end[0] - start[0]))
    return np.vstack(
        [
            oval(start, start_radius, (heading + 90, heading + 270)),
            oval(end, end_radius, (heading - 90, heading + 90)),
        ]
    )
