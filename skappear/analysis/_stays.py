"""Who was there when."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ._names import settled_names
from ._runs import bounds, changes
from ._table import Table, batches


class Stay(NamedTuple):
    """One unbroken presence of a track.

    Attributes
    ----------
    id : int
    start, end, seconds : float
        The times at which its first frame begins and its last frame ends, and their difference.
    name : str or None
        ``"unknown"`` for a stranger, and None if nobody was recognised.
    label : str, int or None
        Its class.
    """

    id: int
    start: float
    end: float
    seconds: float
    name: Any = None
    label: Any = None


def find_stays(tracks: Table, max_gap: float) -> list[Stay]:
    """Return the stays in order of their start; see `Tracks.intervals`."""
    stays = (stay for batch in batches(tracks) for stay in _stays(batch[batch.status != "lost"], max_gap))
    return sorted(stays, key=lambda stay: (stay.start, stay.id))


def _stays(tracks: Table, max_gap: float) -> Iterator[Stay]:
    name, interval = settled_names(tracks), 1 / tracks.frame_rate
    is_start = changes(tracks.id, name)
    is_start[1:] |= (np.diff(tracks.frame) > 1) & (np.diff(tracks.time) - interval > max_gap)
    # Forecasts hold a stay together, but neither begin nor end one.
    rows = np.flatnonzero(tracks.is_located)
    first, last = (rows[at] for at in bounds(changes(np.cumsum(is_start)[rows])))
    opening = replace(tracks, name=name)[first].columns
    ends = (tracks.time[last] + interval).tolist()
    for at, (id, start) in enumerate(zip(opening["id"].tolist(), opening["time"].tolist(), strict=True)):
        label = opening["label"][at] if "label" in opening else None
        yield Stay(id, start, ends[at], ends[at] - start, opening["name"][at], label)
