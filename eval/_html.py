"""What the harness's and the experiments' self-contained pages are made with."""

import base64
import io
import json
from importlib import resources
from typing import TYPE_CHECKING, Any

import jinja2

from ._results import Row, columns_of, format_cell, is_missing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Names are text, not formulae.
PLOT_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none"}


def render(package: str, **values: Any) -> str:
    """Return the ``report.html.jinja`` of `package`, filled with `values`."""
    source = resources.files(package).joinpath("report.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    return template.render(**values, columns_of=columns_of, format_cell=format_cell)


def data_address(kind: str, content: bytes) -> str:
    """Return `content`, of the media type `kind`, as an address that a page can hold."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def jpeg_address(figure: "Figure") -> str:
    """Return the data address of a figure that holds pictures."""
    drawing = io.BytesIO()
    figure.savefig(drawing, format="jpeg", dpi=110, pil_kwargs={"quality": 88})
    return data_address("image/jpeg", drawing.getvalue())


def to_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def without_missing(row: Row) -> Row:
    """Return `row` with None for NaN and infinity, which JSON lacks."""
    return {column: None if is_missing(value) else value for column, value in row.items()}
