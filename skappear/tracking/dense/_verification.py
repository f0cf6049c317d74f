"""When the verifier is asked, and what its answer says of a window."""

import math
from dataclasses import dataclass, field

import numpy as np

from ...geometry import box_to_window, iou, window_size, window_to_box
from .._parts import Scene, Setup

# A wide look costs 1 and a narrow one the first figure. Each frame earns the second, up to the third.
_NARROW_COST, _INCOME, _MOST_CREDIT = 0.45, 0.3, 10.0
# Its boxes are of the same thing as a window that they overlap by the first figure; the second is usual.
_SAME_TARGET, _USUAL_OVERLAP = 0.25, 0.75


@dataclass(frozen=True)
class Verdict:
    """What the verifier last said of a window, and when.

    `agreement` is its box's overlap less the usual, `offset` is from the window's centre to its box's, in
    sides, and `sides` are its box's in logs. `means` holds the running means of both differences.
    """

    time: float = -math.inf
    score: float = 0.5
    agreement: float = 0.0
    offset: np.ndarray = field(default_factory=lambda: np.zeros(2))
    sides: np.ndarray | None = None
    means: np.ndarray = field(default_factory=lambda: np.zeros((2, 2)))

    @property
    def certainty(self) -> float:
        """The score from -0.5 to 1, on a scale that tells 0.99 from 0.999; 0 is even odds."""
        return min(max(math.log((self.score + 1e-3) / (1.001 - self.score)) / 7, -0.5), 1.0)

    def evidence(self, window: np.ndarray) -> np.ndarray:
        """Return for each axis the offset, its mean, the error in the side, and its mean."""
        error = np.zeros(2) if self.sides is None else np.tanh(self.sides - np.log(window[2:4]))
        return np.array([self.offset, self.means[0], error, self.means[1]]).T


class Verification:
    """Runs `setup.verifier`, as far as its budget goes.

    Attributes
    ----------
    boxes : rows of x, y, w, h and score from this frame, or None if it was not asked.
    held : the `Verdict` on the target, from the last frame in which there was one.
    usual : the running mean of those verdicts' certainty.
    """

    def __init__(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self._verifier, self._income = setup.verifier, _INCOME * setup.frame_rate
        self._time, self._credit, self.held = scene.time, _MOST_CREDIT, Verdict()
        if self._verifier is not None:
            self._verifier.start(scene.image, np.array(window_to_box(window)))
        self.ask(scene, window, wide=False)
        self._bias = np.zeros(2)
        first = self.verdict(scene, window, is_target=True)
        # It draws each target too wide or too tall in its own way, which the first box reveals. A person's
        # first box shows only one moment of a stride.
        if setup.target != "person":
            self._bias = setup.association.settings.calibration * first.evidence(window)[:, 2]
        self.held = Verdict(score=first.score)
        self.usual = self.held.certainty

    def ask(self, scene: Scene, window: np.ndarray, wide: bool) -> None:
        """Have it look at `window`. A `wide` look must leave enough for narrow ones at what it finds."""
        self._credit = min(self._credit + self._income * (scene.time - self._time), _MOST_CREDIT)
        self._time, self.boxes, cost = scene.time, None, 1.0 if wide else _NARROW_COST
        if self._verifier is not None and self._credit >= cost + 1.5 * wide:
            self._credit -= cost
            self._centre, self._reach = window[:2], (1.1 if wide else 0.6) * window_size(window)
            boxes = np.array(
                self._verifier.propose(scene.image, np.array(window_to_box(window)), wide), float
            )
            boxes = boxes.reshape(-1, 5)
            boxes[:, 4] = boxes[:, 4].clip(0, 1)
            self.boxes = boxes[np.isfinite(boxes).all(axis=1) & (boxes[:, 2:4] >= 1).all(axis=1)]

    def learn(self, scene: Scene, verdict: Verdict, weight: float) -> None:
        """Hold the `verdict` on the target."""
        self.held = verdict
        if verdict.time == scene.time:
            self.usual += 0.1 * weight * (verdict.certainty - self.usual)

    def verdict(self, scene: Scene, window: np.ndarray, is_target: bool) -> Verdict:
        """Return this frame's verdict on `window`, or else the last one if it continues the target."""
        base = self.held if is_target else Verdict()
        if self.boxes is None or math.dist(window[:2], self._centre) > self._reach:
            return base
        overlaps, scores = iou(self.boxes, window_to_box(window)), self.boxes[:, 4]
        if overlaps.max(initial=0) < _SAME_TARGET:
            return Verdict(scene.time, 0.0, -_USUAL_OVERLAP, means=base.means / 2)
        best = (overlaps * scores).argmax()
        found = box_to_window(self.boxes[best, :4])
        offset, sides = (found[:2] - window[:2]) / window[2:4], np.log(found[2:4]) - self._bias
        means = base.means + 0.3 * (np.array([offset, np.tanh(sides - np.log(window[2:4]))]) - base.means)
        return Verdict(scene.time, scores[best], overlaps[best] - _USUAL_OVERLAP, offset, sides, means)
