"""From whole frames to names, with the detector and the tracker: what `enroll` and `recognize` do."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from unittest import mock

import numpy as np

from skappear import AppearanceFeatures, Identity
from skappear.datasets import Clip, Footage, make_face_clip
from skappear.geometry import box_to_window, crop, intersection
from skappear.networks.sface import SFace
from skappear.recognition import fit_face_prior

from .. import _plots
from .._task import MakeMethod, Raw, Run, Scores, Task, mean, tell, timed
from ._open_set import UNKNOWN, UNTRACKED, as_raw, enrol, joined, naming_rates, open_set_roc
from ._screenings import Screening

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A track is the annotated face's if they share this much of the smaller box.
_ON_FACE = 0.5
_MISTAKES_SHOWN = 8


@dataclass(frozen=True)
class EndToEnd(Task[Screening]):
    """What a `FaceIdentifier` calls the annotated face in each frame, and in most frames of each clip.

    The true boxes only say which face to enrol and which track to score. Frames in which the face has no
    track count against it.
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
        if generic is not None and generic.pose is not None and getattr(faces, "prior", None) == "face":
            faces.prior = fit_face_prior(AppearanceFeatures(), generic.images, generic.pose, generic.subject)
        refused = [
            enrol(tell(faces, frame_rate=clip.footage.frame_rate), name, clip.footage, _box_to_enrol(clip))
            for name, clip in case.enrolled.items()
        ]
        identities, seconds, embed, n_embedded = [], list[float](), SFace.embed, 0

        def counting(network: SFace, face: np.ndarray) -> np.ndarray:
            nonlocal n_embedded
            n_embedded += 1
            return embed(network, face)

        with mock.patch.object(SFace, "embed", counting):
            for clip in case.tested.values():
                tell(faces, frame_rate=clip.footage.frame_rate).reset()
                for frame, box in zip(clip.footage, clip.boxes, strict=True):
                    identities.append(_identity_at(timed(seconds, faces.update, frame), box))
        counts = {"embedded": np.array([n_embedded]), "refused": np.array(refused)}
        return as_raw(identities) | counts | {"seconds": np.array(seconds)}

    def score(self, case: Screening, raw: Raw) -> Scores:
        return self.summarize([Run("", case, raw, {})])

    def summarize(self, runs: Sequence[Run[Screening]]) -> Scores:
        clips = [clip for run in runs for clip in _answers_by_clip(run.case, run.raw)]
        due, given = (np.concatenate(each) for each in zip(*clips, strict=True))
        verdicts = [(_commonest(due), _commonest(given)) for due, given in clips if len(set(due)) == 1]
        raw = joined([run.raw for run in runs])
        return {
            "clips named rightly": sum(name == verdict != UNKNOWN for name, verdict in verdicts),
            "of enrolled": sum(name != UNKNOWN for name, _ in verdicts),
            "clips left unknown": sum(name == verdict == UNKNOWN for name, verdict in verdicts),
            "of strangers": sum(name == UNKNOWN for name, _ in verdicts),
            **naming_rates(due[due != ""], given[due != ""]),
            "untracked %": 100 * mean(given == UNTRACKED),
            "enrolments refused": int(raw["refused"].sum()),
            "embeddings a frame": raw["embedded"].sum() / len(given),
        }

    def plot(self, runs: Mapping[str, Sequence[Run[Screening]]]) -> Iterable["Figure"]:
        raws = {}
        for method, each in runs.items():
            due = np.concatenate([due for run in each for due, _ in _answers_by_clip(run.case, run.raw)])
            raw = joined([run.raw for run in each]) | {"due": due}
            raws[method] = {key: raw[key][due != ""] for key in ("due", "nearest", "score")}
        return open_set_roc("Open-set ROC, by frame", raws)

    def picture(self, case: Screening, raw: Raw) -> tuple[np.ndarray, str] | None:
        clips = dict(zip(case.tested, _answers_by_clip(case, raw), strict=True))
        name = min(clips, key=lambda name: mean(clips[name][1] == clips[name][0]))
        (due, answers), clip = clips[name], case.tested[name]
        wrong = np.flatnonzero((answers != due) & (due != "") & np.isfinite(clip.boxes[:, 0]))
        if not len(wrong):
            return None
        shown = wrong[np.linspace(0, len(wrong) - 1, min(len(wrong), _MISTAKES_SHOWN)).astype(int)]
        faces = [
            crop(frame, box_to_window(clip.boxes[number]), (96, 96))
            for number, frame in enumerate(clip.footage)
            if number in shown
        ]
        return _plots.grid([faces], _MISTAKES_SHOWN), f"{name}, taken for: {', '.join(answers[shown])}."


def _box_to_enrol(clip: Clip) -> np.ndarray | None:
    """A box is followed only until its track ends, so it is given for single frames alone."""
    return clip.boxes[0] if len(clip.boxes) == 1 else None


def _identity_at(results: list[Any], box: np.ndarray) -> Identity | None:
    """Return the identity of the track that lies most on `box`, visible tracks first."""
    on_face = {
        (track.status == "visible", float(shared)): identity
        for track, identity in results
        if (shared := intersection(track.box, box) / min(np.prod(track.box[2:]), box[2:].prod())) > _ON_FACE
    }
    return on_face[max(on_face)] if on_face else None


def _answers_by_clip(case: Screening, raw: Raw) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each tested clip's right answers, empty where a frame is not scored, and the answers given."""
    shown = [case.shown.get(name, [name] * len(clip.footage)) for name, clip in case.tested.items()]
    due = [np.where(np.isin(names, [*case.enrolled, ""]), names, UNKNOWN) for names in shown]
    return list(zip(due, np.split(raw["answer"], np.cumsum(list(map(len, due)))[:-1]), strict=True))


def _commonest(answers: np.ndarray) -> str:
    return Counter(answers.tolist()).most_common(1)[0][0]
