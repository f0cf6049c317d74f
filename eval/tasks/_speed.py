"""The time that single calls take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._results import MEAN_TIME
from .._task import MakeMethod, Raw, Scores, Task, mean, timed


class Trial(NamedTuple):
    """A workload brings its own data, so there is just this one case."""

    name: str
    size: int = 1


@dataclass(frozen=True)
class Speed(Task[Trial]):
    """Time workloads: a method here is an iterable of calls to make, which has warmed itself up.

    Parameters
    ----------
    against : for a workload, those to compare it with; the fastest of them in the run counts.
    """

    against: Mapping[str, Sequence[str]] = field(default_factory=dict)

    takes = (Trial,)

    def generate(self) -> dict[str, Trial]:
        return {"workload": Trial("workload")}

    def cases(self, name: str, item: Trial) -> list[Trial]:
        return [item]

    def run(self, make: MakeMethod, case: Trial) -> Raw:
        seconds, numbers = list[float](), []
        for call in make():
            if isinstance(answer := timed(seconds, call), float):
                numbers.append(answer)
        return {"seconds": np.array(seconds), "answers": np.array(numbers)}

    def score(self, case: Trial, raw: Raw) -> Scores:
        """Calls that return a number report its mean, to show that rivals solve the same problem."""
        return {"answer": mean(raw["answers"])} if len(raw["answers"]) else {}

    def compare(self, summary: Mapping[str, Scores]) -> dict[str, dict[str, Any]]:
        columns = {}
        for name, row in summary.items():
            if rivals := [rival for rival in self.against.get(name, ()) if rival in summary]:
                best = min(rivals, key=lambda rival: summary[rival][MEAN_TIME])
                columns[name] = {"times as fast": summary[best][MEAN_TIME] / row[MEAN_TIME], "as": best}
        return columns
