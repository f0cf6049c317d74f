"""What has been learned of a person, in a form to look at."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Portraits:
    """A person's mean face in each pose.

    Attributes
    ----------
    counts : (m,)
        The frames learned in each of the prior's poses; with no prior, m is 1.
    images : (m, 64, 64), in 0..255
        The mean of those frames' crops.
    """

    counts: np.ndarray
    images: np.ndarray

    @classmethod
    def of_crops(cls, crops: np.ndarray, poses: np.ndarray, n_poses: int) -> Self:
        """Return the portraits of `crops` ``(n, 64, 64)``, which are in `poses` ``(n,)``."""
        sums = np.zeros((n_poses, *crops.shape[1:]))
        np.add.at(sums, poses, crops)
        return cls._of_sums(np.bincount(poses, minlength=n_poses), sums)

    def merged(self, other: "Portraits | None") -> Self:
        """Return the portraits of these frames and the `other`'s together."""
        if other is None:
            return self
        sums = np.add(*(each.images * each.counts[:, None, None] for each in (self, other)))
        return self._of_sums(self.counts + other.counts, sums)

    @classmethod
    def _of_sums(cls, counts: np.ndarray, sums: np.ndarray) -> Self:
        return cls(counts, np.rint(sums / np.maximum(counts, 1)[:, None, None]).astype(np.uint8))
