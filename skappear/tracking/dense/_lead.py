"""The best sighting so far of a hidden target, followed from frame to frame while its evidence adds up."""

import numpy as np

from ...geometry import window_size
from .._parts import Prediction, Scene
from ._evidence import Cues

# Sightings in successive frames are the same thing if they are this many target sizes apart, or fewer.
_SAME = 0.5
# Sightings in a row each add their log odds above _PLAUSIBLE to a fading sum, which earns a bonus.
_PLAUSIBLE = -3.0
_MOST_BONUS, _BONUS_GAIN, _BONUS_FADING = 2.5, 0.3, 0.8
# While a lead stays the best, the forecast's case against it fades: the target may have turned back.
_FAITH_SECONDS = 3.5
# Impostors are what is seen in these first seconds, at this remoteness or more. Their looks count as at
# least _LEAST_IMPOSTOR, and each unit of log odds past them and the margin is worth _PARDON_GAIN.
_IMPOSTOR_SECONDS, _FAR = 0.8, 2.0
_LEAST_IMPOSTOR, _IMPOSTOR_MARGIN, _PARDON_GAIN = -5.0, 1.0, 2.0
_VELOCITY_RATE, _MOST_HEADING = 1 / 3, 0.5


class Lead:
    """A candidate for the hidden target. Its positions and velocities have the camera's motion removed.

    It `is_unbroken` if it has been the same thing ever since the target was last visible.
    """

    def __init__(self, scene: Scene, window: np.ndarray, prediction: Prediction) -> None:
        self._time, self._window, self._centre = scene.time, window, window[:2] - scene.camera
        self._target_velocity = prediction.velocity
        self.is_unbroken = True
        self._hidden_at, self._best_impostor = scene.time, _LEAST_IMPOSTOR
        self._velocity: np.ndarray | None = None
        self._streak, self._since = 0.0, scene.time

    def window(self, scene: Scene) -> np.ndarray:
        """Return where to look for it in `scene`."""
        return np.concatenate([self._centre + scene.camera, self._window[2:]])

    def support(self, scene: Scene, window: np.ndarray, cues: Cues) -> Cues:
        """Return the cues of a sighting in `window`, with what the lead adds if it is the same thing."""
        velocity = self._velocity_if_same(scene, window)
        if velocity is None:
            return cues
        heading = float(velocity @ self._target_velocity) / window_size(window) ** 2
        heading = min(max(heading, -_MOST_HEADING), _MOST_HEADING)
        faith = 1 / (1 + ((scene.time - self._since) / _FAITH_SECONDS) ** 4)
        return cues._replace(
            persistence=1.0, heading=max(heading, faith * heading), distance=faith * cues.distance
        )

    def pardon(self, scene: Scene, cues: Cues, looks: float) -> float:
        """Return how much of the forecast's case against a sighting to waive, given its `looks` in log odds.

        Whatever is far off as the target vanishes is someone else. If nothing then looked nearly as much
        like the target as this does, it hardly matters where it is.
        """
        if scene.time - self._hidden_at > _IMPOSTOR_SECONDS:
            return max(_PARDON_GAIN * (looks - self._best_impostor - _IMPOSTOR_MARGIN), 0.0)
        if cues.remoteness > _FAR:
            self._best_impostor = max(self._best_impostor, looks)
        return 0.0

    def follow(self, scene: Scene, window: np.ndarray, log_odds: float) -> float:
        """Move to this frame's best sighting, and return its log odds with the earlier ones' support."""
        self._velocity = self._velocity_if_same(scene, window)
        if self._velocity is None:
            self._streak, self._since, self.is_unbroken = 0.0, scene.time, False
        self._streak = max(_BONUS_FADING * self._streak + log_odds - _PLAUSIBLE, 0)
        self._time, self._window, self._centre = scene.time, window, window[:2] - scene.camera
        return log_odds + min(_BONUS_GAIN * self._streak, _MOST_BONUS)

    def _velocity_if_same(self, scene: Scene, window: np.ndarray) -> np.ndarray | None:
        step = window[:2] - scene.camera - self._centre
        if step @ step > (_SAME * window_size(window)) ** 2:
            return None
        velocity = step / max(scene.time - self._time, 1e-3)
        if self._velocity is None:
            return velocity
        return self._velocity + _VELOCITY_RATE * (velocity - self._velocity)
