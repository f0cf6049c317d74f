"""One target, followed in one pass from its first box."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from skappear import Tracks
from skappear.datasets import Clip, Crowd, make_face_clip, make_moving_target, make_walker
from skappear.geometry import iou
from skappear.io import read_otb
from skappear.tracking import OVERLAPS, success_curve

from .. import _plots
from .._task import MakeMethod, Raw, Run, Scores, Task, mean, means_by, tell, timed
from ..methods import ResultFiles
from ._folds import hold_out
from ._pursuits import Pursuit, as_clip, from_first_box, pursuits
from ._refining import as_track

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DISTANCES = np.arange(51)
PRECISION_PIXELS = 20

_FAILED_OVERLAP = 0.3
_PROGRESS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Tracking(Task[Pursuit]):
    """Success and precision on clips, or on each person of a crowd in turn.

    Parameters
    ----------
    reverse : whether to play each case backwards.
    start : the share of each case to skip, after any reversal.
    out_of_fold : whether default `association` weights give way to those fitted without the case's fold.
    refine : whether to score the results of `Tracks.refine` instead.
    """

    reverse: bool = False
    start: float = 0.0
    out_of_fold: bool = field(default=True, kw_only=True)
    refine: bool = field(default=False, kw_only=True)

    headline = "AUC"
    takes: ClassVar[tuple[type, ...]] = (Clip, Crowd)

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
            return self._refined(case, _read_result(tracker, case), [None] * case.size)
        raw = hold_out(tracker, case.fold, self.out_of_fold)
        frames, seconds = case.frames(), list[float]()
        boxes, visible = [case.boxes[0]], [True]
        tracker.fit(next(frames), tuple(case.boxes[0].tolist()))
        answers = [getattr(tracker, "track_", None)]
        for frame in frames:
            answers.append(timed(seconds, tracker.update, frame))
            box, is_visible = _interpret(answers[-1])
            boxes.append(boxes[-1] if box is None else np.array(tuple(box), dtype=float).reshape(4))
            visible.append(is_visible)
        raw |= {"boxes": np.array(boxes), "visible": np.array(visible), "seconds": np.array(seconds)}
        return self._refined(case, raw, answers)

    def _refined(self, case: Pursuit, raw: Raw, answers: list[Any]) -> Raw:
        if not (self.refine and raw["visible"].any()):
            return raw
        results = map(as_track, answers, [1] * case.size, raw["boxes"], raw["visible"])
        tracks = Tracks.collect(results, case.footage.frame_rate)
        tracks = tracks.refine(fold=case.fold if self.out_of_fold else None)
        return raw | {"boxes": tracks.box.astype(float), "visible": tracks.status == "visible"}

    def score(self, case: Pursuit, raw: Raw) -> Scores:
        return {
            "AUC": mean(_success(case, raw)),
            "precision": float(_precision(case, raw)[PRECISION_PIXELS]),
            "called hidden %": 100 * mean(~raw["visible"][~np.isnan(case.boxes).any(axis=1)]),
        }

    def summarize(self, runs: Sequence[Run[Pursuit]]) -> Scores:
        by_set = means_by("set_name", runs, "AUC", "called hidden %")
        return super().summarize(runs) | (by_set or means_by("target", runs, "AUC"))

    def plot(self, runs: Mapping[str, Sequence[Run[Pursuit]]]) -> Iterable["Figure"]:
        for title, label, x, curve in (
            ("Success", "overlap above", OVERLAPS, _success),
            ("Precision", "centre within, pixels", DISTANCES, _precision),
        ):
            lines = {m: (x, np.mean([curve(run.case, run.raw) for run in runs[m]], axis=0)) for m in runs}
            yield _plots.curves(title, label, "share of frames", lines)
        lines = {m: (_PROGRESS, np.mean([_overlap_over_time(run) for run in runs[m]], axis=0)) for m in runs}
        yield _plots.curves("Overlap over time", "share of the case", "mean overlap", lines)

    def key_frames(self, case: Pursuit, raws: Mapping[str, Raw]) -> "Figure":
        truth = [box[np.isfinite(box).all(axis=1)] for box in case.boxes[:, None]]
        answers = {method: list(raw["boxes"][:, None]) for method, raw in raws.items()}
        return _plots.key_frames(case.name, case.frames(), truth, answers)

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


@cache
def _warm_up_cases() -> list[Pursuit]:
    """The walker is hidden and found again, and the face is filmed in a pan, so that all the code runs."""
    face = make_face_clip(n_frames=10)
    for index, frame in enumerate(face.frames):
        frame[:] = np.roll(frame, 3 * index, axis=1)
    clips = as_clip(make_walker(120, size=(320, 180)), "person"), as_clip(face, "face")
    return [Pursuit.of_clip("", clip) for clip in clips]


def overlaps(case: Pursuit, raw: Raw) -> np.ndarray:
    """Return each frame's IoU: NaN where there is no true box, 0 where the tracker gave none."""
    return np.where(np.isnan(case.boxes).any(axis=1), np.nan, np.nan_to_num(iou(case.boxes, raw["boxes"])))


def _overlap_over_time(run: Run[Pursuit]) -> np.ndarray:
    values = overlaps(run.case, run.raw)
    known = ~np.isnan(values)
    return np.interp(_PROGRESS, np.linspace(0, 1, len(values))[known], values[known])


def _success(case: Pursuit, raw: Raw) -> np.ndarray:
    return success_curve(overlaps(case, raw))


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
