"""``skappear track``."""

from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ._common import (
    DEFAULT_TIMEOUT,
    AnnotatedVideo,
    End,
    FrameRate,
    Output,
    Show,
    Source,
    Start,
    Summary,
    Timeout,
    output_or_terminal,
    parse_box,
    progress,
    say,
)
from ._detections import FileDetector

if TYPE_CHECKING:
    from ..geometry import Box
    from ..io import TimedFrame
    from ..tracking import Track

Follow = Callable[["TimedFrame"], list["Track"]]


def track(
    source: Source,
    box: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="Follow what is in this box of the first frame.")
    ] = None,
    faces: Annotated[bool, Option("--faces", help="Follow every face.")] = False,
    people: Annotated[
        bool,
        Option("--people", help="Follow everyone who moves before a still camera, or is in --detections."),
    ] = False,
    detections: Annotated[
        Path | None,
        Option(metavar="FILE", help="A detector's boxes, as MOTChallenge text or under a header."),
    ] = None,
    box_format: Annotated[
        Literal["xywh", "xyxy"] | None,
        Option(help="Whether --detections with no header are sizes or corners."),
    ] = None,
    detect_every: Annotated[int, Option(min=1, metavar="N", help="Detect on every Nth frame only.")] = 1,
    target: Annotated[
        Literal["face", "person", "object"] | None, Option(help="What the box or the detections hold.")
    ] = None,
    configuration: Annotated[
        str, Option(metavar="NAME", help="With --box: a paper's tracker, such as lk or dam.")
    ] = "default",
    start: Start = 0.0,
    end: End = None,
    frame_rate: FrameRate = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    region: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="Report tracks only while their centre is in here.")
    ] = None,
    min_length: Annotated[
        float,
        Option(metavar="SECONDS", help="Leave out tracks that are visible for less.", show_default=False),
    ] = 0.0,
    output: Output = None,
    format: Annotated[
        Literal["csv", "mot"] | None, Option(help="By default mot for a .txt output, and otherwise csv.")
    ] = None,
    video: AnnotatedVideo = None,
    summary: Summary = None,
    show: Show = False,
) -> None:
    """Follow one target from a box, or every face or person."""
    if (box is not None) + faces + (people or (detections is not None and not faces)) != 1:
        raise ValueError("Say what to follow with one of --box X,Y,W,H, --faces and --people.")
    if box is None and configuration != "default":
        raise ValueError("--configuration goes with --box.")
    if box is not None and detect_every != 1:
        raise ValueError("--detect-every goes with --faces or --people.")
    if box_format is not None and detections is None:
        raise ValueError("--box-format goes with --detections.")
    first_box, area = parse_box(box, "--box"), parse_box(region, "--region")

    from ..io import read_video
    from ..viz import Recorder

    footage = read_video(source, start=start, end=end, frame_rate=frame_rate, timeout=timeout)
    recorder = Recorder(
        footage,
        output=output_or_terminal(output, video, summary, show),
        format=format,
        annotated=video,
        summary=summary,
        show=show,
        region=area,
        min_length=min_length,
        inputs=[detections] if detections else [],
    )
    file = None if detections is None else FileDetector(detections, box_format, detect_every)
    if first_box is not None:
        follow = _one_target(first_box, target or "object", configuration, footage.frame_rate)
    else:
        follow = _everyone(faces, target, file, detect_every, footage.frame_rate)
    began, has_found = perf_counter(), False
    with progress(footage, "Tracking") as frames, recorder:
        for frame in frames:
            tracks = follow(frame)
            has_found = has_found or bool(tracks)
            recorder.add(frame, tracks)
        if not has_found:
            cause = f" {file.why_nobody()}" if file else ""
            raise ValueError(f"{'No face' if faces else 'Nobody'} was found in {footage.name}.{cause}")
        if file:
            file.check_length(footage)
    seconds = perf_counter() - began
    say(f"Frames: {recorder.n_frames}, in {seconds:.1f} s. Tracks: {recorder.n_tracks}.")


def _one_target(box: "Box", target: str, configuration: str, frame_rate: float) -> Follow:
    from ..tracking import ManifoldTracker

    tracker = ManifoldTracker(target, configuration=configuration, frame_rate=frame_rate, random_state=0)

    def follow(frame: "TimedFrame") -> list["Track"]:
        if hasattr(tracker, "track_"):
            return [tracker.update(frame.image, time=frame.time)]
        return [tracker.fit(frame.image, box, time=frame.time).track_]

    return follow


def _everyone(
    faces: bool, target: str | None, file: FileDetector | None, every: int, frame_rate: float
) -> Follow:
    from ..tracking import MultiTargetTracker

    target = target or ("face" if faces else "person")
    if file is None:
        detector = "faces" if faces else "motion"
        tracker = MultiTargetTracker(target, detector=detector, detect_every=every, frame_rate=frame_rate)
        return lambda frame: tracker.update(frame.image, time=frame.time)
    tracker = MultiTargetTracker(target, frame_rate=frame_rate)
    return lambda frame: tracker.update(frame.image, file(frame), time=frame.time)
