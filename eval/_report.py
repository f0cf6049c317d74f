"""Results for people and programs: tables on the terminal, JSON, CSV and one HTML page."""

import csv
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from heapq import nsmallest
from pathlib import Path

import cv2
from joblib import Parallel, delayed
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from skappear.io import spreadsheet_text

from . import _plots
from ._html import PLOT_STYLE, data_address, jpeg_address, render, to_json, without_missing
from ._results import MEAN_TIME, Results, Row, columns_of, format_cell
from ._task import Raw, Run, Task
from ._versions import versions

_PICTURES_PER_METHOD = 3
_CASES_WITH_KEY_FRAMES = 3
_UNLIMITED_WIDTH = 1000


def print_tables(results: Results, title: str = "", *, details: bool = False) -> None:
    """Print a row for each method, then their comparison.

    Parameters
    ----------
    results : Results
    title : str, optional
    details : bool, default=False
        Whether to start with a row for each run.
    """
    if details:
        print_table(results.case_rows(), title)
    print_table(results.summary_rows(), title)
    if len(results.runs) > 1:
        print_table(results.comparison_rows(), _comparison_title(results))


def print_table(rows: list[Row], title: str) -> None:
    """Print `rows`, if there are any."""
    console = Console()
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH
    if rows:
        console.print(_table(rows, title, console))


def write_report(
    results: Results, folder: str | os.PathLike[str], title: str = "Results", settings: Mapping | None = None
) -> Path:
    """Write ``results.json``, a CSV file of each table and ``report.html``.

    Parameters
    ----------
    results : Results
    folder : path
    title : str, default="Results"
    settings : mapping, optional
        They are recorded with the results.

    Returns
    -------
    Path
        Of the page.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tables = {
        "summary": results.summary_rows(),
        "comparison": results.comparison_rows(),
        "cases": results.case_rows(),
    }
    tables = {name: [without_missing(row) for row in rows] for name, rows in tables.items()}
    for name, rows in tables.items():
        write_csv(folder / f"{name}.csv", rows)
    failures = [asdict(failure) for failure in results.failures]
    provenance = {
        "settings": settings,
        "task": repr(results.task),
        "methods": results.parameters,
        "versions": versions(),
    }
    record = {"title": title, **provenance, **tables, "failures": failures}
    (folder / "results.json").write_text(to_json(record), encoding="utf-8")

    page = render(
        __package__,
        **tables,
        title=title,
        failures=results.failures,
        pictures=_pictures(results),
        figures=list(_figures(results)),
        headline=results.task.headline,
        side_by_side=_side_by_side(results),
        comparison_title=_comparison_title(results),
        key_frames=list(_key_frames(results)),
        provenance=to_json(provenance),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _table(rows: list[Row], title: str, console: Console) -> Table:
    columns = columns_of(rows)
    cells = [columns, *([format_cell(row.get(column)) for column in columns] for row in rows)]
    widths = [max(len(word) for word in [*name.split(), *body]) for name, *body in zip(*cells, strict=True)]
    # Turned on its side, a table of many scores fits a narrow terminal.
    if sum(widths) + 3 * len(widths) > console.width and len(rows) < len(columns):
        cells = [list(line) for line in zip(*cells, strict=True)]
    table = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for place, (name, *body) in enumerate(zip(*cells, strict=True)):
        width = max(len(word) for word in [*name.split(), *body])
        table.add_column(Text(name), justify="right" if place else "left", max_width=width, overflow="fold")
    for line in cells[1:]:
        table.add_row(*map(Text, line))
    return table


def write_csv(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns_of(rows))
        writer.writeheader()
        for row in rows:
            cells = without_missing(row).items()
            writer.writerow({key: spreadsheet_text(v) if isinstance(v, str) else v for key, v in cells})


def _comparison_title(results: Results) -> str:
    first, *others = results.comparison or [""]
    against = f", and the difference from {first}" if others else ""
    return f"{results.task.headline} over cases{against}, with 95% intervals"


def _side_by_side(results: Results) -> list[Row]:
    rows: dict[str, Row] = {}
    for method, scores in results.headline_scores.items():
        for case, score in scores.items():
            rows.setdefault(case, {"": case})[method] = score
    return list(rows.values())


def _figures(results: Results) -> Iterator[tuple[str, str]]:
    """Yield each plot's title and data address."""
    import matplotlib

    if not results.runs:
        return
    headline = results.task.headline
    with matplotlib.rc_context(PLOT_STYLE):
        figures = list(results.task.plot(results.by_method))
        timed = {method: row for method, row in results.summary.items() if MEAN_TIME in row}
        if headline and timed:
            points = {
                method: (1000 / row[MEAN_TIME], results.comparison[method]["mean"])
                for method, row in timed.items()
            }
            figures.insert(
                0, _plots.points("Accuracy against speed", "calls a second", headline, points, "log")
            )
        if differences := {
            method: (row["difference"], row["difference low"], row["difference high"])
            for method, row in results.comparison.items()
            if "difference" in row
        }:
            title = f"Difference from {next(iter(results.comparison))}"
            figures.insert(0, _plots.intervals(title, f"{headline}, with its 95% interval", differences))
        for figure in figures:
            drawing = io.BytesIO()
            figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
            yield figure.axes[0].get_title(), data_address("image/svg+xml", drawing.getvalue())


def _key_frames(results: Results) -> Iterator[tuple[str, str]]:
    """Yield the name and figure's address of the cases on which methods differ most, or else do worst."""
    import matplotlib

    def rank(name: str) -> tuple[float, float]:
        scores = [by_case[name] for by_case in results.headline_scores.values() if name in by_case]
        return min(scores) - max(scores), min(scores)

    cases = {run.case.name: run.case for run in results.runs if results.task.headline}
    for name in sorted(cases, key=rank)[:_CASES_WITH_KEY_FRAMES]:
        raws: dict[str, Raw] = {}
        for run in results.runs:
            if run.case.name == name:
                raws.setdefault(run.method, run.raw)
        # A damaged video is reported with the worst failures.
        with matplotlib.rc_context(PLOT_STYLE), suppress(OSError, ValueError):
            if figure := results.task.key_frames(cases[name], raws):
                yield name, jpeg_address(figure)


def _pictures(results: Results) -> list[tuple[Run, str, str]]:
    """Return each method's worst runs of the first seed, with a picture's data address and its caption."""
    headline = results.task.headline
    if headline is None:
        return []
    worst = [
        run
        for runs in results.by_method.values()
        for run in nsmallest(
            _PICTURES_PER_METHOD, (r for r in runs if r.seed == runs[0].seed), lambda r: r.scores[headline]
        )
    ]
    drawn = Parallel(max_nbytes=None)(delayed(_draw)(results.task, run) for run in worst)
    return [(run, picture[0], picture[1]) for run, picture in zip(worst, drawn, strict=True) if picture]


def _draw(task: Task, run: Run) -> tuple[str, str] | None:
    try:
        picture = task.picture(run.case, run.raw)
    except (OSError, ValueError) as error:  # Result files are scored even where their video is damaged.
        return "data:,", f"No picture: {error}"
    return picture and (data_address("image/jpeg", cv2.imencode(".jpg", picture[0])[1].tobytes()), picture[1])
