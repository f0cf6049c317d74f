"""The default search: every shift at once near the prediction, and further afield when in doubt."""

import math

import cv2
import numpy as np

from ...geometry import window_size
from .._parts import Appearance, Match, Prediction, Scene, Setup
from ._appearance import ContrastAppearance, Sighting
from ._area import TARGET_CELLS, Area, Position
from ._evidence import RULES, confidence
from ._filter import RESPONSE_SIDE
from ._foreground import BYSTANDER, Foreground
from ._fourier import PERIOD, centred
from ._lead import Lead
from ._lookout import Lookout, remoteness
from ._shape import Shaper, vertex

# The weight of colour beside the filter, whose usual peak is about 2.5; and of colour in the foreground.
_PALETTE_WEIGHT, _MOVING_WEIGHT = 1.2, 1.5
# Colour counts this many times more while the appearance is cautious.
_CAUTIOUS_COLOUR = 1.5
# In log odds: below _SURE it looks elsewhere too, and a sighting there starts _JUMP_COST behind.
_SURE, _JUMP_COST = 3.0, 1.0
# Learning starts at the first of these log odds, and is at its full rate from the second.
_TRUST = (1.0, 4.0)
# The areas searched in a frame while the target is hidden.
_HIDDEN_AREAS = 3
# The prediction gets an area of its own once it is this many target sizes from the lead.
_APART = 0.5
# A sudden jump alone must not outweigh a perfect match.
_MOST_DISTANCE = 2.7
# What was never out of the search's sight may simply have turned, and returns if its looks alone reach this.
_UNBROKEN = 3.7
# A match has no noise from the log odds _EXACT up. At even odds it has _NOISE target sizes, but never more
# than _MOST_NOISE times the forecast's: a target that sticks on a pole then falls behind its forecast.
_EXACT, _NOISE, _MOST_NOISE = 4.5, 0.25, 1.5

_SHIFTS = centred(RESPONSE_SIDE) / 2
# Of two equal peaks, the one nearer the area's centre wins.
_NEARNESS = np.exp(-0.35 * (_SHIFTS[:, None] ** 2 + _SHIFTS**2) / TARGET_CELLS**2).astype(np.float32)


