"""A run's results in memory, and the questions that they answer."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..io import (
    Result,
    ResultsWriter,
    TimedFrame,
    Video,
    check_outputs,
    check_text_output,
    format_for,
    open_text,
    read_mot,
    split_result,
    staged,
)
from ..results import Identity, Track
from ._collector import TrackCollector
from ._crops import CropWriter, cut_out
from ._crossings import MARGIN, MAX_GAP, Crossing, LineCounter, find_crossings
from ._names import UNKNOWN
from ._reading import frame_rate_of, mot_columns, read_results
from ._refinement import Refinement, refined_columns
from ._runs import bounds, changes
from ._stays import Stay, find_stays
from ._table import Table, join_columns
from ._zones import Anchor, Zone

if TYPE_CHECKING:
    import pandas

_USUAL_FRAME_RATE, _HIGHEST_FRAME_RATE = 25.0, 10_000


class Tracks(Table):
    """A run's results: a row for each track in each frame, in order of frame and id.

    Make them with `collect`, `read` or `from_rows`. Indexing selects rows, as in ``tracks[tracks.id == 2]``.
    No method changes them.

    Attributes
    ----------
    frame, time, id, status, confidence : ndarray of shape (n,)
        As in the results CSV.
    box : ndarray of shape (n, 4)
    label, name, probability, nearest, score, angle, shot, tentative : ndarray of shape (n,)
        None if the run had none. A name is ``"unknown"`` for a stranger, and None while undecided.
    frame_rate : float
    is_refined : bool
    signatures : dict
        Each id's mean signature, if the tracker gave any.

    Examples
    --------
    Someone walks to the right, is hidden for a second, and comes back under another id:

    >>> from skappear import Tracks
    >>> frames = [*range(50), *range(75, 125)]
    >>> tracks = Tracks.from_rows([(n, 1 if n < 50 else 2, 2 * n, 50, 40, 100) for n in frames]).refine()
    >>> [(stay.id, stay.seconds) for stay in tracks.intervals()]
    [(1, 5.0)]
    >>> [(round(each.time, 1), each.direction) for each in tracks.crossings((140, 0, 140, 200))]
    [(2.4, 'right')]
    """

    @classmethod
    def collect(cls, results: Iterable[Any] | TrackCollector, frame_rate: float | None = None) -> Self:
        """Gather a run's results.

        Parameters
        ----------
        results : iterable, or a TrackCollector
            What `update` returned for each frame. To keep the video's own numbers and times, give
            pairs of a frame of ``video.timed()`` and that.
        frame_rate : float, optional
            By default the rate of the frames' times, or 25 if there are none.

        Returns
        -------
        Tracks
        """
        if isinstance(results, TrackCollector):
            return cls(**results.fields())._checked()
        collector = TrackCollector(_check_frame_rate(frame_rate))
        for number, found in enumerate(results):
            moment = number, number / collector.frame_rate
            if isinstance(found, tuple) and found and isinstance(found[0], TimedFrame):
                moment, found = (found[0].number, found[0].time), found[1]
            collector.add(*moment, [found] if isinstance(found, Track) else found)
        tracks = cls.collect(collector)
        return tracks if frame_rate else tracks._at_own_rate()

    @classmethod
    def read(cls, path: str | Path, frame_rate: float | None = None) -> Self:
        """Read a results CSV or MOTChallenge text.

        Parameters
        ----------
        path : path
        frame_rate : float, optional
            Times the frames of MOTChallenge text, by default at 25 a second. It replaces a CSV's own times.

        Returns
        -------
        Tracks
        """
        rate, columns = _check_frame_rate(frame_rate), read_results(Path(path))
        if columns is None:
            return cls.from_rows(read_mot(path), rate)
        if frame_rate is None:
            return cls(**columns)._checked()._at_own_rate()
        return cls(**columns | {"time": columns["frame"] / rate}, frame_rate=rate)._checked()

    @classmethod
    def from_rows(cls, rows: ArrayLike, frame_rate: float = _USUAL_FRAME_RATE) -> Self:
        """Take visible boxes from any tracker.

        Parameters
        ----------
        rows : array-like of shape (n, 6) or wider
            ``frame, id, x, y, w, h`` and optionally a score, with frames and pixels counted from 0.
        frame_rate : float

        Returns
        -------
        Tracks
        """
        rows, rate = np.asarray(rows, dtype=float), _check_frame_rate(frame_rate)
        return cls(**mot_columns(rows if rows.size else np.empty((0, 6)), rate), frame_rate=rate)._checked()

    def _checked(self) -> Self:
        if not (is_new := changes(self.frame, self.id)).all():
            row = is_new.argmin()
            raise ValueError(f"Track {self.id[row]} has two rows in frame {self.frame[row]}, counted from 0.")
        return self

    def _at_own_rate(self) -> Self:
        return replace(self, frame_rate=_check_frame_rate(frame_rate_of(self.frame, self.time)))

    def __repr__(self) -> str:
        span = f", {self.time.min():.1f} to {self.time.max():.1f} s" if len(self) else ""
        return f"<Tracks: {len(self)} rows of {len(np.unique(self.id))} ids{span}>"

    def refine(self, **settings: Any) -> Self:
        """Return better tracks, by looking at later frames too.

        Broken tracks are joined under the earlier id, hidden stretches are placed between the sightings on
        either side, the frames before a confirmation are added, flickers are dropped, boxes are smoothed,
        and names reach back to a face's first frame. Every ``"occluded"`` row is then an interpolation.

        Parameters
        ----------
        **settings
            Fields of `skappear.analysis.Refinement`, in place of the fitted ones; or ``fold``, for
            those that were fitted without one fold of the benchmarks.

        Returns
        -------
        Tracks

        References
        ----------
        P. H. C. Eilers, "A Perfect Smoother", Analytical Chemistry 75(14), 2003.
        """
        chosen, tracks = Refinement.fitted(**settings), self._in_order()
        if not (tracks.status == "visible").any():
            return replace(tracks[:0], is_refined=True)
        columns = refined_columns(tracks, chosen)
        return type(self)(**columns, frame_rate=self.frame_rate, is_refined=True, signatures=self.signatures)

    def _in_order(self) -> Self:
        """Undo an index that has shuffled the rows."""
        return self if (np.diff(self.frame) >= 0).all() else replace(self, **join_columns([self.columns]))

    def intervals(self, max_gap: float = MAX_GAP) -> list[Stay]:
        """Return the timeline: each stay of each track, in order of its start.

        Parameters
        ----------
        max_gap : float
            A stay ends when its track has been lost or unreported for more seconds than this, or turns out
            to be someone else. It goes on while the track is occluded.

        Returns
        -------
        list of Stay
        """
        if not max_gap >= 0:
            raise ValueError(f"max_gap is 0 or more seconds; got {max_gap}.")
        return find_stays(self._in_order(), max_gap)

    def crossings(
        self, line: ArrayLike, anchor: Anchor = "centre", margin: float = MARGIN, max_gap: float = MAX_GAP
    ) -> list[Crossing]:
        """Return each passage over a line, in order of time.

        Parameters
        ----------
        line : (x1, y1, x2, y2), or two points
            Passing beyond either end is no crossing.
        anchor : {"centre", "feet"}
            The point of a box that must cross.
        margin : float
            A track crosses by going from this far on one side to this far on the other, in units of the
            square root of its box's area.
        max_gap : float
            A track that is lost or unreported for more seconds than this starts afresh.

        Returns
        -------
        list of Crossing
        """
        return find_crossings(self._in_order(), LineCounter(line, anchor, margin, max_gap))

    def inside(self, polygon: ArrayLike, anchor: Anchor = "centre") -> Self:
        """Return the rows whose box stands in a polygon; their `intervals` are the visits to it.

        Parameters
        ----------
        polygon : array-like of shape (n, 2)
        anchor : {"centre", "feet"}

        Returns
        -------
        Tracks
        """
        return self[Zone(polygon, anchor).contains(self.box)]

    def dwell(
        self, polygon: ArrayLike, anchor: Anchor = "centre", max_gap: float = MAX_GAP
    ) -> dict[int, float]:
        """Return the seconds that each id spent in a polygon: the sum of its `intervals` while `inside`."""
        seconds = defaultdict[int, float](float)
        for stay in self.inside(polygon, anchor).intervals(max_gap):
            seconds[stay.id] += stay.seconds
        return dict(seconds)

    def frames(self) -> Iterator[tuple[int, float, list[Result]]]:
        """Yield the number, time and results of each frame that has any, as `update` gave them."""
        tracks = self._in_order()
        for first, last in zip(*bounds(changes(tracks.frame)), strict=True):
            columns = {name: column[first : last + 1].tolist() for name, column in tracks.columns.items()}
            rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
            yield columns["frame"][0], columns["time"][0], [_as_result(row) for row in rows]

    def replay(self, video: Video | Iterable[TimedFrame]) -> Iterator[tuple[TimedFrame, list[Result]]]:
        """Yield each frame of the `video` that was tracked, or of its ``timed()``, with its results."""
        rows = self.frames()
        number, results = -1, list[Result]()
        for frame in video.timed() if isinstance(video, Video) else video:
            while number < frame.number:
                number, _, results = next(rows, (2**63, 0.0, []))
            yield frame, results if number == frame.number else []

    def crops(self, video: Video) -> Iterator[tuple[TimedFrame, Track, np.ndarray]]:
        """Yield each frame of `video`, each track visible in it, and a copy of its box's pixels."""
        for frame, results in self.replay(video):
            for track, _ in map(split_result, results):
                if track.status == "visible" and (picture := cut_out(frame.image, track.box)).size:
                    yield frame, track, picture.copy()

    def save_crops(self, video: Video, folder: str | Path) -> None:
        """Save the `crops` as ``folder/ID/FRAME.jpg``, in a new or empty `folder`."""
        writer = CropWriter(folder)
        for frame, results in self.replay(video):
            writer.add(frame, results)

    def write(self, path: str | Path, format: Literal["csv", "mot"] | None = None) -> None:
        """Write a results CSV, or MOTChallenge text.

        Parameters
        ----------
        path : path
        format : {"csv", "mot"}, optional
            By default MOTChallenge text for a .txt file. That holds the rows that are `is_located`.
        """
        path = Path(path)
        check_outputs([path], [])
        check_text_output(path)
        with staged(path) as draft, open_text(draft) as file:
            format, names, labels = format or format_for(path), self.name is not None, self.label is not None
            writer = ResultsWriter(file, format, names, labels=labels, is_refined=self.is_refined)
            for row in self.frames():
                writer.write(*row)

    def to_pandas(self) -> "pandas.DataFrame":
        """Return a data frame with the columns of the results CSV, and any `angle` and `shot`."""
        try:
            import pandas
        except ImportError:
            raise ImportError("to_pandas needs pandas: pip install pandas") from None
        table: dict[str, np.ndarray] = {}
        for name, column in replace(self, tentative=None).columns.items():
            table |= dict(zip("xywh", column.T, strict=True)) if name == "box" else {name: column}
        return pandas.DataFrame(table)


def _check_frame_rate(frame_rate: float | None) -> float:
    if frame_rate is not None and not 0 < frame_rate <= _HIGHEST_FRAME_RATE:
        raise ValueError(f"The frame rate is above 0, and at most {_HIGHEST_FRAME_RATE}; got {frame_rate}.")
    return frame_rate or _USUAL_FRAME_RATE


def _as_result(row: dict[str, Any]) -> Result:
    box, angle, label = tuple(row["box"]), row.get("angle", 0.0), row.get("label")
    track = Track(
        box, angle, row["status"], row["confidence"], None, row["id"], label, shot=row.get("shot", 0)
    )
    if "name" not in row or math.isnan(row["probability"]):
        return track
    status: Any = {None: "undecided", UNKNOWN: "unknown"}.get(row["name"], "known")
    name, score = (
        row["name"] if status == "known" else None,
        None if math.isnan(row["score"]) else row["score"],
    )
    return track, Identity(name, row["probability"], None, status, row["nearest"], score)
