"""The default appearance: the target's views, scored against their background."""

import math
from dataclasses import dataclass

import numpy as np

from .._colour import colour_signature
from .._parts import Scene, Setup
from ._area import Area, Grid, Position
from ._channels import N_ORIENTATIONS
from ._evidence import RULES, Cues, confidence
from ._face import FaceViews
from ._filter import ContrastFilter
from ._fourier import PERIOD
from ._gait import Gait
from ._memory import Memory
from ._palette import Palette

# Rates are for each frame at this many a second.
_USUAL_FRAME_RATE = 25
# Seconds between lessons, and the most such frames that one lesson counts as.
_LESSON_INTERVAL, _MOST_WEIGHT = 0.07, 3.0
_VIEW_RATE, _COLOUR_RATE, _USUAL_RATE = 0.02, 0.04, 0.015
# Caution fades as the background moves past and averages out of the views.
_CAUTION_SECONDS, _LEAST_CAUTION = 1.0, 0.1
# The core's share of the response is this many times the caution.
_CORE_GAIN = 1.5
# Conjugate-gradient steps in a lesson.
_FIRST_STEPS, _STEPS = 20, 2
# The share of the filter that is aimed at the remembered poses and not at the recent views.
_MEMORY_SHARE = 0.35
# The weight of the face prior's views beside the target's own.
_FACE_SHARE = 0.2
# The first view fits a model of itself better than any later one will, even when it is
# nudged by this share of its size so as to sample other pixels.
_NUDGE = 0.02
_FIRST_FLATTERY = np.array([0.9, 0.65, 1.0, 0.93, 1.0])
# Cues are bounded, so that no single one decides: as ratios to the usual, and likeness as a difference.
_LEAST_RATIO, _MOST_RATIO = 0.05, 1.2
_LEAST_LIKENESS, _MOST_LIKENESS = -1.5, 0.2
# The gait learns only from sightings that are trusted more than this.
_GAIT_TRUST = 0.5


@dataclass(frozen=True)
class Sighting:
    """A place `at` which the target may be in an `area`, and what is seen there.

    `measures` are the raw match, likeness, colour, identity and face; `cues` compares them with the usual.
    """

    area: Area
    at: Position
    window: np.ndarray
    view: np.ndarray
    signature: np.ndarray
    measures: np.ndarray
    cues: Cues


