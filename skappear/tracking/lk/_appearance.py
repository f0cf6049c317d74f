"""The appearance of LK section 4, a pose manifold learned while tracking, and the paper's two baselines."""

import numpy as np
from sklearn.base import clone

from ..._validation import check_choice
from ...features import PIXELS
from ...manifold import OnlinePoseManifold, resolve_prior
from .._parts import Scene, Setup
from ._alignment import align_prior, describe_windows

# The paper forgets nothing, but then a long clip's model stops following changes of light.
_MEMORY_SECONDS = 4.0
# Each of the prior's poses counts as this many frames.
_PRIOR_FRAMES = 10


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
        check_choice(self.criterion, "criterion", ("likelihood", "distance"))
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
