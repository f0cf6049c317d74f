"""One target's state, and the four steps of the loop: predict, search, decide, learn."""

import math

import numpy as np

from ..geometry import window_to_box
from ..results import Status, Track
from ._parts import Match, Parts, Prediction, Scene, Setup

VISIBLE_CONFIDENCE = 0.5


class Target:
    """Drives one target's parts. `step` runs a whole frame; its four steps can also be called apart."""

    def __init__(
        self, parts: Parts, setup: Setup, scene: Scene, window: np.ndarray, lost_after: float, id: int = 0
    ) -> None:
        self.parts = parts
        self.lost_after = lost_after
        self.id = id
        self.window = window
        self.status: Status = "visible"
        self.confidence = 1.0
        self.last_seen, self._last_place = scene.time, window[:2] - scene.camera
        parts.appearance.start(scene, window, setup)
        parts.search.start(scene, window, setup)
        parts.motion.start(scene.time, _shifted(window, -scene.camera), setup)

    @property
    def track(self) -> Track:
        """The result for the latest frame."""
        box, angle = window_to_box(self.window), float(self.window[4])
        return Track(box, angle, self.status, self.confidence, self.parts.appearance.pose, self.id)

    def step(self, scene: Scene) -> Track:
        """Follow the target into `scene`."""
        prediction = self.predict(scene)
        self.decide(scene, prediction, self.search(scene, prediction))
        if self.status == "visible":
            self.learn(scene)
        return self.track

    def predict(self, scene: Scene) -> Prediction:
        """Say where the target should be; a forecast that leaves the frame waits at its edge."""
        window, spread = self.parts.motion.predict(scene.time)
        # A jerk of the camera is as likely to be a bad measurement of it.
        spread, ahead = math.hypot(spread, scene.jerk), scene.time - self.last_seen
        velocity = (window[:2] - self._last_place) / max(ahead, 1e-3)
        window = _shifted(window, scene.camera)
        height, width = scene.image.shape[:2]
        window[0], window[1] = min(max(window[0], 0.0), width), min(max(window[1], 0.0), height)
        return Prediction(window, spread, 0.0 if self.status == "visible" else ahead, velocity)

    def search(self, scene: Scene, prediction: Prediction) -> Match:
        """Look for the target."""
        return self.parts.search.find(scene, self.parts.appearance, prediction)

    def decide(self, scene: Scene, prediction: Prediction, match: Match | None) -> None:
        """Take a confident match, or else coast on the prediction."""
        self.confidence = 0.0 if match is None else float(match.confidence)
        if match is not None and self.confidence >= VISIBLE_CONFIDENCE:
            self.window, self.status, self.last_seen = match.window, "visible", scene.time
            self._last_place = match.window[:2] - scene.camera
            if match.noise:
                doubt = match.noise**2 / (match.noise**2 + prediction.spread**2)
                self._last_place += doubt * (prediction.window[:2] - match.window[:2])
        else:
            self.window = prediction.window
            self.status = "lost" if scene.time - self.last_seen > self.lost_after else "occluded"

    def learn(self, scene: Scene, *, appearance: bool = True) -> None:
        """Learn from the current window; ``appearance=False`` suits a target that is partly covered."""
        self.parts.motion.learn(scene.time, np.concatenate([self._last_place, self.window[2:]]))
        if appearance:
            self.parts.appearance.learn(scene, self.window)


def _shifted(window: np.ndarray, shift: np.ndarray) -> np.ndarray:
    moved = window.copy()
    moved[:2] += shift
    return moved
