"""A real walk's silhouettes, repeated without end and painted in an outfit."""

import cv2
import numpy as np
from scipy.spatial.distance import pdist, squareform

from ._scenery import lay_over
from ._walkers import Outfit

# A step takes 0.3 to 0.8 s, at 25 frames a second.
_STEP_FRAMES = range(8, 21)
# Where the shirt and the trousers begin, as shares of the height.
_NECK, _WAIST = 0.15, 0.52


class RecordedWalk:
    """The whole steps in aligned `silhouettes` ``(T, h, w)`` of someone who walks to the right.

    Attributes
    ----------
    period : frames in a stride, which is two steps.
    aspect : the width of the box that holds every pose, over its height.
    """

    def __init__(self, silhouettes: np.ndarray) -> None:
        masks = np.asarray(silhouettes) > 0
        if masks.ndim != 3 or len(masks) < 2 * _STEP_FRAMES[-1] or not masks.any(axis=(1, 2)).all():
            raise ValueError(
                f"A walk is at least {2 * _STEP_FRAMES[-1]} silhouettes (T, h, w), none of them empty; "
                f"got the shape {masks.shape}."
            )
        distances = squareform(pdist(masks.reshape(len(masks), -1), "hamming"))
        self.period = 2 * min(_STEP_FRAMES, key=lambda lag: distances.diagonal(lag).mean())
        # Two frames running must match at the seam, or the legs might turn back there.
        seams = distances[:-1, :-1] + distances[1:, 1:]
        starts, stops = np.triu_indices(len(seams), len(masks) // 2)
        best = seams[starts, stops].argmin()
        loop = masks[starts[best] : stops[best]].astype(np.uint8) * 255
        x, y, w, h = cv2.boundingRect(loop.max(axis=0))
        self._masks, self.aspect = loop[:, y : y + h, x : x + w], w / h

    def draw(self, frame: np.ndarray, box: np.ndarray, phase: float, facing: float, outfit: Outfit) -> None:
        """Draw the pose at `phase` as `draw_walker` does. Its strides differ, as the recorded ones did."""
        mask = self._masks[round(phase / (2 * np.pi) * self.period) % len(self._masks), :, :: int(facing)]
        part = np.digitize(np.linspace(0, 1, len(mask)), (_NECK, _WAIST))
        colours = np.array([outfit.skin, outfit.shirt, outfit.trousers], np.uint8)[part, None]
        figure = np.dstack([np.broadcast_to(colours, (*mask.shape, 3)), mask])
        place = np.column_stack([box[3] / len(mask) * np.eye(2), box[:2]])
        lay_over(frame[None], cv2.warpAffine(figure, place, frame.shape[1::-1]))
