"""Where poses come from: labels or K-means in a batch, and novelty in a stream."""

import warnings

import numpy as np
from numpy.random import RandomState

from ._subspaces import Subspaces

# Fewer rows than this say too little about how far apart ordinary rows lie.
ROWS_BEFORE_SECOND_POSE = 4


def cluster_poses(rows: np.ndarray, n_poses: int, random_state: int | RandomState | None) -> np.ndarray:
    """Return each row's pose ``(n,)`` by K-means. With too few distinct rows, some poses get none."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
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


def open_pose(
    subspaces: Subspaces, transitions: np.ndarray, offsets: np.ndarray, novelty: float
) -> int | None:
    """Return an empty pose for a row that is unlike all the others, or None if the row belongs to one.

    `offsets` ``(m,)`` are the row's squared distances to the poses' means. It is novel if adding it to any
    pose would add more than `novelty` times the scatter that an average row has added. When no pose is
    free, the two closest are merged in place, unless they lie further apart than the row does from its
    nearest. LK leaves learning with no prior as future work; this rule is ours.
    """
    counts = subspaces.counts.tolist()
    offset, count = min(pair for pair in zip(offsets.tolist(), counts, strict=True) if pair[1] > 0)
    if offset * count / (count + 1) <= novelty * (subspaces.counts @ subspaces.total_variances) / sum(counts):
        return None
    if 0 in counts:
        return counts.index(0)
    _, gaps = subspaces.project(subspaces.means, 0)
    np.fill_diagonal(gaps, np.inf)
    if gaps.min() >= offset:
        return None
    source, target = sorted(divmod(int(gaps.argmin()), len(counts)), key=counts.__getitem__)
    subspaces.merge(source, target)
    for axis in transitions, transitions.T:
        axis[target] += axis[source]
        axis[source] = 0
    return source
