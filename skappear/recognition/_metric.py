"""The background that a person is told from: the average face, and the ways in which every face varies."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..manifold import PosePrior, Subspaces

_RANK = 96
# A direction with s times the mean eigenvalue is shrunk by √(1 + _WHITENING s).
_WHITENING = 0.2
# The weight of the differences between people, against 1 for the variation of each.
_BETWEEN = 0.5


@dataclass(frozen=True, eq=False)
class Metric:
    """A partial whitening, which shrinks the directions of pose and light that all people share.

    Attributes
    ----------
    centre : (d,)
    directions : (r, d)
    shrinkage : (r,)
        The share of each direction that is taken away.
    variance : float
        The rows' mean squared distance from the centre.
    """

    centre: np.ndarray
    directions: np.ndarray
    shrinkage: np.ndarray
    variance: float

    @classmethod
    def fit(cls, people: list[Subspaces], prior: PosePrior | None) -> Self:
        """Return the metric of the enrolled `people` and the prior's people."""
        generic = [prior.subspaces] if prior else []
        centre = np.mean([overall_mean(each) for each in people + generic], axis=0)
        offsets = np.array([overall_mean(each) - centre for each in people])
        variance = np.mean([_total_variance(each) for each in people]) + (offsets**2).sum() / len(people)
        variance = max(float(variance), float(np.finfo(np.float32).tiny))
        own = np.vstack([*map(scatter, people), offsets * _BETWEEN**0.5]) / len(people) ** 0.5
        spread = np.vstack([own, *map(scatter, generic)]) / variance**0.5
        rank = min(_RANK, *spread.shape)
        _, singular, directions = randomized_svd(spread, rank, n_iter=1, transpose=False, random_state=0)
        shrinkage = 1 - 1 / np.sqrt(1 + _WHITENING * len(centre) * singular**2)
        return cls(centre, np.ascontiguousarray(directions), shrinkage, variance)

    def whiten(self, offsets: np.ndarray) -> np.ndarray:
        """Return differences of rows ``(n, d)`` in this metric."""
        return offsets - (offsets @ self.directions.T * self.shrinkage) @ self.directions


def factors(subspaces: Subspaces) -> np.ndarray:
    """Return the components ``(m, k, d)``, each as long as its standard deviation."""
    return (subspaces.components * np.sqrt(subspaces.variances[..., None]).astype(np.float32)).astype(
        np.float32
    )


def overall_mean(subspaces: Subspaces) -> np.ndarray:
    """Return the mean ``(d,)`` of the rows in all poses."""
    return (pose_shares(subspaces) @ subspaces.means).astype(np.float32)


def scatter(subspaces: Subspaces) -> np.ndarray:
    """Return rows A for which AᵀA is the covariance within and between the poses."""
    offsets = (subspaces.means - overall_mean(subspaces)).astype(np.float32)
    rows = np.concatenate([factors(subspaces), offsets[:, None]], axis=1)
    return (rows * np.sqrt(pose_shares(subspaces))[:, None, None]).reshape(-1, rows.shape[2])


def pose_shares(subspaces: Subspaces) -> np.ndarray:
    """Return each pose's share of the rows."""
    return (subspaces.counts / subspaces.counts.sum()).astype(np.float32)


def _total_variance(subspaces: Subspaces) -> float:
    between = ((subspaces.means - overall_mean(subspaces)) ** 2).sum(axis=1)
    return float(pose_shares(subspaces) @ (subspaces.total_variances + between))
