"""Results for people and programs: tables on the terminal, JSON, CSV and one HTML page."""

import base64
import csv
import io
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

import cv2
import jinja2
from joblib import Parallel, delayed
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from skappear.io import spreadsheet_text

from . import _plots
from ._results import MEAN_TIME, Results, Row, columns_of, format_cell, is_missing
from ._task import Run, Task

_PICTURES_PER_METHOD = 3
_UNLIMITED_WIDTH = 1000


def print_tables(results: Results, title: str = "", *, details: bool = False) -> None:
    """Print a row for each method and, with `details`, first a row for each run."""
    console = Console()
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH
    for rows in [results.case_rows()] * details + [results.summary_rows()]:
        if rows:
            console.print(_table(rows, title, console))


def write_report(
    results: Results, folder: str | os.PathLike[str], title: str = "Results", settings: Mapping | None = None
) -> Path:
    """Write ``results.json``, ``summary.csv``, ``cases.csv`` and ``report.html``; return the page's path."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tables = {"summary": results.summary_rows(), "cases": results.case_rows()}
    tables = {name: [_without_missing(row) for row in rows] for name, rows in tables.items()}
    for name, rows in tables.items():
        _write_csv(folder / f"{name}.csv", rows)
    failures = [asdict(failure) for failure in results.failures]
    record = {"title": title, "settings": settings, **tables, "failures": failures}
    (folder / "results.json").write_text(_json(record), encoding="utf-8")

    source = resources.files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        **tables,
        title=title,
        failures=results.failures,
        pictures=_pictures(results),
        figures=list(_figures(results)),
        headline=results.task.headline,
        side_by_side=_side_by_side(results),
        settings=settings and _json(settings),
        columns_of=columns_of,
        format_cell=format_cell,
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


def _without_missing(row: Row) -> Row:
    return {column: None if is_missing(value) else value for column, value in row.items()}


def _json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def _write_csv(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns_of(rows))
        writer.writeheader()
        for row in rows:
            writer.writerow({key: spreadsheet_text(v) if isinstance(v, str) else v for key, v in row.items()})


def _side_by_side(results: Results) -> list[Row]:
    rows: dict[str, Row] = {}
    if headline := results.task.headline:
        for run in results.runs:
            rows.setdefault(run.case.name, {"": run.case.name})[run.method] = run.scores[headline]
    return list(rows.values())


def _figures(results: Results) -> Iterator[tuple[str, str]]:
    """Yield each plot's title and data address."""
    import matplotlib

    if not results.runs:
        return
    headline = results.task.headline
    with matplotlib.rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        figures = list(results.task.plot(results.by_method))
        timed = {method: row for method, row in results.summary.items() if MEAN_TIME in row}
        if headline and timed:
            points = {
                method: (1000 / row[MEAN_TIME], results.headline_score(method))
                for method, row in timed.items()
            }
            figures.insert(
                0, _plots.points("Accuracy against speed", "calls a second", headline, points, "log")
            )
        for figure in figures:
            drawing = io.BytesIO()
            figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
            yield figure.axes[0].get_title(), _address("image/svg+xml", drawing.getvalue())


def _pictures(results: Results) -> list[tuple[Run, str, str]]:
    """Return each method's worst runs, with a picture's data address and its caption."""
    headline = results.task.headline
    if headline is None:
        return []
    worst = [
        run
        for runs in results.by_method.values()
        for run in sorted(runs, key=lambda run: run.scores[headline])[:_PICTURES_PER_METHOD]
    ]
    drawn = Parallel(max_nbytes=None)(delayed(_draw)(results.task, run) for run in worst)
    return [(run, picture[0], picture[1]) for run, picture in zip(worst, drawn, strict=True) if picture]


def _draw(task: Task, run: Run) -> tuple[str, str] | None:
    try:
        picture = task.picture(run.case, run.raw)
    except (OSError, ValueError) as error:  # Result files are scored even where their video is damaged.
        return "data:,", f"No picture: {error}"
    return picture and (_address("image/jpeg", cv2.imencode(".jpg", picture[0])[1].tobytes()), picture[1])


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
