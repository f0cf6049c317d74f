"""The protocols of DAM 6.2 that the harness lacks: people who cross, and a camera that starts to move."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from skappear import ManifoldTracker
from skappear.datasets import Clip, Crowd, make_crossing
from skappear.geometry import box_to_window, crop, intersection, to_bgr
from skappear.tracking import ForecastAppearance, Scene

from .._task import MakeMethod, Raw, Scores, Task, mean, tell
from ..tasks import LongOcclusion, Pursuit, Tracking
from ..tasks._many_people import as_crowd
from ..tasks._occlusion import RECOVERED_OVERLAP, final_overlap

N_LEARNED = 37
_FEWEST_CLEAR, _FRAMES_AFTER = 12, 8
_COLLISION = 0.3  # the share of the smaller box that lies in the other
_PAN_FRAMES, _PAN_SHARE = 30, 0.15  # the camera turns for so long, by this share of the frame's width


def template_likelihood(tracker: ManifoldTracker, frame: np.ndarray, time: float) -> tuple[np.ndarray, ...]:
    """Return the predicted colours and silhouette, and each pixel's colour similarity to the tracked box."""
    appearance = tracker.parts_.appearance
    assert isinstance(appearance, ForecastAppearance)
    colours, silhouette = appearance.figure(time)
    seen = to_bgr(crop(frame, box_to_window(tracker.track_.box), silhouette.shape[::-1]))
    ours, theirs = (cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb).astype(float) for image in (colours, seen))
    return colours, silhouette, np.exp(-0.5 * (((ours - theirs) / appearance.colour_noise) ** 2).mean(axis=2))


class LayeredAppearance(ForecastAppearance):
    """Takes its target for occluded while it has been put in the rear layer (DAM 5.1)."""

    is_behind = False

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        return 0.0 if self.is_behind else super().confidence(scene, window)


@dataclass(frozen=True)
class Crossing:
    """Two people who meet once: the nearer, and the further."""

    name: str
    people: tuple[Pursuit, Pursuit]

    @property
    def size(self) -> int:
        return self.people[0].size


@dataclass(frozen=True)
class Crossings(Task[Crossing]):
    """Each of two people has a tracker. Where their templates collide, the less likely there goes behind."""

    headline = "final overlap"
    takes = (Crowd,)

    def generate(self) -> dict[str, Crowd]:
        return {
            f"crossing-{seed}": as_crowd(make_crossing(2, 110 + 8 * seed, random_state=seed))
            for seed in range(4)
        }

    def cases(self, name: str, item: Crowd) -> Iterator[Crossing]:
        ids = np.unique(item.truth[item.truth[:, 6] != 0, 1]).astype(int)
        people = [Pursuit.of_person(str(person), item, person) for person in ids]
        for one, other in combinations(people, 2):
            shares = _shared(one.boxes, other.boxes)
            if (shares > 2 * _COLLISION).any():
                meeting = int(np.argmax(shares > 2 * _COLLISION))
                before = np.flatnonzero((shares == 0) & (one.covered + other.covered == 0))
                before = before[before < meeting][-N_LEARNED:]
                after = meeting + np.flatnonzero(shares[meeting:] == 0)[:_FRAMES_AFTER]
                if len(before) < _FEWEST_CLEAR or len(after) < _FRAMES_AFTER:
                    continue
                span = slice(before[0], after[-1] + 1)
                if np.isfinite(shares[span]).all():
                    # Whoever stands lower in the frame is nearer the camera.
                    near, far = sorted((one, other), key=lambda p: -p.boxes[meeting, 1::2].sum())
                    yield Crossing(f"{name}: {near.name} and {far.name}", (near[span], far[span]))

    def run(self, make: MakeMethod, case: Crossing) -> Raw:
        rate, frames = case.people[0].footage.frame_rate, case.people[0].frames()
        first = next(frames)
        trackers = [
            tell(make(), target="person", frame_rate=rate).fit(first, p.boxes[0]) for p in case.people
        ]
        boxes, likelihoods = [[p.boxes[0] for p in case.people]], [[np.nan, np.nan]]
        for index, frame in enumerate(frames, 1):
            one, other = (np.array(tracker.update(frame).box) for tracker in trackers)
            fits = [np.nan, np.nan]
            if _shared(one[None], other[None])[0] > _COLLISION:
                fits = _in_overlap(trackers, frame, index / rate)
            for k, tracker in enumerate(trackers):
                tracker.parts_.appearance.is_behind = fits[k] < fits[1 - k]
            boxes.append([one, other])
            likelihoods.append(fits)
        return {"boxes": np.array(boxes), "likelihoods": np.array(likelihoods)}

    def score(self, case: Crossing, raw: Raw) -> Scores:
        finals = [final_overlap(p.boxes, {"boxes": raw["boxes"][:, k]}) for k, p in enumerate(case.people)]
        near, far = raw["likelihoods"][np.isfinite(raw["likelihoods"]).all(axis=1)].T
        return {
            "final overlap": mean(finals),
            "both recovered": float(min(finals) > RECOVERED_OVERLAP),
            "right layer": mean(near > far),
        }


