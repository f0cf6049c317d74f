"""One target's state and life cycle: tentative, visible, occluded, lost."""

import math
from collections import deque
from typing import cast

import numpy as np

from ..geometry import Box, window_to_box
from ..results import Status, Track
from ._cues import share_in_frame
from ._parts import Candidate, Match, Parts, Prediction, Scene, Search, Setup

VISIBLE_CONFIDENCE = 0.5
# The similarity of two people's signatures and of one person's, until the scene shows otherwise.
_FIRST_SIMILARITIES = (0.45, 0.8)
# The time constant of the signature and of those similarities.
_SIGNATURE_SECONDS = 8.0
# A box within this share of the frame from its edge is truncated.
_EDGE = 0.01


class Tracklet:
    """Drives one target's parts. Its id is 0 until it is confirmed.

    Attributes
    ----------
    prediction, match : this frame's forecast, and the best evidence so far or None.
    candidate : the latest one that it took, at `detected_at`; `is_detected` if that is in this frame.
    sought_at : when a detector last ran.
    evidence, mean_score : the sum and the running mean of its candidates' scores.
    signature : the mean of its clear candidates'.
    departed : whether it was last seen leaving the frame.
    """

    def __init__(self, parts: Parts, setup: Setup, scene: Scene, candidate: Candidate) -> None:
        self.setup, self.id, self.window, self.origin = setup, 0, candidate.window, candidate.window
        self.status: Status = "visible"
        self.confidence = _confidence(candidate)
        self.prediction = Prediction(self.window, 0.0, 0.0)
        self.match: Match | None = None
        self.candidate, self.is_detected, self.departed, self.label = candidate, True, False, candidate.label
        self.evidence = self.mean_score = candidate.score
        self.born = self.last_seen = self.detected_at = self.sought_at = self._remembered_at = scene.time
        self.signature, self.n_detections, self.n_views = candidate.signature, 1, 1.0
        self.to_others, self.to_own = _FIRST_SIMILARITIES
        self.early_boxes: deque[Box] = deque(maxlen=math.ceil(setup.frame_rate))
        self.restart(parts, scene)

    def restart(self, parts: Parts, scene: Scene) -> None:
        """Go on from the current window with new `parts`."""
        self.parts = parts
        parts.appearance.start(scene, self.window, self.setup)
        parts.search.start(scene, self.window, self.setup)
        parts.motion.start(scene.time, self.window.copy(), self.setup)
        # The last sighting twice: as the camera has carried it since, and as the motion model was told it.
        self._anchor, self._path, self._learned_at, self._is_behind = (
            self.window,
            self.window,
            scene.time,
            False,
        )

    def track(self, shot: int) -> Track:
        """Return the result for the latest frame."""
        early, index = tuple(self.early_boxes), self.candidate.index if self.is_detected else None
        self.early_boxes.clear()
        state = window_to_box(self.window), float(self.window[4]), self.status, self.confidence
        return Track(
            *state, self.parts.appearance.pose, self.id, self.label, index, shot, self.signature, early
        )

    @property
    def is_missed(self) -> bool:
        """Whether the detector's last run did not find it."""
        return self.sought_at > self.detected_at

    @property
    def state(self) -> tuple[float, ...]:
        """What `pair_cues` needs. A candidate should fall between the forecast and what the pixels say."""
        forecast = self.prediction
        window = forecast.window if self.match is None else (forecast.window + self.match.window) / 2
        flags = float(not self.id), float(self.departed)
        return (
            *window[:4].tolist(),
            forecast.spread,
            forecast.hidden_for,
            self.to_others,
            self.to_own,
            *flags,
        )

    def predict(self, scene: Scene) -> None:
        """Begin a frame by forecasting it; a forecast that leaves the frame waits at its edge."""
        if not self.id:
            self.early_boxes.append(window_to_box(self.window))
        if scene.resized or not scene.is_still:
            self._anchor = scene.carry(self._anchor)
        forecast, spread = self.parts.motion.predict(scene.time)
        x, y, w, h, angle = np.subtract(forecast, self._path).tolist()
        across, down = (self._anchor[2:4] / self._path[2:4]).tolist()
        window = self._anchor + np.array([x * across, y * down, w * across, h * down, angle])
        height, width = scene.image.shape[:2]
        window[0], window[1] = min(max(window[0], 0.0), width), min(max(window[1], 0.0), height)
        window[2], window[3] = min(max(window[2], 1.0), 4 * width), min(max(window[3], 1.0), 4 * height)
        ahead = scene.time - self._learned_at
        velocity = np.array([x * across, y * down]) / max(ahead, 1e-3)
        # A jerk of the camera is as likely to be a bad measurement of it.
        spread = math.hypot(spread * math.sqrt(across * down), scene.jerk)
        self.prediction = Prediction(window, spread, ahead * self._is_behind, velocity)
        self.match, self.is_detected, self._is_behind = None, False, True

    def localise(self, scene: Scene) -> Match | None:
        """Return where its own search finds it, if that is confident."""
        match = cast(Search, self.parts.search).find(scene, self.parts.appearance, self.prediction)
        return match if match.confidence >= VISIBLE_CONFIDENCE else None

    def take(self, scene: Scene, candidate: Candidate, distrust: float, share: float = 1.0) -> None:
        """Blend in a candidate, of which this `share` is its own and the rest a neighbour's.

        Pixels follow more steadily, but only detections stop them drifting. The gains are a Kalman filter's
        on a random walk. Steady sizes can still jump about, and pixels far from a steady box have slipped.
        """
        settings, window = self.setup.association.settings, candidate.window
        self.n_detections += 1
        gap = max(scene.time - self.detected_at, 1e-3)
        centre, size = (
            max(math.sqrt(gap / (gap + seconds)), 1 / self.n_detections)
            for seconds in (settings.centre_seconds * max(distrust, 0.4), settings.size_seconds * distrust)
        )
        if self.match is None or math.dist(self.match.window[:2], window[:2]) > (0.1 + distrust) * window[2]:
            before, centre = self.prediction.window, 1.0
        else:
            before = self.match.window
        # A weak detection is often part of a body, or two.
        trust = min(candidate.score / self.mean_score, 1) ** 1.5 if self.evidence else 1.0
        gains = [share * gain * trust for gain in (centre, centre, size, size, 1)]
        for axis, limit in enumerate(scene.image.shape[1::-1] if self.evidence else ()):
            # A target that the frame's edge cuts is at least as large as its box, however fast that grows.
            middle, side = window[axis:4:2].tolist()
            if abs(2 * middle - limit) + side > (1 - 2 * _EDGE) * limit and side > before[axis + 2]:
                gains[axis] = gains[axis + 2] = 1.0
        self.match = Match(before + (window - before) * gains, _confidence(candidate))
        self.candidate, self.is_detected, self.detected_at = candidate, True, scene.time
        self.evidence += candidate.score
        self.mean_score += size * (candidate.score - self.mean_score)

    def decide(self, scene: Scene, match: Match | None, lost_after: float) -> None:
        """Take a confident match, or else coast on the prediction."""
        self.confidence = 0.0 if match is None else float(match.confidence)
        if match is not None and self.confidence >= VISIBLE_CONFIDENCE:
            self.window, self.status, self.last_seen, self.departed = (
                match.window,
                "visible",
                scene.time,
                False,
            )
        else:
            self.window = self.prediction.window
            self.status = "lost" if scene.time - self.last_seen > lost_after else "occluded"

    def learn_motion(self, scene: Scene, noise: float = 0.0) -> None:
        """Tell the motion model of the current window, whose centre has the standard error `noise`."""
        seen = self.window.copy()
        if noise:
            seen[:2] += (self.prediction.window[:2] - seen[:2]) / (1 + (self.prediction.spread / noise) ** 2)
        # Bounded, since a camera that drives forward zooms without end.
        zoom = np.minimum(np.maximum(self._anchor[2:4] / self._path[2:4], 1e-3), 1e3)
        path = self._path + (seen - self._anchor)
        path[:2], path[2:4] = self._path[:2] + (seen[:2] - self._anchor[:2]) / zoom, seen[2:4] / zoom
        self.parts.motion.learn(scene.time, path.copy())
        self._anchor, self._path, self._learned_at, self._is_behind = seen, path, scene.time, False

    def remember(self, scene: Scene, signature: np.ndarray, weight: float = 1.0) -> None:
        """Average in the signature of a clear view."""
        self.n_views += weight
        elapsed, self._remembered_at = min(scene.time - self._remembered_at, 1.0), scene.time
        rate = weight * max(elapsed / _SIGNATURE_SECONDS, 1 / self.n_views)
        self.to_own += rate * (float(signature @ self.signature) - self.to_own)
        self.signature = _unit(self.signature + rate * (signature - self.signature))

    def compare(self, others: np.ndarray) -> None:
        """Note the similarity of its signature to the mean of the `others` in a frame."""
        self.to_others += (float(self.signature @ others) - self.to_others) / min(self.n_detections + 5, 100)

    def absorb(self, earlier: "Tracklet") -> None:
        """Take over the identity of an `earlier` tracklet of the same target."""
        self.id, self.born, self.to_others = earlier.id, earlier.born, earlier.to_others
        self.signature = _unit(earlier.signature + 0.3 * self.signature)
        self.n_views += earlier.n_views

    def share_in_frame(self, scene: Scene, window: np.ndarray) -> float:
        x, y, w, h, _ = window.tolist()
        return share_in_frame(x, y, w, h, float(scene.image.shape[1]), float(scene.image.shape[0]))


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / math.sqrt(vector @ vector + 1e-12)


def _confidence(candidate: Candidate) -> float:
    return VISIBLE_CONFIDENCE + (1 - VISIBLE_CONFIDENCE) * candidate.score
