"""One target, followed in one pass from its first box."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np

from skappear.datasets import Clip, Crowd, Footage, make_face_clip, make_moving_target, make_walker
from skappear.geometry import intersection, iou
from skappear.io import read_otb

from .. import _plots
from .._task import MakeMethod, Raw, Run, Scores, Task, mean, tell, timed
from ..methods import ResultFiles

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OVERLAPS = np.linspace(0, 1, 21)
DISTANCES = np.arange(51)
PRECISION_PIXELS = 20

# A person taken from a crowd is followed from when they are this little covered, for so many frames.
_CLEAR_START = 0.2
_FEWEST_FRAMES, _MOST_FRAMES = 30, 150
_FAILED_OVERLAP = 0.3
_PILLAR_COLOUR = (60, 85, 110)


@dataclass(frozen=True)
class Pursuit:
    """One pass after one target. `covered` is the share of each box behind other people."""

    name: str
    footage: Footage
    boxes: np.ndarray
    target: str
    covered: np.ndarray
    pillar: tuple[int, int] | None = None
    texture: int = 0

    @property
    def size(self) -> int:
        return len(self.boxes)

    def __getitem__(self, frames: slice) -> Self:
        return replace(
            self, footage=self.footage[frames], boxes=self.boxes[frames], covered=self.covered[frames]
        )

    def frames(self) -> Iterator[np.ndarray]:
        """Yield the frames, with the pillar painted over its columns."""
        paint = None
        for frame in self.footage:
            if self.pillar:
                left, right = self.pillar
                if paint is None:
                    paint = pillar_paint(right - left, len(frame), self.texture)
                frame[:, left:right] = paint[:, : frame.shape[1] - left]
            yield frame

    @classmethod
    def of_clip(cls, name: str, clip: Clip) -> Self:
        return cls(name, clip.footage, clip.boxes, clip.target, np.zeros(len(clip.boxes)))

    @classmethod
    def of_person(cls, name: str, crowd: Crowd, person: int) -> Self:
        """Return the pursuit of one `person` through all of a crowd's frames."""
        boxes, covered = np.full((len(crowd.footage), 4), np.nan), np.zeros(len(crowd.footage))
        for row in crowd.truth[crowd.truth[:, 1] == person]:
            frame, box = int(row[0]), row[2:6]
            others = crowd.truth[crowd.truth[:, 0] == frame, 2:6]
            # Whoever stands lower in the frame is nearer the camera.
            nearer = others[others[:, 1] + others[:, 3] > box[1] + box[3]]
            boxes[frame], covered[frame] = box, intersection(box, nearer).max(initial=0) / box[2:].prod()
        return cls(name, crowd.footage, boxes, "person", covered)


