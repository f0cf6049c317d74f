"""Turns a detector's boxes into candidates, and learns how far to trust them."""

import math

import numpy as np

from ..detection import Detections
from ..geometry import box_to_window, intersection
from ._parts import Candidate, Scene, Setup
from .colour import colour_signature

# A standing person's width over their height.
_PERSON_ASPECT = 0.39
# Widths that change this much between a target's detections, in logs, are half trusted.
_HALF_TRUSTED_JITTER = 0.04


def to_boxes(windows: list[np.ndarray]) -> np.ndarray:
    """Return the boxes ``(n, 4)`` of `windows`."""
    boxes = np.array(windows).reshape(-1, 5)[:, :4]
    boxes[:, :2] -= boxes[:, 2:] / 2
    return boxes


class DetectorModel:
    """Learns how often the detector runs and how steady its boxes are, and corrects unsteady ones.

    Swinging limbs and neighbours stretch most detectors' boxes round people. Those are pulled towards
    a standing person's shape. Steady boxes are left alone.

    Attributes
    ----------
    last_run, interval : the time of the detector's last run, and the seconds since the run before.
    width : of its embeddings; 0 if it gives none, and None until it has found something.
    """

    def __init__(self, setup: Setup) -> None:
        self.n_runs, self.last_run, self.interval = 0, -math.inf, 1 / setup.frame_rate
        self.width: int | None = None
        self._finds_people, self._most = setup.target == "person", setup.association.settings.aspect_pull
        self._jitter, self._n_samples = 0.0, 0

    @property
    def distrust(self) -> float:
        """From 0 for boxes that hold steady, to 1."""
        return self._jitter**2 / (self._jitter**2 + _HALF_TRUSTED_JITTER**2)

    def read(self, scene: Scene, detections: Detections) -> list[Candidate]:
        """Return one run's detections that lie in the frame, the most confident first."""
        vectors = detections.embeddings
        width = 0 if vectors is None else vectors.shape[1]
        if len(detections):
            if self.width not in (None, width):
                now, before = (
                    f"embeddings of {n} numbers" if n else "no embeddings" for n in (width, self.width)
                )
                raise ValueError(f"These detections have {now}, but earlier ones had {before}.")
            self.width = width
        if -math.inf < self.last_run < scene.time:
            self.interval = scene.time - self.last_run
        self.n_runs, self.last_run = self.n_runs + 1, scene.time
        order = np.argsort(-detections.scores, kind="stable")
        order = order[intersection(detections.boxes[order], (0, 0, *scene.image.shape[1::-1])) >= 1]
        candidates = []
        for index, (*box, score) in zip(order.tolist(), np.asarray(detections)[order].tolist(), strict=True):
            label = None if detections.labels is None else detections.labels[index]
            window = box_to_window(box)
            if self._finds_people and label in (None, 0, "person"):
                misfit = math.log(_PERSON_ASPECT * box[3] / box[2])
                window[2] *= math.exp(self.distrust * self._most * math.tanh(misfit / self._most))
            if vectors is None:
                signature = colour_signature(scene.image, window)
            else:
                signature = vectors[index] / (np.linalg.norm(vectors[index]) + 1e-12)
            candidates.append(Candidate(window, signature, min(max(score, 1e-6), 1.0), index, label, box[2]))
        return candidates

    def learn(self, before: Candidate, after: Candidate) -> None:
        """Learn from two successive detections of one target."""
        if before.width:
            self._n_samples = min(self._n_samples + 1, 200)
            self._jitter += (abs(math.log(after.width / before.width)) - self._jitter) / self._n_samples
