"""YuNet (Wu, Peng and Yu, 2023), which finds faces and five landmarks on each."""

import functools

import cv2
import numpy as np

from ..geometry import to_bgr
from ._runtime import OnnxRuntimeNetwork

_STRIDES = (8, 16, 32)
_SAME_FACE_IOU = 0.3


class YuNet(OnnxRuntimeNetwork):
    """The network on images of any size. It is three times as fast as ``cv2.FaceDetectorYN``, and agrees."""

    def __init__(self) -> None:
        super().__init__("yunet")

    def detect(self, image: np.ndarray, threshold: float) -> np.ndarray:
        """Find the faces in an image.

        Parameters
        ----------
        image : image
        threshold : float
            The least score.

        Returns
        -------
        ndarray of shape (n, 15)
            Best first: the box; x and y of both eyes, the nose and the mouth's corners; the score.
        """
        height, width = image.shape[:2]
        padded = [side + -side % _STRIDES[-1] for side in (height, width)]
        blob = np.zeros((1, 3, *padded), np.float32)
        blob[0, :, :height, :width] = to_bgr(image).transpose(2, 0, 1)
        outputs = self(input=blob)
        classes, objects, boxes, points = (np.hstack(outputs[k : k + 3])[0] for k in range(0, 12, 3))
        squared_scores = (classes * objects)[:, 0]
        kept = np.flatnonzero(squared_scores >= threshold**2)
        if not len(kept):
            return np.empty((0, 15))
        origins, strides = (values[kept] for values in _cells(*padded))
        sizes = np.exp(boxes[kept, 2:]) * strides
        corners = origins[:, :2] + boxes[kept, :2] * strides - sizes / 2
        rows = np.hstack(
            [corners, sizes, origins + points[kept] * strides, squared_scores[kept, None] ** 0.5]
        )
        return rows[
            np.asarray(cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 14].tolist(), 0, _SAME_FACE_IOU))
        ]


@functools.lru_cache(16)
def _cells(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each output cell's x, y in the image, once for each landmark, ``(n, 10)``, and its stride."""
    grids = [np.mgrid[:height:stride, :width:stride].reshape(2, -1)[::-1].T for stride in _STRIDES]
    strides = np.repeat(_STRIDES, [len(grid) for grid in grids])
    return np.tile(np.vstack(grids), 5).astype(float), strides[:, None].astype(float)
