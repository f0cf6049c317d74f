"""The overlap of two boxes, for compiled non-maximum suppression."""

import numpy as np

from .._kernel import kernel


@kernel
def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Return the intersection over union of two rows that start with x, y, w, h."""
    across = max(min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0]), 0)
    down = max(min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1]), 0)
    return across * down / (a[2] * a[3] + b[2] * b[3] - across * down)
