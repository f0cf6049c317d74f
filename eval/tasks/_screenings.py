"""Who is enrolled from whole frames, and who is tested. Each function returns a data set of screenings."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from skappear.datasets import Clip, Footage
from skappear.detection import FaceDetector
from skappear.geometry import box_to_window, crop

from ._splits import Crops

Interviews = Mapping[str, Sequence[Sequence[Footage]]]

_N_FOLDS = 3
_FRONTAL_FRAME, _HEADS_ENROLLED = 46, 10
_INTERVIEW_FRAMES = 100
# An interviewer is at least this share of the tallest face's height, and an audience is not.
_SPEAKER_HEIGHT = 0.75
# Where a swap starts, which is at no round time, and for how many frames a dissolve lasts.
_SWAP_FRAMES, _DISSOLVE_FRAMES = (23, 31, 39), 25
_SWAPPED_SPAN = 1.5


@dataclass(frozen=True)
class Screening:
    """Clips to enrol, by person, and clips to test. Whoever is tested but not enrolled is a stranger.

    A tested clip shows the person of its name, unless `shown` gives the person in each of its frames; an
    empty name there leaves the frame out. `generic` are crops of people who are not enrolled, from whom to
    fit the prior.
    """

    name: str
    enrolled: Mapping[str, Clip]
    tested: Mapping[str, Clip]
    generic: Crops | None = None
    shown: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(len(clip.footage) for clip in (*self.enrolled.values(), *self.tested.values()))


def fold_screenings(clips: Mapping[str, Clip], data: Any) -> dict[str, Screening]:
    """A third of the people make the prior and are the strangers; the rest enrol from session 0.

    `clips` are named ``personNN-session``, and `data` holds their crops. Everyone is tested in session 1.
    """
    crops = Crops(data.images, data.subject, data.sequence, data.pose)
    people = {f"person{number:02d}": number % _N_FOLDS for number in np.unique(data.subject)}
    return _by_name(
        Screening(
            f"fold{fold}",
            {name: clips[f"{name}-0"] for name in people if people[name] != fold},
            {name: clips[f"{name}-1"] for name in people},
            crops[data.subject % _N_FOLDS == fold],
        )
        for fold in range(_N_FOLDS)
    )


def head_turns(clips: Mapping[str, Clip], data: Any = None) -> dict[str, Screening]:
    """Ten people enrol from one frontal frame of session 0, and all fifteen are tested in session 1.

    Given their crops as `data`, the prior is fitted on the five strangers.
    """
    people = sorted({name.partition("-")[0] for name in clips})
    frontal = slice(_FRONTAL_FRAME, _FRONTAL_FRAME + 1)
    enrolled = {name: _cut(clips[f"{name}-0"], frontal) for name in people[:_HEADS_ENROLLED]}
    generic = (
        data and Crops(data.images, data.subject, data.sequence, data.pose)[data.subject >= _HEADS_ENROLLED]
    )
    return _by_name(
        [Screening("head-turns", enrolled, {name: clips[f"{name}-1"] for name in people}, generic)]
    )


def first_thirds(
    clips: Mapping[str, Clip], people: Sequence[str], strangers: Sequence[str] = ()
) -> dict[str, Screening]:
    """`people` enrol from the first third of their clips and are tested on the rest, `strangers` on all."""
    enrolled, tested = {}, {name: clips[name] for name in strangers}
    for name in people:
        clip, third = clips[name], len(clips[name].footage) // 3
        enrolled[name], tested[name] = _cut(clip, slice(third)), _cut(clip, slice(third, None))
    return _by_name([Screening("first-thirds", enrolled, tested)])


def first_frames(clips: Mapping[str, Clip], people: Sequence[str], n_frames: int) -> dict[str, Screening]:
    """Each of `people` enrols alone from one frame, and everyone's next `n_frames` are tested."""
    tested = {name: _cut(clips[name], slice(1, 1 + n_frames)) for name in people}
    return _by_name(Screening(name, {name: _cut(clips[name], slice(1))}, tested) for name in people)


