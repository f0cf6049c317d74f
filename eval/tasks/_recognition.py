"""Naming people: from stills and video, under a cover, across a change of person, and among strangers."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from skappear.datasets import make_faces

from .. import _plots
from .._task import MakeMethod, Raw, Run, Scores, Task, mean, timed
from ._classifier import CropClassifier, clips_of
from ._open_set import pooled_by_group
from ._splits import Split, cross_person_splits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_UNTIMED_CALLS, _TIMED_CALLS = 3, 60
_CALIBRATION_BINS = 10
_COVERED_SHARE = 0.3
_CHANGE_WITHIN, _HOLDS_FOR = 15, 10
_MISTAKES_SHOWN = 8


class _OnSplits(Task[Split]):
    """Every raw array has its frames first, so runs are pooled by joining them."""

    takes = (Split,)

    @abstractmethod
    def measure(self, raw: Raw) -> Scores:
        """Return the scores of one run's output, or of several joined."""

    def generate(self) -> dict[str, Split]:
        return cross_person_splits(make_faces(n_people=9, n_frames=40), frontal=False)

    def cases(self, name: str, item: Split) -> list[Split]:
        return [item]

    def score(self, case: Split, raw: Raw) -> Scores:
        return self.measure(raw)

    def summarize(self, runs: Sequence[Run[Split]]) -> Scores:
        return {
            f"{group}: {column}" if group else column: value
            for group, raw in pooled_by_group(runs).items()
            for column, value in self.measure(raw).items()
        }


