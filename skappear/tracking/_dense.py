"""A first dense tracker by normalised correlation."""

import cv2
import numpy as np

from ..geometry import crop, to_grey
from ._parts import Appearance, Match, Prediction, Scene, Setup


class ContrastAppearance:
    pose = None

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self.template = to_grey(crop(scene.image, window, (32, 32))).astype(np.float32)

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        return np.array([self.confidence(scene, window) for window in windows])

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        patch = to_grey(crop(scene.image, window, (32, 32))).astype(np.float32)
        return max(0.0, float(cv2.matchTemplate(patch, self.template, cv2.TM_CCOEFF_NORMED)[0, 0]))

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        self.template += 0.05 * (to_grey(crop(scene.image, window, (32, 32))) - self.template)


class DenseSearch:
    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        pass

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        assert isinstance(appearance, ContrastAppearance)
        window = prediction.window.copy()
        area = to_grey(crop(scene.image, window * [1, 1, 3, 3, 1], (96, 96))).astype(np.float32)
        _, best, _, at = cv2.minMaxLoc(cv2.matchTemplate(area, appearance.template, cv2.TM_CCOEFF_NORMED))
        window[:2] += (np.array(at) / 32 - 1) * window[2:4]
        return Match(window, max(best, 0.0))
