"""Redraws a prior of 19x19 pixels in the frame of a user's box, which may follow any convention."""

import itertools
import math

import numpy as np
from sklearn.preprocessing import normalize

from ....features import PIXELS, sample_windows
from ....geometry import window_size
from ....manifold import PosePrior, Subspaces

# Where the prior's square crop may lie: shifts in box widths and heights, sides in box sizes.
_SHIFTS = np.linspace(-0.15, 0.15, 11)
_SIDES = np.geomspace(0.6, 1.2, 8)


def describe_windows(image: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return `windows` ``(n, 5)`` as LK's vectors ``(n, 361)``."""
    return PIXELS.describe(sample_windows(image, windows, PIXELS.size))


def align_prior(prior: PosePrior, image: np.ndarray, window: np.ndarray) -> PosePrior:
    """Return `prior` as it would look through the upright `window`, which shows its object in `image`.

    A face prior ends at the brow and cheeks, while most boxes take in the head's outline, which is worth
    tracking. What the prior does not cover is taken from `image`, in every pose.
    """
    first = describe_windows(image, window[None])[0]
    crop = locate_crop(prior, image, window)
    across, down = map(_resampling, (crop[:2] - window[:2]) / window[2:4], crop[2:4] / window[2:4])
    warp = np.kron(down, across)
    covered = warp.sum(axis=1)
    # Rows are standardised over the crop; bring them to the level and contrast that it has in the window.
    level = np.average(first, weights=covered)
    contrast = math.sqrt(np.average((first - level) ** 2, weights=covered))
    backdrop = covered * level + (1 - covered) * first

    old = prior.subspaces
    axes = contrast * np.sqrt(old.variances)[..., None] * old.components @ warp.T
    _, lengths, components = np.linalg.svd(axes, full_matrices=False)
    variances = lengths**2
    total_variances = np.maximum(contrast**2 * old.total_variances, variances.sum(axis=1))
    means, exemplars = (backdrop + contrast * rows @ warp.T for rows in (old.means, prior.exemplars))
    subspaces = Subspaces(
        means, components * (variances > 0)[..., None], variances, total_variances, old.counts
    )
    return PosePrior(
        subspaces.resized(len(lengths[0]), first.dtype), exemplars.astype(first.dtype), prior.poses
    )


def locate_crop(prior: PosePrior, image: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Return the square window, about `window`, whose edges best match those of one of the poses' means.

    The likelihood is no guide here: it is ruled by shading, and prefers any smooth slope to a face.
    """
    x, y, w, h, angle = window
    right, down, side = np.array(list(itertools.product(_SHIFTS, _SHIFTS, _SIDES * window_size(window)))).T
    crops = np.column_stack([x + right * w, y + down * h, side, side, np.full_like(side, angle)])
    agreement = _edges(describe_windows(image, crops)) @ _edges(prior.subspaces.means).T
    return crops[agreement.max(axis=1).argmax()]


def _edges(rows: np.ndarray) -> np.ndarray:
    """Return unit vectors of the differences between neighbouring pixels, with the strongest damped."""
    images = rows.reshape(-1, *PIXELS.size)
    steps = np.hstack([np.diff(images, axis=axis).reshape(len(rows), -1) for axis in (1, 2)])
    return normalize(np.sign(steps) * np.sqrt(np.abs(steps)))


def _resampling(shift: float, scale: float) -> np.ndarray:
    """Return the share ``[i, j]`` of the window's pixel i that the crop's pixel j covers, along one axis."""
    side = PIXELS.size[0]
    own = np.arange(side + 1.0)
    crop = (own - side / 2) * scale + (0.5 + shift) * side
    return (np.minimum.outer(own[1:], crop[1:]) - np.maximum.outer(own[:-1], crop[:-1])).clip(min=0)