def another_day(people: Interviews) -> dict[str, Screening]:
    """Everyone enrols from the first frame of their first interview, and is tested in the others.

    Then each in turn is left out, and is tested as a stranger.
    """
    enrolled = {name: _speaker(interviews[0][0][:1]) for name, interviews in people.items()}
    tested, shown = {}, {}
    for name, interviews in people.items():
        for number, footage in enumerate(itertools.chain(*interviews[1:])):
            clip = tested[f"{name}-{number}"] = _speaker(footage[:_INTERVIEW_FRAMES])
            shown[f"{name}-{number}"] = [name] * len(clip.footage)
    strangers = (
        Screening(
            f"without-{name}",
            {other: clip for other, clip in enrolled.items() if other != name},
            {key: clip for key, clip in tested.items() if shown[key][0] == name},
            shown=shown,
        )
        for name in people
    )
    return _by_name([Screening("everyone", enrolled, tested, shown=shown), *strangers])


def swapped_faces(people: Interviews) -> dict[str, Screening]:
    """An enrolled person's face turns into a stranger's, at once or by a dissolve, and nothing else changes.

    No cut can be seen, so only the face itself can end the name. The frames of a dissolve are not scored.
    """
    screenings, names = [], list(people)
    for name, stranger, start in zip(names, names[1:] + names[:1], itertools.cycle(_SWAP_FRAMES)):
        own, other = (_speaker(people[each][1][0][:_INTERVIEW_FRAMES]) for each in (name, stranger))
        tested, shown = {}, {}
        for kind, length in (("jump", 0), ("dissolve", _DISSOLVE_FRAMES)):
            shares = np.clip((np.arange(len(own.boxes)) - start + 1) / (length + 1), 0, 1)
            frames = list(map(_pasted, own.footage, own.boxes, other.footage, other.boxes, shares))
            tested[kind] = replace(own, footage=Footage.of_array(np.array(frames), own.footage.frame_rate))
            shown[kind] = [{0: name, 1: stranger}.get(share, "") for share in shares.tolist()]
        screenings.append(Screening(name, {name: _speaker(people[name][0][0][:1])}, tested, shown=shown))
    return _by_name(screenings)


def _pasted(
    frame: np.ndarray, box: np.ndarray, other: np.ndarray, other_box: np.ndarray, share: float
) -> np.ndarray:
    """Return `frame` with `share` of the face in `other_box` of the frame `other` laid over `box`."""
    span = np.array([1, 1, _SWAPPED_SPAN, _SWAPPED_SPAN, 1])
    (x, y, w, h, _), source = box_to_window(box) * span, box_to_window(other_box) * span
    height, width = frame.shape[:2]
    zoom = source[3] / h
    window = (
        source[0] + (width / 2 - x) * zoom,
        source[1] + (height / 2 - y) * zoom,
        width * zoom,
        height * zoom,
        0,
    )
    mask = cv2.ellipse(np.zeros((height, width), np.float32), ((x, y), (w, h), 0), (share,), -1)
    mask = cv2.blur(mask, (9, 9))
    return cv2.blendLinear(crop(other, window, (width, height)), frame, mask, 1 - mask)


def _speaker(footage: Footage) -> Clip:
    """VoxCeleb's copy has no boxes. The speaker is the leftmost of the large faces, as YuNet finds them."""
    detector, boxes = FaceDetector(), np.full((len(footage), 4), np.nan)
    for box, frame in zip(boxes, footage, strict=True):
        if len(found := detector(frame)):
            large = found[found[:, 3] >= _SPEAKER_HEIGHT * found[:, 3].max()]
            box[:] = large[large[:, 0].argmin(), :4]
    return Clip(footage, boxes, "face")


def _cut(clip: Clip, frames: slice) -> Clip:
    return replace(clip, footage=clip.footage[frames], boxes=clip.boxes[frames])


def _by_name(screenings: Any) -> dict[str, Screening]:
    return {screening.name: screening for screening in screenings}
