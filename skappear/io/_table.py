"""Tables of numbers as people and spreadsheets save them."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# In order of precedence: with any of the first three, a comma may be a decimal mark.
_SEPARATORS = (";", "|", "\t", ",")
_PADDING = " \t\"'\u00a0"
_LONGEST_LINE = 10_000
# A spreadsheet's "#N/A" or "#DIV/0!" is a bad value, not a comment.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
_BRACKETED_ROW = re.compile(r"[(\[]([^()\[\]]*)[)\]],?")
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
    """`values` ``(n, columns)`` read from `path` below its `header`, and the line of each row."""

    path: Path
    header: list[str]
    values: np.ndarray
    lines: list[int]

    def require(self, is_valid: ArrayLike, rule: str) -> None:
        """Raise an error naming the first row's line that is not valid."""
        if not np.all(is_valid):
            raise ValueError(f"{self.path}, line {self.lines[int(np.argmin(is_valid))]}: {rule}.")


def read_table(path: str | Path, columns: tuple[str, ...], n_required: int) -> Table:
    """Read rows that start with `columns`, or that a header says how to put in that order.

    Titles, headers, comments and blank lines are passed over. Anything else that is not a row of
    numbers, as long as the others, is an error that names its line.
    """
    path = Path(path)
    rows = _read_rows(path)
    first = next((line for line, fields in rows.items() if _is_data(fields)), None)
    if first is None:
        if rows and len(_named_places(rows[max(rows)], columns)) < n_required:
            raise ValueError(f"{path}, line {min(rows)}: expected rows of {', '.join(columns)}.")
        return Table(path, [], np.empty((0, len(columns))), [])
    header_line = max((line for line in rows if line < first), default=0)
    header = rows.get(header_line, [])
    rows = {line: fields for line, fields in rows.items() if line >= first and fields != header}
    places = _named_places(header, columns)
    if len(places) >= n_required and len(header) >= len(rows[first]) > max(places):
        places += [
            at for at, field in enumerate(rows[first]) if at > max(places) and _NUMBER.fullmatch(field)
        ]
        # What lies beyond the header is kept, so that a row with a value too many is noticed.
        rows = {
            line: [fields[at] for at in places if at < len(fields)] + fields[len(header) :]
            for line, fields in rows.items()
        }
    elif _OTHER_BOX_FORMS.intersection(map(_plain, header)):
        raise ValueError(f"{path}, line {header_line}: give boxes as left, top, width and height.")
    return Table(path, header, _numbers(path, rows, columns[:n_required]), list(rows))


def _read_rows(path: Path) -> dict[int, list[str]]:
    """Return the fields of each line that has any, by line number."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    if len(longest := max(lines, key=len)) > _LONGEST_LINE:
        raise ValueError(f"{path}, line {lines.index(longest) + 1}: too long to be a row of a table.")
    rows = {number: _fields(line.strip(" ")) for number, line in enumerate(lines, 1)}
    return {number: fields for number, fields in rows.items() if fields}


def _fields(line: str) -> list[str]:
    if _COMMENT.match(line):
        return []
    if bracketed := _BRACKETED_ROW.fullmatch(line):
        line = bracketed[1]
    separator = next((mark for mark in _SEPARATORS if mark in line.strip()), None)
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if separator else line.split()
    )
    fields = [cell.strip(_PADDING).removesuffix(",") for cell in cells]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _is_data(fields: list[str]) -> bool:
    """Whether most fields are numbers, so that a mistyped first row is not taken for a title."""
    words = " ".join(fields).split()
    return 2 * sum(bool(_NUMBER.fullmatch(word.strip(","))) for word in words) >= max(len(words), 4)


def _plain(name: str) -> str:
    return re.sub(r"\(.*|[\W_]", "", name.lower())


def _named_places(header: list[str], columns: tuple[str, ...]) -> list[int]:
    """Return the places in `header` of the leading `columns`, up to the first that it does not name."""
    names, places = [_plain(name) for name in header], []
    for column in columns:
        # The first match: MOTChallenge's own header has a second x and y, in the world.
        place = next((at for at, name in enumerate(names) if name in _SYNONYMS[column]), None)
        if place is None:
            break
        places.append(place)
    return places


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
