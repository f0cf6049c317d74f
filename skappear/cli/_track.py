"""``skappear track``."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from ._batch import list_sources, run_all
from ._choosing import finder, pick, save_first_frame
from ._common import parse_box
from ._corrections import Corrections
from ._detections import FileDetector
from ._options import Run, Sources, option, with_run_options
from ._run import Follow, Job

if TYPE_CHECKING:
    from ..geometry import Box
    from ..io import TimedFrame, Video
    from ..results import Track

Target = Literal["face", "person", "object"]

_one = functools.partial(option, "Follow one target")
_all = functools.partial(option, "Or follow everyone")
_how = functools.partial(option, "How")


@with_run_options
def track(
    sources: Sources,
    run: Run,
    box: Annotated[str | None, _one("X,Y,W,H", "What is in this box of the first frame.")] = None,
    draw: Annotated[bool, _one(None, "Draw that box in a window.", "--draw")] = False,
    first_frame: Annotated[
        Path | None, _one("FILE", "Only save that frame, with detections numbered.")
    ] = None,
    pick: Annotated[int | None, _one("N", "The detection with that number.", min=1)] = None,
    corrections: Annotated[Path | None, _one("FILE", "Its boxes at later times: time,x,y,w,h.")] = None,
    faces: Annotated[bool, _all(None, "Every face.", "--faces")] = False,
    people: Annotated[bool, _all(None, "Every person.", "--people")] = False,
    objects: Annotated[str | None, _all("CLASS,...", "Every object of these classes, as car,dog.")] = None,
    detections: Annotated[Path | None, _all("FILE", "Everyone in a detector's file of boxes.")] = None,
    target: Annotated[
        Target | None, _how("face|person|object", "What the box or the detections hold.")
    ] = None,
    configuration: Annotated[str, _how("NAME", "One target: a paper's tracker, lk or dam.")] = "default",
    verifier: Annotated[
        Literal["nanotrack", "none"] | None, _how("nanotrack|none", "One target: the network that checks it.")
    ] = None,
    detector: Annotated[
        Literal["people", "motion"] | None, _how("people|motion", "For --people: a network, or movement.")
    ] = None,
    detect_every: Annotated[int | None, _how("N", "Every Nth frame; by default when needed.", min=1)] = None,
    box_format: Annotated[
        Literal["xywh", "xyxy"] | None, _how("xywh|xyxy", "Of --detections with no header.")
    ] = None,
    association: Annotated[Path | None, _how("FILE", "Weights that skappear-fit wrote.")] = None,
) -> None:
    """Follow one target, or every face, person or object."""
    classes = (
        ["person"] if people else None if objects is None else [name.strip() for name in objects.split(",")]
    )
    n_kinds = faces + people + (objects is not None)
    n_choices = (box is not None) + draw + (pick is not None) + (first_frame is not None)
    is_one = n_choices > 0 or corrections is not None
    is_many = detections is not None or (n_kinds > 0 and pick is None and first_frame is None)
    if is_one == is_many or n_kinds > 1 or n_choices > 1:
        raise ValueError(
            "Say what to follow with one of --box X,Y,W,H, --draw, --pick N, --faces, --people and --objects."
        )
    for name, value, is_allowed, partner in (
        ("--configuration", configuration != "default", is_one, "--box"),
        ("--verifier", verifier, is_one, "--box"),
        ("--detect-every", detect_every not in (None, 1), is_many, "--faces, --people or --objects"),
        ("--detector", detector, is_many and people and detections is None, "--people, and no --detections"),
        ("--objects", objects, detections is None, "the built-in detector, not --detections"),
        ("--box-format", box_format, detections, "--detections"),
        ("--draw", draw, draw and not list_sources(sources), "one video"),
        ("--first-frame", first_frame, first_frame and not list_sources(sources), "one video"),
    ):
        if value and not is_allowed:
            raise ValueError(f"{name} goes with {partner}.")

    job: Job
    weights = association or "default"
    if is_one:
        first_box = parse_box(box, "--box")
        job = _OneTarget(
            first_box, draw, pick, faces, classes, corrections, target, configuration, verifier, weights
        )
    else:
        source = "faces" if faces else detector or ("people" if people else classes)
        kind = target or ("face" if faces else "person" if objects is None else "object")
        job = _Everyone(kind, source, detections, box_format, detect_every, weights)
    if first_frame is None:
        run_all(sources, run, job)
    else:
        video = job.open(sources[0], start=run.start, frame_rate=run.frame_rate, timeout=run.timeout)
        save_first_frame(video, first_frame, finder(faces, classes))


@dataclass
class _OneTarget(Job):
    box: "Box | None"
    is_drawn: bool
    number: int | None
    faces: bool
    classes: list[str] | None
    corrections: Path | None
    target: str | None
    configuration: str
    verifier: str | None
    association: Path | str
    _corrections: Corrections | None = field(default=None, init=False)

    own_inputs = ("corrections",)

    def start(self, video: "Video") -> Follow:
        from ..tracking import ManifoldTracker

        tracker = ManifoldTracker(
            self.target or "object",
            frame_rate=video.frame_rate,
            verifier=None if self.verifier == "none" else "nanotrack",
            association=self.association,
            configuration=self.configuration,
            random_state=0,
        )
        self._corrections = Corrections(self.corrections, video) if self.corrections else None

        def follow(frame: "TimedFrame") -> list["Track"]:
            box, has_started = self._corrections and self._corrections(frame), hasattr(tracker, "track_")
            if not has_started and (choice := self._choose(frame)):
                box, label = box or choice[0], choice[1]
                tracker.set_params(target=self.target or (label if label in ("face", "person") else "object"))
            if box:
                return [tracker.fit(frame.image, box, time=frame.time).track_]
            return [tracker.update(frame.image, time=frame.time)] if has_started else []

        return follow

    def _choose(self, frame: "TimedFrame") -> tuple["Box", str] | None:
        if self.number is not None:
            return pick(finder(self.faces, self.classes)(frame.image), self.number)
        if self.is_drawn:
            from ..viz import ask_for_box

            return ask_for_box(frame.image), "object"
        return self.box and (self.box, "object")

    def finish(self, video: "Video", has_found: bool) -> None:
        if not has_found:
            raise ValueError(f"{self.corrections} has no box in the part of {video.name} that was read.")
        if self._corrections:
            self._corrections.check_all_used()


@dataclass
class _Everyone(Job):
    target: str
    detector: str | list[str] | None
    detections: Path | None
    box_format: Literal["xywh", "xyxy"] | None
    detect_every: int | None
    association: Path | str
    _file: FileDetector | None = field(default=None, init=False)

    own_inputs = ("detections",)

    def start(self, video: "Video") -> Follow:
        from ..detection import ObjectDetector
        from ..tracking import MultiTargetTracker

        tracker = MultiTargetTracker(self.target, frame_rate=video.frame_rate, association=self.association)
        if self.detections is not None:
            file = self._file = FileDetector(self.detections, self.box_format, self.detect_every or 1)
            return lambda frame: tracker.update(frame.image, file(frame), time=frame.time)
        detector = ObjectDetector(self.detector).load() if isinstance(self.detector, list) else self.detector
        tracker.set_params(detector=detector, detect_every=self.detect_every)
        return lambda frame: tracker.update(frame.image, time=frame.time)

    @property
    def has_labels(self) -> bool:
        return isinstance(self.detector, list) or bool(self._file and self._file.boxes.labels)

    def finish(self, video: "Video", has_found: bool) -> None:
        if not has_found:
            nobody = "No face" if self.detector == "faces" else "Nobody"
            nobody = f"No {' or '.join(self.detector)}" if isinstance(self.detector, list) else nobody
            cause = f" {self._file.why_nobody()}" if self._file else ""
            raise ValueError(f"{nobody} was found in {video.name}.{cause}")
        if self._file:
            self._file.check_length(video)
