"""The tracker of LK section 4 and figure 5, and its two baselines, as parts of the one loop."""

import math

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..features import PIXELS
from ..manifold import OnlinePoseManifold, resolve_prior
from ._lk_alignment import align_prior, describe_windows
from ._parts import Appearance, Match, Prediction, Scene, Setup

CRITERIA = ("likelihood", "distance")

# Windows stay between this many pixels a side, and the frame's own size.
_LEAST_SIDE = 8.0
# The paper forgets nothing, but then a long clip's model stops following changes of light.
_MEMORY_SECONDS = 4.0
_PRIOR_FRAMES = 10
# The frame rate for which `spread` is given.
_USUAL_FRAME_RATE = 25


class SamplingSearch:
    """Take the best of windows drawn from a Gaussian in five parameters (LK figure 5, steps 1 and 2).

    Parameters
    ----------
    n_samples : S, the windows scored in a frame.
    spread : Ω, the standard deviations of x, y, w and h in target sizes and of the angle in degrees, for
        a frame that lasts 1/25 s.
    """

    def __init__(self, n_samples: int = 600, spread: ArrayLike = (0.12, 0.12, 0.018, 0.018, 0.5)) -> None:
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
        self._spread = spread * math.sqrt(_USUAL_FRAME_RATE / setup.frame_rate)
        self._least_size = np.minimum(window[2:4], _LEAST_SIDE)
        self._most_size = np.maximum(window[2:4], scene.image.shape[1::-1])

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        w, h = prediction.window[2:4]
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
        manifold = _usual_manifold(setup) if self.manifold is None else clone(self.manifold)
        row = describe_windows(scene.image, window[None])
        if prior := resolve_prior(manifold.prior, row):
            manifold.set_params(prior=align_prior(prior, scene.image, window))
        self.manifold_ = manifold.partial_fit(row, sample_weight=0 if prior and self.frozen else 1)
        self._pose = self._likeliest_pose(row)

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        """Score windows against the pose found in the previous frame."""
        pose = slice(self._pose, self._pose + 1)
        subspace = self.manifold_.subspaces_[pose]
        coordinates, distances = subspace.project(
            describe_windows(scene.image, windows), self.manifold_.n_components_
        )
        noise = self.manifold_.noise_[pose]
        if self.criterion == "distance":
            return -0.5 * distances[:, 0] / noise
        return subspace.log_likelihood(coordinates, distances, noise)[:, 0]

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        row = describe_windows(scene.image, window[None])
        return _confidence(self.manifold_.subspaces_.distance(row, self._pose, self.manifold_.n_components_))

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        row = describe_windows(scene.image, window[None])
        if self.frozen:
            # Its transitions stay uniform, so equation 3 is the likelihood alone.
            self._pose = self._likeliest_pose(row)
        else:
            self._pose = self.manifold_.partial_fit(row).last_pose_ or 0

    def _likeliest_pose(self, row: np.ndarray) -> int:
        return int(self.manifold_.pose_log_likelihood(row).argmax())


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
        self._last = describe_windows(scene.image, window[None])

    def _distances(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        offsets = describe_windows(scene.image, windows) - self._last
        return np.vecdot(offsets, offsets)


def _usual_manifold(setup: Setup) -> OnlinePoseManifold:
    prior = "face" if setup.target == "face" else None
    forgetting = 1 / (1 + _MEMORY_SECONDS * setup.frame_rate)
    return OnlinePoseManifold(prior=prior, prior_weight=_PRIOR_FRAMES, forgetting=forgetting)


def _confidence(distance: float) -> float:
    """Rows have unit variance, so d² over their length is the share that the model leaves unexplained."""
    return 1 - 0.5 * min(distance / PIXELS.n_features, 1.0)