class ContrastAppearance:
    """Scores a window by a likelihood ratio: the target's views against a stationary background.

    A linear filter and the target's colours find the best shift. A pose manifold supplies the views that
    the filter aims at, and verifies what it finds.

    Parameters
    ----------
    manifold : keep several poses. Otherwise the filter aims at the recent views, and one mean verifies.
    face_prior : for a face, also aim at the shipped prior's poses, and verify and shape the box by them.
    gait : for a person who is hidden, verify by the gait's forecast too.

    Attributes
    ----------
    caution : from 1 down to 0, how little it can yet tell the target from the rest of its box.
    """

    def __init__(self, manifold: bool = True, face_prior: bool = True, gait: bool = True) -> None:
        self.manifold = manifold
        self.face_prior = face_prior
        self.gait = gait

    @property
    def pose(self) -> int | None:
        return self.memory.manifold.last_pose_

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self.grid = Grid(window)
        self.filter, self.palette = ContrastFilter(self.grid), Palette(self.grid)
        # A face fills its box. Anything else may be a small part of it, beside a bold piece of background.
        self.caution = 0.0 if setup.target == "face" else 1.0
        self._core = ContrastFilter(self.grid, core_only=True)
        self.memory = Memory(self.grid, self.manifold)
        self._rule = RULES[setup.target].staying
        self._gait = Gait(setup.frame_rate) if self.gait and setup.target == "person" else None
        has_prior = self.face_prior and setup.target == "face"
        self._face = FaceViews(scene.image, window, self.grid) if has_prior else None
        area = Area(scene.image, window, self.grid)
        view = self.grid.see(scene.image, window, area.level)
        self._level, self._recent = area.level.copy(), np.zeros_like(view)
        self._mask = np.zeros_like(view[0])
        self._n_lessons, self._lesson_time, self._usual = 0, scene.time, np.ones(len(_FIRST_FLATTERY))
        self._chosen: tuple[Sighting, float] | None = None
        signature = colour_signature(scene.image, window)
        self._take_lesson(Sighting(area, (0.0, 0.0), window, view, signature, self._usual, Cues()), 1.0)
        nudged = window + np.append(_NUDGE * window[2:4], (0, 0, 0))
        self._usual = self._sight(scene, nudged).measures * _FIRST_FLATTERY

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        return np.array([self.match(self.see(scene, window)) for window in windows])

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        return confidence(self._rule.log_odds(self._sight(scene, window).cues))

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        chosen, self._chosen = self._chosen, None
        if chosen is None or chosen[0].window is not window:
            chosen = self._sight(scene, window), 1.0
        sighting, trust = chosen
        if self._gait and trust > _GAIT_TRUST:
            self._gait.learn(scene.time, sighting.view)
        elapsed = scene.time - self._lesson_time
        if trust > 0 and elapsed >= _LESSON_INTERVAL:
            self._lesson_time, weight = scene.time, trust * min(elapsed * _USUAL_FRAME_RATE, _MOST_WEIGHT)
            self._usual += self._rate(_USUAL_RATE * weight) * (sighting.measures - self._usual)
            self._take_lesson(sighting, weight)

    def choose(self, sighting: Sighting, trust: float) -> None:
        """Say how far, from 0 to 1, to learn from `sighting` if its window is accepted."""
        self._chosen = sighting, trust

    def see(self, scene: Scene, window: np.ndarray) -> np.ndarray:
        """Return the view in `window`."""
        return self.grid.see(scene.image, window, self._level)

    def match(self, view: np.ndarray) -> float:
        """Return the filter's score of a view."""
        return float(np.vdot(view - self._level, self.filter.weights))

    def snugness(self, view: np.ndarray) -> float:
        """Return how well a view's window is shaped. The face prior never learns, so it holds back drift."""
        anchor = float(self._face.agreements(view).max()) if self._face else 0.0
        return self.match(view) + anchor

    def respond(self, area: Area) -> np.ndarray:
        """Return the score of every shift in `area`; while cautious, mostly by the box's core."""
        scores = self.filter.respond(area)
        if self.caution > _LEAST_CAUTION:
            # The core's peak is lower. Making up only part of that leaves more say to the colours.
            mean = self._recent - self._level
            whole, core = (max(float(np.vdot(mean, f.weights)), 1e-6) for f in (self.filter, self._core))
            core_scores = math.sqrt(whole / core) * self._core.respond(area)
            scores += min(_CORE_GAIN * self.caution, 1) * (core_scores - scores)
        return scores

    def judge(
        self, scene: Scene, area: Area, at: Position, window: np.ndarray, view: np.ndarray, colour: float
    ) -> Sighting:
        """Compare a `view`, whose mean `colour` probability is known, with what is usual for the target."""
        signature = colour_signature(scene.image, window)
        measures = np.array(
            [
                self.match(view),
                self.memory.likeness(view, self._level),
                colour,
                signature @ self.memory.signature,
                self._face.agreements(view).max() if self._face else 0.0,
            ]
        )
        match, likeness, colour, identity, face = measures.tolist()
        usual_match, usual_likeness, usual_colour, usual_identity, usual_face = self._usual.tolist()
        cues = Cues(
            match=_log_ratio(match, usual_match),
            likeness=min(max(likeness - usual_likeness, _LEAST_LIKENESS), _MOST_LIKENESS),
            colour=_log_ratio(colour, usual_colour),
            identity=_log_ratio(identity, usual_identity),
            face=face - usual_face,
            gait=self._gait.agreement(scene.time, view) if self._gait else 0.0,
            youth=1 / (self._n_lessons + 1),
        )
        return Sighting(area, at, window, view, signature, measures, cues)

    def _sight(self, scene: Scene, window: np.ndarray) -> Sighting:
        area = Area(scene.image, window, self.grid)
        colour = self.palette.respond(area)[PERIOD - 1, PERIOD - 1]
        return self.judge(scene, area, (0.0, 0.0), window, self.see(scene, window), colour)

    def _rate(self, settled: float) -> float:
        """Running means start as plain means."""
        return max(settled, 1 / (self._n_lessons + 1))

    def _take_lesson(self, sighting: Sighting, weight: float) -> None:
        area, is_first, rate = sighting.area, self._n_lessons == 0, self._rate(_VIEW_RATE * weight)
        self._n_lessons += 1
        mask = self.palette.learn(area, sighting.at, 1.0 if is_first else _COLOUR_RATE * weight)
        self._mask += rate * (mask - self._mask)
        self._level += rate * (area.level - self._level)
        self._recent += rate * (sighting.view - self._recent)
        self.memory.learn(self._lesson_time, sighting.view, sighting.signature, weight)
        aim = self._recent - self._level
        if self.manifold:
            aim += _MEMORY_SHARE * (self.memory.mean_view() - self._recent)
        if self._face:
            aim[:N_ORIENTATIONS] += _FACE_SHARE * self._face.nearby_poses(sighting.view)
        mask = self._mask / (self._mask.max() + 1e-6)
        for contrast in [self.filter, self._core] if self.caution > _LEAST_CAUTION else [self.filter]:
            contrast.learn_background(area, rate)
            contrast.solve(aim, mask, _FIRST_STEPS if is_first else _STEPS)
        self.caution *= math.exp(-weight / _USUAL_FRAME_RATE / _CAUTION_SECONDS)


def _log_ratio(value: float, usual: float) -> float:
    return math.log(min(max(value / max(usual, 1e-6), _LEAST_RATIO), _MOST_RATIO))
