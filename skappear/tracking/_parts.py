"""What the engine asks of a tracklet's parts, and what passes between them.

A window is ``(centre x, centre y, w, h, angle)``; see `skappear.geometry`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from sklearn.utils import check_random_state

from .._validation import check_choice, check_positive
from ._association import Association
from ._cues import Looks
from ._scene import Scene as Scene

Seed = int | np.random.RandomState | None
# A target that was hidden for no longer than this is followed on as if it had never been.
BRIEF_SECONDS = 0.25


class Verifier(Protocol):
    """A slow, general tracker that is asked now and then. Images are uint8, and boxes ``(x, y, w, h)``."""

    def start(self, image: np.ndarray, box: np.ndarray) -> None:
        """Forget everything, and learn the target in `box`."""

    def propose(self, image: np.ndarray, box: np.ndarray, wide: bool) -> np.ndarray:
        """Return where round `box` the target may be: rows of x, y, w, h and a score from 0 to 1.

        Unless it is asked to look `wide`, the target is expected in `box`.
        """


@dataclass(frozen=True)
class Setup:
    """What a part is told once: the kind of target, frames a second, and what the tracker was given."""

    target: str
    frame_rate: float
    random: np.random.Generator
    association: Association
    verifier: Verifier | None = None

    def part(self, kind: str) -> str:
        """Return the association's name for a pinned target's `kind` of decision."""
        return kind if self.verifier is None else f"verified {kind}"


def make_setup(target: str, frame_rate: float, random_state: Seed, association: Any = "default") -> Setup:
    """Check the parameters that every tracker has."""
    check_choice(target, "target", ("face", "person", "object"))
    check_positive(frame_rate, "frame_rate")
    seed = check_random_state(random_state).randint(2**31 - 1)
    return Setup(target, float(frame_rate), np.random.default_rng(seed), Association.load(association))


@dataclass(frozen=True)
class Prediction:
    """Where the target should be.

    `spread` is the centre's standard error in pixels, `hidden_for` the seconds spent hidden, and `velocity`
    the pixels a second at which the forecast has moved against the background since the last sighting.
    A camera that follows the target keeps it near `last_seen`, the window of that sighting, instead.
    `steadiness` is how well, from 0 to 1, it has kept to its forecasts.
    """

    window: np.ndarray
    spread: float
    hidden_for: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    last_seen: np.ndarray | None = None
    steadiness: float = 0.0


@dataclass(frozen=True)
class Match:
    """The best window found, and a confidence from 0 to 1; from one half up, the target is visible.

    `noise` is the centre's standard error in pixels. The larger it is beside the prediction's, the less
    the motion model is swayed.
    """

    window: np.ndarray
    confidence: float
    noise: float = 0.0


@dataclass(eq=False, slots=True)
class Candidate:
    """A place that may show a target: a detection, or what a `Proposer` found.

    `signature` is a unit vector. A detection has a `score`, its `index` among the frame's, perhaps a
    `label`, and its `width` as detected. A proposal has `looks`, the window to be `shown` if it is chosen,
    and whatever `finding` its proposer needs to learn.
    """

    window: np.ndarray
    signature: np.ndarray
    score: float = 0.0
    index: int | None = None
    label: str | int | None = None
    width: float = 0.0
    looks: Looks = field(default_factory=Looks)
    shown: np.ndarray | None = None
    finding: Any = None

    @property
    def state(self) -> tuple[float, ...]:
        return (*self.window[:4].tolist(), self.score, 0.0)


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


@runtime_checkable
class Proposer(Protocol):
    """A search that offers several candidates, and leaves the choice to the association model."""

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        """Forget everything, and start at `window`."""

    def carry(self, scene: Scene, appearance: Any) -> None:
        """Begin a frame, which may bring no other call, by noting how the camera has moved."""

    def glance(self, scene: Scene, appearance: Any, prediction: Prediction) -> np.ndarray | None:
        """Return the window at little cost, or None unless the target is as plain as when last chosen."""

    def propose(
        self, scene: Scene, appearance: Any, prediction: Prediction, leads: Sequence[np.ndarray], doubt: bool
    ) -> list[Candidate]:
        """Look at the prediction and at the windows `leads`, and further afield if in `doubt`."""

    def learn(self, scene: Scene, appearance: Any, candidate: Candidate, weight: float) -> None:
        """Note that `candidate` was chosen, and teach it to `appearance` with a `weight` from 0 to 1."""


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
    """One configuration of a tracklet."""

    appearance: Appearance
    search: Search | Proposer
    motion: Motion
