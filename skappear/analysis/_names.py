"""Names with hindsight: a face is who it turns out to be."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..results import Identity
from ._runs import bounds, changes, neighbours
from ._table import NAMING, Table, is_given

UNKNOWN = "unknown"
# A named face that is unknown for less than this was seen badly; for longer, it may be someone else.
_BAD_VIEW_SECONDS = 1.0


def name_of(identity: Identity | None) -> Any:
    """Return an identity's name: ``"unknown"`` for a stranger, and None if there is no decision."""
    return None if identity is None else {"known": identity.label, "unknown": UNKNOWN}.get(identity.status)


def naming_rows(tracks: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest row before and after each row that settles who its track is, or -1.

    `tracks` are in order of id and frame.
    """
    if tracks.name is None:
        return np.full(len(tracks), -1), np.full(len(tracks), -1)
    is_settled = is_given(tracks.name)
    decided = np.flatnonzero(is_settled)
    id, name, time = tracks.id[decided], tracks.name[decided], tracks.time[decided]
    first, last = bounds(changes(id, name))
    is_bad_view = (name[first] == UNKNOWN) & (time[last] - time[first] < _BAD_VIEW_SECONDS)
    is_bad_view &= np.isin(id[first], id[name != UNKNOWN])
    is_settled[decided] = ~np.repeat(is_bad_view, last - first + 1)
    return neighbours(is_settled, tracks.id)


def settled_names(tracks: Table) -> np.ndarray:
    """Return one name for each row: the next that its track is given, or else the last, or None."""
    if tracks.name is None:
        return np.full(len(tracks), None)
    before, after = naming_rows(tracks)
    source = np.where(after < 0, before, after)
    return np.where(source < 0, np.array(None), tracks.name[source])


def backdate_names(tracks: Table) -> Table:
    """Return `tracks` with each name, and its evidence, in the rows that led up to it."""
    if tracks.name is None:
        return tracks
    after = naming_rows(tracks)[1]
    source = np.where(after < 0, np.arange(len(tracks)), after)
    return replace(
        tracks, **{name: column[source] for name, column in tracks.columns.items() if name in NAMING}
    )
