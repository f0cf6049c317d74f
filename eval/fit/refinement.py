"""Fit the settings of `Tracks.refine`, and report what it gains out of fold.

    python -m skappear.eval.fit.refinement --cache FOLDER

Each fold's settings are fitted on the other folds' sequences, and the default on all of them. The trackers'
results are kept in the cache, so delete it when they change.
"""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Memory
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from skappear import CFDynamicsIdentifier, ManifoldTracker, MultiTargetTracker, Tracks, analysis
from skappear.analysis._joining import candidates, find_ends, pair_features
from skappear.datasets import load_mot, load_otb
from skappear.geometry import iou

from .. import isolated
from ..methods import DetectionLinker
from ..tasks import Gathering, ManyPeople, Pursuit, Tracking
from ..tasks._folds import hold_out
from ..tasks._refining import located_rows

SETTINGS_FILE = Path(analysis.__file__).with_name("refinement.json")
Grid = dict[str, tuple[float, ...]]
GRID: Grid = {
    "max_gap": (3.0, 2.0, 5.0),
    "gap_odds": (-3.0, -1.0, -2.0, -4.0),
    "centre_smoothing": (0.1, 0.05, 0.2),
    "size_smoothing": (0.2, 0.1, 0.4, 0.8),
    "max_shift": (0.05, 0.0125, 0.025, 0.1),
    "min_confidence": (0.5, 0.4, 0.3, 0.2),
    "min_length": (0.3, 0.15, 0.5),
}
JOIN_GRID: Grid = {"join_odds": (0.0, 1.0, -1.0), "declined_odds": (2.0, 0.0, 1.0, 3.0)}
NO_JOINS = {"join_odds": math.inf, "declined_odds": 0}
# A tracker that forgets at once breaks its tracks at every occlusion, which gives many joins to learn from.
FORGETFUL = {"lost_after": 0.0, "memory": 0.2}
DETECTIONS = {"pixels": None, "given": "det_yolov8n.txt"}

_MATCH_OVERLAP = 0.5
_CF_SECONDS = 1.6
_SHORTEST_GAP_SECONDS = 0.3


@dataclass
class Result:
    """One tracker's results on one case. `kind` names the row of the report."""

    kind: str
    case: Any
    tracks: Tracks
    _scores: dict[int, float] = field(default_factory=dict)

    def score(self, settings: dict[str, Any] | None) -> float:
        """Return HOTA or success AUC, in points, after refinement with `settings` if there are any."""
        tracks = self.tracks if settings is None else self.tracks.refine(**settings)
        if isinstance(self.case, Pursuit):
            raw = {"boxes": tracks.box, "visible": tracks.status == "visible"}
            return 100 * Tracking().score(self.case, raw)["AUC"]
        # TrackEval is slow, and many settings give the same rows.
        if (key := hash((rows := located_rows(tracks)).tobytes())) not in self._scores:
            self._scores[key] = ManyPeople().score(self.case, {"tracks": rows})["HOTA"]
        return self._scores[key]


def _bytetrack() -> DetectionLinker:
    return DetectionLinker("ByteTrackTracker")


def follow_one(case: Pursuit) -> Tracks:
    rate, frames = case.footage.frame_rate, case.frames()
    tracker = ManifoldTracker(case.target, frame_rate=rate, random_state=0)
    hold_out(tracker, case.fold, True)
    first = tracker.fit(next(frames), tuple(case.boxes[0].tolist())).track_
    return Tracks.collect([first, *map(tracker.update, frames)], rate)


def follow_all(case: Gathering, parameters: dict[str, float]) -> Tracks:
    footage, detections = case.crowd.footage, case.crowd.detections
    tracker = MultiTargetTracker(detector="people", frame_rate=footage.frame_rate).set_params(**parameters)
    hold_out(tracker, case.fold, True)
    results = map(tracker.update, footage, detections) if detections else map(tracker.update, footage)
    return Tracks.collect(results, footage.frame_rate)


