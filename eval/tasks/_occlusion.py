"""A walker passes behind a painted pillar, and must be found again."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skappear.datasets import Clip, Crowd, make_walker
from skappear.geometry import iou

from .._task import Raw, Run, Scores, mean
from ._pursuits import Pursuit, as_clip, from_first_box, pursuits
from ._tracking import Tracking

_LAST_FRAMES = 5
RECOVERED_OVERLAP = 0.4
# Where we place the pillar ourselves: clear frames before it (enough for a gait), seconds wholly behind it,
# and clear frames after it.
_FRAMES_BEFORE, _SECONDS_HIDDEN, _FRAMES_AFTER = 37, 1.3, 12


@dataclass(frozen=True)
class LongOcclusion(Tracking):
    """Recovery and status behind the pillars that a crowd lists, or else one put in each walker's way.

    Parameters
    ----------
    reverse : whether to play each case backwards.
    start : the share of the clear frames before the pillar to skip.
    out_of_fold : whether default `association` weights give way to those fitted without the case's fold.
    texture : 0 for the standard pillar; other numbers give other colours and grains.
    """

    texture: int = 0

    headline = "final overlap"

    def generate(self) -> dict[str, Clip]:
        return {
            f"walker-{seed}": as_clip(make_walker(period=period, tree=False, random_state=seed), "person")
            for seed, period in enumerate((24.6, 19.0, 28.3))
        }

    def cases(self, name: str, item: Clip | Crowd) -> Iterator[Pursuit]:
        for case in _pillared(name, item, -1 if self.reverse else 1):
            case = replace(case, texture=self.texture)
            yield from_first_box(case[int(self.start * np.argmax(behind_pillar(case) > 0)) :])

    def score(self, case: Pursuit, raw: Raw) -> Scores:
        final = final_overlap(case.boxes, raw)
        return {"recovered": int(final > RECOVERED_OVERLAP), "final overlap": final} | _status([(case, raw)])

    def summarize(self, runs: Sequence[Run[Pursuit]]) -> Scores:
        return {
            "recovered": sum(run.scores["recovered"] for run in runs),
            "final overlap": mean([run.scores["final overlap"] for run in runs]),
        } | _status([(run.case, run.raw) for run in runs])

    def picture(self, case: Pursuit, raw: Raw) -> tuple[np.ndarray, str] | None:
        return (
            None
            if self.score(case, raw)["recovered"]
            else self._show(case, raw, case.size - 1, "Not recovered")
        )


def final_overlap(boxes: np.ndarray, raw: Raw) -> float:
    """Return the tracker's mean IoU with `boxes` over the last frames, where a missing box counts as 0."""
    return mean(np.nan_to_num(iou(boxes, raw["boxes"])[-_LAST_FRAMES:]))


def _pillared(name: str, item: Clip | Crowd, direction: int) -> Iterator[Pursuit]:
    if isinstance(item, Crowd) and item.pillars:
        for person, start, stop, left, right in item.pillars:
            case = Pursuit.of_person(f"{name}-{person}@{start + 1}", item, person)
            yield replace(case[start:stop][::direction], pillar=(left, right))
    else:
        yield from filter(None, (_place_pillar(case[::direction]) for case in pursuits(name, item)))


def _place_pillar(case: Pursuit) -> Pursuit | None:
    """Return the case with the earliest pillar that the target walks into and out of, if there is one."""
    n_hidden = math.ceil(_SECONDS_HIDDEN * case.footage.frame_rate)
    for start in range(_FRAMES_BEFORE, case.size - n_hidden):
        x, _, w, _ = case.boxes[start : start + n_hidden].T
        if np.isnan(x).any() or x.min() < 0:
            continue
        blocked = replace(case, pillar=(math.floor(x.min()), math.ceil((x + w).max())))
        is_clear = behind_pillar(blocked) == 0
        clear_runs = np.convolve(is_clear[start:], np.ones(_FRAMES_AFTER, int))
        if is_clear[:_FRAMES_BEFORE].all() and clear_runs.max() == _FRAMES_AFTER:
            return blocked[: start + int(clear_runs.argmax()) + 1]
    return None


def behind_pillar(case: Pursuit) -> np.ndarray:
    """Return the share of each box's width that the pillar hides."""
    left, right = case.pillar or (0, 0)
    x, _, w, _ = case.boxes.T
    return (np.maximum(np.minimum(x + w, right) - np.maximum(x, left), 0) / w).round(9)


def _status(runs: Iterable[tuple[Pursuit, Raw]]) -> Scores:
    """Return how often the status is right, over all frames after each first one."""
    hidden, clear = [], []
    for case, raw in runs:
        behind, visible = behind_pillar(case)[1:], raw["visible"][1:]
        hidden += list(~visible[behind == 1])
        clear += list(visible[(behind == 0) & (case.covered[1:] < 0.5)])
    return {"right when hidden %": 100 * mean(hidden), "right when clear %": 100 * mean(clear)}
