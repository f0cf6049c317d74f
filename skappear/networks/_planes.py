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
        stop = min(right, image.shape[1]) if top <= y < min(bottom, len(image)) else 0
        row = image[min(y, len(image) - 1)].ravel()
        for channel in range(3):
            line = planes[0, channel, y]
            for x in range(stop):
                line[x] = row[3 * x + channel]
            line[:left] = line[stop:] = fill[channel]
    return planes
