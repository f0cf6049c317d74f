"""Crossings of a line, counted with hysteresis so that hovering on it counts for nothing."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._names import settled_names
from ._table import Table, batches, with_tentative
from ._zones import Anchor, anchor_points, as_points

MARGIN, MAX_GAP = 0.25, 1.0


class Crossing(NamedTuple):
    """One passage over a line.

    Attributes
    ----------
    time : float
        When the track was last on the line, in seconds.
    id : int
    direction : {"down", "up", "right", "left"}
        As seen in the picture: down or up over a line that is nearer level than upright.
    name, label : as in `Stay`.
    """

    time: float
    id: int
    direction: str
    name: Any = None
    label: Any = None


@dataclass(slots=True)
class _Walker:
    """A track's latest report, its latest place by the line, and its passes since it was clear of it."""

    reported: tuple[int, float]
    time: float
    along: float
    across: float
    side: int = 0
    passes: int = 0
    passed_at: float = 0.0


class LineCounter:
    """Counts crossings as the frames come; `Tracks.crossings` describes the parameters.

    Attributes
    ----------
    ends : ndarray of shape (2, 2)
    counts : dict
        The crossings so far in each of the two directions.
    """

    def __init__(
        self, line: ArrayLike, anchor: Anchor = "centre", margin: float = MARGIN, max_gap: float = MAX_GAP
    ) -> None:
        rule = "A line is two different points, (x1, y1, x2, y2)"
        self.ends = as_points(line, rule)
        if len(self.ends) != 2 or not (self.ends[0] != self.ends[1]).any():
            raise ValueError(f"{rule}; got {line!r}.")
        if not (0 <= margin < math.inf and max_gap >= 0):
            raise ValueError(f"margin and max_gap are 0 or more; got {margin} and {max_gap}.")
        self.anchor, self.margin, self.max_gap = anchor, margin, max_gap
        self._length = math.dist(*self.ends)
        x, y = (self.ends[1] - self.ends[0]) / self._length
        is_level = abs(x) >= abs(y)
        self._axes = np.column_stack([(x, y), np.array([-y, x]) * np.sign(x if is_level else -y)])
        self._directions = {1: "down", -1: "up"} if is_level else {1: "right", -1: "left"}
        self.counts = Counter(dict.fromkeys(self._directions.values(), 0))
        self._walkers: dict[int, _Walker] = {}

    def update(
        self,
        frames: ArrayLike,
        times: ArrayLike,
        ids: ArrayLike,
        boxes: ArrayLike,
        is_located: ArrayLike = True,
    ) -> dict[int, Crossing]:
        """Take in boxes ``(n, 4)``, each track's in order of time; return the crossings, by row.

        A box that is not located is a forecast, which only shows that its track goes on.
        """
        boxes = np.asarray(boxes, dtype=float).reshape(-1, 4)
        along, across = ((anchor_points(boxes, self.anchor) - self.ends[0]) @ self._axes).T
        sides = np.sign(across) * (np.abs(across) > self.margin * np.sqrt(boxes[:, 2] * boxes[:, 3]))
        columns = np.broadcast_arrays(ids, is_located, sides.astype(int), frames, times, along, across)
        rows, crossings = zip(*(each.tolist() for each in columns), strict=True), {}
        for row, (id, is_found, side, frame, time, *place) in enumerate(rows):
            walker = self._walkers.get(id)
            if walker is None or self._has_gone(walker, frame, time):
                if not is_found:
                    continue
                walker = self._walkers[id] = _Walker((frame, time), time, *place)
            walker.reported = max(walker.reported, (frame, time))
            if not is_found or time < walker.time:
                continue
            self._move(walker, time, *place)
            if side:
                if side == -walker.side and walker.passes:
                    crossings[row] = Crossing(walker.passed_at, id, self._directions[side])
                    self.counts[self._directions[side]] += 1
                walker.side, walker.passes = side, 0
        return crossings

    def settled_until(self, frame: int, time: float) -> float:
        """Return the earliest time that a known track's next crossing can have, given the latest frame."""
        walkers = {id: each for id, each in self._walkers.items() if not self._has_gone(each, frame, time)}
        self._walkers = walkers
        return min((each.passed_at if each.passes else each.time for each in walkers.values()), default=time)

    def _has_gone(self, walker: _Walker, frame: int, time: float) -> bool:
        """Whether it has been unreported for too long; the wait for the very next frame never counts."""
        return time - walker.reported[1] > self.max_gap and frame > walker.reported[0] + 1

    def _move(self, walker: _Walker, time: float, along: float, across: float) -> None:
        if (across > 0) != (walker.across > 0):
            share = walker.across / (walker.across - across)
            # Going round an end of the line changes sides too, but is no crossing.
            if 0 <= walker.along + share * (along - walker.along) <= self._length:
                walker.passes += 1 if across > 0 else -1
                walker.passed_at = walker.time + share * (time - walker.time)
        walker.time, walker.along, walker.across = time, along, across


def find_crossings(tracks: Table, counter: LineCounter) -> list[Crossing]:
    """Return the crossings in order of time."""
    crossings = []
    for batch in batches(tracks):
        batch = with_tentative(batch)
        batch = replace(batch, name=settled_names(batch))[batch.status != "lost"]
        columns, found = (
            batch.columns,
            counter.update(batch.frame, batch.time, batch.id, batch.box, batch.is_located),
        )
        for row, crossing in found.items():
            label = columns["label"][row] if "label" in columns else None
            crossings.append(crossing._replace(name=columns["name"][row], label=label))
    return sorted(crossings, key=lambda crossing: crossing[:2])
