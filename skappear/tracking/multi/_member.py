"""One member of a crowd: a `Target`, and how the detector has borne it out."""

import math

import numpy as np

from .._colour import ColourAppearance, ColourSearch
from .._configurations import CONFIGURATIONS
from .._parts import Match, Parts, Scene, Setup
from .._target import VISIBLE_CONFIDENCE, Target
from ._detections import Sighting
from ._motion import KalmanMotion

# Once the detector has missed a hidden target, pixels look for it this long, and must be this sure.
_SEARCH_SECONDS = 0.5
_RETURN_CONFIDENCE = 0.7
# Pixels alone carry a target that the detector misses for this long, or its age if that is less.
_CARRY_SECONDS = 1.5
# Seconds in which the centre found by pixels, and the size, drift by one unsteady detection's error. The
# gain is then that of a Kalman filter on a random walk.
_CENTRE_SECONDS = 1.2
_SIZE_SECONDS = 2.5
# Boxes of a steady size can still jump about.
_MIN_CENTRE_DISTRUST = 0.4
# Pixels that disagree with a steady detection by this many widths have slipped.
_MAX_SLIP = 0.1
# A target learns its looks while less than the first share is covered, and is hidden above the others.
_LEARN_COVER = 0.15
_HIDDEN_COVER = 0.6
_HIDDEN_COVER_IF_DETECTED = 0.75
# A target has left if less than this share is in the frame, by a forecast this fresh.
_MIN_IN_FRAME = 0.6
_DEPARTURE_SECONDS = 1.5
# The likeness of two people's signatures, until the scene shows otherwise; and its weight in samples.
_USUAL_LIKENESS, _USUAL_LIKENESS_SAMPLES = 0.45, 5
_LIKENESS_SAMPLES = 100