def pillar_paint(width: int, height: int, texture: int) -> np.ndarray:
    """Return a pillar's pixels. Texture 0 is brown bark; the others vary in colour and grain too."""
    rng = np.random.default_rng(texture)
    colour, (across, down) = (
        (rng.uniform(40, 190, 3), rng.integers(4, 41, 2)) if texture else (_PILLAR_COLOUR, (5, 40))
    )
    shades = cv2.resize(rng.uniform(0.5, 1.3, (height // down + 2, width // across + 2)), (width, height))
    return (shades[..., None] * colour).astype(np.uint8)


@dataclass(frozen=True)
class Tracking(Task[Pursuit]):
    """Success and precision on clips, or on each person of a crowd in turn.

    Parameters
    ----------
    reverse : whether to play each case backwards.
    start : the share of each case to skip, after any reversal.
    """

    reverse: bool = False
    start: float = 0.0

    headline = "AUC"
    takes = (Clip, Crowd)

    def __post_init__(self) -> None:
        if not 0 <= self.start < 1:
            raise ValueError(f"start is a share of each case, from 0 to below 1; got {self.start}.")

    def generate(self) -> dict[str, Clip]:
        return {
            "square": as_clip(make_moving_target(), "object"),
            "face": as_clip(make_face_clip(), "face"),
            "walker": as_clip(make_walker(tree=False), "person"),
            "walker-behind-tree": as_clip(make_walker(), "person"),
        }

    def cases(self, name: str, item: Clip | Crowd) -> Iterator[Pursuit]:
        for case in pursuits(name, item):
            case = case[::-1] if self.reverse else case
            yield from_first_box(case[int(self.start * case.size) :])

    def warm_up(self, make: MakeMethod) -> None:
        if not isinstance(make(), ResultFiles):
            for case in _warm_up_cases():
                self.run(make, case)

    def run(self, make: MakeMethod, case: Pursuit) -> Raw:
        tracker = tell(make(), target=case.target, frame_rate=case.footage.frame_rate)
        if isinstance(tracker, ResultFiles):
            return _read_result(tracker, case)
        frames, seconds = case.frames(), list[float]()
        boxes, visible = [case.boxes[0]], [True]
        tracker.fit(next(frames), tuple(case.boxes[0].tolist()))
        for frame in frames:
            box, is_visible = _interpret(timed(seconds, tracker.update, frame))
            boxes.append(boxes[-1] if box is None else np.array(tuple(box), dtype=float).reshape(4))
            visible.append(is_visible)
        return {"boxes": np.array(boxes), "visible": np.array(visible), "seconds": np.array(seconds)}

    def score(self, case: Pursuit, raw: Raw) -> Scores:
        return {
            "AUC": mean(_success(case, raw)),
            "precision": float(_precision(case, raw)[PRECISION_PIXELS]),
        }

    def summarize(self, runs: Sequence[Run[Pursuit]]) -> Scores:
        targets = sorted({run.case.target for run in runs})
        by_target = {
            f"AUC {target}": mean([run.scores["AUC"] for run in runs if run.case.target == target])
            for target in targets
        }
        return (by_target if len(targets) > 1 else {}) | super().summarize(runs)

    def plot(self, runs: Mapping[str, Sequence[Run[Pursuit]]]) -> Iterable["Figure"]:
        for title, label, x, curve in (
            ("Success", "overlap above", OVERLAPS, _success),
            ("Precision", "centre within, pixels", DISTANCES, _precision),
        ):
            lines = {m: (x, np.mean([curve(run.case, run.raw) for run in runs[m]], axis=0)) for m in runs}
            yield _plots.curves(title, label, "share of frames", lines)

    def picture(self, case: Pursuit, raw: Raw) -> tuple[np.ndarray, str] | None:
        failed = np.flatnonzero(overlaps(case, raw) < _FAILED_OVERLAP)
        if not len(failed):
            return None
        # Early in the longest failure, its cause is still in view.
        longest = max(np.split(failed, np.flatnonzero(np.diff(failed) > 1) + 1), key=len)
        return self._show(case, raw, int(longest[:3][-1]), f"Off target for {len(longest)} frames")

    def _show(self, case: Pursuit, raw: Raw, index: int, event: str) -> tuple[np.ndarray, str]:
        frame = next(case[index : index + 1].frames())
        image = _plots.boxes_on(frame, case.boxes[[index]], raw["boxes"][[index]])
        return image, f"{event}; frame {case.footage.numbers[index] + 1}, with the true box in green."


def as_clip(scene: Any, target: str) -> Clip:
    """Return a generated scene as a data set's entry."""
    return Clip(Footage(scene.frames, scene.frame_rate, range(len(scene.frames))), scene.boxes, target)


@cache
def _warm_up_cases() -> list[Pursuit]:
    """The walker is hidden and found again, so that the code for that runs too."""
    clips = as_clip(make_walker(120, size=(320, 180)), "person"), as_clip(make_face_clip(n_frames=10), "face")
    return [Pursuit.of_clip("", clip) for clip in clips]


def pursuits(name: str, item: Clip | Crowd) -> Iterator[Pursuit]:
    """Yield a clip's target, or each of a crowd's people while they are wholly in the frame."""
    if isinstance(item, Clip):
        yield Pursuit.of_clip(name, item)
        return
    height, width = next(iter(item.footage)).shape[:2]
    for person in np.unique(item.truth[item.truth[:, 6] != 0, 1]).astype(int):
        case = Pursuit.of_person(f"{name}-{person}", item, person)
        inside = intersection(case.boxes, (0, 0, width, height)) > 0.99 * case.boxes[:, 2:].prod(axis=1)
        clear = np.flatnonzero(inside & (case.covered < _CLEAR_START))
        if len(clear) >= _FEWEST_FRAMES:
            yield case[clear[0] : clear[clear < clear[0] + _MOST_FRAMES][-1] + 1]


def from_first_box(case: Pursuit) -> Pursuit:
    """Drop the leading frames in which the target is out of view."""
    in_view = np.flatnonzero(~np.isnan(case.boxes).any(axis=1))
    if not len(in_view):
        raise ValueError(f"{case.name} has no box to start from.")
    return case[in_view[0] :]


def overlaps(case: Pursuit, raw: Raw) -> np.ndarray:
    """Return each frame's IoU: NaN where there is no true box, 0 where the tracker gave none."""
    return np.where(np.isnan(case.boxes).any(axis=1), np.nan, np.nan_to_num(iou(case.boxes, raw["boxes"])))


def _success(case: Pursuit, raw: Raw) -> np.ndarray:
    values = overlaps(case, raw)
    return (np.minimum(values[~np.isnan(values), None], 1) > OVERLAPS).mean(axis=0)


def _precision(case: Pursuit, raw: Raw) -> np.ndarray:
    error = (raw["boxes"] - case.boxes)[~np.isnan(case.boxes).any(axis=1)]
    return (np.hypot(*(error[:, :2] + error[:, 2:] / 2).T)[:, None] <= DISTANCES).mean(axis=0)


def _interpret(answer: Any) -> tuple[Any, bool]:
    """Return the box, if any, and whether the target is seen, from each form that `update` may take."""
    if hasattr(answer, "box"):
        return answer.box, getattr(answer, "status", "visible") == "visible"
    if answer is not None and len(answer) == 2:
        found, box = answer
        return (box if found else None), bool(found)
    return answer, answer is not None


def _read_result(files: ResultFiles, case: Pursuit) -> Raw:
    boxes = read_otb(files.path(case.name))
    if len(boxes) != case.size:
        raise ValueError(f"{files.path(case.name)} has {len(boxes)} boxes for {case.size} frames.")
    return {"boxes": boxes, "visible": ~np.isnan(boxes).any(axis=1)}
