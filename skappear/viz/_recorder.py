"""Every output of a run, behind one call a frame."""

import math
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Literal, Self

from ..geometry import Box, as_box, rescale_box
from ..io import (
    ANNOTATED,
    STANDARD_OUTPUT,
    Result,
    ResultsWriter,
    TimedFrame,
    Video,
    VideoWriter,
    check_annotated_output,
    check_outputs,
    check_text_output,
    open_text,
    staged,
)
from ._overlay import Overlay
from ._selection import Probation, within
from ._summary import TrackSummary
from ._window import Window


class Recorder:
    """Writes a video's results as they come; use it in a ``with`` block, and call `add` each frame.

    No output may be an input, or replace a file of another kind. After an error, an interruption or a
    cut-off video, an older file stays, with the results so far beside it; see `skappear.io.staged`. The
    video and the summary show faces, so only their owner can read them.

    Parameters
    ----------
    video : Video
        From `read_video`.
    output : path, optional
        Results as text; ``"-"`` is standard output.
    format : "csv" or "mot", optional
        By default MOTChallenge text for a .txt file, and otherwise CSV.
    annotated : path, optional
        An H.264 video with boxes, labels and trails, and the source's sound.
    summary : path, optional
        An HTML page with each track's times and thumbnail, and a plot of paths.
    show : bool
        Show the annotated frames in a window. Q or Esc there raises KeyboardInterrupt.
    names : bool
        Whether results are ``(track, identity)`` pairs, whose names go in the CSV.
    labels : bool
        Whether the CSV has each track's class.
    files : bool, optional
        Whether the CSV has each frame's file name; by default, if it names faces in photos.
    region : ``(x, y, w, h)``, optional
        Report a track only while its centre is in this part of the first frame.
    min_length : float
        Leave out tracks that are visible for fewer seconds. Pictures show a track once it has lasted.
    inputs : paths
        Files beside the video that no output may replace.

    Attributes
    ----------
    n_frames, n_tracks : int
        How many have been reported so far.
    """

    def __init__(
        self,
        video: Video,
        *,
        output: str | Path | None = None,
        format: Literal["csv", "mot"] | None = None,
        annotated: str | Path | None = None,
        summary: str | Path | None = None,
        show: bool = False,
        names: bool = False,
        labels: bool = False,
        files: bool | None = None,
        region: Box | None = None,
        min_length: float = 0.0,
        inputs: Iterable[str | Path] = (),
    ) -> None:
        paths = [None if path is None else Path(path) for path in (output, annotated, summary)]
        written = [None if path == STANDARD_OUTPUT else path for path in paths]
        check_outputs(filter(None, written), [*video.paths, *map(Path, inputs)])
        for path, check in zip(
            written, (check_text_output, check_annotated_output, check_text_output), strict=True
        ):
            if path is not None:
                check(path)
        if not 0 <= min_length < math.inf:
            raise ValueError(f"The minimum length is 0 or more seconds; got {min_length}.")
        self._output, self._annotated, self._summary = paths
        self._format = format or ("mot" if str(output).lower().endswith(".txt") else "csv")
        self._video, self._show, self._names, self._region = video, show, names, region
        self._labels, self._has_files = labels, (names and video.is_photos) if files is None else files
        self._first_shape = self._shape = (0, 0)
        self._paths: dict[int, Path | None] = {}
        self._window: Window | None = None
        self._probation = Probation(math.ceil(round(min_length * video.frame_rate, 6)))
        self._overlay = Overlay()
        self._rows: ResultsWriter | None = None
        self._film: VideoWriter | None = None
        self._tracks = TrackSummary()
        self.n_frames = 0

    @property
    def n_tracks(self) -> int:
        return self._probation.n_passed

    def __enter__(self) -> Self:
        with ExitStack() as files:
            # Drafts are entered first, so that none takes over until all have been closed without error.
            output = self._draft(self._output, files, private=False)
            annotated = self._draft(self._annotated, files, private=True)
            summary = self._draft(self._summary, files, private=True)
            if annotated is not None:
                self._film = files.enter_context(
                    VideoWriter(annotated, source=self._video, comment=ANNOTATED)
                )
            if summary is not None:
                files.callback(self._write_summary, summary)
            if output is not None:
                text = files.enter_context(open_text(output))
                self._rows = ResultsWriter(
                    text, self._format, self._names, labels=self._labels, files=self._has_files
                )
            files.callback(self._write_rows, is_last=True)
            if self._show:
                self._window = files.enter_context(Window())
            self._files = files.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._files.__exit__(kind, error, traceback)

    def add(self, frame: TimedFrame, results: Iterable[Result]) -> None:
        """Record a frame of ``video.timed()`` and its tracks, or pairs of a track and its identity."""
        results = list(results)
        if frame.image.shape[:2] != self._shape:
            # Trails are in the old size's pixels.
            self._shape, self._overlay = frame.image.shape[:2], Overlay()
        if self.n_frames == 0:
            self._first_shape = self._shape
        if self._region is not None:
            results = within(
                rescale_box(as_box(self._region, self._first_shape), self._first_shape, self._shape), results
            )
        self._paths[frame.number] = frame.path
        self.n_frames += 1
        if self._summary is not None:
            self._tracks.add(frame, results)
        self._probation.add(frame.number, frame.time, results)
        self._write_rows()
        if self._film is not None or self._show:
            picture = self._overlay.draw(frame.image, self._probation.passed(results), frame.time)
            if self._film is not None:
                self._film.write(picture, frame.time)
            if self._window is not None:
                self._window.show(picture)

    def _draft(self, path: Path | None, files: ExitStack, private: bool) -> Path | None:
        if path is None or path == STANDARD_OUTPUT:
            return path
        return files.enter_context(
            staged(
                path,
                lambda: self._probation.has_seen_any,
                is_whole=lambda: not self._video.is_cut_off,
                private=private,
            )
        )

    def _write_rows(self, *, is_last: bool = False) -> None:
        for number, time, results in self._probation.release(is_last=is_last):
            path = self._paths.pop(number, None)
            if self._rows is not None:
                self._rows.write(number, time, results, path)

    def _write_summary(self, path: Path) -> None:
        sightings = self._tracks.sightings
        self._tracks.sightings = {id: sightings[id] for id in sightings if self._probation.has_passed(id)}
        if self.n_frames:
            page = self._tracks.to_html(f"Tracks in {Path(self._video.name).name}")
            with open_text(path) as file:
                file.write(page)
