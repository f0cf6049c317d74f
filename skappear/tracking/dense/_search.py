"""The default search: every shift at once near the prediction, and further afield when in doubt."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from ...geometry import box_to_window, iou, window_size, window_to_box
from .._parts import BRIEF_SECONDS, Candidate, Prediction, Scene, Setup
from .._peaks import find_peaks
from ..colour import colour_signature
from ._appearance import ContrastAppearance, Observation
from ._area import TARGET_CELLS
from ._foreground import Foreground
from ._fourier import PERIOD
from ._redetection import Redetector
from ._shape import Estimates, Shaper, probe_scale
from ._verification import Verdict, Verification

# A match below this, in logs, or an agreement with the verifier below this, calls for full steps. With a
# match twice as far below, the verifier looks wide.
_CHANGED_MATCH, _CHANGED_BOX = -0.55, -0.15
# Windows this many target sizes apart show different things.
_APART = 0.4
# Seconds between looks elsewhere, for look-alikes, while the target is in plain sight.
_SURVEY_SECONDS = 0.4
# The side in cells of an area whose target is known to be near its centre. A glance must find this share of
# the last peak there.
_SMALL_SIDE, _PLAIN_PEAK = 16, 0.62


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
        Use background subtraction, to tell the target from a wall.
    """

    def __init__(self, foreground: bool = True) -> None:
        self.foreground = foreground

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self._shaper, self._verification = Shaper(window, setup), Verification(scene, window, setup)
        self._foreground, self._redetector = Foreground(scene, window, self.foreground), Redetector()
        self._surveyed_at, self._n_searches, self._peak = scene.time, 0, 0.0

    def carry(self, scene: Scene, appearance: ContrastAppearance) -> None:
        if not isinstance(appearance, ContrastAppearance):
            raise TypeError(
                f"DenseSearch needs a ContrastAppearance; got {type(appearance).__name__}. "
                "SamplingSearch takes any appearance."
            )
        appearance.keyframes_.carry(scene)

    def glance(
        self, scene: Scene, appearance: ContrastAppearance, prediction: Prediction
    ) -> np.ndarray | None:
        if self._peak <= 0:
            return None
        self._foreground.watch(scene)
        area = appearance.area(scene, prediction.window, self._foreground.mask, _SMALL_SIDE)
        [[across, down, peak]] = find_peaks(appearance.respond(area), 1.2 * TARGET_CELLS, 0.0, 1).tolist()
        if peak < _PLAIN_PEAK * self._peak or math.hypot(across, down) > 0.3 * TARGET_CELLS:
            return None
        window = area.window_at((across, down))
        self._foreground.learn(scene, window, 1.0)
        appearance.learn_gait(scene, window)
        return window

    def propose(
        self,
        scene: Scene,
        appearance: ContrastAppearance,
        prediction: Prediction,
        leads: Sequence[np.ndarray],
        doubt: bool,
    ) -> list[Candidate]:
        self._foreground.watch(scene)
        appearance.keyframes_.watch(scene)
        found: list[Observation] = []
        is_survey = bool(prediction.hidden_for) or scene.time - self._surveyed_at >= _SURVEY_SECONDS
        places = [(each, _SMALL_SIDE if prediction.hidden_for else PERIOD) for each in leads[:2]]
        places.insert(len(places) if prediction.hidden_for else 0, (prediction.window, PERIOD))
        for window, side in places:
            if _is_new(window, found):
                self._look(
                    scene, appearance, [window], found, side, 1 + (side == PERIOD and (doubt or is_survey))
                )
        if is_survey:
            self._surveyed_at, searched = scene.time, [each.window for each in found]
            colours, moving = appearance.colours_.probability, self._foreground.mask
            if prediction.hidden_for and (moving is None or not scene.is_still):
                moving = appearance.keyframes_.moved(scene) * (1 if moving is None else moving)
            windows = self._redetector.propose(scene, prediction, colours, moving, searched)
            self._look(scene, appearance, windows, found, PERIOD, 1)
        self._verify(scene, prediction, found, doubt or bool(leads) or appearance.is_young)
        for *box, score in [] if self._verification.boxes is None else self._verification.boxes[:2].tolist():
            if score > 0.2 and iou([window_to_box(each.window) for each in found], box).max() < 0.5:
                window = box_to_window(box, prediction.window[4])
                window[2:4] = np.sqrt(window[2:4] * prediction.window[2:4])
                found.append(
                    appearance.observe(
                        scene, appearance.area(scene, window, self._foreground.mask, _SMALL_SIDE)
                    )
                )
        return [self._candidate(scene, appearance, prediction, each, found) for each in found]

    def learn(
        self, scene: Scene, appearance: ContrastAppearance, candidate: Candidate, weight: float
    ) -> None:
        seen, verdict, _ = candidate.finding
        is_changing = seen.looks.match < _CHANGED_MATCH or verdict.agreement < _CHANGED_BOX
        self._peak = 0.0 if is_changing or appearance.is_young else seen.peak or 0.0
        self._verification.learn(scene, verdict, weight)
        self._foreground.learn(scene, candidate.window, weight)
        appearance.update(scene, seen, candidate.window, weight)

    def _look(
        self,
        scene: Scene,
        appearance: ContrastAppearance,
        windows: list[np.ndarray],
        found: list[Observation],
        side: int,
        n_peaks: int,
    ) -> None:
        """Add to `found` the highest new peaks in the areas of that `side` round `windows`."""
        peaks = []
        for area in (appearance.area(scene, each, self._foreground.mask, side) for each in windows):
            rows = find_peaks(appearance.respond(area), 1.2 * TARGET_CELLS, _APART * TARGET_CELLS, n_peaks)
            peaks += [
                (area, (x, y), peak) for x, y, peak in rows.tolist() if _is_new(area.window_at((x, y)), found)
            ]
        if len(windows) > 1:
            peaks.sort(key=lambda each: -each[2])
        found += [appearance.observe(scene, *each) for each in peaks[:n_peaks]]

    def _verify(self, scene: Scene, prediction: Prediction, found: list[Observation], doubt: bool) -> None:
        """Ask about the target. While it is hidden, the best sighting and wide searches take turns."""
        window, held = found[0].window, self._verification.held
        if prediction.hidden_for > BRIEF_SECONDS:
            promises = [
                s.looks.match + s.looks.colour + self._foreground.movement(scene, s.window) for s in found
            ]
            self._n_searches += 1
            wide = max(promises) < 2 * _CHANGED_MATCH or not self._n_searches % 3
            window = (
                found[np.argmax(promises)].window if not wide or self._n_searches % 2 else prediction.window
            )
        elif wide := (doubt or found[0].looks.match < 2 * _CHANGED_MATCH or held.score < 0.7):
            window = (window + prediction.window) / 2
        self._verification.ask(scene, window, bool(wide))

    def _candidate(
        self,
        scene: Scene,
        appearance: ContrastAppearance,
        prediction: Prediction,
        seen: Observation,
        found: list[Observation],
    ) -> Candidate:
        last = prediction.window if prediction.last_seen is None else prediction.last_seen
        continues = prediction.hidden_for <= BRIEF_SECONDS and (seen is found[0] or not _is_new(last, [seen]))
        verdict, is_proposed = self._verification.verdict(scene, seen.window, continues), seen.peak is None
        rival = max((each.looks.match for each in found if each is not seen), default=-math.inf)
        looks = seen.looks._replace(
            movement=self._foreground.movement(scene, seen.window),
            subtracted=float(self._foreground.mask is not None and scene.is_still),
            verified=verdict.certainty,
            surprise=max(self._verification.usual - verdict.certainty, 0.0) * (verdict.time > -math.inf),
            agreement=0.0 if is_proposed else verdict.agreement,
            proposed=float(is_proposed),
            fresh=float(verdict.time == scene.time),
            rival=min(math.exp(rival - seen.looks.match), 2.0),
        )
        probe = probe_scale(scene, appearance, seen) if seen is found[0] else 0.0
        window, shown, estimates = self._shaper.correct(scene, seen, looks, probe, verdict, prediction)
        signature = colour_signature(scene.image, window)
        return Candidate(
            window, signature, looks=looks, shown=shown, finding=Finding(seen, verdict, estimates)
        )


def _is_new(window: np.ndarray, found: list[Observation]) -> bool:
    return all(math.dist(window[:2], each.window[:2]) > _APART * window_size(window) for each in found)
