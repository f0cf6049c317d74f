"""The shipped face prior, redrawn as views of the target: the poses that it has not shown yet."""

import cv2
import numpy as np

from ...features import PIXELS
from ...geometry import to_bgr
from ...manifold import face_prior
from ..papers.lk import locate_crop
from ._area import Grid
from ._channels import CELL, N_ORIENTATIONS, cell_channels

# Grey levels for one standard deviation of the prior's pixels.
_CONTRAST = 40
# A pose that correlates with the view 0.1 less than the best one has 1/e of its weight.
_SHARPNESS = 10.0


class FaceViews:
    """The gradient channels of each pose's mean face, placed where the face lies in the user's box."""

    def __init__(self, image: np.ndarray, window: np.ndarray, grid: Grid) -> None:
        prior = face_prior(PIXELS.name)
        crop = locate_crop(prior, image, window)
        cells = np.divide(grid.target, window[2:4])
        centre, size = (crop[:2] - window[:2]) * cells + np.divide(grid.view, 2), crop[2:4] * cells
        across, down = (
            np.clip(side / 2 - np.abs(np.arange(n) + 0.5 - middle), 0, 1)
            for n, middle, side in zip(grid.view, centre, size, strict=True)
        )
        self._cover = np.tile(np.outer(down, across), (N_ORIENTATIONS, 1, 1)).astype(np.float32)
        self._averager = self._cover / self._cover.sum()
        faces = (_draw(mean, centre, size, grid) for mean in prior.subspaces.means)
        self._poses = np.array([self._contrast(cell_channels(face)) for face in faces])
        self._lengths = np.linalg.norm(self._poses, axis=1)

    def agreements(self, view: np.ndarray) -> np.ndarray:
        """Return the correlation of `view` with each pose."""
        contrast = self._contrast(view)
        return self._poses @ contrast / (self._lengths * np.sqrt(contrast @ contrast) + 1e-6)

    def nearby_poses(self, view: np.ndarray) -> np.ndarray:
        """Return a blend of the poses that are most like `view`: those into which it may turn next."""
        weights = np.exp(_SHARPNESS * self.agreements(view))
        return (weights / weights.sum() @ self._poses).reshape(self._cover.shape)

    def _contrast(self, view: np.ndarray) -> np.ndarray:
        gradients = view[:N_ORIENTATIONS]
        return ((gradients - np.vdot(gradients, self._averager)) * self._cover).ravel()


def _draw(pixels: np.ndarray, centre: np.ndarray, size: np.ndarray, grid: Grid) -> np.ndarray:
    """Return a view's patch that shows the prior's `pixels` at a `centre` and `size` given in cells."""
    stretch = CELL * size / PIXELS.size
    warp = np.column_stack([np.diag(stretch), CELL * (centre - size / 2) + (stretch + 1) / 2])
    shape = (CELL * grid.view[0] + 2, CELL * grid.view[1] + 2)
    face = pixels.reshape(PIXELS.size)
    face = cv2.warpAffine(face, warp, shape, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return to_bgr(np.clip(128 + _CONTRAST * face, 0, 255).astype(np.uint8))
