"""Corrects a found window's centre, scale, aspect and angle, by fitted shares of several estimates."""

import math
from typing import NamedTuple

import numpy as np

from ..._kernel import kernel
from .._cues import Gates, Looks
from .._parts import BRIEF_SECONDS, Prediction, Scene, Setup
from .._peaks import vertex
from ._appearance import ContrastAppearance, Observation
from ._verification import Verdict

_LEAST_SIDE = 4.0
# A probe's step in logs.
_STEP = 0.05
_PROBES = np.exp(_STEP * np.array([[0, 0, -1, -1, 0], [0, 0, 1, 1, 0]]))
# The seconds in which an angle that nothing bears out relaxes to zero.
_UPRIGHT_SECONDS = 4.0


class Estimates(NamedTuple):
    """The regressions' inputs: `Shift` for each axis, and `Stretch` for scale and aspect, times `Gates`."""

    shift: np.ndarray
    stretch: np.ndarray


def probe_scale(scene: Scene, appearance: ContrastAppearance, seen: Observation) -> float:
    """Return the change of scale, in logs, that the filter asks for."""
    less, more = appearance.score(scene, seen.window * _PROBES).tolist()
    return _STEP * vertex(less, seen.measures[0], more)


class Shaper:
    """Gathers the estimates, and applies the association's regressions."""

    def __init__(self, window: np.ndarray, setup: Setup) -> None:
        self._setup, self._aspect = setup, window[2] / window[3]
        self._least = np.minimum(window[2:4], _LEAST_SIDE).tolist()

    def correct(
        self,
        scene: Scene,
        seen: Observation,
        looks: Looks,
        probe: float,
        verdict: Verdict,
        forecast: Prediction,
    ) -> tuple[np.ndarray, np.ndarray, Estimates]:
        """Return the window to go on from, the one to report, and what that one was corrected by.

        The regressions take out as much error as they can at once. Fed back, they would count the same
        evidence in every frame and drift, so the loop has a few searched gains instead.
        """
        setup, gains = self._setup, self._setup.association.settings
        (x, y, w, h, angle), said = seen.window.tolist(), verdict.evidence(seen.window)
        rigid = min(max(2.5 * looks.rigidity, 0.0), 1.0)
        mismatch, contrast = min(max(-looks.match, 0.0), 1.0), min(max(2 * looks.contrast - 0.3, 0.0), 1.0)
        gates = Gates(rigid, 1 - rigid, mismatch, contrast, max(looks.verified, 0))
        lag, spring = (forecast.window[:2] - (x, y)) / (w, h), math.tanh(math.log(self._aspect * h / w)) / 2
        priors = np.array([[probe, 0.0], [0.0, spring], [-0.1 * (setup.target == "person")] * 2])
        estimates = Estimates(*_estimates(lag, seen.misalignment, seen.bands, said, priors, np.array(gates)))

        offset, errors = said[:, 0], said[:, 2] - (gains.verifier_bias * (verdict.sides is not None), 0)
        if forecast.hidden_for > BRIEF_SECONDS and verdict.sides is not None:
            # Unseen, the target may have turned or come nearer, and only the verifier can tell its new shape.
            gain = gains.return_gain * verdict.score
            steps = fitted = _steps(gain * offset, gain * errors)
        else:
            # A view that is still like the first needs no verifier to shape it.
            heed = 1 - gains.rigid_share * rigid
            # What moves steadily keeps its shape, so a smaller box is likely to be what is not yet covered.
            errors *= heed * (1 - gains.steady_share * forecast.steadiness * (1 if errors.sum() < 0 else 0.5))
            spill = contrast * seen.bands[:, (1, 2, 5, 6)].sum(axis=1) / 8
            sides = gains.verifier_size * errors + gains.colour_size * spill
            right, down, scale, aspect = _steps(heed * gains.verifier_shift * offset, sides)
            steps = right, down, scale + gains.scale_gain * probe, aspect + gains.spring * spring
            fitted = self._regress(estimates)

        # People stay upright.
        angle = (
            0.0 if setup.target == "person" else angle + math.degrees(gains.turn_gain * seen.misalignment[4])
        )
        angle = math.remainder(angle, 360) * math.exp(-gains.step_seconds / _UPRIGHT_SECONDS)
        window, shown = (self._moved(scene, (x, y, w, h, angle), each) for each in (steps, fitted))
        return window, shown, estimates

    def _regress(self, estimates: Estimates) -> tuple[float, ...]:
        parts, name = self._setup.association.parts, self._setup.part
        scale, aspect = (
            parts[name("scale")](estimates.stretch[0]),
            parts[name("aspect")](estimates.stretch[1]),
        )
        return *parts[name("shift")](estimates.shift), float(scale), float(aspect)

    def _moved(self, scene: Scene, window: tuple[float, ...], steps: tuple[float, ...]) -> np.ndarray:
        (x, y, w, h, angle), (right, down, scale, aspect) = window, map(math.tanh, steps)
        most = 2 * max(scene.image.shape)
        width = min(max(w * math.exp(scale + aspect), self._least[0]), most)
        height = min(max(h * math.exp(scale - aspect), self._least[1]), most)
        return np.array([x + right * w, y + down * h, width, height, angle])


def _steps(offset: np.ndarray, sides: np.ndarray) -> tuple[float, ...]:
    """Return an `offset` and the changes of both `sides` as steps across, down, in scale and in aspect."""
    wider, taller = sides.tolist()
    return *offset.tolist(), (wider + taller) / 2, (wider - taller) / 2


@kernel
def _estimates(
    lag: np.ndarray,
    steps: np.ndarray,
    bands: np.ndarray,
    verdict: np.ndarray,
    priors: np.ndarray,
    gates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    n = len(gates)
    shift, stretch = np.empty((2, 5 * n)), np.zeros((2, 8 * n))
    for axis in range(2):
        said, near, far = verdict[axis], bands[axis, :4], bands[axis, 4:]
        colour = (far[1] + far[2] - near[1] - near[2]) / 8
        shifts = said[0], said[1], math.tanh(4 * lag[axis]) / 4, steps[axis], colour
        inner, outer = (far[1] + near[1]) / 8, (far[2] + near[2]) / 8
        sides = steps[2 + axis], inner, outer, said[2], said[3]
        for i in range(5 * n):
            shift[axis, i] = shifts[i // n] * gates[i % n]
            stretch[0, i] += sides[i // n] * gates[i % n] / 2
            stretch[1, i] += sides[i // n] * gates[i % n] * (0.5 - axis)
    for kind in range(2):
        for i in range(3 * n):
            stretch[kind, 5 * n + i] = priors[i // n, kind] * gates[i % n]
    return shift, stretch
