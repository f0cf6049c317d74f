"""The best sighting so far of a hidden target, followed from frame to frame while its evidence adds up."""

import numpy as np

from ...geometry import window_size
from .._parts import Prediction, Scene

# Sightings in successive frames are the same thing if they are this many target sizes apart, or fewer.
_SAME = 0.5
# Sightings in a row each add their log odds above _PLAUSIBLE to a fading sum, which earns a bonus.
_PLAUSIBLE = -3.0
_MOST_BONUS, _BONUS_GAIN, _BONUS_FADING = 2.5, 0.3, 0.8
_VELOCITY_RATE, _MOST_HEADING = 1 / 3, 0.5


class Lead:
    """Positions and velocities here have the camera's motion removed."""

    def __init__(self, scene: Scene, window: np.ndarray, prediction: Prediction) -> None:
        self._time, self._window, self._centre = scene.time, window, window[:2] - scene.camera
        self._target_velocity = prediction.velocity
        self._velocity: np.ndarray | None = None
        self._streak = 0.0

    def window(self, scene: Scene) -> np.ndarray:
        """Return where to look for it in `scene`."""
        return np.concatenate([self._centre + scene.camera, self._window[2:]])

    def cues(self, scene: Scene, window: np.ndarray) -> dict[str, float]:
        """Return the persistence and heading of a sighting in `window`."""
        velocity = self._velocity_if_same(scene, window)
        if velocity is None:
            return {}
        heading = float(velocity @ self._target_velocity) / window_size(window) ** 2
        return {"persistence": 1.0, "heading": min(max(heading, -_MOST_HEADING), _MOST_HEADING)}

    def follow(self, scene: Scene, window: np.ndarray, log_odds: float) -> float:
        """Move to this frame's best sighting, and return its log odds with the earlier ones' support."""
        self._velocity = self._velocity_if_same(scene, window)
        self._streak = max(
            log_odds - _PLAUSIBLE + (0 if self._velocity is None else _BONUS_FADING * self._streak), 0
        )
        self._time, self._window, self._centre = scene.time, window, window[:2] - scene.camera
        return log_odds + min(_BONUS_GAIN * self._streak, _MOST_BONUS)

    def _velocity_if_same(self, scene: Scene, window: np.ndarray) -> np.ndarray | None:
        step = window[:2] - scene.camera - self._centre
        if step @ step > (_SAME * window_size(window)) ** 2:
            return None
        velocity = step / max(scene.time - self._time, 1e-3)
        return (
            velocity
            if self._velocity is None
            else self._velocity + _VELOCITY_RATE * (velocity - self._velocity)
        )
