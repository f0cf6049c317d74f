"""A run's crossings and stays, worked out from its results as they are reported."""

import bisect
import csv
import heapq
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TextIO

from ..analysis import Crossing, LineCounter, RecentFrames, Stay, TrackCollector, Tracks, Zone, name_of
from ..io import Result, split_result, spreadsheet_text
from ..results import located_statuses

# A track that is confirmed later may have crossed already, so crossings are listed this much later.
_CONFIRMATION_SECONDS = 1.5


class AnswersWriter:
    """Writes stays or crossings to a CSV `file`, with their classes and names if the run has any."""

    def __init__(self, file: TextIO, kind: type[Stay | Crossing], labels: bool, names: bool) -> None:
        self._file, self._csv = file, csv.writer(file)
        self._columns = [name for name in kind._fields if {"label": labels, "name": names}.get(name, True)]
        self._csv.writerow(self._columns)

    def write(self, answers: Iterable[Stay | Crossing]) -> None:
        for answer in answers:
            self._csv.writerow(_cell(getattr(answer, name)) for name in self._columns)
        self._file.flush()


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else spreadsheet_text(value)


class Answers:
    """Counts the crossings of a line as they happen, and keeps the rows from which stays are found.

    Attributes
    ----------
    counter, zone : LineCounter and Zone, or None
    crossings : list of Crossing
        In order of time. One is listed once nobody who is still on the line can come before it.
    frames_by_name : Counter
    """

    def __init__(
        self,
        frame_rate: float,
        counter: LineCounter | None,
        zone: Zone | None,
        has_stays: bool,
        is_refined: bool,
    ) -> None:
        self.counter, self.zone, self._is_refined = counter, zone, is_refined
        self.crossings: list[Crossing] = []
        self.frames_by_name = Counter[str]()
        self._rows = TrackCollector(frame_rate) if has_stays else None
        self._recent = RecentFrames()
        self._waiting: list[tuple[float, int, Crossing]] = []
        self._times: dict[str, list[float]] = {way: [] for way in (counter.counts if counter else ())}

    def add(self, number: int, time: float, results: list[Result]) -> list[Crossing]:
        """Take in a frame's results; return the crossings that are newly listed."""
        identities = (identity for _, identity in map(split_result, results) if identity is not None)
        self.frames_by_name.update({name_of(identity) or "undecided" for identity in identities})
        if self._rows is not None:
            self._rows.add(number, time, results)
        if self.counter is None:
            return []
        rows, owners = [], []
        for track, identity in map(split_result, results):
            if track.status != "lost":
                is_located = track.status in located_statuses(self._is_refined)
                for frame, moment, box in (*self._recent.tentative_rows(track), (number, time, track.box)):
                    rows.append((frame, moment, track.id, box, is_located))
                    owners.append({"name": name_of(identity), "label": track.label})
        self._recent.add(number, time)
        for row, crossing in (self.counter.update(*zip(*rows, strict=True)) if rows else {}).items():
            heapq.heappush(self._waiting, (crossing.time, crossing.id, crossing._replace(**owners[row])))
            bisect.insort(self._times[crossing.direction], crossing.time)
        return self.release(min(self.counter.settled_until(number, time), time - _CONFIRMATION_SECONDS))

    def release(self, until: float = math.inf) -> list[Crossing]:
        """List and return the crossings that are waiting from before `until`."""
        n_listed = len(self.crossings)
        while self._waiting and self._waiting[0][0] < until:
            self.crossings.append(heapq.heappop(self._waiting)[-1])
        return self.crossings[n_listed:]

    def counts(self, until: float = math.inf) -> dict[str, int]:
        """Return how many have crossed each way by a time."""
        return {direction: bisect.bisect(times, until) for direction, times in self._times.items()}

    def stays(self) -> list[Stay]:
        """Return the stays, once at the end: in the zone, if there is one."""
        if self._rows is None:
            return []
        tracks = replace(Tracks.collect(self._rows), is_refined=self._is_refined)
        return (tracks if self.zone is None else tracks[self.zone.contains(tracks.box)]).intervals()
