"""Learn the start of a walk, and forecast the rest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from skappear.datasets import make_walker
from skappear.geometry import box_to_window, crop

from .. import _plots
from .._task import MakeMethod, Raw, Run, Scores, Task, mean

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FRAMES_SHOWN = 10


@dataclass(frozen=True)
class Walk:
    """Aligned uint8 crops of a walker: those to learn from, and those to come."""

    name: str
    past: np.ndarray
    future: np.ndarray

    @property
    def size(self) -> int:
        return self.past.size


@dataclass(frozen=True)
class Forecasting(Task[Walk]):
    """The RMS error of ``fit(crops).forecast(n)``, as a share of the pixels' range.

    A method with `transform` and `dynamics_` is also scored on its forecast of the true frames' codes.

    Parameters
    ----------
    n_learned : the frames to learn from.
    """

    n_learned: int = 37

    headline = "PSNR dB"
    takes = (np.ndarray,)

    def generate(self) -> dict[str, np.ndarray]:
        walks = {}
        for seed, period in enumerate((24.6, 19.0, 28.3)):
            scene = make_walker(75, period=period, tree=False, random_state=seed)
            pairs = zip(scene.frames, scene.boxes, strict=True)
            walks[f"walker-{seed}"] = np.array(
                [crop(frame, box_to_window(box), (24, 48)) for frame, box in pairs]
            )
        return walks

    def cases(self, name: str, item: np.ndarray) -> list[Walk]:
        if not 0 < self.n_learned < len(item):
            raise ValueError(f"n_learned must leave some of the {len(item)} frames; got {self.n_learned}.")
        return [Walk(name, item[: self.n_learned], item[self.n_learned :])]

    def run(self, make: MakeMethod, case: Walk) -> Raw:
        model, n_steps = make().fit(case.past), len(case.future)
        raw = {"images": np.asarray(model.forecast(n_steps), np.float32).reshape(case.future.shape)}
        if hasattr(model, "dynamics_"):
            raw |= {"codes": model.dynamics_.forecast(n_steps), "true_codes": model.transform(case.future)}
        return raw

    def score(self, case: Walk, raw: Raw) -> Scores:
        error = _rms(_errors_ahead(case, raw))
        scores = {"image error": error, "PSNR dB": float(-20 * np.log10(error)) if error else np.inf}
        return scores | ({"code error": _rms(raw["codes"] - raw["true_codes"])} if "codes" in raw else {})

    def summarize(self, runs: Sequence[Run[Walk]]) -> Scores:
        return super().summarize(runs) | {
            f"median {column}": float(np.median([run.scores[column] for run in runs]))
            for column in ("image error", "code error")
            if column in runs[0].scores
        }

    def plot(self, runs: Mapping[str, Sequence[Run[Walk]]]) -> Iterable["Figure"]:
        lines = {}
        for method in runs:
            steps = np.arange(min(len(run.case.future) for run in runs[method]))
            lines[method] = (
                steps + 1,
                np.mean([_errors_ahead(r.case, r.raw)[steps] for r in runs[method]], axis=0),
            )
        yield _plots.curves("Forecast error", "frames ahead", "image error", lines)

    def picture(self, case: Walk, raw: Raw) -> tuple[np.ndarray, str]:
        shown = np.linspace(0, len(case.future) - 1, _FRAMES_SHOWN).astype(int)
        rows = [list(case.future[shown]), list(raw["images"][shown].clip(0, 255).astype(np.uint8))]
        return _plots.grid(
            rows, _FRAMES_SHOWN
        ), f"True frames above forecasts, 1 to {len(case.future)} ahead."


def _errors_ahead(case: Walk, raw: Raw) -> np.ndarray:
    return np.array([_rms(difference) for difference in (raw["images"] - case.future) / 255])


def _rms(values: np.ndarray) -> float:
    return mean(np.square(values)) ** 0.5
