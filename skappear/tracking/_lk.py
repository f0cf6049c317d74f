"""The tracker of LK section 4 and figure 5, and its two baselines, as parts of the one loop."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..features import PIXELS, sample_windows
from ..manifold import OnlinePoseManifold
from ._parts import Appearance, Match, Prediction, Scene, Setup

CRITERIA = ("likelihood", "distance")

# Windows stay between this many pixels a side, and the frame's own size.
_LEAST_SIDE = 8.0
# Where the prior's crop may lie in a user's box: shifts in box sizes, and scales of its width and height.
_UNMOVED = np.array([0.0, 0.0, 1.0, 1.0])
_LEAST_NOISE = 1e-3
_SHIFTS = np.linspace(-0.2, 0.2, 9)
_SCALES = np.geomspace(0.75, 1.25, 5)


class SamplingSearch:
    """Take the best of windows drawn from a Gaussian in five parameters (LK figure 5, steps 1 and 2).

    Parameters
    ----------
    n_samples : S, the windows scored in a frame.
    spread : Ω, the standard deviations of x, y, w and h in target sizes and of the angle in degrees, for
        a frame that lasts 1/25 s.
    """

    def __init__(self, n_samples: int = 600, spread: ArrayLike = (0.1, 0.1, 0.015, 0.015, 2.0)) -> None:
        self.n_samples = n_samples
        self.spread = spread

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        spread = np.asarray(self.spread, dtype=float)
        if self.n_samples < 1 or spread.shape != (5,) or not np.isfinite(spread).all():
            raise ValueError(
                "SamplingSearch needs n_samples of 1 or more, and five finite numbers as spread."
            )
        self._random = setup.random
        # As for a random walk, the variance grows with the time between frames.
        self._spread = spread * math.sqrt(25 / setup.frame_rate)
        self._least_size = np.minimum(window[2:4], _LEAST_SIDE)
        self._most_size = np.maximum(window[2:4], scene.image.shape[1::-1])

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        _, _, w, h, _ = prediction.window
        size = math.sqrt(w * h)
        steps = self._random.standard_normal((self.n_samples, 5)) * (self._spread * (size, size, w, h, 1))
        steps[0] = 0  # A still target stays still.
        windows = prediction.window + steps
        windows[:, 2:4] = windows[:, 2:4].clip(self._least_size, self._most_size)
        best = windows[appearance.score(scene, windows).argmax()].copy()
        return Match(best, appearance.confidence(scene, best))


class ManifoldAppearance:
    """A pose manifold of 19x19 pixels, which learns each frame that is tracked (LK figure 5, step 3).

    A face starts from the shipped prior; anything else opens poses as it meets them. As in the paper, the
    target is never declared hidden: the confidence runs from one half to one.

    Parameters
    ----------
    manifold : an `OnlinePoseManifold` whose settings, prior included, replace the usual ones.
    criterion : windows are ranked by ``"likelihood"`` (equation 18) or by L2 ``"distance"`` (figure 5).
    frozen : learn nothing, as the paper's Eigen-tracking baseline. With no prior it keeps the first view.
    """

    def __init__(
        self, manifold: OnlinePoseManifold | None = None, criterion: str = "likelihood", frozen: bool = False
    ) -> None:
        self.manifold = manifold
        self.criterion = criterion
        self.frozen = frozen

    @property
    def pose(self) -> int | None:
        return self._pose

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        if self.criterion not in CRITERIA:
            raise ValueError(f"criterion must be one of {CRITERIA}; got {self.criterion!r}.")
        usual = OnlinePoseManifold(prior="face" if setup.target == "face" else None)
        manifold = usual if self.manifold is None else clone(self.manifold)
        self._alignment = _UNMOVED
        has_prior = manifold.prior is not None
        self.manifold_ = manifold.partial_fit(
            _describe(scene, window[None]), sample_weight=float(not has_prior)
        )
        if has_prior:
            self._alignment = self._align(scene, window)
            self.learn(scene, window)
        else:
            self._pose = 0

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        """Score windows against the pose found in the previous frame."""
        pose = slice(self._pose, self._pose + 1)
        subspace = self.manifold_.subspaces_[pose]
        coordinates, distances = subspace.project(self._rows(scene, windows), self.manifold_.n_components_)
        noise = np.maximum(self.manifold_.noise_[pose], _LEAST_NOISE)
        if self.criterion == "distance":
            return -0.5 * distances[:, 0] / noise
        return subspace.log_likelihood(coordinates, distances, noise)[:, 0]

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        row = self._rows(scene, window[None])
        return _confidence(self.manifold_.subspaces_.distance(row, self._pose, self.manifold_.n_components_))

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        row = self._rows(scene, window[None])
        if self.frozen:
            # Its transitions stay uniform, so equation 3 is the likelihood alone.
            self._pose = int(self.manifold_.pose_log_likelihood(row).argmax())
        else:
            self._pose = self.manifold_.partial_fit(row).last_pose_ or 0

    def _rows(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        return _describe(scene, _moved(windows, self._alignment))

    def _align(self, scene: Scene, window: np.ndarray) -> np.ndarray:
        """Find the prior's crop in the user's box, which may follow another convention."""
        alignments = np.array(list(itertools.product(_SHIFTS, _SHIFTS, _SCALES, _SCALES)))
        return alignments[self.manifold_.score_samples(_describe(scene, _moved(window, alignments))).argmax()]


class TwoFrameAppearance:
    """The last frame's window as the only model: the paper's simplest baseline."""

    pose = None

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self.learn(scene, window)

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        return -0.5 * self._distances(scene, windows)

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        return _confidence(self._distances(scene, window[None]).item())

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        self._last = _describe(scene, window[None])

    def _distances(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        offsets = _describe(scene, windows) - self._last
        return np.vecdot(offsets, offsets)


def _describe(scene: Scene, windows: np.ndarray) -> np.ndarray:
    return PIXELS.describe(sample_windows(scene.image, windows, PIXELS.size))


def _moved(windows: np.ndarray, alignments: np.ndarray) -> np.ndarray:
    """Shift and scale windows ``(..., 5)`` along their own axes by alignments ``(..., 4)``; they broadcast."""
    x, y, w, h, angle = windows.T
    right, down, wider, taller = alignments.T
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    x, y = x + cos * right * w + sin * down * h, y - sin * right * w + cos * down * h
    return np.stack(np.broadcast_arrays(x, y, w * wider, h * taller, angle), axis=-1)


def _confidence(distance: float) -> float:
    """Rows have unit variance, so d² over their length is the share that the model leaves unexplained."""
    return 1 - 0.5 * min(distance / PIXELS.n_features, 1.0)
