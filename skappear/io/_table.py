"""Tables of numbers as people and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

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


class Table:
    """The rows of a text file, below any titles, comments and header.

    `is_header` is asked whether a line's fields are names of columns. The line above the rows is their
    header in any case if it has a cell for each column, and is no comment.

    Attributes
    ----------
    header : list of str
        Empty if there is none.
    titles : dict
        The fields of each line of text above the rows, by line number.
    width : int
        The number of values in the first row; 0 if there are no rows.
    """

    def __init__(self, path: str | Path, is_header: Callable[[list[str]], bool]) -> None:
        self.path, self.width, self._first_line = Path(path), 0, 0
        self.titles: dict[int, list[str]] = {}
        self.header: list[str] = []
        self.header_line, n_cells = 0, 0
        with closing(self.text()) as lines:
            for number, line in lines:
                is_comment = bool(_COMMENT.match(line))
                fields = _fields(line.lstrip("# ") if is_comment else line)
                if not is_comment and (_is_data(fields) or (self.header and _has_number(fields))):
                    self.width, self._first_line = len(fields), number
                    break
                if fields and not is_comment:
                    self.titles[number], n_cells = fields, len(fields) if _separator(line) else 0
                if is_header(fields):
                    self.header, self.header_line = fields, number
        if not self.header and n_cells >= self.width > 0:
            self.header_line = max(self.titles)
            self.header = self.titles[self.header_line]

    def text(self) -> Generator[tuple[int, str], None, None]:
        """Yield each line with its number."""
        try:
            with self.path.open(encoding="utf-8-sig") as file:
                for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE + 1), ""), 1):
                    if len(line) > _LONGEST_LINE:
                        raise self.error(number, "too long to be a row of a table")
                    yield number, line.strip(" \n")
        except UnicodeDecodeError:
            raise ValueError(f"{self.path} is not UTF-8 text: save it as UTF-8.") from None

    @cached_property
    def rows(self) -> dict[int, list[str]]:
        """The fields of each row, by line number."""
        if not self.width:
            return {}
        lines = ((number, line) for number, line in self.text() if number >= self._first_line)
        rows = ((number, _fields(line)) for number, line in lines if not _COMMENT.match(line))
        return {number: fields for number, fields in rows if fields and fields != self.header}

    def is_numeric(self, place: int) -> bool:
        """Whether every row has a number in this column."""
        if self._plain is not None:
            return place < self.width
        return all(place < len(row) and _NUMBER.fullmatch(row[place]) for row in self.rows.values())

    def numbers(self, places: Sequence[int]) -> np.ndarray:
        """Return these columns, ``(n, len(places))``. A row that lacks one, or has too many, is an error."""
        if self._plain is not None and max(places) < self.width:
            return self._plain if list(places) == list(range(self.width)) else self._plain[:, places]
        for line, fields in self.rows.items():
            # Under a header, the last cells of a row may be empty.
            is_uneven = len(fields) != self.width and max(len(fields), self.width) > len(self.header)
            if len(fields) <= max(places) or is_uneven:
                expected = max(self.width, max(places) + 1)
                raise self.error(line, f"found {len(fields)} values; expected {expected}")
        cells = [fields[place] for fields in self.rows.values() for place in places]
        try:
            return np.array(cells, dtype=float).reshape(-1, len(places))
        except ValueError:
            return self._with_decimal_commas(places).reshape(-1, len(places))

    def require(self, is_valid: ArrayLike, rule: str) -> None:
        """Raise an error naming the line of the first row that is not valid."""
        if not np.all(is_valid):
            raise self.error(list(self.rows)[int(np.argmin(is_valid))], rule)

    def error(self, line: int, fault: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {fault}.")

    @cached_property
    def _plain(self) -> np.ndarray | None:
        """The values, if there is nothing but numbers and commas; `rows` takes ten times the memory."""
        if self.width:
            with suppress(ValueError), self.path.open(encoding="utf-8-sig") as file:
                values = np.loadtxt(
                    file, delimiter=",", comments=None, skiprows=self._first_line - 1, ndmin=2
                )
                return values if values.shape[1] == self.width else None
        return None

    def _with_decimal_commas(self, places: Sequence[int]) -> np.ndarray:
        cells = [(line, fields[place]) for line, fields in self.rows.items() for place in places]
        for line, cell in cells:
            if not _NUMBER.fullmatch(cell):
                raise self.error(line, f"{cell[:40]!r} is not a number")
        commas = [(line, cell) for line, cell in cells if "," in cell]
        if any("." in cell for _, cell in cells) or all(_MAY_GROUP_THOUSANDS.fullmatch(c) for _, c in commas):
            line, cell = commas[0]
            raise self.error(line, f"{cell!r} is ambiguous; write numbers like 1234.5")
        return np.array([float(cell.replace(",", ".")) for _, cell in cells])


def is_empty_row(line: str) -> bool:
    """Whether a line has cells with nothing in them, as a spreadsheet writes missing values."""
    return any(mark in line for mark in _SEPARATORS) and not _COMMENT.match(line) and not _fields(line)


def _separator(line: str) -> str | None:
    # A row has four cells at least, so a rarer mark may be part of a cell's text.
    counts = {mark: line.strip().count(mark) for mark in _SEPARATORS}
    return next((mark for least in (3, 1) for mark in _SEPARATORS if counts[mark] >= least), None)


def _fields(line: str) -> list[str]:
    if bracketed := _BRACKETED_ROW.fullmatch(line):
        line = bracketed[1]
    separator = _separator(line)
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if separator else line.split()
    )
    fields = [cell.strip(_PADDING).removesuffix(",") for cell in cells]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _has_number(fields: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, fields))


def _is_data(fields: list[str]) -> bool:
    """Whether most fields are numbers, so that a mistyped first row is not taken for a title."""
    n_numbers = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
    words = " ".join(fields).split()
    return n_numbers >= 4 or 2 * sum(bool(_NUMBER.fullmatch(w.strip(","))) for w in words) >= max(
        len(words), 4
    )
