"""The columns of a run's results, and the row operations that every answer is built on."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..results import located_statuses
from ._runs import changes

DTYPES: dict[str, Any] = {
    "frame": np.int32,
    "time": np.float64,
    "id": np.int32,
    "box": np.float32,
    "status": object,
    "confidence": np.float32,
    "label": object,
    "name": object,
    "probability": np.float32,
    "nearest": object,
    "score": np.float32,
    "angle": np.float32,
    "shot": np.int32,
    "tentative": object,
}
NAMING = ("name", "probability", "nearest", "score")
# The optional columns, and what they hold where there is nothing to say.
BLANKS: dict[str, Any] = dict.fromkeys(("label", "name", "nearest", "tentative"))
BLANKS |= {"probability": np.nan, "score": np.nan, "angle": 0, "shot": 0}
_GROWTH = 1.1
# Working on this many rows at a time keeps temporary arrays small.
_BATCH_ROWS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The fields of `Tracks`, which describes them."""

    frame: np.ndarray
    time: np.ndarray
    id: np.ndarray
    box: np.ndarray
    status: np.ndarray
    confidence: np.ndarray
    label: np.ndarray | None = None
    name: np.ndarray | None = None
    probability: np.ndarray | None = None
    nearest: np.ndarray | None = None
    score: np.ndarray | None = None
    angle: np.ndarray | None = None
    shot: np.ndarray | None = None
    tentative: np.ndarray | None = None
    frame_rate: float = 25.0
    is_refined: bool = False
    signatures: Mapping[int, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Any) -> Self:
        rows = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        return replace(self, **{name: column[rows] for name, column in self.columns.items()})

    @property
    def columns(self) -> dict[str, Any]:
        """The arrays that these results have, by name."""
        return {name: column for name in DTYPES if (column := getattr(self, name)) is not None}

    @property
    def is_located(self) -> np.ndarray:
        """Whether each box is a finding and not a forecast: visible, or placed by `refine`."""
        return np.isin(self.status, located_statuses(self.is_refined))


def is_given(column: np.ndarray) -> np.ndarray:
    """Return whether each object is other than None."""
    return column != np.array(None)


class ColumnBuilder:
    """Columns that grow in place, since keeping their parts to join them would take twice the memory."""

    def __init__(self) -> None:
        self.columns: dict[str, np.ndarray] = {}
        self._n_rows = self._capacity = 0

    def add(self, part: Mapping[str, np.ndarray]) -> None:
        """Append rows, with every column so far. A new one is blank in the earlier rows."""
        start, self._n_rows = self._n_rows, self._n_rows + len(part["id"])
        if self._n_rows > self._capacity:
            self._resize(math.ceil(_GROWTH * self._n_rows))
        for name, values in part.items():
            if name not in self.columns:
                shape = self._capacity, *values.shape[1:]
                self.columns[name] = np.full(shape, BLANKS.get(name, 0), DTYPES[name])
            self.columns[name][start : self._n_rows] = values

    def take(self) -> dict[str, Any]:
        """Return the columns in order of frame and id, and start afresh."""
        self._resize(self._n_rows)
        columns, self.columns, self._n_rows, self._capacity = self.columns, {}, 0, 0
        order = np.lexsort((columns["id"], columns["frame"]))
        return {name: columns.pop(name)[order] for name in DTYPES if name in columns}

    def _resize(self, capacity: int) -> None:
        self._capacity = capacity
        for column in self.columns.values():
            column.resize((capacity, *column.shape[1:]), refcheck=False)


def join_columns(parts: Iterable[Mapping[str, np.ndarray]]) -> dict[str, Any]:
    """Return the rows of all `parts` in order of frame and id."""
    builder = ColumnBuilder()
    for part in parts:
        builder.add(part)
    return builder.take()


def batches(table: Table, groups: np.ndarray | None = None) -> Iterator[Table]:
    """Yield whole tracks in order of id and frame, many at a time; `groups` replaces the ids as the key."""
    groups = table.id if groups is None else groups
    order = np.argsort(groups, kind="stable").astype(np.int32)
    cuts = np.searchsorted(groups, groups[order[_BATCH_ROWS::_BATCH_ROWS]], sorter=order)
    for rows in np.split(order, cuts):
        if len(rows):
            yield table[rows]


def with_tentative(tracks: Table) -> Table:
    """Return `tracks` with the rows that came before each confirmation, in order of id and frame."""
    if tracks.tentative is None:
        return tracks
    rows = np.flatnonzero(is_given(tracks.tentative))
    early = [(row, *each) for row in rows for each in tracks.tentative[row]]
    tracks = replace(tracks, tentative=None)
    if not early:
        return tracks
    source, frames, times, boxes = zip(*early, strict=True)
    full, added = tracks[np.r_[: len(tracks), source]], slice(len(tracks), None)
    full.frame[added], full.time[added], full.box[added], full.status[added] = frames, times, boxes, "visible"
    return full[best_rows(full)]


def best_rows(tracks: Table) -> np.ndarray:
    """Return one row for each id and frame, in that order: a visible one where there is a choice."""
    order = np.lexsort((tracks.status != "visible", tracks.frame, tracks.id))
    return order[changes(tracks.id[order], tracks.frame[order])]
