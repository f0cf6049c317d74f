"""The default appearance: the target's views, scored against their background."""

import math
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from ..._kernel import kernel
from .._cues import Looks
from .._parts import Scene, Setup
from ._alignment import correlation, misalignment
from ._area import Area, Grid, Position
from ._colour_posterior import ColourPosterior
from ._filter import CorrelationFilter
from ._fourier import PERIOD
from ._gait import LEAST_FRAME_RATE, Gait
from ._keyframes import Keyframes
from ._memory import PoseMemory

# Seconds between updates.
_UPDATE_INTERVAL = 0.09
# Conjugate-gradient steps in the first update, and in the others.
_FIRST_STEPS, _STEPS = 20, 2
# The first view fits a model of itself better than any later one will: in match, colour and manifold.
_FIRST_OPTIMISM = np.array([0.85, 1.0, 0.6])


@dataclass(slots=True)
class Observation:
    """What is seen in a `window`, `at` a position of an `area`.

    `measures` are the raw scores that the first three `looks` compare with the usual ones. `bands` are the
    colours round the box's edges, less the first frame's. `peak` is the response there, if a search found it.
    """

    area: Area
    at: Position
    window: np.ndarray
    view: np.ndarray
    measures: np.ndarray
    looks: Looks
    bands: np.ndarray
    misalignment: np.ndarray
    peak: float | None


