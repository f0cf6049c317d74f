"""Two identical walkers leave cover out of step, and the tracker must follow the one that went in."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from skappear.datasets import make_twins

from .._task import Raw, Run, Scores, mean, mean_scores
from ._occlusion import RECOVERED_OVERLAP, final_overlap
from ._pursuits import Pursuit
from ._tracking import Tracking

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_N_DRAWN, _N_FOLDS = 8, 4


@dataclass(frozen=True)
class Twins(Tracking):
    """Who is followed once both twins have been in clear view for a second. Chance is 50%.

    An entry is a walk's silhouettes, or None for drawn walkers. See `skappear.datasets.make_twins`.

    Parameters
    ----------
    n_pairs : scenes for each entry. Each gives two cases: the target comes out ahead, or behind.
    random_state : other numbers give other scenes.
    out_of_fold : whether default `association` weights give way to those fitted without the case's fold.
    """

    reverse: bool = field(default=False, init=False)
    start: float = field(default=0.0, init=False)
    n_pairs: int = 3
    random_state: int = 0

    headline = "right %"
    takes = (np.ndarray, type(None))

    def generate(self) -> dict[str, None]:  # type: ignore[override]
        return dict.fromkeys(f"drawn{number}" for number in range(_N_DRAWN))

    def cases(self, name: str, item: np.ndarray | None) -> Iterator[Pursuit]:  # type: ignore[override]
        # A person's walks, such as lena_walk1 and lena_walk2, share a fold.
        fold = sum(name.partition("_")[0].encode()) % _N_FOLDS
        for pair in range(self.n_pairs):
            seed = zlib.crc32(f"{name} {pair} {self.random_state}".encode())
            for place in ("ahead", "behind"):
                clip = make_twins(place == "ahead", walk=item, random_state=seed)
                yield replace(Pursuit.of_clip(f"{name}-{pair}-{place}", clip), twin=clip.twin, fold=fold)

    def score(self, case: Pursuit, raw: Raw) -> Scores:
        assert case.twin is not None
        right, wrong = (final_overlap(boxes, raw) > RECOVERED_OVERLAP for boxes in (case.boxes, case.twin))
        return {
            "right %": 100.0 * right,
            "twin %": 100.0 * wrong,
            "neither %": 100.0 * (not right and not wrong),
        }

    def summarize(self, runs: Sequence[Run[Pursuit]]) -> Scores:
        return mean_scores(run.scores for run in runs) | {
            f"right when {place} %": mean([r.scores["right %"] for r in runs if r.case.name.endswith(place)])
            for place in ("ahead", "behind")
        }

    def plot(self, runs: Mapping[str, Sequence[Run[Pursuit]]]) -> Iterable["Figure"]:
        return ()

    def picture(self, case: Pursuit, raw: Raw) -> tuple[np.ndarray, str] | None:
        scores = self.score(case, raw)
        event = "On the twin" if scores["twin %"] else "On neither"
        return None if scores["right %"] else self._show(case, raw, case.size - 1, event)
