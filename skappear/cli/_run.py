"""One pass of a command over one source, with all of its outputs."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, fields, replace
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ._common import output_or_terminal, parse_box, progress
from ._options import Run

if TYPE_CHECKING:
    from ..io import Result, TimedFrame, Video
    from ..viz import Recorder

Follow = Callable[["TimedFrame"], Sequence["Result"]]
Settings = TypeVar("Settings", bound="Run | Job")

NAME = "{name}"


@dataclass
class Job:
    """What a command does to each video. A field that is a path is an input, which no output may replace."""

    activity: ClassVar[str] = "Tracking"
    has_names: ClassVar[bool] = False
    # The inputs that belong to one video.
    own_inputs: ClassVar[tuple[str, ...]] = ()

    def open(self, source: str | list[str], **options: Any) -> "Video":
        """Open the source with the `options` of `read_video`."""
        from ..io import read_video

        return read_video(source, **options)

    def start(self, video: "Video") -> Follow:
        """Return what gives each frame's results."""
        raise NotImplementedError

    @property
    def has_labels(self) -> bool:
        """Whether, once started, its tracks have classes."""
        return False

    def finish(self, video: "Video", has_found: bool) -> None:
        """Raise an error if the run has come to nothing."""


def paths_of(settings: Run | Job) -> dict[str, Path]:
    """Return the fields that are paths."""
    values = {field.name: getattr(settings, field.name) for field in fields(settings)}
    return {name: value for name, value in values.items() if isinstance(value, Path)}


def for_video(settings: Settings, name: str) -> Settings:
    """Return a copy with `name` in place of ``{name}`` in every path."""
    paths: dict[str, Any] = {
        key: Path(str(path).replace(NAME, name)) for key, path in paths_of(settings).items()
    }
    return replace(settings, **paths)


def places(run: Run) -> dict[str, Any]:
    """Return the region, line and zone as the recorder takes them, and check what goes with them."""
    if run.crossings is not None and run.line is None:
        raise ValueError("--crossings goes with --line X1,Y1,X2,Y2.")
    from ..analysis import LineCounter, Zone

    found: dict[str, Any] = {"region": parse_box(run.region, "--region"), "anchor": run.anchor}
    for name, text, check in (("line", run.line, LineCounter), ("zone", run.zone, Zone)):
        if text is not None:
            found[name] = re.findall(r"[^\s,;()\[\]]+", text)
            try:
                check(found[name])
            except ValueError as error:
                raise ValueError(f"--{name}: {str(error).partition(';')[0]}; got {text!r}.") from None
    return found


def run_one(source: str | list[str], run: Run, job: Job, *, is_alone: bool = True) -> str:
    """Do `job` on one source, and return a line about it.

    Alone, it shows its progress and decodes on another core; otherwise that core has its own video.
    """
    geometry = places(run)

    from ..viz import Recorder

    span = {"start": run.start, "end": run.end, "frame_rate": run.frame_rate}
    video = job.open(source, **span, timeout=run.timeout, read_ahead=is_alone)
    if run.refine and job.has_names and video.is_photos:
        raise ValueError(f"--refine is for video, and {video.name} is separate photos.")
    others = run.video, run.summary, run.timeline, run.crossings, run.crops, run.show
    recorder = Recorder(
        video,
        output=output_or_terminal(run.output, *others, not is_alone),
        format=run.format or ("csv" if job.has_names else None),
        annotated=run.video,
        summary=run.summary,
        timeline=run.timeline,
        crossings=run.crossings,
        crops=run.crops,
        show=run.show,
        names=job.has_names,
        min_length=run.min_length,
        refine=run.refine,
        inputs=paths_of(job).values(),
        **geometry,
    )
    follow = job.start(video)
    recorder.labels = job.has_labels
    began, has_found = perf_counter(), False
    with recorder:
        with progress(video, job.activity) if is_alone else closing(video.timed()) as frames:
            for frame in frames:
                results = follow(frame)
                has_found = has_found or bool(results)
                recorder.add(frame, results)
        job.finish(video, has_found)
        if run.refine and is_alone:
            with progress(video, "Refining") as frames:
                recorder.finish(frames)
    return _outcome(recorder, run, job.has_names, perf_counter() - began)


def _outcome(recorder: "Recorder", run: Run, has_names: bool, seconds: float) -> str:
    if has_names:
        names = ", ".join(f"{name}: {n}" for name, n in recorder.frames_by_name.most_common())
        facts = [f"Frames: {recorder.n_frames}", names or "Tracks: 0"]
    else:
        facts = [f"Frames: {recorder.n_frames}, in {seconds:.1f} s", f"Tracks: {recorder.n_tracks}"]
    if run.zone:
        dwell = sum(stay.seconds for stay in recorder.stays)
        facts.append(f"Stays in the zone: {len(recorder.stays)}, for {dwell:.1f} s in all")
    elif run.timeline:
        facts.append(f"Stays: {len(recorder.stays)}")
    if run.line:
        facts.append("Crossings: " + ", ".join(f"{n} {way}" for way, n in recorder.counts.items()))
    return ". ".join(facts) + "."
