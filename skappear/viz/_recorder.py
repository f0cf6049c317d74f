"""Every output of a run, behind one call a frame."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..analysis import Anchor, CropWriter, Crossing, LineCounter, Stay, TrackCollector, Tracks, Zone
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
    format_for,
    open_text,
    split_result,
    staged,
)
from ._answers import Answers, AnswersWriter
from ._encoding import encoding
from ._overlay import Overlay, draw_line, draw_zone
from ._selection import Probation, within
from ._summary import TrackSummary
from ._window import Window

Shape = tuple[int, ...]


class Recorder:
    """Writes a video's results as they come; use it in a ``with`` block, and call `add` each frame.

    No output may be an input, or replace a file of another kind. After an error, an interruption or a
    cut-off video, an older file stays, with the results so far beside it; see `skappear.io.staged`. The
    video, the summary and the crops show faces, so only their owner can read them.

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
        An HTML page with each track's stays and thumbnail, the crossings, and a plot of paths.
    timeline, crossings : path, optional
        CSV files with a row for each stay, and for each crossing of `line`.
    crops : path, optional
        A new or empty folder for each track's pictures.
    show : bool
        Show the annotated frames in a window. Q or Esc there raises KeyboardInterrupt.
    names : bool
        Whether results are ``(track, identity)`` pairs, whose names go in the CSV.
    labels : bool
        Whether the CSV files and the video have each track's class.
    files : bool, optional
        Whether the CSV has each frame's file name; by default, if it names faces in photos.
    region : ``(x, y, w, h)``, optional
        Report a track only while its centre is in this part of the first frame.
    min_length : float
        Leave out tracks that are visible for fewer seconds. Pictures show a track once it has lasted.
    line : ``(x1, y1, x2, y2)``, optional
        Count the crossings of this line in the first frame.
    zone : array-like of shape (n, 2), optional
        Stays are those in this polygon of the first frame.
    anchor : {"centre", "feet"}
        The point of a box that crosses the line, or is in the zone.
    refine : bool
        Write the results of `Tracks.refine` when the block ends. Pictures then need a second pass over the
        video; the window shows the first.
    inputs : paths
        Files beside the video that no output may replace.

    Attributes
    ----------
    n_frames, n_tracks : int
        How many have been reported so far.
    counts : dict
        The crossings so far in each direction.
    frames_by_name : Counter
        In how many frames each name, ``"unknown"`` and ``"undecided"`` have been reported.
    stays : list of Stay
        Once the block has ended, if there is a timeline, a summary or a zone.

    Examples
    --------
    >>> from skappear import Track, read_video
    >>> with VideoWriter("clip.mp4") as writer:
    ...     writer.write(np.zeros((48, 64, 3), np.uint8))
    >>> video = read_video("clip.mp4")
    >>> with Recorder(video, output="tracks.csv") as recorder:
    ...     for frame in video.timed():
    ...         recorder.add(frame, [Track((5, 5, 10, 20), 0.0, "visible", 0.9, None, 1)])
    >>> recorder.n_frames, recorder.n_tracks
    (1, 1)
    """

    def __init__(
        self,
        video: Video,
        *,
        output: str | Path | None = None,
        format: Literal["csv", "mot"] | None = None,
        annotated: str | Path | None = None,
        summary: str | Path | None = None,
        timeline: str | Path | None = None,
        crossings: str | Path | None = None,
        crops: str | Path | None = None,
        show: bool = False,
        names: bool = False,
        labels: bool = False,
        files: bool | None = None,
        region: Box | None = None,
        min_length: float = 0.0,
        line: ArrayLike | None = None,
        zone: ArrayLike | None = None,
        anchor: Anchor = "centre",
        refine: bool = False,
        inputs: Iterable[str | Path] = (),
    ) -> None:
        asked = {"output": output, "annotated": annotated, "summary": summary}
        asked |= {"timeline": timeline, "crossings": crossings}
        self._outputs = {kind: Path(path) for kind, path in asked.items() if path is not None}
        _check_files(self._outputs, crops, [*video.paths, *map(Path, inputs)])
        if not 0 <= min_length < math.inf:
            raise ValueError(f"The minimum length is 0 or more seconds; got {min_length}.")
        if crossings is not None and line is None:
            raise ValueError("Crossings need a line to cross.")
        self._has_pictures = any(path is not None for path in (annotated, summary, crops))
        if refine and self._has_pictures and not video.is_repeatable:
            raise ValueError(
                f"{video.name} can be read only once, and a refined video, summary or crops need a second "
                "pass. Save it to a file first, or ask for text alone."
            )
        self._video, self._show, self._region, self._format = (
            video,
            show,
            region,
            format or format_for(output),
        )
        self._names, self.labels = names, labels
        self._has_files = (names and video.is_photos) if files is None else files
        self._probation = Probation(math.ceil(round(min_length * video.frame_rate, 6)))
        self._answers = Answers(
            video.frame_rate,
            None if line is None else LineCounter(line, anchor),
            None if zone is None else Zone(zone, anchor),
            has_stays=any(each is not None for each in (timeline, summary, zone)),
            is_refined=refine,
        )
        self._unrefined = TrackCollector(video.frame_rate) if refine else None
        self._crops = None if crops is None else CropWriter(crops)
        self._summary = None if summary is None else TrackSummary()
        self._rows: ResultsWriter | None = None
        self._crossings: AnswersWriter | None = None
        self._film: Callable[[np.ndarray, float], None] | None = None
        self._window: Window | None = None
        self._overlay, self._first_shape, self._shape = Overlay(), Shape(), Shape()
        # Each frame's file and size, until its results are written.
        self._pending: dict[int, tuple[Path | None, Shape]] = {}
        self.n_frames, self.stays = 0, list[Stay]()

    @property
    def n_tracks(self) -> int:
        return self._probation.n_passed

    @property
    def counts(self) -> dict[str, int]:
        return self._answers.counts()

    @property
    def frames_by_name(self) -> Counter[str]:
        return self._answers.frames_by_name

    def __enter__(self) -> Self:
        with ExitStack() as files:
            # Drafts are entered first, so that none takes over until all have been closed without error.
            drafts = self._drafts = {
                kind: self._draft(kind, path, files) for kind, path in self._outputs.items()
            }
            if "annotated" in drafts and self._unrefined is None:
                self._open_film(files)
            elif "annotated" in drafts:
                # A writer takes the sound from the first pass that follows, so this one only tries the name.
                VideoWriter(drafts["annotated"]).close()
            files.callback(self._write_stays)
            if "output" in drafts:
                text = files.enter_context(open_text(drafts["output"]))
                options = {"labels": self.labels, "files": self._has_files}
                is_refined = self._unrefined is not None
                self._rows = ResultsWriter(text, self._format, self._names, **options, is_refined=is_refined)
            if "crossings" in drafts:
                text = files.enter_context(open_text(drafts["crossings"]))
                self._crossings = AnswersWriter(text, Crossing, self.labels, self._names)
            files.callback(self.finish)
            if self._show:
                self._window = files.enter_context(Window())
            self._files = files.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._files.__exit__(kind, error, traceback)

    def add(self, frame: TimedFrame, results: Iterable[Result]) -> None:
        """Record one frame's results.

        Parameters
        ----------
        frame : TimedFrame
            From ``video.timed()``.
        results : iterable of Track, or of (Track, Identity)
        """
        results, shape = list(results), frame.image.shape[:2]
        if self.n_frames == 0:
            self._check_places(shape)
            self._first_shape = shape
        self._pending[frame.number] = frame.path, shape
        self.n_frames += 1
        if self._unrefined is None:
            self._report(frame.number, frame.time, results)
            self._picture(frame, results)
        else:
            self._unrefined.add(frame.number, frame.time, results)
            if self._window is not None:
                self._window.show(self._draw(frame, self._in_region(results, shape)))

    def finish(self, frames: Iterable[TimedFrame] | None = None) -> None:
        """Write what has been held back, as the end of the block does.

        Parameters
        ----------
        frames : iterable of TimedFrame, optional
            For the second pass; by default the video is read again.
        """
        tracks, self._unrefined, self._window = Tracks.collect(self._unrefined or []), None, None
        has_second_pass, last = len(tracks) and self._has_pictures, max(self._pending, default=0)
        tracks = tracks.refine()
        for number, time, results in tracks.frames():
            if number in self._pending:
                self._report(number, time, results)
        self._write_rows(is_last=True)
        if has_second_pass:
            with ExitStack() as files:
                if "annotated" in self._drafts:
                    self._open_film(files)
                self._shape = ()
                for frame, results in tracks.replay(
                    frames or files.enter_context(closing(self._video.timed()))
                ):
                    if frame.number > last:
                        break
                    self._picture(frame, results)

    def _check_places(self, shape: Shape) -> None:
        if self._region is not None:
            as_box(self._region, shape)
        counter, zone = self._answers.counter, self._answers.zone
        for what, points in (
            ("line", counter.ends if counter else None),
            ("zone", zone.corners if zone else None),
        ):
            if points is not None and ((points.min(axis=0) >= shape[::-1]) | (points.max(axis=0) <= 1)).any():
                raise ValueError(
                    f"The {what} lies outside the {shape[1]}x{shape[0]} frame; give it in pixels."
                )

    def _draft(self, kind: str, path: Path, files: ExitStack) -> Path:
        if path == STANDARD_OUTPUT:
            return path
        return files.enter_context(
            staged(
                path,
                lambda: self._probation.has_seen_any,
                is_whole=lambda: not self._video.is_cut_off,
                private=kind in ("annotated", "summary"),
            )
        )

    def _open_film(self, files: ExitStack) -> None:
        writer = VideoWriter(self._drafts["annotated"], source=self._video, comment=ANNOTATED)
        self._film = files.enter_context(encoding(writer))

    def _in_region(self, results: list[Result], shape: Shape) -> list[Result]:
        if self._region is None:
            return results
        return within(rescale_box(as_box(self._region, self._first_shape), self._first_shape, shape), results)

    def _report(self, number: int, time: float, results: list[Result]) -> None:
        self._probation.add(number, time, self._in_region(results, self._pending[number][1]))
        self._write_rows()

    def _write_rows(self, *, is_last: bool = False) -> None:
        crossings = []
        for number, time, results in self._probation.release(is_last=is_last):
            path, shape = self._pending.pop(number, (None, self._first_shape))
            if self._rows is not None:
                self._rows.write(number, time, results, path)
            if shape != self._first_shape:
                results = [_rescaled(result, shape, self._first_shape) for result in results]
            crossings += self._answers.add(number, time, results)
        crossings += self._answers.release() if is_last else []
        if self._crossings is not None:
            self._crossings.write(crossings)

    def _picture(self, frame: TimedFrame, results: list[Result]) -> None:
        results = self._in_region(results, frame.image.shape[:2])
        if self._summary is not None:
            self._summary.add(frame, results)
        results = self._probation.passed(results)
        if self._crops is not None:
            self._crops.add(frame, results)
        if self._film is not None or self._window is not None:
            picture = self._draw(frame, results)
            if self._film is not None:
                self._film(picture, frame.time)
            if self._window is not None:
                self._window.show(picture)

    def _draw(self, frame: TimedFrame, results: list[Result]) -> np.ndarray:
        if frame.image.shape[:2] != self._shape:
            # Trails are in the old size's pixels.
            self._shape, self._overlay = frame.image.shape[:2], Overlay(classes=self.labels)
        picture = self._overlay.draw(frame.image, results, frame.time)
        scale = np.divide(self._shape, self._first_shape)[::-1]
        if zone := self._answers.zone:
            draw_zone(picture, zone.corners * scale)
        if counter := self._answers.counter:
            draw_line(picture, counter.ends * scale, self._answers.counts(frame.time))
        return picture

    def _write_stays(self) -> None:
        self.stays = self._answers.stays()
        if "timeline" in self._drafts:
            with open_text(self._drafts["timeline"]) as file:
                AnswersWriter(file, Stay, self.labels, self._names).write(self.stays)
        if self._summary is not None and self.n_frames:
            seen = self._summary.sightings
            self._summary.sightings = {id: seen[id] for id in seen if self._probation.has_passed(id)}
            answers = self._answers
            page = self._summary.to_html(
                f"Tracks in {Path(self._video.name).name}",
                self.stays,
                answers.crossings,
                answers.counter,
                answers.zone,
            )
            with open_text(self._drafts["summary"]) as file:
                file.write(page)


def _check_files(outputs: dict[str, Path], crops: str | Path | None, inputs: list[Path]) -> None:
    files = {kind: path for kind, path in outputs.items() if path != STANDARD_OUTPUT}
    if len(outputs) > len(files) + 1:
        raise ValueError("Only one output can be -, which is standard output.")
    if crops is not None and Path(crops) in files.values():
        raise ValueError(f"Two outputs are both {crops}; give each its own name.")
    check_outputs(files.values(), inputs)
    for kind, path in files.items():
        (check_annotated_output if kind == "annotated" else check_text_output)(path)


def _rescaled(result: Result, old_shape: Shape, new_shape: Shape) -> Result:
    track, identity = split_result(result)
    track = replace(track, box=rescale_box(track.box, old_shape, new_shape))
    return track if identity is None else (track, identity)
