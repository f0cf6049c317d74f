"""Every output of a run, behind one call a frame."""

import math
import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Literal, Self, TextIO

import cv2
import numpy as np

from ..geometry import Box, as_box
from ..io import Result, ResultsWriter, TimedFrame, Video, VideoWriter, check_outputs, staged
from ._overlay import Overlay
from ._selection import Probation, within
from ._summary import TrackSummary

_STANDARD_OUTPUT = Path("-")
_WINDOW = "skappear"
_LARGEST_WINDOW = 1280
_STOP_KEYS = (ord("q"), 27)


class Recorder:
    """Writes a video's results as they come; use it in a ``with`` block, and call `add` each frame.

    No output may be an input. An error leaves existing files as they were, and an interruption leaves
    the results so far; see `skappear.io.staged`.

    Parameters
    ----------
    video : Video
        From `read_video`.
    output : path, optional
        Results as text; ``"-"`` is standard output.
    format : "csv" or "mot", optional
        By default MOTChallenge text for a .txt file, and otherwise CSV.
    annotated : path, optional
        An H.264 video with boxes, labels and trails.
    summary : path, optional
        An HTML page with each track's times and thumbnail, and a plot of paths.
    show : bool
        Show the annotated frames in a window. Q or Esc there raises KeyboardInterrupt.
    names : bool
        Whether results are ``(track, identity)`` pairs, whose names go in the CSV.
    region : ``(x, y, w, h)``, optional
        Report a track only while its centre is in here.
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
        region: Box | None = None,
        min_length: float = 0.0,
        inputs: Iterable[str | Path] = (),
    ) -> None:
        paths = [None if path is None else Path(path) for path in (output, annotated, summary)]
        files = [path for path in paths if path is not None and path != _STANDARD_OUTPUT]
        check_outputs(files, [*video.paths, *map(Path, inputs)])
        if not 0 <= min_length < math.inf:
            raise ValueError(f"The minimum length is 0 or more seconds; got {min_length}.")
        if show:
            _check_display()
        self._output, self._annotated, self._summary = paths
        self._format = format or ("mot" if str(output).lower().endswith(".txt") else "csv")
        self._video, self._show, self._names, self._region = video, show, names, region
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
            output, annotated, summary = (
                self._draft(path, files) for path in (self._output, self._annotated, self._summary)
            )
            if annotated is not None:
                self._film = files.enter_context(VideoWriter(annotated, self._video.frame_rate))
            if summary is not None:
                files.callback(self._write_summary, summary)
            if output is not None:
                self._rows = ResultsWriter(_open_text(output, files), self._format, self._names)
            files.callback(self._write_rows, is_last=True)
            if self._show:
                files.callback(cv2.destroyAllWindows)
            self._files = files.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._files.__exit__(kind, error, traceback)

    def add(self, frame: TimedFrame, results: Iterable[Result]) -> None:
        """Record a frame of ``video.timed()`` and its tracks, or pairs of a track and its identity."""
        results = list(results)
        if self._region is not None:
            results = within(as_box(self._region, frame.image.shape), results)
        self.n_frames += 1
        if self._summary is not None:
            self._tracks.add(frame, results)
        self._probation.add(frame.number, frame.time, results)
        self._write_rows()
        if self._film is not None or self._show:
            picture = self._overlay.draw(frame.image, self._probation.passed(results), frame.time)
            if self._film is not None:
                self._film.write(picture, frame.time)
            if self._show:
                _display(picture, is_first=self.n_frames == 1)

    def _draft(self, path: Path | None, files: ExitStack) -> Path | None:
        if path is None or path == _STANDARD_OUTPUT:
            return path
        return files.enter_context(staged(path, lambda: self._probation.has_seen_any))

    def _write_rows(self, *, is_last: bool = False) -> None:
        for number, time, results in self._probation.release(is_last=is_last):
            if self._rows is not None:
                self._rows.write(number, time, results)

    def _write_summary(self, path: Path) -> None:
        sightings = self._tracks.sightings
        self._tracks.sightings = {id: sightings[id] for id in sightings if self._probation.has_passed(id)}
        if self.n_frames:
            page = self._tracks.to_html(f"Tracks in {Path(self._video.name).name}")
            path.write_text(page, encoding="utf-8", errors="replace")


def _open_text(path: Path, files: ExitStack) -> TextIO:
    if path == _STANDARD_OUTPUT:
        return sys.stdout
    return files.enter_context(path.open("w", encoding="utf-8", newline=""))


def _check_display() -> None:
    # Without a display, OpenCV's window code aborts the whole process.
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise OSError("There is no display to show a window on; write an annotated video instead.")
    with suppress(cv2.error):
        return cv2.namedWindow(_WINDOW, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO)
    raise OSError("This OpenCV has no windows: install opencv-python in place of the headless wheel.")


def _display(picture: np.ndarray, is_first: bool) -> None:
    if is_first:
        height, width = picture.shape[:2]
        scale = min(1, _LARGEST_WINDOW / max(width, height))
        cv2.resizeWindow(_WINDOW, round(scale * width), round(scale * height))
    cv2.imshow(_WINDOW, picture)
    if cv2.waitKey(1) in _STOP_KEYS:
        raise KeyboardInterrupt