class Member:
    """Holds one target's evidence between the steps of a frame. Its id is 0 until it is confirmed.

    Attributes
    ----------
    prediction, match : this frame's forecast and best evidence; `match` is None without any.
    sighting : its latest detection; `detected` says whether that is from this frame.
    evidence : the sum of its detections' scores.
    missed : whether the detector's last run missed it.
    departed : whether it was last seen leaving the frame.
    likeness_to_others : how alike its signature and other people's usually are.
    """

    def __init__(self, setup: Setup, scene: Scene, sighting: Sighting, lost_after: float) -> None:
        self.appearance = ColourAppearance()
        parts = Parts(self.appearance, ColourSearch(), KalmanMotion())
        self.target = Target(parts, setup, scene, sighting.window, lost_after)
        self.target.confidence = _confidence(sighting)
        self.match: Match | None = None
        self.sighting, self.evidence, self.n_detections = sighting, sighting.score, 1
        self.detected, self.missed, self.departed = True, False, False
        self.likeness_to_others, self._n_others = _USUAL_LIKENESS, _USUAL_LIKENESS_SAMPLES
        self._setup = setup
        self._born = self._detected_at = self._sought_at = scene.time
        self._solo: Target | None = None

    @property
    def expected(self) -> np.ndarray:
        """Where a detection should fall: between the forecast and what the pixels say."""
        window = self.prediction.window
        return window if self.match is None else (window + self.match.window) / 2

    def go_solo(self, scene: Scene) -> None:
        """Have the single tracker's slower parts follow this target until the detector next runs.

        Unlike the colour parts they follow size, and find a target again with no detection.
        """
        if self._solo is None and self.target.status == "visible":
            parts, target = CONFIGURATIONS["default"](), self.target
            self._solo = Target(parts, self._setup, scene, target.window.copy(), target.lost_after)

    def search(self, scene: Scene) -> None:
        """Predict the target, and look for it by its pixels."""
        self.prediction, self.match, self.detected = self.target.predict(scene), None, False
        if self._solo is not None:
            self._solo_prediction = self._solo.predict(scene)
            match, needed = self._solo.search(scene, self._solo_prediction), VISIBLE_CONFIDENCE
        elif self.prediction.hidden_for <= _SEARCH_SECONDS or not self.missed:
            match = self.target.search(scene, self.prediction)
            needed = VISIBLE_CONFIDENCE if self.target.status == "visible" else _RETURN_CONFIDENCE
        else:
            return
        if match.confidence >= needed:
            self.match = match

    def take(self, scene: Scene, sighting: Sighting, distrust: float) -> None:
        """Blend in a detection. Pixels follow more steadily, but only detections stop them drifting."""
        self.n_detections += 1
        gap = max(scene.time - self._detected_at, 1e-3)
        centre, size = (
            max(math.sqrt(gap / (gap + seconds)), 1 / self.n_detections)
            for seconds in (_CENTRE_SECONDS * max(distrust, _MIN_CENTRE_DISTRUST), _SIZE_SECONDS * distrust)
        )
        window = sighting.window
        tolerance = (_MAX_SLIP + distrust) * window[2]
        if self.match is None or math.dist(self.match.window[:2], window[:2]) > tolerance:
            before, centre = self.prediction.window, 1.0
        else:
            before = self.match.window
        self.match = Match(
            before + (window - before) * (centre, centre, size, size, 1), _confidence(sighting)
        )
        self.sighting, self.evidence = sighting, self.evidence + sighting.score
        self.detected, self.missed, self._solo = True, False, None
        self._detected_at = self._sought_at = scene.time

    def miss(self, scene: Scene) -> None:
        """Note that the detector ran and did not find the target."""
        self.missed, self._sought_at, self._solo = True, scene.time, None

    def compare(self, likeness: float) -> None:
        """Note the mean likeness of its signature to the other people detected in a frame."""
        self._n_others = min(self._n_others + 1, _LIKENESS_SAMPLES)
        self.likeness_to_others += (likeness - self.likeness_to_others) / self._n_others

    def doubt(self, scene: Scene) -> None:
        """Drop a match that rests on pixels alone, if it is leaving the frame or has gone on too long."""
        if self.match is None or self.detected:
            return
        allowed = min(_CARRY_SECONDS, self._detected_at - self._born)
        leaving = self._solo is None and share_in_frame(self.match.window, scene) < _MIN_IN_FRAME
        if leaving or self._sought_at - self._detected_at > allowed:
            self.match = None

    def settle(self, scene: Scene, cover: float) -> None:
        """Decide and learn, given the share of the target that lies behind others."""
        hidden = cover > (_HIDDEN_COVER_IF_DETECTED if self.detected else _HIDDEN_COVER)
        # What the detector misses is probably covered by something that has no track.
        clear = cover <= _LEARN_COVER and not self.missed
        steps = [(self.target, self.prediction)]
        if self._solo is not None:
            steps.append((self._solo, self._solo_prediction))
        for target, prediction in steps:
            target.decide(scene, prediction, None if hidden else self.match)
            if target.status == "visible":
                target.learn(scene, appearance=clear)
        if self.target.status == "visible":
            self.departed = False
        elif self.departed or share_in_frame(self.target.window, scene) < _MIN_IN_FRAME:
            self.departed = self.departed or self.prediction.hidden_for < _DEPARTURE_SECONDS
            self.target.status = "lost"


def share_in_frame(window: np.ndarray, scene: Scene) -> float:
    """Return the share of `window` that lies in the frame, of as much as could."""
    x, y, w, h, _ = window.tolist()
    height, width = scene.image.shape[:2]
    across, down = min(x + w / 2, width) - max(x - w / 2, 0), min(y + h / 2, height) - max(y - h / 2, 0)
    return max(across, 0) * max(down, 0) / (min(w, width) * min(h, height))


def _confidence(sighting: Sighting) -> float:
    return VISIBLE_CONFIDENCE + (1 - VISIBLE_CONFIDENCE) * sighting.score