def _shared(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the share of the smaller of each pair of boxes that lies in both; NaN where one is missing."""
    return intersection(boxes, others) / np.minimum(boxes[:, 2:].prod(axis=1), others[:, 2:].prod(axis=1))


def _in_overlap(trackers: list[ManifoldTracker], frame: np.ndarray, time: float) -> list[float]:
    """Return each template's mean similarity to the frame where both silhouettes lie; NaN if nowhere."""
    maps = [template_likelihood(tracker, frame, time) for tracker in trackers]
    boxes, fits = [np.array(tracker.track_.box) for tracker in trackers], []
    for own, other in (0, 1), (1, 0):
        _, silhouette, similarity = maps[own]
        size = silhouette.shape[::-1]
        # This box, in the pixels of the other's template, with a margin of zeros.
        scale = np.tile(size / boxes[other][2:], 2)
        box = (boxes[own] - [*boxes[other][:2], 0, 0]) * scale + [1, 1, 0, 0]
        weights = silhouette * crop(np.pad(maps[other][1], 1).astype(np.float32), box_to_window(box), size)
        fits.append(float(np.average(similarity, weights=weights)) if weights.sum() > 1 else np.nan)
    return fits


@dataclass(frozen=True)
class _Panned(Pursuit):
    """A pursuit whose frames are shifted sideways; `boxes` already are."""

    shifts: tuple[int, ...] = ()

    def frames(self) -> Iterator[np.ndarray]:
        for frame, shift in zip(super().frames(), self.shifts, strict=True):
            move = np.array([[1.0, 0, shift], [0, 1, 0]])
            yield cv2.warpAffine(frame, move, frame.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


@dataclass(frozen=True)
class Panning(Tracking):
    """After the frames for learning, the picture slides as if the camera turned toward the target."""

    pan: bool = True

    headline = "final overlap"

    def generate(self) -> dict[str, Clip]:
        return LongOcclusion().generate()

    def cases(self, name: str, item: Clip | Crowd) -> Iterator[Pursuit]:
        for whole in super().cases(name, item):
            case = whole[: N_LEARNED + _PAN_FRAMES]
            if case.size == N_LEARNED + _PAN_FRAMES and np.isfinite(case.boxes).all():
                width = next(case.frames()).shape[1]
                reach = self.pan * np.copysign(_PAN_SHARE * width, width / 2 - case.boxes[-1, 0])
                shifts = np.interp(range(case.size), [N_LEARNED, case.size], [0, reach]).astype(int)
                case = replace(case, boxes=case.boxes + np.outer(shifts, [1, 0, 0, 0]))
                yield _Panned(**vars(case), shifts=tuple(shifts.tolist()))

    def score(self, case: Pursuit, raw: Raw) -> Scores:
        final = final_overlap(case.boxes, raw)
        return {"final overlap": final, "followed": float(final > RECOVERED_OVERLAP)}
