"""Where poses come from: labels or K-means in a batch, and novelty in a stream."""

import warnings

import numpy as np
from numpy.random import RandomState
from threadpoolctl import threadpool_limits

from ._subspaces import Subspaces


def cluster_poses(rows: np.ndarray, n_poses: int, random_state: int | RandomState | None) -> np.ndarray:
    """Return each row's pose ``(n,)`` by K-means. With too few distinct rows, some poses get none."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # OpenMP's threads do not survive a fork, and a child would wait for them for ever.
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        threadpool_limits(1, "openmp"),
    ):
        return KMeans(min(n_poses, len(rows)), n_init=3, random_state=random_state).fit_predict(rows)


def mean_exemplars(
    rows: np.ndarray, poses: np.ndarray, subjects: np.ndarray, means: np.ndarray
) -> np.ndarray:
    """Return each person's mean row in each pose, ``(m, q, d)``, given the poses' own `means` ``(m, d)``.

    Someone never seen in a pose gets its mean plus their average offset from the other poses' means.
    """
    people, person = np.unique(subjects, return_inverse=True)
    exemplars = np.empty((len(means), len(people), rows.shape[1]), rows.dtype)
    for q in range(len(people)):
        own_rows, own_poses = rows[person == q], poses[person == q]
        exemplars[:, q] = means + (own_rows - means[own_poses]).mean(axis=0)
        for pose in np.unique(own_poses):
            exemplars[pose, q] = own_rows[own_poses == pose].mean(axis=0)
    return exemplars


def nearest_pose(subspaces: Subspaces, row: np.ndarray, weight: float) -> tuple[int, float]:
    """Return the open pose to which `row` ``(1, d)`` would add least scatter, and that scatter (Ward's cost).

    The likelihood would not do here: a broad pose explains every row better than a young one, and would
    starve it.
    """
    offsets = subspaces.project(row, 0)[1][0].tolist()
    counts = subspaces.counts.tolist()
    cost, pose = min((offsets[i] * count / (count + weight), i) for i, count in enumerate(counts) if count)
    return pose, cost


def free_pose(subspaces: Subspaces, transitions: np.ndarray, current: int | None) -> tuple[int, int | None]:
    """Return an empty pose, and what has become of the pose `current`.

    If none is empty, the two whose union adds least scatter are merged in place. A pose that was opened
    by a stray row is the cheapest to merge, so it is the next to go.
    """
    counts = subspaces.counts
    if not counts.all():
        return int(counts.argmin()), current
    costs = subspaces.project(subspaces.means, 0)[1] / (1 / counts + 1 / counts[:, None])
    np.fill_diagonal(costs, np.inf)
    source, target = sorted(divmod(int(costs.argmin()), len(counts)), key=counts.item)
    merge_poses(subspaces, transitions, source, target)
    return source, target if current == source else current


def merge_poses(subspaces: Subspaces, transitions: np.ndarray, source: int, target: int) -> None:
    """Move the rows and the transitions of the pose `source` to `target`, in place."""
    subspaces.merge(source, target)
    for axis in transitions, transitions.T:
        axis[target] += axis[source]
        axis[source] = 0
