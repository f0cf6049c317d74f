"""What the tracker's loop asks of its parts, and what passes between them.

A window is ``(centre x, centre y, w, h, angle)``; see `skappear.geometry`.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from sklearn.utils import check_random_state

from .._validation import check_choice, check_positive

Seed = int | np.random.RandomState | None

_TARGETS = ("face", "person", "object")
# Width and height in pixels, whatever the frame's shape.
THUMBNAIL = (192, 144)


@dataclass(frozen=True)
class Setup:
    """What a part is told once: the kind of target, frames a second, and the source of randomness."""

    target: str
    frame_rate: float
    random: np.random.Generator


def make_setup(target: str, frame_rate: float, random_state: Seed) -> Setup:
    """Check the parameters that every tracker has."""
    check_choice(target, "target", _TARGETS)
    check_positive(frame_rate, "frame_rate")
    seed = check_random_state(random_state).randint(2**31 - 1)
    return Setup(target, float(frame_rate), np.random.default_rng(seed))


@dataclass(frozen=True)
class Scene:
    """One frame, shared by every target in it.

    `image` is uint8, grey or BGR, and may be the caller's buffer: copy whatever must outlive the frame.
    `time` is in seconds. `thumbnail` is the image in BGR at the size `THUMBNAIL`, for work whose cost must
    not grow with the frame. `camera` is how far the background has moved since the first frame, and `jerk`
    how much its latest shift differs from the one before, both in pixels.
    """

    image: np.ndarray
    time: float
    thumbnail: np.ndarray
    camera: np.ndarray
    jerk: float


@dataclass(frozen=True)
class Prediction:
    """Where the target should be.

    `spread` is the centre's standard error in pixels, `hidden_for` the seconds spent hidden, and `velocity`
    the pixels a second at which the forecast has moved against the background since the last sighting.
    """

    window: np.ndarray
    spread: float
    hidden_for: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))


@dataclass(frozen=True)
class Match:
    """The best window found, and a confidence from 0 to 1; from one half up, the target is visible.

    `noise` is the centre's standard error in pixels. The larger it is beside the prediction's, the less
    the motion model is swayed.
    """

    window: np.ndarray
    confidence: float
    noise: float = 0.0


class Appearance(Protocol):
    """How the target looks."""

    @property
    def pose(self) -> int | None:
        """The view last learned, if the model has views."""

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        """Forget everything, and learn the first view."""

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        """Return the log-likelihood, up to a constant, of each of `windows` ``(n, 5)``."""

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        """Return how sure it is, from 0 to 1, that `window` shows the target."""

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        """Learn from a window in which the target is visible."""


class Search(Protocol):
    """Where to look."""

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        """Forget everything, and start at `window`."""

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        """Return the window that best fits `appearance` and `prediction`."""


class Motion(Protocol):
    """How the target moves. Windows are given with the camera's motion removed."""

    def start(self, time: float, window: np.ndarray, setup: Setup) -> None:
        """Forget everything, and start at `window`."""

    def predict(self, time: float) -> tuple[np.ndarray, float]:
        """Return the window expected at `time`, and its centre's standard error in pixels."""

    def learn(self, time: float, window: np.ndarray) -> None:
        """Learn that the target was seen in `window` at `time`."""


@dataclass(frozen=True)
class Parts:
    """One configuration of the loop."""

    appearance: Appearance
    search: Search
    motion: Motion
