"""The outcome of an evaluation, as tables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from ._statistics import difference_columns, mean_interval
from ._task import Run, Scores, Task, mean, mean_scores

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
    """The outcome of `evaluate`.

    Attributes
    ----------
    task : Task
    runs : list of Run
        The finished ones, method by method.
    failures : list of Failure
    n_cases : int
    parameters : dict
        Each method's, as far as it tells them.
    """

    task: Task
    runs: list[Run]
    failures: list[Failure]
    n_cases: int
    parameters: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def by_method(self) -> dict[str, list[Run]]:
        """Each method's runs."""
        return _grouped(self.runs, "method")

    @cached_property
    def summary(self) -> dict[str, Scores]:
        """Each method's scores and timings over the cases that it finished; the mean over any seeds."""
        rows = {name: self._summarize(runs) | _timings(runs) for name, runs in self.by_method.items()}
        for method, columns in self.task.compare(rows).items():
            rows[method] |= columns
        return rows

    @cached_property
    def headline_scores(self) -> dict[str, dict[str, float]]:
        """Each method's headline score by case, averaged over any seeds; empty if the task has none."""
        headline = self.task.headline
        return {
            method: {
                case: mean([run.scores[headline] for run in repeats])
                for case, repeats in _grouped(runs, "case.name").items()
            }
            for method, runs in self.by_method.items()
            if headline
        }

    @cached_property
    def comparison(self) -> dict[str, Scores]:
        """Each method's mean headline score over cases, and its paired difference from the first method's.

        Both have 95% bootstrap intervals.
        """
        rows: dict[str, Scores] = {}
        first = next(iter(self.headline_scores), "")
        for method, scores in self.headline_scores.items():
            rows[method] = mean_interval(list(scores.values()))._asdict()
            if method != first:
                rows[method] |= difference_columns(scores, self.headline_scores[first])
                times = [self.summary[name].get(MEAN_TIME, np.nan) for name in (first, method)]
                rows[method]["times as fast"] = times[0] / times[1]
        return rows

    def summary_rows(self) -> list[Row]:
        """Return the table with a row for each method."""
        return [
            {
                "method": method,
                "cases": f"{len(_grouped(runs, 'case.name'))} of {self.n_cases}",
                **_folds(runs),
                **self.summary[method],
            }
            for method, runs in self.by_method.items()
        ]

    def comparison_rows(self) -> list[Row]:
        """Return `comparison` as a table."""
        return [{"method": method, **row} for method, row in self.comparison.items()]

    def case_rows(self) -> list[Row]:
        """Return the table with a row for each run."""
        return [
            {"method": run.method, "case": run.case.name}
            | ({} if run.seed is None else {"seed": run.seed})
            | {**_folds([run]), **run.scores, **_timings([run])}
            for run in self.runs
        ]

    def _summarize(self, runs: list[Run]) -> Scores:
        repeats = [self.task.summarize(repeat) for repeat in _grouped(runs, "seed").values()]
        if len(repeats) == 1:
            return repeats[0]
        row = {}
        for column, value in mean_scores(repeats).items():
            row[column] = value
            row[f"{column} sd"] = float(np.std([repeat.get(column, np.nan) for repeat in repeats], ddof=1))
        return row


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


def _grouped(runs: Iterable[Run], attribute: str) -> dict[Any, list[Run]]:
    groups: dict[Any, list[Run]] = {}
    for run in runs:
        groups.setdefault(attrgetter(attribute)(run), []).append(run)
    return groups


def _folds(runs: Sequence[Run]) -> Row:
    """Count the cases that the weights never saw, among those with a fold and default weights."""
    held_out = {run.case.name: bool(run.raw["out_of_fold"]) for run in runs if "out_of_fold" in run.raw}
    return {"out of fold": f"{sum(held_out.values())} of {len(held_out)}"} if held_out else {}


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
