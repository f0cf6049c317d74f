"""YuNet (Wu, Peng and Yu, 2023), which finds faces and five landmarks on each."""

import cv2
import numpy as np

from ..geometry import to_bgr
from ._runtime import Network, quiet_opencv


class YuNet(Network):
    """OpenCV's own wrapper does the pre- and post-processing."""

    def __init__(self) -> None:
        super().__init__("yunet")

    def __call__(self, image: np.ndarray, threshold: float) -> np.ndarray:
        """Return ``(n, 15)``: box; x, y of both eyes, the nose and the mouth's corners; score."""
        network = self.load()
        network.setInputSize((image.shape[1], image.shape[0]))
        network.setScoreThreshold(threshold)
        rows = network.detect(to_bgr(image))[1]
        return np.empty((0, 15)) if rows is None else rows.astype(float)

    def _create(self, weights: bytes) -> cv2.FaceDetectorYN:
        with quiet_opencv():
            return cv2.FaceDetectorYN.create(
                "onnx", np.frombuffer(weights, np.uint8), np.empty(0, np.uint8), (32, 32)
            )
