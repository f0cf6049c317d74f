"""The long-term memory of a target, by which a sighting is verified."""

from collections import deque

import numpy as np

from ...manifold import OnlinePoseManifold
from ._area import Grid

_POSES, _COMPONENTS, _FORGETTING = 5, 3, 0.005
# A view waits this many seconds before it is learned. Otherwise an occluder would open a pose of its own
# in the frames before the alarm, and from then on verify itself.
_DELAY = 0.5
# So many views are learned at once, to have something to verify by.
_FIRST_VIEWS = 4


class PoseMemory:
    """A pose manifold of the target's views."""

    def __init__(self, grid: Grid, has_poses: bool) -> None:
        n_poses, n_components = (_POSES, _COMPONENTS) if has_poses else (1, 1)
        self.manifold = OnlinePoseManifold(n_poses, n_components, n_spare=0, forgetting=_FORGETTING)
        # Never zero, since `mean_view` divides by it.
        self._inside = np.sqrt(grid.weights) + 0.01
        self._waiting: deque[tuple[float, np.ndarray]] = deque()
        self._n_views = 0

    def learn(self, time: float, view: np.ndarray) -> None:
        """Queue a view, and learn those that have waited long enough."""
        if self._waiting and time - self._waiting[-1][0] > _DELAY:
            self._waiting.clear()
        self._waiting.append((time, view))
        while self._waiting and (self._n_views < _FIRST_VIEWS or time - self._waiting[0][0] >= _DELAY):
            self.manifold.partial_fit(self._row(self._waiting.popleft()[1]))
            self._n_views += 1

    def distances(self, view: np.ndarray, level: np.ndarray) -> tuple[float, float]:
        """Return the view's squared distance from the nearest pose, and from the background's `level`."""
        subspaces, plain = self.manifold.subspaces_, self._row(view - level)
        distances = subspaces.project(self._row(view), self.manifold.n_components_)[1][0]
        return min(distances[subspaces.counts > 0].tolist()), float(np.vdot(plain, plain)) + 1e-6

    def mean_view(self) -> np.ndarray:
        """Return the mean of the poses' means, in which a rare pose counts for more than its share."""
        subspaces = self.manifold.subspaces_
        weights = np.sqrt(subspaces.counts, dtype=np.float32)
        return (weights / weights.sum() @ subspaces.means).reshape(-1, *self._inside.shape) / self._inside

    def _row(self, view: np.ndarray) -> np.ndarray:
        return (view * self._inside).reshape(1, -1)
