"""A run's results, gathered into columns as they come."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..geometry import Box
from ..io import Result, split_result
from ..results import Identity, Track
from ._names import name_of
from ._table import BLANKS, DTYPES, NAMING, ColumnBuilder

_CHUNK_ROWS = 20_000
# Tentative boxes are kept from this many frames back.
_RECENT_FRAMES = 1000


class RecentFrames:
    """The numbers and times of the latest frames, which tentative boxes come without."""

    def __init__(self) -> None:
        self._frames = deque[tuple[int, float]](maxlen=_RECENT_FRAMES)

    def add(self, number: int, time: float) -> None:
        self._frames.append((number, time))

    def tentative_rows(self, track: Track) -> list[tuple[int, float, Box]]:
        """Return the number, time and box of each tentative frame of a track in the next frame."""
        pairs = zip(reversed(self._frames), reversed(track.tentative), strict=False)
        return [(*frame, box) for frame, box in pairs][::-1]


class TrackCollector:
    """Gathers each frame's results, for ``Tracks.collect(collector)``, which empties it.

    Parameters
    ----------
    frame_rate : float
        Frames a second.
    """

    def __init__(self, frame_rate: float = 25.0) -> None:
        self.frame_rate = frame_rate
        self._rows: list[tuple[Any, ...]] = []
        self._builder = ColumnBuilder()
        self._recent = RecentFrames()
        self._signatures: dict[int, np.ndarray] = {}

    def add(self, number: int, time: float, results: Iterable[Result]) -> None:
        """Take in the next frame's tracks, or pairs of a track and its identity."""
        for track, identity in map(split_result, results):
            tentative = self._recent.tentative_rows(track) or None
            found = track.id, track.box, track.status, track.confidence, track.label
            self._rows.append((number, time, *found, *_naming(identity), track.angle, track.shot, tentative))
            if track.signature is not None and track.status == "visible":
                self._signatures[track.id] = self._signatures.get(track.id, 0) + track.signature
        self._recent.add(number, time)
        if len(self._rows) >= _CHUNK_ROWS:
            self._pack()

    def fields(self) -> dict[str, Any]:
        """Return the arguments of `Tracks` for all that has been added, and start afresh."""
        self._pack()
        signatures = {id: total / (np.linalg.norm(total) or 1) for id, total in self._signatures.items()}
        self._signatures = {}
        return self._builder.take() | {"frame_rate": self.frame_rate, "signatures": signatures}

    def _pack(self) -> None:
        values = {name: [row[at] for row in self._rows] for at, name in enumerate(DTYPES)}
        n_rows, self._rows = len(self._rows), []
        unused = {
            name
            for name in BLANKS.keys() - self._builder.columns
            if values[name].count(BLANKS[name]) == n_rows
        }
        unused -= set() if "probability" in unused else set(NAMING)
        self._builder.add(
            {
                name: np.fromiter(values[name], (dtype, 4) if name == "box" else dtype, n_rows)
                for name, dtype in DTYPES.items()
                if name not in unused
            }
        )


def _naming(identity: Identity | None) -> tuple[Any, float, Any, float]:
    if identity is None:
        return None, np.nan, None, np.nan
    score = np.nan if identity.score is None else identity.score
    return name_of(identity), identity.probability, identity.nearest, score