class ContrastAppearance(BaseEstimator):
    """Scores a window by a likelihood ratio: the target's views against a stationary background.

    A correlation filter on HOG and colour cells finds the best shift, helped by a colour posterior. A pose
    manifold supplies the views that the filter aims at, and verifies what it finds: the target is nearer to
    its poses than to anything else that was about a moment ago.

    Parameters
    ----------
    manifold : bool
        Keep several poses. Otherwise the filter aims at the recent views, and one mean verifies.
    gait : bool
        For a person who is hidden, verify by the gait's forecast too.
    keyframes : bool
        Verify a view against what was about a moment ago, and not only against the background's mean.
        Re-detection measures movement by the keyframes either way.
    """

    def __init__(self, manifold: bool = True, gait: bool = True, keyframes: bool = True) -> None:
        self.manifold = manifold
        self.gait = gait
        self.keyframes = keyframes

    @property
    def pose(self) -> int | None:
        return self.memory_.manifold.last_pose_

    @property
    def is_young(self) -> bool:
        """Whether it has seen too few views to know what is usual."""
        return self._n_updates < 4

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self._settings, self._grid = setup.association.settings, Grid(window)
        self.filter_ = CorrelationFilter(self._grid, self._settings.peak_width, self._settings.noise)
        self.colours_, self.memory_ = ColourPosterior(self._grid), PoseMemory(self._grid, self.manifold)
        self.keyframes_ = Keyframes(scene, window)
        walks = self.gait and setup.target == "person" and setup.frame_rate >= LEAST_FRAME_RATE
        self.gait_ = Gait(setup.frame_rate) if walks else None
        area = self.area(scene, window)
        self._level, self._n_updates, self._time = area.level.copy(), 0, scene.time
        view = self._see(scene, window)
        self._first = view
        # A face fills its box. Anything else may be a small part of it, beside a bold piece of background,
        # until that has moved past and averaged out of the views.
        self._caution = self._settings.caution * (setup.target != "face")
        self._first_pattern = view - view.mean(axis=(1, 2), keepdims=True)
        self._first_pattern /= np.linalg.norm(self._first_pattern) + 1e-6
        self._recent, self._mask = np.zeros_like(view), np.zeros_like(view[0])
        self._usual, self._contrast, self._first_bands = np.ones(3), 0.0, np.zeros((2, 9))
        self._spreads = np.full(3, 0.2)
        self._update(area, (0.0, 0.0), view, 1.0)
        first = self.observe(scene, self.area(scene, window))
        self._usual, self._contrast = first.measures * _FIRST_OPTIMISM, first.bands[0, -1]
        self._first_bands[:, :-1] = first.bands[:, :-1]

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        return np.array([self._match(self._see(scene, window)) for window in windows])

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        return float(min(max(self._match(self._see(scene, window)) / self._usual[0], 0.0), 1.0))

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        self.keyframes_.watch(scene)
        self.update(scene, self.observe(scene, self.area(scene, window)), window, 1.0)

    def area(
        self, scene: Scene, window: np.ndarray, foreground: np.ndarray | None = None, side: int = PERIOD
    ) -> Area:
        """Return the features in a square of `side` cells round `window`."""
        area = Area(scene.image, window, self._grid, side, foreground)
        area.likely = self.colours_.probability.take(area.bins)
        return area

    def respond(self, area: Area) -> np.ndarray:
        """Return the score of every shift in `area`."""
        weight = self._settings.colour_weight * (1 + self._caution)
        return self.filter_.respond(area) + weight * self.colours_.respond(area)

    def observe(
        self, scene: Scene, area: Area, at: Position = (0.0, 0.0), peak: float | None = None
    ) -> Observation:
        """Compare the view `at` a position with what is usual for the target."""
        window = area.window_at(at)
        view, bands = self._see(scene, window), self.colours_.bands(area, at) - self._first_bands
        from_poses, from_level = self.memory_.distances(view, self._level)
        measures = np.array([self._match(view), bands[1, -1], 1 - from_poses / from_level])
        from_others = (
            self.keyframes_.distance(scene, window, view, self._grid, self._level)
            if self.keyframes
            else from_level
        )
        novelty, change = _ratios(view, self._grid.weights, from_others, from_poses)
        looks = Looks(*_compare(measures, self._usual, self._spreads).tolist())._replace(
            gait=self.gait_.agreement(scene.time, view) if self.gait_ else 0.0,
            contrast=self._contrast,
            rigidity=correlation(view, self._first_pattern) - 0.5,
            novelty=novelty,
            change=change,
        )
        steps = misalignment(view, self._recent, self._first, self._mask)
        return Observation(area, at, window, view, measures, looks, bands, steps, peak)

    def update(self, scene: Scene, seen: Observation, window: np.ndarray, weight: float) -> None:
        """Learn the target in `window`, which corrects that of `seen`, with a `weight` from 0 to 1."""
        # A doubtful view stays among the other things, or a box that is stuck on one would soon seem novel.
        if weight > 0.5:
            self.keyframes_.learn(scene, window)
            if self.gait_:
                self.gait_.learn(scene.time, seen.view)
        elapsed = scene.time - self._time
        if weight > 0 and elapsed >= _UPDATE_INTERVAL:
            self._time, seconds = scene.time, weight * min(elapsed, 2 * _UPDATE_INTERVAL)
            rate = self._rate(seconds)
            # Poor scores must not become the usual ones.
            strict = rate * weight**3
            self._usual += strict * (seen.measures - self._usual)
            self._spreads += strict / 2 * (np.abs(seen.looks[:3]) - self._spreads)
            self._contrast += rate * (seen.bands[0, -1] - self._contrast)
            area = seen.area if seen.area.side == PERIOD else self.area(scene, window, seen.area.foreground)
            self._update(area, area.position_of(window), self._see(scene, window), seconds)

    def learn_gait(self, scene: Scene, window: np.ndarray) -> None:
        """Learn no more than the gait, which needs every frame, from the target in `window`."""
        if self.gait_:
            self.gait_.learn(scene.time, self._see(scene, window))

    def _see(self, scene: Scene, window: np.ndarray) -> np.ndarray:
        return self._grid.see(scene.image, window, self._level)

    def _match(self, view: np.ndarray) -> float:
        return float(np.vdot(view - self._level, self.filter_.weights))

    def _rate(self, seconds: float) -> float:
        """Running means start as plain means."""
        return max(seconds / self._settings.view_seconds, 1 / (self._n_updates + 1))

    def _update(self, area: Area, at: Position, view: np.ndarray, seconds: float) -> None:
        is_first, rate = self._n_updates == 0, self._rate(seconds)
        self._n_updates += 1
        self._caution *= 1.0 if is_first else math.exp(-seconds)
        mask = self.colours_.learn(area, at, 1.0 if is_first else seconds / self._settings.colour_seconds)
        self._mask += rate * (mask / (mask.max() + 1e-6) - self._mask)
        self._level += rate * (area.level - self._level)
        self._recent += rate * (view - self._recent)
        self.memory_.learn(self._time, view)
        aim = self._recent - self._level
        if self.manifold:
            aim += self._settings.manifold_share * (self.memory_.mean_view() - self._recent)
        self.filter_.learn_background(area, rate)
        self.filter_.solve(aim, self._mask, self._caution**2, _FIRST_STEPS if is_first else _STEPS)


@kernel
def _compare(measures: np.ndarray, usual: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Return the first six `Looks`. They are bounded, so that no single cue decides."""
    looks = np.empty(6)
    for i in range(3):
        ratio = math.log(min(max(measures[i] / max(usual[i], 1e-6), 0.05), 1.2))
        looks[i] = ratio if i < 2 else min(max(measures[i] - usual[i], -1.5), 0.2)
        looks[3 + i] = math.log1p(max(-looks[i], 0.0) / (spreads[i] + 0.03))
    return looks


@kernel
def _ratios(
    view: np.ndarray, weights: np.ndarray, from_others: float, from_poses: float
) -> tuple[float, float]:
    """Return `Looks.novelty` and `Looks.change`, given the view's squared distances."""
    variance, total = 1e-3, weights.sum()
    for channel in view:
        variance += (weights * channel**2).sum() - (weights * channel).sum() ** 2 / total
    noise = 0.1 * variance
    novelty = math.log((from_others + noise) / (from_poses + noise))
    return min(max(novelty, -2.0), 2.0), min(math.log((from_others + noise) / (variance + noise)), 2.0)