@dataclass(frozen=True)
class Recognition(_OnSplits):
    """Accuracy with each frame alone and with its clip's past, and the calibration of probabilities."""

    headline = "video %"

    def run(self, make: MakeMethod, case: Split) -> Raw:
        recogniser, tested = CropClassifier(make(), case.generic).enrol(case.enrolled), case.tested
        (still, still_p), (video, video_p) = recogniser.judge(tested.images, None, tested.sequence)
        answer, seconds = recogniser.live(), list[float]()
        for crop in tested.images[: _UNTIMED_CALLS + _TIMED_CALLS]:
            timed(seconds, answer, crop)
        return {
            "truth": tested.subject,
            "still": still,
            "video": video,
            "still_probability": still_p,
            "video_probability": video_p,
            "seconds": np.array(seconds[_UNTIMED_CALLS:]),
        }

    def measure(self, raw: Raw) -> Scores:
        truth, scores = raw["truth"], {}
        people, counts = np.unique(truth, return_counts=True)
        for mode in ("still", "video"):
            scores[f"{mode} %"] = _percent(raw[mode] == truth)
        # Where some people have more frames, always giving one name can score well.
        for mode in ("still", "video") if np.ptp(counts) else ():
            scores[f"{mode} % per person"] = mean([_percent(raw[mode][truth == k] == k) for k in people])
        for mode in ("still", "video") if np.isfinite(raw["still_probability"]).all() else ():
            scores[f"{mode} ECE %"] = 100 * calibration_error(raw[f"{mode}_probability"], raw[mode] == truth)
        return scores

    def plot(self, runs: Mapping[str, Sequence[Run[Split]]]) -> Iterable["Figure"]:
        for method in runs:
            for group, raw in pooled_by_group(runs[method]).items():
                yield _plots.confusion(
                    ", ".join(filter(None, (method, group, "still"))), raw["truth"], raw["still"]
                )

    def picture(self, case: Split, raw: Raw) -> tuple[np.ndarray, str] | None:
        wrong = np.flatnonzero(raw["video"] != raw["truth"])
        if not len(wrong):
            return None
        shown = wrong[np.linspace(0, len(wrong) - 1, min(len(wrong), _MISTAKES_SHOWN)).astype(int)]
        enrolled = [case.enrolled.images[case.enrolled.subject == name] for name in raw["video"][shown]]
        taken_for = [crops[len(crops) // 2] for crops in enrolled]
        image = _plots.grid([list(case.tested.images[shown]), taken_for], _MISTAKES_SHOWN)
        return image, f"Misnamed video frames ({len(wrong)} in all), each above whom it was taken for."


@dataclass(frozen=True)
class CoveredFaces(_OnSplits):
    """Video accuracy when a rectangle covers 30% of the crop in the middle third of each clip.

    Memory of the first third hides most of the harm, so that third is also scored alone, afresh.
    """

    headline = "covered %"

    def run(self, make: MakeMethod, case: Split) -> Raw:
        recogniser, tested = CropClassifier(make(), case.generic).enrol(case.enrolled), case.tested
        rng, covered = np.random.default_rng(0), tested.images.copy()
        middle = np.zeros(len(covered), bool)
        for rows in clips_of(tested.sequence):
            third = slice(rows[0] + len(rows) // 3, rows[0] + 2 * len(rows) // 3)
            cover(covered[third], rng)
            middle[third] = True
        raw = {"truth": tested.subject, "middle": middle}
        for name, images in (("clear", tested.images), ("covered", covered)):
            # A change of id at the middle third starts it afresh.
            whole, thirds = recogniser.judge(images, tested.sequence, 2 * tested.sequence + middle)
            raw |= {name: whole[0], f"{name}_afresh": thirds[0]}
        return raw

    def measure(self, raw: Raw) -> Scores:
        scores: Scores = {}
        for label, key, rows in (("", "", slice(None)), ("middle third ", "_afresh", raw["middle"])):
            clear, covered = (
                _percent((raw[name + key] == raw["truth"])[rows]) for name in ("clear", "covered")
            )
            scores |= {
                f"{label}clear %": clear,
                f"{label}covered %": covered,
                f"{label}loss": clear - covered,
            }
        return scores


@dataclass(frozen=True)
class Changes(_OnSplits):
    """How soon the new name holds, for ten frames running, when test clips are joined with no reset."""

    headline = f"within {_CHANGE_WITHIN} frames %"

    def run(self, make: MakeMethod, case: Split) -> Raw:
        recogniser, tested = CropClassifier(make(), case.generic).enrol(case.enrolled), case.tested
        ((names, _),) = recogniser.judge(tested.images, np.zeros(len(tested.images), int))
        return {"truth": tested.subject, "video": names, "first": np.arange(len(names)) == 0}

    def measure(self, raw: Raw) -> Scores:
        right, delays = raw["video"] == raw["truth"], []
        for rows in clips_of(raw["truth"]):
            if not raw["first"][rows[0]]:
                holds = np.convolve(right[rows], np.ones(_HOLDS_FOR, int), "valid") == _HOLDS_FOR
                delays.append(holds.argmax() + 1 if holds.any() else np.inf)
        return {
            self.headline: _percent(np.array(delays) <= _CHANGE_WITHIN),
            "median frames": float(np.median(delays)) if delays else np.nan,
            "video %": _percent(right),
        }


@dataclass(frozen=True)
class Strangers(_OnSplits):
    """Names given through ``stream()``, with each half of the people enrolled, and with each person alone."""

    headline = "named rightly %"

    def run(self, make: MakeMethod, case: Split) -> Raw:
        recogniser, tested = CropClassifier(make(), case.generic), case.tested
        if not hasattr(recogniser.classifier, "stream"):
            raise TypeError("Strangers are scored through stream(), which this method lacks.")
        people = np.unique(case.enrolled.subject)
        halves, answers = np.array_split(people, 2), []
        for index, gallery in enumerate([*halves, *people[:, None]]):
            recogniser.enrol(case.enrolled[np.isin(case.enrolled.subject, gallery)])
            for rows in clips_of(tested.sequence):
                answer, truth = recogniser.live(), tested.subject[rows[0]]
                for identity in map(answer, tested.images[rows]):
                    named = identity.status == "known"
                    answers.append((index >= 2, truth in gallery, named, named and identity.label == truth))
        return dict(zip(("alone", "enrolled", "named", "right"), np.array(answers).T, strict=True))

    def measure(self, raw: Raw) -> Scores:
        scores = {}
        for label, rows in (("", ~raw["alone"]), ("alone: ", raw["alone"])):
            scores[f"{label}strangers named %"] = _percent(raw["named"][rows & ~raw["enrolled"]])
            scores[f"{label}named rightly %"] = _percent(raw["right"][rows & raw["enrolled"]])
        return scores


def cover(images: np.ndarray, rng: np.random.Generator) -> None:
    """Paint one textured rectangle, of random shape and place, on all of `images`."""
    height, width = images.shape[1:3]
    across = round(width * rng.uniform(0.4, 0.75))
    down = round(_COVERED_SHARE * height * width / across)
    left, top = rng.integers(width - across + 1), rng.integers(height - down + 1)
    texture = cv2.resize(rng.uniform(0, 255, (down // 4 + 2, across // 4 + 2)), (across, down))
    images[:, top : top + down, left : left + across] = texture if images.ndim == 3 else texture[..., None]


def calibration_error(probability: np.ndarray, right: np.ndarray) -> float:
    """Return the expected gap between stated probability and accuracy, over ten equal bins."""
    bins = np.minimum(probability * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, probability - right)).sum() / len(right))


def _percent(flags: np.ndarray) -> float:
    return 100 * mean(flags)
