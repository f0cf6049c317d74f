"""Which candidate is whose: log odds from the association model, settled by linear assignment."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._association import Association
from ._cues import pair_cues
from ._parts import Candidate, Scene
from ._tracklet import Tracklet

# A pair is scored only within this many target sizes and standard errors, so a crowd costs linear time.
# Whoever has left the frame can only come back near where they left.
_GATE_SIZES, _GATE_SPREADS = 2.0, 8.0


class Decision(NamedTuple):
    """Rows of `cues` for a `part` of the association, their tracklets and candidates, and the `odds`."""

    part: str
    cues: np.ndarray
    pairs: Sequence[tuple[Tracklet, Any]]
    odds: np.ndarray


class Judge:
    """Applies an association.

    A `supervisor` is shown each `Decision`, and returns the log odds to act on. That is how one is fitted.
    """

    def __init__(self, association: Association) -> None:
        self.parts, self.settings = association.parts, association.settings
        self.supervisor: Callable[[Decision], np.ndarray] | None = None

    def log_odds(self, part: str, cues: np.ndarray, pairs: Sequence[tuple[Tracklet, Any]]) -> np.ndarray:
        odds = self.parts[part](cues)
        return odds if self.supervisor is None else self.supervisor(Decision(part, cues, pairs, odds))

    def assign(
        self, scene: Scene, tracklets: Sequence[Tracklet], candidates: Sequence[Candidate]
    ) -> dict[Candidate, Tracklet]:
        """Return the tracklet of each candidate that has one."""
        pairs = best_pairs(self.margins(scene, tracklets, candidates))
        return {candidates[column]: tracklets[row] for row, column in pairs}

    def margins(
        self,
        scene: Scene,
        tracklets: Sequence[Tracklet],
        candidates: Sequence[Candidate],
        origins: Sequence[np.ndarray] = (),
    ) -> np.ndarray:
        """Return by how much each pair's log odds exceed the threshold, with a row for each tracklet.

        Candidates that are themselves tracklets come with the `origins` at which they first appeared.
        """
        if not tracklets or not candidates:
            return np.zeros((len(tracklets), len(candidates)))
        own, other = (np.array([each.state for each in side]) for side in (tracklets, candidates))
        other[:, -1] = established = bool(origins)
        x, y = (np.array(origins) if established else other).T[:2]
        reach = _GATE_SIZES * np.sqrt(own[:, 2] * own[:, 3]) + _GATE_SPREADS * own[:, 4] * (1 - own[:, 9])
        near = np.hypot(own[:, :1] - x, own[:, 1:2] - y) < reach[:, None]
        if any(each.label is not None for each in candidates):
            labels = np.array([each.label for each in tracklets], object)[:, None]
            near &= (labels == [each.label for each in candidates]) | np.equal(labels, np.array(None))
        rows, columns = np.nonzero(near)
        pairs = [(tracklets[i], candidates[j]) for i, j in zip(rows.tolist(), columns.tolist(), strict=True)]
        gone = (own[:, 5:6] > self.settings.gone_seconds) & (own[:, 8:9] == 0)
        cues = cues_of(scene, own[rows], other[columns], pairs)
        cues = np.hstack([cues * ~gone[rows], cues * gone[rows]])
        least = self.settings.reunion_odds if established else self.settings.detection_odds
        odds = np.full(near.shape, -np.inf)
        odds[near] = self.log_odds("detection", cues, pairs) - least
        # One detection is too little to bring back someone who has gone, though the fit learns from the pair.
        return np.where(established | ~gone, odds, -np.inf)


def best_pairs(margins: np.ndarray) -> list[tuple[int, int]]:
    """Return the rows and columns of the matching with the greatest sum of positive `margins`."""
    margins = np.maximum(margins, 0)
    if not margins.any():
        return []
    from scipy.optimize import linear_sum_assignment

    best = zip(*(side.tolist() for side in linear_sum_assignment(margins, maximize=True)), strict=True)
    return [pair for pair in best if margins[pair] > 0]


def cues_of(
    scene: Scene, own: np.ndarray, other: np.ndarray, pairs: Sequence[tuple[Tracklet, Candidate]]
) -> np.ndarray:
    """Return the `Pair` cues of `pairs`, whose states are the rows of `own` and `other`."""
    similarities = np.array(
        [tracklet.signature.dot(candidate.signature) for tracklet, candidate in pairs], float
    )
    return pair_cues(own, other, similarities, float(scene.image.shape[1]), float(scene.image.shape[0]))


def to_confidence(margin: float) -> float:
    """Turn log odds above the threshold into 0.5 to 1. Raw odds would read as 0 or 1 nearly always."""
    return 0.5 + 0.5 * float(np.tanh(margin / 4))
