"""Three generated scenes put through the library, as a film and as figures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from .datasets import Scene, make_crossing, make_face_clip, make_walker
from .features import AppearanceFeatures
from .geometry import Box, box_to_window, crop, iou
from .io import Result, VideoWriter, check_outputs, staged
from .pipeline import make_streaming_pipeline
from .recognition import ManifoldRecognizer
from .tracking import ManifoldTracker, MultiTargetTracker, Track
from .viz import Overlay, draw_label

_WIDTH, _HEIGHT = 640, 360
_FRAME_RATE = 25
_ENROLLED = {"Ada": 3, "Ben": 1, "Cy": 2}
_STRANGER = 0
_FACE_SIZE = (64, 64)
_SAME_TARGET = 0.5


@dataclass(frozen=True)
class Chapter:
    """One scene's `title`, its annotated `frames`, the number of a telling one, and what was measured."""

    title: str
    frames: list[np.ndarray]
    highlight: int
    outcome: str


def run_demo(folder: str | Path, report: Callable[[str], None] = print) -> list[Path]:
    """Write a film, a picture and a summary to `folder`.

    No network is used, so nothing is downloaded.

    Parameters
    ----------
    folder : str or path
        Made if need be.
    report : callable
        Is given each scene's outcome, a sentence, as soon as it is known.

    Returns
    -------
    list of Path
        ``demo.mp4``, ``demo.png`` and ``summary.txt``.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name for name in ("demo.mp4", "demo.png", "summary.txt")]
    check_outputs(paths, inputs=[])
    stills, outcomes = [], []
    with ExitStack() as files:
        film, picture, summary = (files.enter_context(staged(path)) for path in paths)
        writer = files.enter_context(VideoWriter(film, _FRAME_RATE))
        for play in (recognise_faces, follow_crowd, predict_walker):
            chapter = play()
            for frame in chapter.frames:
                draw_label(frame, chapter.title, (0, _HEIGHT), (255, 255, 255))
                writer.write(frame)
            stills.append(chapter.frames[chapter.highlight])
            outcomes.append(chapter.outcome)
            report(chapter.outcome)
        picture.write_bytes(cv2.imencode(".png", _side_by_side(stills))[1].tobytes())
        summary.write_text("".join(f"{outcome}\n" for outcome in outcomes), encoding="utf-8")
    return paths


def recognise_faces() -> Chapter:
    """Enrol three people, then follow one of them and a stranger in other rooms and other light."""
    model = make_streaming_pipeline(AppearanceFeatures(), ManifoldRecognizer(prior="face"))
    for name, person in _ENROLLED.items():
        clip = make_face_clip(person, n_frames=55, random_state=1)
        # Enrol from the tracker's crops: its box grows as a head turns, and texture depends on the framing.
        tracks = zip(clip.frames, _follow(clip, "face"), strict=True)
        crops = [_face(frame, track.box) for frame, track in tracks]
        model.partial_fit(crops, [name] * len(crops))
    clips = [make_face_clip(k, 100, size=(_WIDTH // 2, _HEIGHT)) for k in (_ENROLLED["Ada"], _STRANGER)]
    panels, names = [], []
    for clip in clips:
        stream = model.stream()
        tracks = zip(clip.frames, _follow(clip, "face"), strict=True)
        results = [(track, stream.update(_face(frame, track.box))) for frame, track in tracks]
        panels.append(_annotate(clip.frames, [[result] for result in results], trail=0))
        names.append([identity.label for _, identity in results])
    outcome = (
        f"Faces: {len(_ENROLLED)} people enrolled. Ada was named in {names[0].count('Ada')} of "
        f"{len(names[0])} frames; a stranger was given a name in {len(names[1]) - names[1].count(None)}."
    )
    frames = [np.hstack(pair) for pair in zip(*panels, strict=True)]
    return Chapter("Followed and recognised through head turns", frames, 36, outcome)


def follow_crowd() -> Chapter:
    """Follow people who cross, from the boxes of an imperfect detector."""
    scene, tracker = make_crossing(size=(_WIDTH, _HEIGHT)), MultiTargetTracker("person")
    results = [tracker.update(*each) for each in zip(scene.frames, scene.detections or [], strict=True)]
    n_people = scene.boxes.shape[1]
    first, last = (_ids_by_person(results[at], scene.boxes[at]) for at in (_FRAME_RATE // 2, -1))
    n_ids = len({track.id for tracks in results for track in tracks})
    outcome = (
        f"Crowd: {n_people} people crossed and were given {n_ids} ids; "
        f"{len(first.items() & last.items())} ended with the id that they began with."
    )
    return Chapter("Identities kept through crossings", _annotate(scene.frames, results), 78, outcome)


def predict_walker() -> Chapter:
    """Follow a walker behind a tree, where the box is the motion model's forecast."""
    scene = make_walker(size=(_WIDTH, _HEIGHT))
    tracks = list(_follow(scene, "person"))
    n_hidden = sum(track.status != "visible" for track in tracks)
    overlap = iou(tracks[-1].box, scene.boxes[-1])
    outcome = (
        f"Walker: reported hidden for {n_hidden / _FRAME_RATE:.1f} s behind the tree, and "
        f"{'found again' if overlap > _SAME_TARGET else 'lost'} (overlap at the end: {overlap:.0%})."
    )
    frames = _annotate(scene.frames, [[track] for track in tracks])
    return Chapter("Hidden, position forecast, and found again", frames, 80, outcome)


def _follow(scene: Scene, target: str) -> Iterator[Track]:
    tracker = ManifoldTracker(target, verifier=None).fit(scene.frames[0], scene.boxes[0])
    yield tracker.track_
    yield from map(tracker.update, scene.frames[1:])


def _annotate(frames: np.ndarray, results: Sequence[Sequence[Result]], trail: float = 2) -> list[np.ndarray]:
    overlay = Overlay(trail)
    return [overlay.draw(frame, results[number], number / _FRAME_RATE) for number, frame in enumerate(frames)]


def _face(frame: np.ndarray, box: Box) -> np.ndarray:
    window = box_to_window(box)
    window[2:4] = window[2:4].max()
    return crop(frame, window, _FACE_SIZE)


def _ids_by_person(tracks: list[Track], true_boxes: np.ndarray) -> dict[int, int]:
    overlaps = {track.id: iou(track.box, true_boxes) for track in tracks}
    return {int(each.argmax()): id for id, each in overlaps.items() if each.max() > _SAME_TARGET}


def _side_by_side(stills: list[np.ndarray]) -> np.ndarray:
    gaps = [cv2.copyMakeBorder(still, 0, 0, 3, 3, cv2.BORDER_CONSTANT, value=(255,) * 3) for still in stills]
    return np.hstack(gaps)
