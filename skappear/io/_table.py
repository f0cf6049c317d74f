"""Tables of numbers as people and spreadsheets save them."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

# In order of precedence: with any of the first three, a comma may be a decimal mark.
_SEPARATORS = (";", "|", "\t", ",")
_PADDING = " \t\"'[]()\u00a0"
_MAY_GROUP_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)

_SYNONYMS = {
    "frame": {"frame", "frameid", "framenumber", "frameno"},
    "id": {"id", "trackid", "objectid"},
    "x": {"x", "left", "bbleft", "xmin", "x1"},
    "y": {"y", "top", "bbtop", "ymin", "y1"},
    "w": {"w", "width", "bbwidth"},
    "h": {"h", "height", "bbheight"},
    "score": {"score", "conf", "confidence"},
}
_OTHER_BOX_FORMS = {"x2", "xmax", "right", "cx", "xcenter", "centerx", "xcentre", "centrex"}


class Table(NamedTuple):
    """`values` ``(n, columns)`` read from `path`, and the line that each row came from."""

    path: Path
    values: np.ndarray
    lines: list[int]

    def require(self, is_valid: np.ndarray, rule: str) -> None:
        """Raise an error naming the first row's line that is not valid."""
        if not is_valid.all():
            raise ValueError(f"{self.path}, line {self.lines[int(np.argmin(is_valid))]}: {rule}.")


def read_table(path: str | Path, columns: tuple[str, ...], n_required: int) -> Table:
    """Read rows that start with `columns`, or that a header says how to put in that order.

    Titles, headers, comments and blank lines are passed over. Anything else that is not a row of
    numbers, as long as the others, is an error that names its line.
    """
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    rows = {number: _fields(line) for number, line in enumerate(text.split("\n"), 1)}
    rows = {number: fields for number, fields in rows.items() if fields and not fields[0].startswith("#")}
    first = next((number for number, fields in rows.items() if _is_data(fields)), None)
    if first is None:
        if rows and _named_order(rows[max(rows)], columns, n_required) is None:
            raise ValueError(f"{path}, line {min(rows)}: expected rows of {', '.join(columns)}.")
        return Table(path, np.empty((0, len(columns))), [])
    header_line = max((number for number in rows if number < first), default=0)
    header = rows.get(header_line, [])
    rows = {number: fields for number, fields in rows.items() if number >= first and fields != header}
    table = Table(path, _numbers(path, rows, columns[:n_required]), list(rows))
    order = _named_order(header, columns, n_required) if len(header) == table.values.shape[1] else None
    if order is None and _OTHER_BOX_FORMS & {_plain(name) for name in header}:
        raise ValueError(f"{path}, line {header_line}: give boxes as left, top, width and height.")
    return table if order is None else table._replace(values=table.values[:, order])


def _fields(line: str) -> list[str]:
    line = line.strip()
    separator = next((mark for mark in _SEPARATORS if mark in line), None)
    fields = [field.strip(_PADDING) for field in line.split(separator)]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _is_data(fields: list[str]) -> bool:
    """Whether most fields are numbers, so that a mistyped first row is not taken for a title."""
    words = " ".join(fields).split()
    return 2 * sum(bool(_NUMBER.fullmatch(word.strip(","))) for word in words) >= max(len(words), 4)


def _plain(name: str) -> str:
    return re.sub(r"\(.*|[\W_]", "", name.lower())


def _named_order(header: list[str], columns: tuple[str, ...], n_required: int) -> list[int] | None:
    """Return the columns' places in `header`, then the other places; None unless it names the required."""
    names, order = [_plain(name) for name in header], []
    for column in columns:
        # The first match: MOTChallenge's own header has a second x and y, in the world.
        place = next((place for place, name in enumerate(names) if name in _SYNONYMS[column]), None)
        if place is None:
            break
        order.append(place)
    if len(order) < n_required:
        return None
    return order + [place for place in range(len(names)) if place not in order]


def _numbers(path: Path, rows: dict[int, list[str]], required: tuple[str, ...]) -> np.ndarray:
    width = len(next(iter(rows.values())))
    for line, fields in rows.items():
        if len(fields) < len(required) or len(fields) != width:
            expected = ", ".join(required) if len(fields) < len(required) else f"{width}, as in the first row"
            raise ValueError(f"{path}, line {line}: found {len(fields)} values; expected {expected}.")
    try:
        return np.array(list(rows.values()), dtype=float)
    except ValueError:
        return _numbers_with_decimal_commas(path, rows)


def _numbers_with_decimal_commas(path: Path, rows: dict[int, list[str]]) -> np.ndarray:
    cells = [(line, field) for line, fields in rows.items() for field in fields]
    for line, field in cells:
        if not _NUMBER.fullmatch(field):
            raise ValueError(f"{path}, line {line}: {field[:40]!r} is not a number.")
    commas = [(line, field) for line, field in cells if "," in field]
    if any("." in field for _, field in cells) or all(_MAY_GROUP_THOUSANDS.fullmatch(f) for _, f in commas):
        line, field = commas[0]
        raise ValueError(f"{path}, line {line}: {field!r} is ambiguous; write numbers like 1234.5.")
    return np.array([float(field.replace(",", ".")) for _, field in cells]).reshape(len(rows), -1)
