"""What a protocol supplies to the runner and the report."""

import inspect
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Raw = dict[str, np.ndarray]
Scores = dict[str, float]
MakeMethod = Callable[[], Any]
Result = TypeVar("Result")


class Case(Protocol):
    """The data of one job. `size` is its rough cost, so that the longest jobs start first."""

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int: ...


CaseT = TypeVar("CaseT", bound=Case)


@dataclass(frozen=True)
class Run(Generic[CaseT]):
    """One method's output on one case, and its scores. ``raw["seconds"]`` holds the timed calls."""

    method: str
    case: CaseT
    raw: Raw
    scores: Scores
    seed: int | None = None


class Task(ABC, Generic[CaseT]):
    """A protocol: how a data set is cut into cases, how a method runs on one, and how that is scored."""

    #: The score, higher when better, that compares methods, ranks failures and is plotted against speed.
    headline: ClassVar[str | None] = None

    #: The types of data set entry that it runs on.
    takes: ClassVar[tuple[type, ...]] = (object,)

    @abstractmethod
    def generate(self) -> Mapping[str, Any]:
        """Return a small generated data set.

        Returns
        -------
        mapping from name to entry
        """

    @abstractmethod
    def cases(self, name: str, item: Any) -> Iterable[CaseT]:
        """Cut one entry of the data set into cases.

        Parameters
        ----------
        name : str
        item : one of the types in `takes`

        Returns
        -------
        iterable of cases
            Each has a `name` and a `size`, its rough cost.
        """

    @abstractmethod
    def run(self, make: MakeMethod, case: CaseT) -> Raw:
        """Run a new method on one case.

        Parameters
        ----------
        make : callable
            ``make()`` returns the method.
        case : one of `cases`

        Returns
        -------
        dict from str to ndarray
            The output, which is saved. ``"seconds"`` holds the durations of any timed calls.
        """

    @abstractmethod
    def score(self, case: CaseT, raw: Raw) -> Scores:
        """Return the scores of a saved output.

        Parameters
        ----------
        case : one of `cases`
        raw : dict
            What `run` returned.

        Returns
        -------
        dict from column to float
        """

    def all_cases(self, dataset: Mapping[str, Any]) -> list[CaseT]:
        """Return the cases of every entry of `dataset`."""
        return [case for name in dataset for case in self.cases(name, dataset[name])]

    def warm_up(self, make: MakeMethod) -> None:
        """Exercise the method, once in each process, so that no timed call loads or compiles code."""

    def summarize(self, runs: Sequence[Run[CaseT]]) -> Scores:
        """Combine one method's runs into its row of the table.

        Parameters
        ----------
        runs : sequence of Run

        Returns
        -------
        dict from column to float
        """
        return mean_scores(run.scores for run in runs)

    def compare(self, summary: Mapping[str, Scores]) -> Mapping[str, Scores]:
        """Return further columns, by method, that depend on other methods' rows."""
        return {}

    def plot(self, runs: Mapping[str, Sequence[Run[CaseT]]]) -> Iterable["Figure"]:
        """Return the report's figures, given each method's runs."""
        return ()

    def picture(self, case: CaseT, raw: Raw) -> tuple[np.ndarray, str] | None:
        """Return an image of the run's worst moment and its caption, if anything went wrong."""
        return None

    def key_frames(self, case: CaseT, raws: Mapping[str, Raw]) -> "Figure | None":
        """Return a figure of several methods' outputs on one case, side by side."""
        return None


def mean_scores(rows: Iterable[Scores]) -> Scores:
    """Average each column over the rows in which it is a number."""
    columns: dict[str, list[float]] = {}
    for row in rows:
        for column, value in row.items():
            columns.setdefault(column, []).append(value)
    return {name: mean([v for v in values if not np.isnan(v)]) for name, values in columns.items()}


def means_by(attribute: str, runs: Sequence[Run], *columns: str) -> Scores:
    """Average `columns` for each value of the cases' `attribute`, if it has more than one."""
    groups = sorted({getattr(run.case, attribute) for run in runs})
    return {
        f"{column} {group}": mean(
            [run.scores[column] for run in runs if getattr(run.case, attribute) == group]
        )
        for column in columns
        for group in groups
        if len(groups) > 1
    }


def mean(values: Any) -> float:
    """Return the mean, or NaN for no values."""
    return float(np.mean(values)) if np.size(values) else np.nan


def timed(seconds: list[float], call: Callable[..., Result], *arguments: Any) -> Result:
    """Return ``call(*arguments)``, and append its duration to `seconds`."""
    start = time.perf_counter()
    result = call(*arguments)
    seconds.append(time.perf_counter() - start)
    return result


def accepts(function: Callable[..., Any], parameter: str) -> bool:
    """Whether `function` names `parameter` in its signature."""
    return parameter in inspect.signature(function).parameters


def tell(method: Any, **facts: Any) -> Any:
    """Set on `method` those `facts` that are parameters of its constructor, and return it."""
    for name, value in facts.items():
        if hasattr(method, name) and accepts(type(method), name):
            setattr(method, name, value)
    return method
