"""A run's results, gathered into columns as they come."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..io import Result, split_result
from ..results import Identity
from ._names import name_of
from ._table import DTYPES, NAMING, is_given, join_columns

_CHUNK_ROWS = 20_000
# Tentative boxes are kept from this many frames back.
_RECENT_FRAMES = 1000


class TrackCollector:
    """Gathers each frame's results, for ``Tracks.collect(collector)``.

    Parameters
    ----------
    frame_rate : float
        Frames a second.
    """

    def __init__(self, frame_rate: float = 25.0) -> None:
        self.frame_rate = frame_rate
        self._rows: list[tuple[Any, ...]] = []
        self._chunks: list[dict[str, np.ndarray]] = []
        self._recent = deque[tuple[int, float]](maxlen=_RECENT_FRAMES)
        self._signatures: dict[int, np.ndarray] = {}

    def add(self, number: int, time: float, results: Iterable[Result]) -> None:
        """Take in the next frame's tracks, or pairs of a track and its identity."""
        for track, identity in map(split_result, results):
            earlier = zip(reversed(self._recent), reversed(track.tentative), strict=False)
            tentative = tuple((*moment, box) for moment, box in earlier) or None
            found = track.id, track.box, track.status, track.confidence, track.label
            self._rows.append((number, time, *found, *_naming(identity), track.angle, track.shot, tentative))
            if track.signature is not None and track.status == "visible":
                self._signatures[track.id] = self._signatures.get(track.id, 0) + track.signature
        self._recent.append((number, time))
        if len(self._rows) >= _CHUNK_ROWS:
            self._pack()

    def fields(self) -> dict[str, Any]:
        """Return the arguments of `Tracks` for all that has been added."""
        self._pack()
        columns = join_columns(self._chunks)
        self._chunks = [dict(columns)]
        has_names = not np.isnan(columns["probability"]).all()
        is_used: dict[str, Any] = {name: is_given(columns[name]).any() for name in ("label", "tentative")}
        is_used |= {name: columns[name].any() for name in ("angle", "shot")}
        is_used |= dict.fromkeys(NAMING, has_names)
        signatures = {id: total / (np.linalg.norm(total) or 1) for id, total in self._signatures.items()}
        used = {name: column for name, column in columns.items() if is_used.get(name, True)}
        return used | {"frame_rate": self.frame_rate, "signatures": signatures}

    def _pack(self) -> None:
        chunk = {}
        for at, (name, dtype) in enumerate(DTYPES.items()):
            values = (row[at] for row in self._rows)
            chunk[name] = np.fromiter(values, (dtype, 4) if name == "box" else dtype, len(self._rows))
        self._chunks.append(chunk)
        self._rows = []


def _naming(identity: Identity | None) -> tuple[Any, float, Any, float]:
    if identity is None:
        return None, np.nan, None, np.nan
    score = np.nan if identity.score is None else identity.score
    return name_of(identity), identity.probability, identity.nearest, score
