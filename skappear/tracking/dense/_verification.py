"""When the verifier is asked, and what its answer says of a window."""

import math
from dataclasses import dataclass, field

import numpy as np

from ...geometry import box_to_window, iou, window_size, window_to_box
from .._parts import Scene, Setup

# Doubt may call the verifier on every frame, but over more than a few frames on at most this share.
_MAX_SHARE, _MAX_BURST = 1 / 3, 6.0
# Its boxes are taken to be of the same thing as a window that they overlap by this much.
_SAME_TARGET = 0.25
# It sees about this many target sizes each way.
_REACH = 1.5


@dataclass(frozen=True)
class Verdict:
    """What the verifier last said of a window, and when.

    `offset` is from the window's centre to its box's, in sides, and `sides` are its box's in logs. `means`
    holds the running means of both differences, and `bias` that of the sides in the first frame.
    """

    time: float = -math.inf
    score: float = 0.5
    offset: np.ndarray = field(default_factory=lambda: np.zeros(2))
    sides: np.ndarray | None = None
    means: np.ndarray = field(default_factory=lambda: np.zeros((2, 2)))
    bias: np.ndarray = field(default_factory=lambda: np.zeros(2))

    @property
    def certainty(self) -> float:
        """The score from -0.5 to 1, on a scale that tells 0.99 from 0.999; 0 is even odds."""
        return min(max(math.log((self.score + 1e-3) / (1.001 - self.score)) / 7, -0.5), 1.0)

    def evidence(self, window: np.ndarray) -> np.ndarray:
        """Return for each axis the offset, its mean, the error in the side, its mean, and the bias."""
        error = np.zeros(2) if self.sides is None else np.tanh(self.sides - np.log(window[2:4]))
        return np.array([self.offset, self.means[0], error, self.means[1], self.bias]).T


class Verification:
    """Runs `setup.verifier` on its clock, and in doubt as far as its budget goes.

    Attributes
    ----------
    boxes : rows of x, y, w, h and score from this frame, or None if it was not asked.
    held : the `Verdict` on the target, from the last frame in which there was one.
    """

    def __init__(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self._verifier, self._interval = setup.verifier, setup.association.settings.verify_seconds
        self._asked_at, self._credit = -math.inf, _MAX_BURST
        self.held, self.boxes, self.usual = Verdict(), None, 0.0
        if self._verifier is not None:
            self._verifier.start(scene.image, np.array(window_to_box(window)))
            self.ask(scene, window, in_doubt=True)
            first = self.verdict(scene, window, is_target=True)
            self.held = Verdict(score=first.score, bias=first.evidence(window)[:, 2])
            self.usual = first.certainty

    def ask(self, scene: Scene, window: np.ndarray, in_doubt: bool) -> None:
        """Have it look round `window`, if it is time to."""
        self._credit, self.boxes = min(self._credit + _MAX_SHARE, _MAX_BURST), None
        is_due = in_doubt or scene.time - self._asked_at >= self._interval
        if self._verifier is not None and is_due and self._credit >= 1:
            self._asked_at, self._credit, self._centre = scene.time, self._credit - 1, window
            boxes = np.array(self._verifier.propose(scene.image, np.array(window_to_box(window))), float)
            boxes = boxes.reshape(-1, 5)
            boxes[:, 4] = boxes[:, 4].clip(0, 1)
            self.boxes = boxes[np.isfinite(boxes).all(axis=1) & (boxes[:, 2:4] >= 1).all(axis=1)]

    def learn(self, scene: Scene, verdict: Verdict, weight: float) -> None:
        """Hold the `verdict` on the target."""
        self.held = verdict
        if verdict.time == scene.time:
            self.usual += 0.15 * weight * (verdict.certainty - self.usual)

    def verdict(self, scene: Scene, window: np.ndarray, is_target: bool) -> Verdict:
        """Return this frame's verdict on `window`, or else the last one if it continues the target."""
        base = self.held if is_target else Verdict(bias=self.held.bias)
        if self.boxes is None or math.dist(window[:2], self._centre[:2]) > _REACH * window_size(self._centre):
            return base
        overlaps, scores = iou(self.boxes, window_to_box(window)), self.boxes[:, 4]
        if overlaps.max(initial=0) < _SAME_TARGET:
            return Verdict(scene.time, 0.0, means=base.means / 2, bias=base.bias)
        best = (overlaps * scores).argmax()
        found = box_to_window(self.boxes[best, :4])
        offset, sides = (found[:2] - window[:2]) / window[2:4], np.log(found[2:4])
        means = base.means + 0.3 * (np.array([offset, np.tanh(sides - np.log(window[2:4]))]) - base.means)
        return Verdict(scene.time, scores[best], offset, sides, means, base.bias)
