"""From whole frames to names, with the detector and the tracker: what `enroll` and `recognize` do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skappear import AppearanceFeatures
from skappear.datasets import Clip, Footage, make_face_clip
from skappear.geometry import box_to_window, crop, intersection
from skappear.recognition import fit_face_prior

from .. import _plots
from .._task import MakeMethod, Raw, Run, Scores, Task, mean, tell, timed
from ._splits import Crops

_N_FOLDS = 3
# A track is the annotated face's if they share this much of the smaller box.
_ON_FACE = 0.5
_UNKNOWN, _UNDECIDED, _UNTRACKED = "unknown", "undecided", "untracked"
_MISTAKES_SHOWN = 8


@dataclass(frozen=True)
class Screening:
    """Clips to enrol and clips to test, by person. Whoever is tested but not enrolled is a stranger.

    `generic` are crops of people who are not enrolled, from whom to fit the prior.
    """

    name: str
    enrolled: Mapping[str, Clip]
    tested: Mapping[str, Clip]
    generic: Crops | None = None

    @property
    def size(self) -> int:
        return sum(len(clip.footage) for clip in (*self.enrolled.values(), *self.tested.values()))


def fold_screenings(clips: Mapping[str, Clip], data: Any) -> dict[str, Screening]:
    """A third of the people make the prior and are the strangers; the rest enrol from session 0.

    `clips` are named ``personNN-session``, and `data` holds their crops. Everyone is tested in session 1.
    """
    crops = Crops(data.images, data.subject, data.sequence, data.pose)
    people = {f"person{number:02d}": number % _N_FOLDS for number in np.unique(data.subject)}
    screenings = [
        Screening(
            f"fold{fold}",
            {name: clips[f"{name}-0"] for name in people if people[name] != fold},
            {name: clips[f"{name}-1"] for name in people},
            crops[data.subject % _N_FOLDS == fold],
        )
        for fold in range(_N_FOLDS)
    ]
    return {screening.name: screening for screening in screenings}


def first_thirds(
    clips: Mapping[str, Clip], people: Sequence[str], strangers: Sequence[str] = ()
) -> dict[str, Screening]:
    """`people` enrol from the first third of their clips and are tested on the rest, `strangers` on all."""
    enrolled, tested = {}, {name: clips[name] for name in strangers}
    for name in people:
        clip, third = clips[name], len(clips[name].footage) // 3
        enrolled[name], tested[name] = _cut(clip, slice(third)), _cut(clip, slice(third, None))
    return {"first-thirds": Screening("first-thirds", enrolled, tested)}


@dataclass(frozen=True)
class EndToEnd(Task[Screening]):
    """What a `FaceIdentifier` calls the annotated face in each frame, and in most frames of each clip.

    The true boxes only say which track to score. Frames in which the face has no track count against it.
    """

    headline = "named rightly %"
    takes = (Screening,)

    def generate(self) -> dict[str, Screening]:
        def clip(person: int, session: int) -> Clip:
            scene = make_face_clip(person, 40, random_state=session)
            return Clip(Footage(scene.frames, scene.frame_rate, range(40)), scene.boxes, "face")

        enrolled, tested = (
            {f"person{k}": clip(k, session) for k in range(2 + session)} for session in (0, 1)
        )
        return {"cartoons": Screening("cartoons", enrolled, tested)}

    def cases(self, name: str, item: Screening) -> list[Screening]:
        return [item]

    def warm_up(self, make: MakeMethod) -> None:
        self.run(make, self.generate()["cartoons"])

    def run(self, make: MakeMethod, case: Screening) -> Raw:
        faces, generic = make(), case.generic
        if generic is not None and generic.pose is not None and faces.prior == "face":
            faces.prior = fit_face_prior(AppearanceFeatures(), generic.images, generic.pose, generic.subject)
        for name, clip in case.enrolled.items():
            tell(faces, frame_rate=clip.footage.frame_rate).enroll(name, clip.footage)
        answers, seconds = [], list[float]()
        for clip in case.tested.values():
            tell(faces, frame_rate=clip.footage.frame_rate).reset()
            for frame, box in zip(clip.footage, clip.boxes, strict=True):
                answers.append(_answer(timed(seconds, faces.update, frame), box))
        return {"answer": np.array(answers), "seconds": np.array(seconds)}

    def score(self, case: Screening, raw: Raw) -> Scores:
        return _measure(_answers_by_clip(case, raw))

    def summarize(self, runs: Sequence[Run[Screening]]) -> Scores:
        return _measure([clip for run in runs for clip in _answers_by_clip(run.case, run.raw)])

    def picture(self, case: Screening, raw: Raw) -> tuple[np.ndarray, str] | None:
        clips = dict(zip(case.tested, _answers_by_clip(case, raw), strict=True))
        name = min(clips, key=lambda name: mean(clips[name][1] == clips[name][0]))
        (due, answers), clip = clips[name], case.tested[name]
        wrong = np.flatnonzero((answers != due) & np.isfinite(clip.boxes[:, 0]))
        if not len(wrong):
            return None
        shown = wrong[np.linspace(0, len(wrong) - 1, min(len(wrong), _MISTAKES_SHOWN)).astype(int)]
        faces = [
            crop(frame, box_to_window(clip.boxes[number]), (96, 96))
            for number, frame in enumerate(clip.footage)
            if number in shown
        ]
        return _plots.grid([faces], _MISTAKES_SHOWN), f"{name}, taken for: {', '.join(answers[shown])}."


def _cut(clip: Clip, frames: slice) -> Clip:
    return replace(clip, footage=clip.footage[frames], boxes=clip.boxes[frames])


def _answer(results: list[Any], box: np.ndarray) -> str:
    """Return the name or status of the track that lies most on `box`, visible tracks first."""
    on_face = [
        (track.status == "visible", float(shared), identity.label or identity.status)
        for track, identity in results
        if (shared := intersection(track.box, box) / min(np.prod(track.box[2:]), box[2:].prod())) > _ON_FACE
    ]
    return max(on_face)[2] if on_face else _UNTRACKED


def _answers_by_clip(case: Screening, raw: Raw) -> list[tuple[str, np.ndarray]]:
    """Return each tested clip's right answer, and the answers given."""
    ends = np.cumsum([len(clip.footage) for clip in case.tested.values()])
    due = [name if name in case.enrolled else _UNKNOWN for name in case.tested]
    return list(zip(due, np.split(raw["answer"], ends[:-1]), strict=True))


def _measure(clips: list[tuple[str, np.ndarray]]) -> Scores:
    due = np.concatenate([np.full(len(answers), name) for name, answers in clips])
    given = np.concatenate([answers for _, answers in clips])
    is_stranger, is_named = due == _UNKNOWN, ~np.isin(given, (_UNKNOWN, _UNDECIDED, _UNTRACKED))
    verdicts = [(name, Counter(answers.tolist()).most_common(1)[0][0]) for name, answers in clips]
    return {
        "clips named rightly": sum(name == verdict != _UNKNOWN for name, verdict in verdicts),
        "of enrolled": sum(name != _UNKNOWN for name, _ in verdicts),
        "clips left unknown": sum(name == verdict == _UNKNOWN for name, verdict in verdicts),
        "of strangers": sum(name == _UNKNOWN for name, _ in verdicts),
        "named rightly %": 100 * mean((given == due)[~is_stranger]),
        "misnamed %": 100 * mean((is_named & (given != due))[~is_stranger]),
        "strangers named %": 100 * mean(is_named[is_stranger]),
        "untracked %": 100 * mean(given == _UNTRACKED),
    }
