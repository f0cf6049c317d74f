"""Everyone in a scene at once, scored by TrackEval."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.ndimage import uniform_filter1d

from skappear import Tracks
from skappear.datasets import Crowd, Footage, Scene, make_crossing
from skappear.geometry import iou
from skappear.io import read_mot

from .. import _plots
from .._optional import require
from .._task import MakeMethod, Raw, Run, Scores, Task, mean, means_by, tell, timed
from ..methods import ResultFiles
from ._folds import hold_out
from ._refining import as_track, located_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MATCH_OVERLAP = 0.5
_STRETCH = 15
_MOT_CLASSES = range(1, 14)
_INSTALL = 'pip install "skappear[mot]"'


@dataclass(frozen=True)
class Gathering:
    """A crowd under its name."""

    name: str
    crowd: Crowd

    @property
    def fold(self) -> int | None:
        return self.crowd.fold

    @property
    def set_name(self) -> str:
        return self.crowd.set_name

    @property
    def size(self) -> int:
        return len(self.crowd.truth)


@dataclass(frozen=True)
class ManyPeople(Task[Gathering]):
    """HOTA, IDF1, MOTA and identity switches of the visible tracks, as reported at the time.

    Parameters
    ----------
    detect_every : detections are given on every so many frames, and None on the others.
    out_of_fold : whether default `association` weights give way to those fitted without the case's fold.
    refine : whether to score the results of `Tracks.refine` instead, with its interpolated boxes.
    """

    detect_every: int = 1
    out_of_fold: bool = True
    refine: bool = False

    headline = "HOTA"
    takes = (Crowd,)

    def __post_init__(self) -> None:
        require("trackeval", _INSTALL)
        if self.detect_every < 1:
            raise ValueError(f"detect_every is 1 or more; got {self.detect_every}.")

    def generate(self) -> dict[str, Crowd]:
        return {
            "crossing": as_crowd(make_crossing()),
            "turning-back": as_crowd(make_crossing(turn_back=True)),
        }

    def cases(self, name: str, item: Crowd) -> list[Gathering]:
        return [Gathering(name, item)]

    def warm_up(self, make: MakeMethod) -> None:
        if isinstance(method := make(), ResultFiles):
            return
        # Given detections, a camera that pans and a method's own detector each compile code of their own.
        scene = make_crossing(2, 60)
        panned = np.array(
            [np.roll(frame, 3 * index, axis=1) for index, frame in enumerate(scene.frames[:10])]
        )
        crowds = [
            as_crowd(scene),
            replace(as_crowd(scene), footage=Footage.of_array(panned, scene.frame_rate)),
        ]
        if getattr(method, "detector", None) is not None:
            crowds.append(replace(crowds[0], detections=None))
        for crowd in crowds:
            self.run(make, Gathering("", crowd))

    def run(self, make: MakeMethod, case: Gathering) -> Raw:
        footage, detections = case.crowd.footage, case.crowd.detections
        tracker = tell(make(), target="person", frame_rate=footage.frame_rate)
        fold = case.fold if self.out_of_fold else None
        if isinstance(tracker, ResultFiles):
            rows = read_mot(tracker.path(case.name))[:, :6]
            if self.refine:
                rows = located_rows(Tracks.from_rows(rows, footage.frame_rate).refine(fold=fold))
            return {"tracks": rows}
        raw = hold_out(tracker, case.fold, self.out_of_fold)
        results, seconds = [], list[float]()
        for index, frame in enumerate(footage):
            given = detections[index].copy() if detections and index % self.detect_every == 0 else None
            tracks = timed(seconds, tracker.update, frame, given)
            results.append(
                [as_track(t, t.id, t.box, getattr(t, "status", "visible") == "visible") for t in tracks]
            )
        found = Tracks.collect(results, footage.frame_rate)
        rows = located_rows(found.refine(fold=fold) if self.refine else found)
        return raw | {"tracks": rows, "seconds": np.array(seconds)}

    def score(self, case: Gathering, raw: Raw) -> Scores:
        data = _prepare(case, raw["tracks"])
        return _SequenceScores([metric.eval_sequence(data) for metric in _metrics()])

    def summarize(self, runs: Sequence[Run[Gathering]]) -> Scores:
        """Return the mean over sequences, and beside it the scores of their pooled counts."""
        counts = zip(*(cast(_SequenceScores, run.scores).counts for run in runs), strict=True)
        pooled = _SequenceScores(
            [
                metric.combine_sequences(dict(enumerate(c)))
                for metric, c in zip(_metrics(), counts, strict=True)
            ]
        )
        return (
            super().summarize(runs)
            | {"switches": pooled["switches"]}
            | {f"pooled {column}": pooled[column] for column in ("HOTA", "IDF1", "MOTA")}
            | means_by("set_name", runs, "HOTA")
        )

    def plot(self, runs: Mapping[str, Sequence[Run[Gathering]]]) -> Iterable["Figure"]:
        points = {
            m: tuple(mean([r.scores[name] for r in runs[m]]) for name in ("DetA", "AssA")) for m in runs
        }
        yield _plots.points("The two halves of HOTA", "detection (DetA)", "association (AssA)", points)

    def key_frames(self, case: Gathering, raws: Mapping[str, Raw]) -> "Figure":
        answers = {method: _by_frame(case, raw["tracks"]) for method, raw in raws.items()}
        return _plots.key_frames(case.name, case.crowd.footage, _true_boxes(case), answers)

    def picture(self, case: Gathering, raw: Raw) -> tuple[np.ndarray, str] | None:
        frames = list(zip(_true_boxes(case), _by_frame(case, raw["tracks"]), strict=True))
        mistakes = [_count_unmatched(truth, tracks) for truth, tracks in frames]
        if not any(mistakes):
            return None
        # Within a bad stretch: the worst single frame is often the first, before tracks are confirmed.
        index = int(np.argmax(mistakes * uniform_filter1d(mistakes, _STRETCH, output=float, mode="constant")))
        image = _plots.boxes_on(next(iter(case.crowd.footage[index:])), *frames[index])
        return image, f"{mistakes[index]} missed or false boxes in frame {index + 1}; true ones are green."


class _SequenceScores(dict[str, float]):
    """The table's columns. They keep the `counts` of each of TrackEval's metrics, which pooling needs."""

    def __init__(self, counts: list[dict[str, Any]]) -> None:
        self.counts = hota, clear, identity = counts
        super().__init__(
            HOTA=100 * mean(hota["HOTA"]),
            IDF1=100 * float(identity["IDF1"]),
            MOTA=100 * float(clear["MOTA"]),
            switches=int(clear["IDSW"]),
            DetA=100 * mean(hota["DetA"]),
            AssA=100 * mean(hota["AssA"]),
        )


def _metrics() -> list[Any]:
    metrics = require("trackeval", _INSTALL).metrics
    return [metrics.HOTA(), metrics.CLEAR({"PRINT_CONFIG": False}), metrics.Identity({"PRINT_CONFIG": False})]


def as_crowd(scene: Scene) -> Crowd:
    rows = [
        (frame, person, *scene.boxes[frame, person], 1)
        for frame, person in np.ndindex(scene.visibility.shape)
    ]
    return Crowd(Footage.of_array(scene.frames, scene.frame_rate), np.array(rows), scene.detections)


def _prepare(case: Gathering, tracks: np.ndarray) -> dict[str, Any]:
    """Return the sequence as TrackEval preprocesses it, which it does only from files."""
    truth = case.crowd.truth
    # From MOT16 on the eighth column is a class, and tracks on distractors are removed.
    has_classes = truth.shape[1] > 7 and np.isin(truth[:, 7], _MOT_CLASSES).all()
    benchmark = "MOT15" if not has_classes else "MOT20" if case.name.startswith("MOT20") else "MOT17"
    with tempfile.TemporaryDirectory() as folder:
        _write(Path(folder, "truth.txt"), truth, truth[:, 6], truth[:, 7] if has_classes else 1)
        _write(Path(folder, "tracks.txt"), tracks, 1, 1)
        dataset = require("trackeval", _INSTALL).datasets.MotChallenge2DBox(
            {
                "BENCHMARK": benchmark,
                "GT_FOLDER": folder,
                "GT_LOC_FORMAT": "{gt_folder}/truth.txt",
                "TRACKERS_FOLDER": folder,
                "TRACKERS_TO_EVAL": [""],
                "TRACKER_SUB_FOLDER": "",
                "SEQ_INFO": {"tracks": len(case.crowd.footage)},
                "SKIP_SPLIT_FOL": True,
                "PRINT_CONFIG": False,
            }
        )
        return dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("", "tracks"), "pedestrian")


def _write(path: Path, rows: np.ndarray, *columns: np.ndarray | int) -> None:
    # TrackEval allocates a table as long as the largest id, and mistakes negative ones.
    ids = np.unique(rows[:, 1], return_inverse=True)[1]
    table = np.column_stack(np.broadcast_arrays(rows[:, 0] + 1, ids, *rows[:, 2:6].T, *columns))
    np.savetxt(path, table, fmt="%.10g", delimiter=",")


def _true_boxes(case: Gathering) -> list[np.ndarray]:
    return _by_frame(case, case.crowd.truth[case.crowd.truth[:, 6] != 0])


def _by_frame(case: Gathering, rows: np.ndarray) -> list[np.ndarray]:
    return [rows[rows[:, 0] == frame, 2:6] for frame in range(len(case.crowd.footage))]


def _count_unmatched(truth: np.ndarray, tracks: np.ndarray) -> int:
    matches = iou(truth[:, None], tracks) >= _MATCH_OVERLAP
    return int((~matches.any(axis=0)).sum() + (~matches.any(axis=1)).sum())
