"""The appearance of LK section 4, a pose manifold learned while tracking, and the paper's two baselines."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone

from ...._validation import check_choice, check_positive
from ....features import PIXELS
from ....manifold import OnlinePoseManifold, resolve_prior
from ..._parts import Scene, Setup
from ._alignment import align_prior, describe_windows


@dataclass(eq=False, repr=False)
class ManifoldAppearance(BaseEstimator):
    """A pose manifold of 19x19 pixels, which learns each frame that is tracked (LK figure 5, step 3).

    A face starts from the shipped prior; anything else opens poses as it meets them. As in the paper, the
    target is never declared hidden: the confidence runs from one half to one.

    Parameters
    ----------
    manifold : an `OnlinePoseManifold` whose settings, prior included, replace the usual ones.
    criterion : windows are ranked by ``"likelihood"`` (equation 18) or by L2 ``"distance"`` (figure 5).
    frozen : learn nothing, as the paper's Eigen-tracking baseline. With no prior it keeps the first view.
    memory : seconds for which the usual manifold remembers. None is the paper's, which cannot follow light.
    prior_weight : the frames that each pose of the usual manifold's prior counts as.
    """

    manifold: OnlinePoseManifold | None = None
    criterion: str = "likelihood"
    frozen: bool = False
    memory: float | None = 4.0
    prior_weight: float = 10

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        check_choice(self.criterion, "criterion", ("likelihood", "distance"))
        manifold = self._usual_manifold(setup) if self.manifold is None else clone(self.manifold)
        row = describe_windows(scene.image, window[None])
        if prior := resolve_prior(manifold.prior, row):
            manifold.set_params(prior=align_prior(prior, scene.image, window))
        self.manifold_ = manifold.partial_fit(row, sample_weight=0 if prior and self.frozen else 1)
        self.pose = self._likeliest_pose(row)

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        """Score windows against the pose found in the previous frame."""
        pose = slice(self.pose, self.pose + 1)
        subspace = self.manifold_.subspaces_[pose]
        rows = describe_windows(scene.image, windows)
        coordinates, distances = subspace.project(rows, self.manifold_.n_components_)
        noise = self.manifold_.noise_[pose]
        if self.criterion == "distance":
            return -0.5 * distances[:, 0] / noise
        return subspace.log_likelihood(coordinates, distances, noise)[:, 0]

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        row = describe_windows(scene.image, window[None])
        return _confidence(self.manifold_.subspaces_.distance(row, self.pose, self.manifold_.n_components_))

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        row = describe_windows(scene.image, window[None])
        # A frozen manifold's transitions stay uniform, so equation 3 is the likelihood alone.
        pose = self._likeliest_pose(row) if self.frozen else self.manifold_.partial_fit(row).last_pose_
        self.pose = pose or 0

    def _likeliest_pose(self, row: np.ndarray) -> int:
        return int(self.manifold_.pose_log_likelihood(row).argmax())

    def _usual_manifold(self, setup: Setup) -> OnlinePoseManifold:
        manifold = OnlinePoseManifold(prior="face" if setup.target == "face" else None)
        if self.memory is not None:
            check_positive(self.memory, "memory")
            manifold.set_params(forgetting=1 / (1 + self.memory * setup.frame_rate))
        return manifold.set_params(prior_weight=self.prior_weight)


class TwoFrameAppearance(BaseEstimator):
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


def _confidence(distance: float) -> float:
    """Rows have unit variance, so d² over their length is the share that the model leaves unexplained."""
    return 1 - 0.5 * min(distance / PIXELS.n_features, 1.0)
