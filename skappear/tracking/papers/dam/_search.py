"""The two filters of DAM section 5. Both work on the target's offset from the motion model's forecast."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from ....geometry import window_size
from ..._parts import Appearance, Match, Prediction, Scene, Setup

_MOST_EXTRA_PARTICLES = 5  # times the usual number, while hidden
_CANDIDATE_MODES = 16  # particles tried as the centre of the densest cluster
_LARGEST_GRID = 25  # steps each way


@dataclass(eq=False, repr=False)
class CondensationSearch(BaseEstimator):
    """Isard and Blake's particle filter over position and scale.

    Parameters
    ----------
    n_particles : the windows scored in each of a frame's two rounds.
    jitter : how far the second round scatters the first's survivors, in window sizes.
    scale_noise : the standard deviation of the log size over one second.
    distance_penalty : log confidence that a hidden target's match loses at one spread from the forecast.
    """

    n_particles: int = 300
    jitter: float = 0.06
    scale_noise: float = 0.035
    distance_penalty: float = 0.1

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        check_scalar(self.n_particles, "n_particles", Integral, min_val=1)
        self._random, self._scale_noise = setup.random, self.scale_noise / np.sqrt(setup.frame_rate)
        self._offsets = np.zeros((self.n_particles, 3))

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        window, spread = prediction.window, _spread(scene, prediction)
        noise = np.array([spread, spread, self._scale_noise + self.scale_noise * prediction.hidden_for])
        if prediction.hidden_for:
            # What the particles settled on was not the target, and they now have more ground to cover.
            extra = int(np.clip(4 * spread**2 / (window[2] * window[3]), 1, _MOST_EXTRA_PARTICLES))
            self._offsets = np.zeros((extra * self.n_particles, 3))
        offsets = self._offsets + self._random.normal(size=self._offsets.shape) * noise
        # The likelihood is far sharper than the forecast, so a second round refines the first's survivors.
        offsets = self._resample(offsets, appearance.score(scene, _moved(window, offsets)) / 2)
        offsets += self._random.normal(size=offsets.shape) * [*(self.jitter * window[2:4]), self._scale_noise]
        offsets = self._resample(offsets, appearance.score(scene, _moved(window, offsets)))
        estimate = _main_mode(offsets, window[2:4])
        self._offsets = offsets - estimate
        return _match(scene, appearance, prediction, estimate, self.distance_penalty)

    def _resample(self, offsets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        picks = (self._random.random() + np.arange(self.n_particles)) / self.n_particles
        return offsets[np.searchsorted(np.cumsum(softmax(scores))[:-1], picks)]


@dataclass(eq=False, repr=False)
class KalmanSearch(BaseEstimator):
    """A Kalman filter on position, whose measurement is the template's best match inside its gate.

    Parameters
    ----------
    gate : how far it looks, in standard deviations of the forecast.
    grid_step, measurement_noise : the spacing of the windows tried, and a match's error, in window sizes.
    scale_noise, distance_penalty : as in `CondensationSearch`.
    """

    gate: float = 2.5
    grid_step: float = 0.12
    measurement_noise: float = 0.04
    scale_noise: float = 0.035
    distance_penalty: float = 0.1

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self._variance, self._scale_noise = np.zeros(2), self.scale_noise / np.sqrt(setup.frame_rate)

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        window = prediction.window
        variance = self._variance + _spread(scene, prediction) ** 2
        reach = self.gate * np.sqrt(variance)
        counts = np.clip(np.ceil(reach / (self.grid_step * window[2:4])), 2, _LARGEST_GRID).astype(int)
        deviations = np.append(np.sqrt(variance), self._scale_noise)

        def posterior(offsets: np.ndarray) -> np.ndarray:
            surprise = ((offsets / deviations) ** 2).sum(axis=1) / 2
            return softmax(appearance.score(scene, _moved(window, offsets)) - surprise)

        coarse = _grid(reach, counts, np.zeros(1))
        fine = _grid(reach / counts, np.array([3, 3]), self._scale_noise * np.array([-2, 0, 2]))
        fine += coarse[posterior(coarse).argmax()]
        measured = posterior(fine) @ fine
        gain = variance / (variance + (self.measurement_noise * window[2:4]) ** 2)
        self._variance = (1 - gain) * variance
        return _match(scene, appearance, prediction, measured * [*gain, 1], self.distance_penalty)


def _main_mode(offsets: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return the mean of the densest cluster of `offsets`: the mean of two modes would lie on neither."""
    candidates = offsets[:: len(offsets) // _CANDIDATE_MODES + 1, :2]
    near = (np.abs(offsets[:, None, :2] - candidates) < size / 2).all(axis=2)
    return offsets[near[:, near.sum(axis=0).argmax()]].mean(axis=0)


def _spread(scene: Scene, prediction: Prediction) -> float:
    return min(prediction.spread, max(scene.image.shape) / 2)


def _grid(reach: np.ndarray, counts: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return offsets ``(n, 3)``: `counts` steps each way out to `reach`, at each of the log `scales`."""
    across, down = (np.linspace(-r, r, 2 * n + 1) for r, n in zip(reach, counts, strict=True))
    return np.stack(np.meshgrid(across, down, scales), axis=-1).reshape(-1, 3)


def _moved(window: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return `window` under each of `offsets` ``(n, 3)``: pixels across, pixels down and log scale."""
    windows = np.tile(window, (len(offsets), 1))
    windows[:, :2] += offsets[:, :2]
    windows[:, 2:4] = np.maximum(windows[:, 2:4] * np.exp(offsets[:, 2:]), 1)
    return windows


def _match(scene: Scene, model: Appearance, prediction: Prediction, offset: np.ndarray, cost: float) -> Match:
    window = _moved(prediction.window, offset[None])[0]
    confidence = model.confidence(scene, window)
    if prediction.hidden_for:
        # A wide search meets other people, so the further from the forecast, the better the match must be.
        miss = np.linalg.norm(offset[:2]) / max(_spread(scene, prediction), window_size(window))
        confidence *= np.exp(-cost * (miss**2 + 2 * min(prediction.hidden_for, 1)))
    return Match(window, float(confidence))
