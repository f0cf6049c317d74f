"""SFace (Zhong, Deng, Hu, Zhao, Li and Wen, 2021), which turns an aligned face into 128 numbers."""

import cmath
import math

import cv2
import numpy as np

from ..geometry import crop, to_bgr
from ._runtime import OpenCVNetwork

SIDE, N_FEATURES = 112, 128
# Where the eyes, the nose and the mouth's corners belong, as x + iy from the crop's centre.
_TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
) - (SIDE - 1) / 2 * (1 + 1j)


class SFace(OpenCVNetwork):
    """SFace under ``cv2.dnn``, which is faster on this network than ONNX Runtime."""

    def __init__(self) -> None:
        super().__init__("sface")

    def embed(self, face: np.ndarray) -> np.ndarray:
        """Return one face's embedding.

        Parameters
        ----------
        face : image
            A grey or BGR crop from `align`.

        Returns
        -------
        float32 ndarray of shape (128,)
        """
        return self(data=cv2.dnn.blobFromImage(to_bgr(face), size=(SIDE, SIDE), swapRB=True))[0][0].copy()


def align(frame: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return the crop that brings a face's landmarks nearest to the places where SFace expects them.

    Parameters
    ----------
    frame : image
    landmarks : ndarray of shape (5, 2)
        YuNet's: both eyes, the nose and the mouth's corners.

    Returns
    -------
    uint8 ndarray of shape (112, 112, 3)
    """
    points = landmarks @ [1, 1j] + (0.5 + 0.5j)
    offsets = points - points.mean()
    # The least-squares similarity is a multiplication by one complex number.
    step = np.vdot(offsets, offsets) / np.vdot(offsets, _TEMPLATE - _TEMPLATE.mean())
    centre, side = points.mean() - step * _TEMPLATE.mean(), SIDE * abs(step)
    window = centre.real, centre.imag, side, side, -math.degrees(cmath.phase(step))
    return to_bgr(crop(frame, window, (SIDE, SIDE)))