class DenseSearch:
    """Finds a `ContrastAppearance` at any shift, follows its shape, and looks for it again once it is hidden.

    Parameters
    ----------
    foreground : while the camera is still, use background subtraction to tell the target from a wall and
        from bystanders. It is never used for a face.
    """

    def __init__(self, foreground: bool = True) -> None:
        self.foreground = foreground

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        self._rules = RULES[setup.target]
        self._shaper = Shaper(scene, window, turns=setup.target != "person")
        self._foreground = Foreground(scene, window, setup.frame_rate)
        # Faces seldom leave their place or keep to a course.
        self._travels = setup.target != "face"
        self._lookout = Lookout(scene)
        self._lead: Lead | None = None

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        if not isinstance(appearance, ContrastAppearance):
            raise TypeError(
                f"DenseSearch needs a ContrastAppearance; got {type(appearance).__name__}. "
                "SamplingSearch takes any appearance."
            )
        if self._travels and self.foreground:
            self._foreground.watch(scene)
        if self._lead is None or prediction.hidden_for == 0:
            self._lead = None
            log_odds, sighting = self._follow(scene, appearance, prediction)
            doubt = max(1 - log_odds / _EXACT, 0) * (1 - appearance.caution) * self._travels
            noise = min(doubt * _NOISE * window_size(sighting.window), _MOST_NOISE * prediction.spread)
        else:
            (log_odds, sighting), noise = self._seek(scene, appearance, prediction, self._lead), 0.0
        if log_odds >= 0:
            self._foreground.learn(sighting.window, is_sure=log_odds >= _SURE)
            appearance.choose(sighting, min(max((log_odds - _TRUST[0]) / (_TRUST[1] - _TRUST[0]), 0.0), 1.0))
        elif self._lead is None:
            self._lead = Lead(scene, sighting.window, prediction)
        return Match(sighting.window, confidence(log_odds), noise)

    def _follow(
        self, scene: Scene, appearance: ContrastAppearance, prediction: Prediction
    ) -> tuple[float, Sighting]:
        """Look near the prediction and, if that is unconvincing, at the most promising place elsewhere."""
        near = self._look(scene, appearance, prediction.window, is_new=False)
        log_odds = self._weigh(scene, prediction, near, is_new=False)
        if log_odds >= _SURE:
            return log_odds, near
        self._lookout.survey(scene, prediction, appearance.palette, self._foreground)
        self._lookout.visit(near.window)
        rival = self._look(scene, appearance, self._lookout.propose(prediction), is_new=True)
        rival_odds = self._weigh(scene, prediction, rival, is_new=True) - _JUMP_COST
        return (rival_odds, rival) if rival_odds > log_odds else (log_odds, near)

    def _seek(
        self, scene: Scene, appearance: ContrastAppearance, prediction: Prediction, lead: Lead
    ) -> tuple[float, Sighting]:
        """Look at the prediction, at the lead, and at the most promising places elsewhere."""
        self._lookout.survey(scene, prediction, appearance.palette, self._foreground)
        planned = [lead.window(scene)]
        if math.dist(planned[0][:2], prediction.window[:2]) > _APART * window_size(planned[0]):
            planned.append(prediction.window)
        found = []
        for _ in range(_HIDDEN_AREAS):
            window = planned.pop(0) if planned else self._lookout.propose(prediction)
            sighting = self._look(scene, appearance, window, is_new=True)
            self._lookout.visit(sighting.window)
            found.append((self._weigh(scene, prediction, sighting, is_new=True), sighting))
        log_odds, best = max(found, key=lambda pair: pair[0])
        log_odds = lead.follow(scene, best.window, log_odds)
        if lead.is_unbroken:
            looks = best.cues._replace(movement=self._foreground.movement(best.window))
            log_odds = max(log_odds, self._rules.staying.log_odds(looks) - _UNBROKEN)
        return log_odds, best

    def _look(
        self, scene: Scene, appearance: ContrastAppearance, window: np.ndarray, is_new: bool
    ) -> Sighting:
        """Return the best sighting in the area round `window`."""
        moving = self._foreground.within(appearance.grid.block(window, PERIOD, PERIOD), 2 * PERIOD)
        area = Area(scene.image, window, appearance.grid, moving)
        colours = appearance.palette.respond(area)
        if moving is None:
            presence = _PALETTE_WEIGHT * colours
        else:
            presence = _MOVING_WEIGHT * appearance.palette.respond(area, moving)
        scores = appearance.respond(area) + presence * (1 + _CAUTIOUS_COLOUR * appearance.caution)
        row, column, at = _peak(scores * _NEARNESS)
        window = area.window_at(at)
        view = appearance.see(scene, window)
        window = self._shaper.refine(scene, appearance, window, appearance.snugness(view), is_new)
        return appearance.judge(scene, area, at, window, view, colours[row, column])

    def _weigh(self, scene: Scene, prediction: Prediction, sighting: Sighting, is_new: bool) -> float:
        """Return the log odds that `sighting` is the target."""
        window = sighting.window
        distance = float(remoteness((math.dist(window[:2], prediction.window[:2]) / prediction.spread) ** 2))
        traced = self._lookout.traced_remoteness(window) if is_new else None
        cues = sighting.cues._replace(
            movement=self._foreground.movement(window),
            distance=min(distance, _MOST_DISTANCE),
            remoteness=distance if traced is None else traced,
            bystander=0.0 if traced is None else max(traced - BYSTANDER + 1, 0),
        )
        rule = self._rules.returning if is_new else self._rules.staying
        if self._lead is None:
            return rule.log_odds(cues)
        cues = self._lead.support(scene, window, cues)
        looks = rule.log_odds(sighting.cues._replace(movement=cues.movement))
        anywhere = rule.log_odds(cues._replace(distance=0.0, remoteness=0.0, heading=0.0))
        log_odds = rule.log_odds(cues)
        return max(log_odds, min(log_odds + self._lead.pardon(scene, cues, looks), anywhere))


def _peak(scores: np.ndarray) -> tuple[int, int, Position]:
    """Return the best row and column of a response, and its position between them."""
    column, row = (index + 1 for index in cv2.minMaxLoc(scores[1:-1, 1:-1])[3])
    across = _SHIFTS[column] + vertex(*scores[row, column - 1 : column + 2].tolist()) / 2
    down = _SHIFTS[row] + vertex(*scores[row - 1 : row + 2, column].tolist()) / 2
    return row, column, (float(across), float(down))
