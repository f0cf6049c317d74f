"""The columns of a run's results, and the row operations that every answer is built on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..results import located_statuses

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


def join_columns(parts: list[dict[str, np.ndarray]]) -> dict[str, Any]:
    """Return the rows of all `parts` in order of frame and id. To save memory, `parts` are emptied."""
    keys = (np.concatenate([part[name] for part in parts]) for name in ("id", "frame"))
    places = np.empty(sum(len(part["id"]) for part in parts), np.int32)
    places[np.lexsort(tuple(keys))] = np.arange(len(places), dtype=np.int32)
    ends = np.cumsum([len(part["id"]) for part in parts])
    columns = {}
    for name in list(parts[0]):
        columns[name] = np.empty((len(places), *parts[0][name].shape[1:]), DTYPES[name])
        for part, rows in zip(parts, np.split(places, ends[:-1]), strict=True):
            columns[name][rows] = part.pop(name)
    return columns


def batches(table: Table, groups: np.ndarray | None = None) -> Iterator[Table]:
    """Yield whole tracks in order of id and frame, many at a time; `groups` replaces the ids as the key."""
    groups = table.id if groups is None else groups
    order = np.argsort(groups, kind="stable").astype(np.int32)
    cuts = np.searchsorted(groups, groups[order[_BATCH_ROWS::_BATCH_ROWS]], sorter=order)
    for rows in np.split(order, cuts):
        if len(rows):
            yield table[rows]