def gather(cache: Path | None) -> Iterator[Result]:
    @Memory(cache, verbose=0).cache(ignore=["arguments"])
    def follow(kind: str, name: str, arguments: tuple[Any, ...]) -> Any:
        return isolated(*arguments)

    for source, detections in DETECTIONS.items():
        for crowd in ManyPeople().all_cases(load_mot(sets=["mot", "mot-wide"], detections=detections)):
            for kind, parameters in ((source, {}), (f"{source}, forgetful", FORGETFUL)):
                yield Result(kind, crowd, follow(kind, crowd.name, (follow_all, crowd, parameters)))
            # MOTChallenge text has no status, signatures or tentative boxes.
            if detections is None:
                rows = located_rows(follow(source, crowd.name, (follow_all, crowd, {})))
            else:
                rows = follow("ByteTrack", crowd.name, (ManyPeople().run, _bytetrack, crowd))["tracks"]
            kind = "ByteTrack, as text" if detections else "pixels, as text"
            yield Result(kind, crowd, Tracks.from_rows(rows, crowd.crowd.footage.frame_rate))
    for clip in Tracking().all_cases(load_otb(sets=["sot", "sot-wide"])):
        yield Result("one target", clip, follow("one target", clip.name, (follow_one, clip)))


def true_ids(result: Result) -> np.ndarray:
    """Return the person whom each visible row shows, or -1."""
    tracks, truth = result.tracks, result.case.crowd.truth
    people = np.full(len(tracks), -1)
    for frame in np.unique(tracks.frame):
        rows = np.flatnonzero((tracks.frame == frame) & (tracks.status == "visible"))
        true = truth[truth[:, 0] == frame]
        overlap = iou(tracks.box[rows, None], true[:, 2:6])
        found, person = linear_sum_assignment(overlap, maximize=True)
        is_match = overlap[found, person] >= _MATCH_OVERLAP
        people[rows[found[is_match]]] = true[person[is_match], 1]
    return people


