"""Follows the target's scale, aspect and angle, by trying each a step either way."""

import math
from typing import NamedTuple

import numpy as np

from .._parts import Scene
from ._appearance import ContrastAppearance


class Probe(NamedTuple):
    """A `step` in (log width, log height, degrees), the share of its best multiple to take, and how often."""

    step: tuple[float, float, float]
    gain: float
    seconds: float


_SCALE = Probe((0.05, 0.05, 0.0), 0.5, 0.07)
_ASPECT = Probe((0.05, -0.05, 0.0), 0.25, 0.15)
_ANGLE = Probe((0.0, 0.0, 8.0), 0.7, 0.07)
# A target that was hidden may be any size by now.
_RESCALE = Probe((0.05, 0.05, 0.0), 1.0, 0.0)
# Each probe of the aspect also takes it this share of the way back to the first box's.
_ASPECT_SPRING = 0.07
_LEAST_SIDE = 4.0
# Seconds by which the angle's probes are out of step with the scale's, to spread the work over the frames.
_ANGLE_DELAY = 0.05


def vertex(before: float, middle: float, after: float) -> float:
    """Return where, from -1 to 1, the parabola through three scores is highest."""
    curvature = max(2 * middle - before - after, 1e-9)
    return min(max((after - before) / (2 * curvature), -1.0), 1.0)


class Shaper:
    """Runs each probe as it falls due. People stay upright, so their angle is not probed."""

    def __init__(self, scene: Scene, window: np.ndarray, turns: bool) -> None:
        self._aspect = window[2] / window[3]
        self._least = np.minimum(window[2:4], _LEAST_SIDE)
        self._most = np.maximum(window[2:4], scene.image.shape[1::-1])
        self._probes = [_SCALE, _ASPECT, _ANGLE] if turns else [_SCALE, _ASPECT]
        self._due = [scene.time + _ANGLE_DELAY * (probe == _ANGLE) for probe in self._probes]

    def refine(
        self, scene: Scene, appearance: ContrastAppearance, window: np.ndarray, middle: float, is_new: bool
    ) -> np.ndarray:
        """Return `window`, whose snugness is `middle`, in a better shape; `is_new` if it is a fresh find."""
        change = np.zeros(3)
        for probe in [_RESCALE] if is_new else self._take_due(scene.time):
            step = np.array(probe.step)
            less, more = (
                appearance.snugness(appearance.see(scene, _changed(window, way))) for way in (-step, step)
            )
            change += probe.gain * vertex(less, middle, more) * step
            if probe == _ASPECT:
                pull = _ASPECT_SPRING * math.log(window[2] / window[3] / self._aspect)
                change[:2] -= pull / 2, -pull / 2
        shaped = _changed(window, change)
        shaped[2:4] = np.minimum(np.maximum(shaped[2:4], self._least), self._most)
        return shaped

    def _take_due(self, time: float) -> list[Probe]:
        due = [index for index, when in enumerate(self._due) if when <= time]
        for index in due:
            self._due[index] = time + self._probes[index].seconds
        return [self._probes[index] for index in due]


def _changed(window: np.ndarray, change: np.ndarray) -> np.ndarray:
    (x, y, w, h, angle), (wider, taller, turn) = window.tolist(), change.tolist()
    return np.array([x, y, w * math.exp(wider), h * math.exp(taller), math.remainder(angle + turn, 360)])
