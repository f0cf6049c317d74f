"""One target's boxes at a few times."""

from pathlib import Path
from typing import Literal

import numpy as np

from ._columns import find_layout, is_header
from ._table import Table

_TIME_NAMES = ("time", "seconds", "t")


def read_timed_boxes(path: str | Path) -> tuple[Literal["time", "frame"], np.ndarray]:
    """Read rows of a time in seconds, or a frame's number if a header says so, and a box.

    Parameters
    ----------
    path : path
        Frames and pixels count from 0, as in the results CSV.

    Returns
    -------
    unit : {"time", "frame"}
    rows : ndarray (n, 5)
        That, and ``x, y, w, h``.
    """
    table = Table(path, is_header)
    layout = find_layout(table, ("time", "x", "y", "w", "h"), None)
    if not table.width:
        raise ValueError(f"{path} has no boxes; give rows of time,x,y,w,h.")
    if not table.header and table.width != 5:
        raise table.error(min(table.rows), "expected five values: time, x, y, w, h")
    names = [name.lower().split("(")[0].strip() for name in table.header]
    places = {"time" if name in _TIME_NAMES else "": at for at, name in enumerate(names)} | layout.places
    unit: Literal["time", "frame"] = "frame" if "frame" in places else "time"
    if unit not in places:
        raise table.error(table.header_line, "the header names no column 'time' or 'frame'")
    rows = table.numbers([places[unit], *layout.box])
    layout.to_sizes(rows[:, 1:])
    table.require(
        np.isfinite(rows).all(axis=1) & (rows[:, 0] >= 0), f"values are finite, and a {unit} 0 or more"
    )
    table.require((rows[:, 3:] > 0).all(axis=1), "a box's width and height must be positive")
    is_first = np.isin(np.arange(len(rows)), np.unique(rows[:, 0], return_index=True)[1])
    table.require(is_first, f"a second box for one {unit}")
    return unit, rows
