"""What the experiments share: data by kind, claims with computed verdicts, and the report."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .._html import PLOT_STYLE, jpeg_address, render, to_json, without_missing
from .._report import print_table
from .._results import Results, Row
from .._runner import evaluate
from .._statistics import mean_interval, paired_difference
from .._task import Task
from .._versions import versions

HELD, FAILED, UNSETTLED, UNTESTED = "held", "did not hold", "not settled", "not tested"


@dataclass(frozen=True)
class Claim:
    """What a paper says, what was measured, and the verdict that follows from the measurement."""

    claim: str
    evidence: str
    verdict: str

    @classmethod
    def exceeds(cls, claim: str, what: str, values: ArrayLike, level: float = 0.0) -> Self:
        """Judge that the mean of `values`, one for each case, is above `level`.

        It is not settled if the 95% interval holds that level. A single case has no interval, and decides.
        """
        mean, low, high = mean_interval(values)
        if np.isnan(mean):
            return cls(claim, "The data hold no such case.", UNTESTED)
        spread, count = f" ({low:.3g} to {high:.3g})", int(np.isfinite(values).sum())
        if np.isnan(low):
            low, high, spread = mean, mean, ""
        verdict = HELD if low > level else FAILED if high <= level else UNSETTLED
        cases = "one case" if count == 1 else f"{count} cases"
        return cls(claim, f"{what}: {mean:.3g}{spread} over {cases}; it needs more than {level:g}.", verdict)

    @classmethod
    def beats(
        cls, claim: str, results: Results, method: str, baseline: str, score: str, **how: float
    ) -> Self:
        """Judge that `method` has a higher `score` than `baseline`, case by case; or by more than `level`."""
        gains = scores_of(results, method, score) - scores_of(results, baseline, score)
        return cls.exceeds(claim, f"{score} of “{method}” less “{baseline}”", gains, **how)


@dataclass(frozen=True)
class Section:
    """One of a paper's figures or tables, made again."""

    title: str
    text: str
    claims: Sequence[Claim] = ()
    table: Sequence[Row] = ()
    figures: Sequence[Figure] = ()


@dataclass
class Experiment(ABC):
    """A paper's methods beside its baselines, on the data given and on generated scenes for the rest.

    Parameters
    ----------
    datasets : sequence of mappings
        As the loaders of `skappear.datasets` return them. Each goes to the parts that take its kind of entry.
    only : sequence of str
        The entries to use. A data set that has none of them is used whole.
    seeds : int or sequence of int, optional
        Repeats of each sampling tracker; one, with seed 0, by default.
    raw, resume
        As in `evaluate`.
    command : sequence of str
        The command line's settings, for the report.
    """

    datasets: Sequence[Mapping[str, Any] | None] = ()
    only: Sequence[str] = ()
    seeds: int | Sequence[int] | None = None
    raw: str | os.PathLike[str] | None = None
    resume: bool = True
    command: Sequence[str] = ()
    _sources: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    title: ClassVar[str]
    reference: ClassVar[str]
    #: The types of data set entry that some part runs on.
    takes: ClassVar[tuple[type, ...]]

    @abstractmethod
    def sections(self) -> Iterator[Section]:
        """Run the experiment, and yield its parts in the paper's order."""

    def run(self, folder: str | os.PathLike[str]) -> Path:
        """Write ``report.html`` and ``results.json``, and print the verdicts.

        Parameters
        ----------
        folder : path

        Returns
        -------
        Path
            Of the page.
        """
        self._check_data()
        with matplotlib.rc_context(PLOT_STYLE):
            sections = list(self.sections())
            pictures = [
                [(jpeg_address(f), f.get_figwidth()) for f in section.figures] for section in sections
            ]
        parts = [
            {"title": s.title, "claims": [*map(asdict, s.claims)], "table": [*map(without_missing, s.table)]}
            for s in sections
        ]
        provenance = {
            "command": self.command,
            "data": self._sources,
            "seeds": self.seeds or [0],
            "versions": versions(),
        }
        page = render(
            __package__,
            experiment=self,
            sources=self._sources,
            sections=list(zip(sections, pictures, strict=True)),
            provenance=to_json(provenance),
        )
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "results.json").write_text(to_json({**provenance, "sections": parts}), encoding="utf-8")
        (folder / "report.html").write_text(page, encoding="utf-8")
        for section in sections:
            print_table([{"claim": c.claim, "verdict": c.verdict} for c in section.claims], section.title)
        return folder / "report.html"

    def _data(self, part: str, *kinds: type, keep: Callable[[Any], bool] | None = None) -> dict[str, Any]:
        """Return the given entries of these `kinds`, and note them under `part`.

        If only some pass `keep`, the others are left out.
        """
        entries: dict[str, Any] = {}
        for dataset in filter(None, self.datasets):
            if isinstance(_first(dataset), kinds):
                names = [name for name in self._only if name in dataset] or dataset
                entries |= {name: dataset[name] for name in names}
        for entry in entries.values():
            if isinstance(entry, Exception):
                raise entry
        if keep:
            entries = {name: entry for name, entry in entries.items() if keep(entry)} or entries
        self._sources[part] = ", ".join(entries) or "generated"
        return entries

    def _evaluate(
        self, task: Task, data: Mapping[str, Any], methods: Mapping[str, Any], *, sampled: bool = False
    ) -> Results:
        seeds = (self.seeds or 1) if sampled else None
        results = evaluate(task, data, methods, seeds=seeds, raw=self.raw, resume=self.resume, progress=True)
        # A verdict on the cases that happened to finish would mislead.
        if results.failures:
            raise ValueError(f"{results.failures[0]} Leave an entry out by naming the others in only=[...].")
        return results

    @property
    def _only(self) -> list[str]:
        return [str(name) for name in (self.only if isinstance(self.only, list | tuple) else [self.only])]

    def _check_data(self) -> None:
        given = list(filter(None, self.datasets))
        for entry in map(_first, given):
            if not isinstance(entry, self.takes):
                raise TypeError(f"No part of this experiment runs on a {type(entry).__name__}.")
        if unknown := [name for name in self._only if not any(name in dataset for dataset in given)]:
            raise ValueError(f"The data sets named have no {', '.join(unknown)}.")


def scores_of(results: Results, method: str, score: str) -> np.ndarray:
    """Return a method's `score` for each case, averaged over seeds, in the order of the cases' names."""
    runs = results.by_method[method]
    names = sorted({run.case.name for run in runs})
    return np.array([np.mean([r.scores[score] for r in runs if r.case.name == name]) for name in names])


def comparison(results: Results, *scores: str) -> list[Row]:
    """Return each method's mean `scores`, and its difference from the first method in the first of them."""
    first, rows = scores_of(results, next(iter(results.by_method)), scores[0]), list[Row]()
    for method in results.by_method:
        row: Row = {"method": method} | {s: float(np.nanmean(scores_of(results, method, s))) for s in scores}
        if rows:
            change, low, high = paired_difference(scores_of(results, method, scores[0]), first)
            row |= {f"{scores[0]} less the first row's": change, "low": low, "high": high}
        rows.append(row)
    return rows


def _first(dataset: Mapping[str, Any]) -> Any:
    return dataset[next(iter(dataset))]
