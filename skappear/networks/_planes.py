"""From an image to a network's input."""

import numpy as np

from .._kernel import kernel


@kernel
def to_planes(
    image: np.ndarray, rows: int, columns: int, bounds: tuple[int, int, int, int], fill: np.ndarray
) -> np.ndarray:
    """Return a BGR `image` at the top left of float planes ``(1, 3, rows, columns)``.

    Beyond the image and beyond its `bounds` (left, top, right, bottom), they hold the colour `fill`.
    """
    left, top, right, bottom = bounds
    planes = np.empty((1, 3, rows, columns), np.float32)
    for y in range(rows):
        blue, green, red = planes[0, 0, y], planes[0, 1, y], planes[0, 2, y]
        stop = min(right, image.shape[1]) if top <= y < min(bottom, len(image)) else 0
        row = image[min(y, len(image) - 1)].ravel()
        for x in range(stop):
            blue[x], green[x], red[x] = row[3 * x], row[3 * x + 1], row[3 * x + 2]
        for x in range(columns):
            if not left <= x < stop:
                blue[x], green[x], red[x] = fill[0], fill[1], fill[2]
    return planes