def join_samples(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """Return the features of every possible join, and whether both tracks mostly show one person."""
    tracks, people = result.tracks, true_ids(result)
    heads, tails = find_ends(tracks)
    shown = [people[(tracks.id == id) & (people >= 0)] for id in heads.id]
    person = np.array([np.bincount(each).argmax() if len(each) else -1 for each in shown])
    before, after = candidates(heads, tails, np.arange(len(person)))
    is_same = (person[before] == person[after]) & (person[before] >= 0)
    return pair_features(heads, tails, before, after, tracks.signatures), is_same


def logistic_weights(features: np.ndarray, is_same: np.ndarray) -> list[float]:
    scaler = StandardScaler().fit(features)
    model = LogisticRegression().fit(scaler.transform(features), is_same)
    weights = model.coef_[0] / scaler.scale_
    return np.round([*weights, model.intercept_[0] - weights @ scaler.mean_], 3).tolist()


def objective(results: Sequence[Result], settings: dict[str, Any]) -> float:
    """Return the mean over the kinds of result of their mean score."""
    kinds = {result.kind for result in results}
    return float(np.mean([np.mean([r.score(settings) for r in results if r.kind == kind]) for kind in kinds]))


def search(results: Sequence[Result], settings: dict[str, Any], grid: Grid) -> dict[str, Any]:
    """Start at the first value of each setting in `grid`, and choose each one's best in turn."""
    settings = settings | {name: values[0] for name, values in grid.items()}
    for name, values in grid.items():
        settings = max((settings | {name: value} for value in values), key=partial(objective, results))
    return settings


def fit(results: Sequence[Result], samples: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[str, Any]:
    features, is_same = map(np.concatenate, zip(*samples, strict=True))
    has_signatures = ~np.isnan(features[:, -1])
    weights = {
        "motion_weights": logistic_weights(features[:, :-1], is_same),
        "appearance_weights": logistic_weights(features[has_signatures], is_same[has_signatures]),
    }
    settings = search(
        [result for result in results if "forgetful" not in result.kind], NO_JOINS | weights, GRID
    )
    return search([result for result in results if isinstance(result.case, Gathering)], settings, JOIN_GRID)


def gap_overlaps(result: Result, settings: dict[str, Any]) -> Iterator[np.ndarray]:
    """Yield, for each long gap in one person's track, the IoU of each row as refined, and by CF."""
    tracks, truth, people = result.tracks, result.case.crowd.truth, true_ids(result)
    refined, context = tracks.refine(**settings | NO_JOINS), round(_CF_SECONDS * tracks.frame_rate)
    for id in np.unique(refined.id):
        rows = np.flatnonzero((tracks.id == id) & (tracks.status == "visible"))
        frames, boxes, own = tracks.frame[rows], tracks.box[rows], refined[refined.id == id]
        for at in np.flatnonzero(np.diff(frames) > _SHORTEST_GAP_SECONDS * tracks.frame_rate):
            last, following = frames[at : at + 2]
            true = truth[(truth[:, 1] == people[rows[at]]) & (truth[:, 0] > last) & (truth[:, 0] < following)]
            true = true[np.argsort(true[:, 0])]
            true = true[np.isin(true[:, 0], own.frame[own.status == "occluded"])]
            if not len(true) or people[rows[at]] != people[rows[at + 1]]:
                continue
            line = own.box[np.isin(own.frame, true[:, 0])]
            near, origin = (frames > last - context) & (frames < following + context), last - context
            record = np.full((following + context - origin, 2), np.nan)
            record[frames[near] - origin] = boxes[near, :2] + boxes[near, 2:] / 2
            model = CFDynamicsIdentifier(degree=1, method="parametric", window=len(record)).fit(record)
            cf = np.hstack([model.predict(true[:, 0] - origin) - line[:, 2:] / 2, line[:, 2:]])
            yield iou(np.array([line, cf]), true[:, 2:6]).T


def report(results: Sequence[Result], fits: dict[str, dict[str, Any]]) -> None:
    def held_out(result: Result) -> dict[str, Any]:
        return fits[f"fold-{result.case.fold}"]

    print(f"{'Out of fold':20}{'Causal':>9}{'Refined':>9}{'No joins':>9}{'By motion':>10}{'Worst gain':>11}")
    for kind in dict.fromkeys(result.kind for result in results):
        scores = []
        for result in (each for each in results if each.kind == kind):
            own = held_out(result)
            *motion, intercept = own["motion_weights"]
            ablations = own | NO_JOINS, own | {"appearance_weights": [*motion, 0, intercept]}
            scores.append([result.score(settings) for settings in (None, own, *ablations)])
        means, worst = np.mean(scores, axis=0), min(refined - causal for causal, refined, *_ in scores)
        print(f"{kind:20}" + "".join(f"{value:9.2f}" for value in means) + f"{worst:12.2f}")
    usual = [result for result in results if result.kind in DETECTIONS]
    gaps = [gap for result in usual for gap in gap_overlaps(result, held_out(result))]
    line, cf = np.concatenate(gaps).mean(axis=0)
    print(f"Mean IoU in {len(gaps)} gaps: straight line {line:.3f}, CF {cf:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cache", type=Path, help="keep the trackers' results in this folder")
    parser.add_argument("--output", type=Path, default=SETTINGS_FILE, help="default: the package's own file")
    arguments = parser.parse_args()

    results = list(gather(arguments.cache))
    samples = [(r.case.fold, join_samples(r)) for r in results if isinstance(r.case, Gathering)]
    fits = {}
    for fold in ("none", *sorted({result.case.fold for result in results})):
        training = [result for result in results if result.case.fold != fold]
        name = "default" if fold == "none" else f"fold-{fold}"
        fits[name] = fit(training, [sample for own, sample in samples if own != fold])
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(settings)}" for name, settings in fits.items())
    arguments.output.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
    report(results, fits)


if __name__ == "__main__":
    main()
