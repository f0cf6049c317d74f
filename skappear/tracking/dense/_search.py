"""The default search: every shift at once near the prediction, and further afield when in doubt."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from ...geometry import box_to_window, window_size
from .._parts import Candidate, Prediction, Scene, Setup
from ..colour import colour_signature
from ._appearance import ContrastAppearance, Observation
from ._area import TARGET_CELLS
from ._peaks import find_peaks
from ._redetection import Foreground, Redetector
from ._shape import Estimates, Shaper
from ._verification import Verdict, Verification

# A match below this, in logs, or a model as young as this, is doubt enough to ask the verifier.
_DOUBTFUL_MATCH, _YOUNG = -0.6, 0.25
# Windows this many target sizes apart show different things.
_APART = 0.4
# Seconds between looks elsewhere, for look-alikes, while the target is in plain sight.
_SURVEY_SECONDS = 0.4


class Finding(NamedTuple):
    """What a candidate was made from, with the inputs of the regressions that corrected its window."""

    seen: Observation
    verdict: Verdict
    estimates: Estimates


class DenseSearch(BaseEstimator):
    """Proposes the peaks of a `ContrastAppearance`, the verifier's boxes, and places of the target's colours.

    Parameters
    ----------
    foreground : bool
        While the camera is still, use background subtraction to tell the target from a wall. It is never
        used for a face.
    """

    def __init__(self, foreground: bool = True) -> None:
        self.foreground = foreground

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self._shaper, self._verification = Shaper(window, setup), Verification(scene, window, setup)
        self._foreground, self._redetector = Foreground(scene, setup.frame_rate), Redetector()
        self._subtracts, self._surveyed_at = self.foreground and setup.target != "face", scene.time

    def propose(
        self,
        scene: Scene,
        appearance: ContrastAppearance,
        prediction: Prediction,
        leads: Sequence[np.ndarray],
        doubt: bool,
    ) -> list[Candidate]:
        if not isinstance(appearance, ContrastAppearance):
            raise TypeError(
                f"DenseSearch needs a ContrastAppearance; got {type(appearance).__name__}. "
                "SamplingSearch takes any appearance."
            )
        if self._subtracts:
            self._foreground.watch(scene)
        found: list[Observation] = []
        is_survey = doubt or scene.time - self._surveyed_at >= _SURVEY_SECONDS
        for window in (
            [*leads[:2], prediction.window] if prediction.hidden_for else [prediction.window, *leads]
        ):
            if _is_new(window, found):
                self._look(scene, appearance, window, found, n_peaks=1 + is_survey)
        doubt = doubt or found[0].looks.match < _DOUBTFUL_MATCH or found[0].looks.youth > _YOUNG
        verification = self._verification
        verification.ask(scene, found[0].window if leads or not doubt else prediction.window, doubt)
        if verification.boxes is not None:
            for *box, score in verification.boxes[:2].tolist():
                window = box_to_window(box, prediction.window[4])
                window[2:4] = np.sqrt(window[2:4] * prediction.window[2:4])
                if score > 0.5 and _is_new(window, found):
                    self._look(scene, appearance, window, found, reach=_APART / 2)
        elif is_survey:
            self._surveyed_at, searched = scene.time, [each.window for each in found]
            colours, moving = appearance.colours_.probability, self._foreground.mask
            self._look(
                scene,
                appearance,
                self._redetector.propose(scene, prediction, colours, moving, searched),
                found,
            )
        return [self._candidate(scene, appearance, prediction, each, found) for each in found]

    def learn(
        self, scene: Scene, appearance: ContrastAppearance, candidate: Candidate, weight: float
    ) -> None:
        finding: Finding = candidate.finding
        self._verification.learn(scene, finding.verdict, weight)
        if weight > 0.5:
            self._foreground.learn(scene, candidate.window)
        appearance.update(scene, finding.seen, candidate.window, weight)

    def _look(
        self,
        scene: Scene,
        appearance: ContrastAppearance,
        window: np.ndarray,
        found: list[Observation],
        reach: float = 1.2,
        n_peaks: int = 1,
    ) -> None:
        """Add to `found` the new peaks round `window`, favouring those within `reach` target sizes."""
        area = appearance.area(scene, window, self._foreground.mask)
        peaks = find_peaks(appearance.respond(area), reach * TARGET_CELLS, _APART * TARGET_CELLS, n_peaks)
        for across, down in peaks.tolist():
            if _is_new(area.window_at((across, down)), found):
                found.append(appearance.observe(scene, area, (across, down)))

    def _candidate(
        self,
        scene: Scene,
        appearance: ContrastAppearance,
        prediction: Prediction,
        seen: Observation,
        found: list[Observation],
    ) -> Candidate:
        verdict = self._verification.verdict(
            scene, seen.window, seen is found[0] and not prediction.hidden_for
        )
        rival = max((each.looks.match for each in found if each is not seen), default=-math.inf)
        looks = seen.looks._replace(
            movement=self._foreground.movement(scene, seen.window),
            subtracted=float(self._foreground.mask is not None),
            subtracted_match=seen.looks.match * (self._foreground.mask is not None),
            verified=verdict.certainty,
            surprise=max(self._verification.usual - verdict.certainty, 0.0) * (verdict.time > -math.inf),
            fresh=float(verdict.time == scene.time),
            rival=min(math.exp(rival - seen.looks.match), 2.0),
        )
        probes = self._shaper.probe(scene, appearance, seen) if seen is found[0] else np.zeros(2)
        window, shown, estimates = self._shaper.correct(scene, seen, looks, probes, verdict, prediction)
        signature = colour_signature(scene.image, window)
        return Candidate(
            window, signature, looks=looks, shown=shown, finding=Finding(seen, verdict, estimates)
        )


def _is_new(window: np.ndarray, found: list[Observation]) -> bool:
    return all(math.dist(window[:2], each.window[:2]) > _APART * window_size(window) for each in found)
