"""Occlusion weights: the parts of a crop that the best reconstruction misses count for less."""

import numpy as np

from .._kernel import kernel

# Added to a cell's covariance, as a share of its mean eigenvalue.
_RIDGE = 0.2
# The cell of this quantile is taken to be clear, so up to 70% of the crop may be covered.
_CLEAR_QUANTILE = 0.3
# A cell that is missed this many times as badly as that one gets half its weight.
_HALF_WEIGHT_AT = 1.25
_STEEPNESS = 7


def cell_precisions(scatter: np.ndarray, n_cells: int) -> np.ndarray:
    """Return each cell's inverse covariance ``(n_cells, c, c)``, for rows whose own is ``scatterᵀ scatter``.

    Plain residuals are no guide: a cover changes a histogram little more than a slight turn of the head
    does, but in directions in which faces do not vary.
    """
    cells = scatter.reshape(len(scatter), n_cells, -1).transpose(1, 0, 2)
    covariances = (cells.transpose(0, 2, 1) @ cells).astype(float)
    covariances /= covariances.max() or 1.0
    ridge = _RIDGE * np.einsum("nii->n", covariances) / cells.shape[2] + np.finfo(np.float32).eps
    return np.linalg.inv(covariances + ridge[:, None, None] * np.eye(cells.shape[2])).astype(np.float32)


@kernel
def update_weights(
    residual: np.ndarray, precisions: np.ndarray, memory: float, misses: np.ndarray, weights: np.ndarray
) -> None:
    """Blend the cells' squared Mahalanobis `residual` into the running `misses`, and set their `weights`."""
    n_cells, size, _ = precisions.shape
    for cell in range(n_cells):
        part, miss = residual[cell * size : (cell + 1) * size], np.float32(0)
        product = np.zeros(size, np.float32)
        for i in range(size):
            column, amount = precisions[cell, i], part[i]
            for j in range(size):
                product[j] += amount * column[j]
        for j in range(size):
            miss += part[j] * product[j]
        misses[cell] = memory * misses[cell] + (1 - memory) * miss
    clear = np.inf
    for miss in misses:
        n_below = 0
        for other in misses:
            n_below += other <= miss
        if n_below > _CLEAR_QUANTILE * n_cells:
            clear = min(clear, miss)
    for cell in range(n_cells):
        weights[cell] = (
            1 / (1 + (misses[cell] / (_HALF_WEIGHT_AT * clear)) ** _STEEPNESS) if clear > 0 else 1.0
        )
