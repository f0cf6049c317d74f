"""The two filters of DAM section 5. Both work on the target's offset from the motion model's forecast."""

from numbers import Integral

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_scalar

from ...geometry import window_size
from .._parts import Appearance, Match, Prediction, Scene, Setup

_SCALE_NOISE = 0.035  # of the log size, over one second
_MOST_EXTRA_PARTICLES = 5  # times the usual number, while hidden
_DOUBT = 0.1  # log confidence lost at one spread from the forecast, and for each half second hidden
_LONGEST_DOUBT = 2  # half seconds
_JITTER = 0.06  # window sizes
_CANDIDATE_MODES = 16  # particles tried as the centre of the densest cluster
_MODE_RADIUS = 0.5  # window sizes

_GATE = 2.5  # standard deviations
_GRID_STEP = 0.12  # window sizes
_LARGEST_GRID = 25  # steps each way
_MEASUREMENT_NOISE = 0.04  # window sizes


class CondensationSearch:
    """Isard and Blake's particle filter over position and scale."""

    def __init__(self, n_particles: int = 300) -> None:
        self.n_particles = n_particles

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        check_scalar(self.n_particles, "n_particles", Integral, min_val=1)
        self._random, self._scale_noise = setup.random, _SCALE_NOISE / np.sqrt(setup.frame_rate)
        self._offsets = np.zeros((self.n_particles, 3))

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        window, spread = prediction.window, _spread(scene, prediction)
        noise = np.array([spread, spread, self._scale_noise + _SCALE_NOISE * prediction.hidden_for])
        if prediction.hidden_for:
            # What the particles settled on was not the target, and they now have more ground to cover.
            extra = int(np.clip(4 * spread**2 / (window[2] * window[3]), 1, _MOST_EXTRA_PARTICLES))
            self._offsets = np.zeros((extra * self.n_particles, 3))
        offsets = self._offsets + self._random.normal(size=self._offsets.shape) * noise
        # The likelihood is far sharper than the forecast, so a second round refines the first's survivors.
        offsets = self._resample(offsets, appearance.score(scene, _moved(window, offsets)) / 2)
        offsets += self._random.normal(size=offsets.shape) * [*(_JITTER * window[2:4]), self._scale_noise]
        offsets = self._resample(offsets, appearance.score(scene, _moved(window, offsets)))
        estimate = _main_mode(offsets, window[2:4])
        self._offsets = offsets - estimate
        return _match(scene, appearance, _moved(window, estimate[None])[0], prediction)

    def _resample(self, offsets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        picks = (self._random.random() + np.arange(self.n_particles)) / self.n_particles
        return offsets[np.searchsorted(np.cumsum(softmax(scores))[:-1], picks)]


class KalmanSearch:
    """A Kalman filter on position, whose measurement is the template's best match inside its gate."""

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self._variance, self._scale_noise = np.zeros(2), _SCALE_NOISE / np.sqrt(setup.frame_rate)

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        window = prediction.window
        variance = self._variance + _spread(scene, prediction) ** 2
        reach = _GATE * np.sqrt(variance)
        counts = np.clip(np.ceil(reach / (_GRID_STEP * window[2:4])), 2, _LARGEST_GRID).astype(int)
        deviations = np.append(np.sqrt(variance), self._scale_noise)

        def posterior(offsets: np.ndarray) -> np.ndarray:
            surprise = ((offsets / deviations) ** 2).sum(axis=1) / 2
            return softmax(appearance.score(scene, _moved(window, offsets)) - surprise)

        coarse = _grid(reach, counts, np.zeros(1))
        fine = _grid(reach / counts, np.array([3, 3]), self._scale_noise * np.array([-2, 0, 2]))
        fine += coarse[posterior(coarse).argmax()]
        measured = posterior(fine) @ fine
        gain = variance / (variance + (_MEASUREMENT_NOISE * window[2:4]) ** 2)
        self._variance = (1 - gain) * variance
        return _match(scene, appearance, _moved(window, measured[None] * [*gain, 1])[0], prediction)


def _main_mode(offsets: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return the mean of the densest cluster of `offsets`: the mean of two modes would lie on neither."""
    candidates = offsets[:: len(offsets) // _CANDIDATE_MODES + 1, :2]
    near = np.abs((offsets[:, None, :2] - candidates) / size).max(axis=2) < _MODE_RADIUS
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


def _match(scene: Scene, appearance: Appearance, window: np.ndarray, prediction: Prediction) -> Match:
    confidence = appearance.confidence(scene, window)
    if prediction.hidden_for:
        # A wide search meets other people, so the further from the forecast, the better the match must be.
        size = window_size(window)
        miss = np.linalg.norm(window[:2] - prediction.window[:2]) / max(_spread(scene, prediction), size)
        confidence *= np.exp(-_DOUBT * (miss**2 + min(2 * prediction.hidden_for, _LONGEST_DOUBT)))
    return Match(window, float(confidence))
