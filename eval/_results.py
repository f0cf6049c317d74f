"""The outcome of an evaluation, as tables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ._task import Run, Scores, Task, mean

MEAN_TIME = "ms mean"

Row = dict[str, Any]


@dataclass(frozen=True)
class Failure:
    """An error in a method, in a case, or in one on the other."""

    method: str
    case: str
    message: str
    traceback: str

    def __str__(self) -> str:
        return f"{' on '.join(filter(None, (self.method, self.case)))} failed. {self.message}"


@dataclass(frozen=True)
class Results:
    """The finished runs of `task`, method by method, and whatever failed."""

    task: Task
    runs: list[Run]
    failures: list[Failure]
    n_cases: int

    @cached_property
    def by_method(self) -> dict[str, list[Run]]:
        """Each method's runs."""
        methods = dict.fromkeys(run.method for run in self.runs)
        return {method: [run for run in self.runs if run.method == method] for method in methods}

    @cached_property
    def summary(self) -> dict[str, Scores]:
        """Each method's scores and timings over the cases that it finished."""
        rows = {name: self.task.summarize(runs) | _timings(runs) for name, runs in self.by_method.items()}
        for method, columns in self.task.compare(rows).items():
            rows[method] |= columns
        return rows

    def headline_score(self, method: str) -> float:
        """Return the mean of the task's headline score over a method's runs."""
        return mean([run.scores[self.task.headline or ""] for run in self.by_method[method]])

    def summary_rows(self) -> list[Row]:
        """Return the table with a row for each method."""
        return [
            {
                "method": method,
                "cases": f"{len(runs)} of {self.n_cases}",
                **_folds(runs),
                **self.summary[method],
            }
            for method, runs in self.by_method.items()
        ]

    def case_rows(self) -> list[Row]:
        """Return the table with a row for each run."""
        return [
            {"method": run.method, "case": run.case.name, **_folds([run]), **run.scores, **_timings([run])}
            for run in self.runs
        ]


def columns_of(rows: Iterable[Row]) -> list[str]:
    """Return every column of `rows`, in the order of the fullest."""
    return list(dict.fromkeys(column for row in sorted(rows, key=len, reverse=True) for column in row))


def is_missing(value: Any) -> bool:
    """Whether a cell has nothing to show."""
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def format_cell(value: Any) -> str:
    """Return a cell as text, with about four significant digits."""
    if is_missing(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.{3 if abs(value) < 10 else 2 if abs(value) < 100 else 1}f}"


def _folds(runs: Sequence[Run]) -> Row:
    """Count the runs whose weights never saw their case, among those whose default weights did."""
    held_out = [bool(run.raw["out_of_fold"]) for run in runs if "out_of_fold" in run.raw]
    return {"out of fold": f"{sum(held_out)} of {len(held_out)}"} if held_out else {}


def _timings(runs: Sequence[Run]) -> Scores:
    # Pooled over calls: a mean of rates would let a few quick frames dominate.
    milliseconds = 1000 * np.concatenate([run.raw.get("seconds", []) for run in runs])
    if not len(milliseconds):
        return {}
    return {
        MEAN_TIME: float(milliseconds.mean()),
        "ms 99%": float(np.percentile(milliseconds, 99)),
        "ms worst": float(milliseconds.max()),
        "calls a second": float(1000 / milliseconds.mean()),
    }
