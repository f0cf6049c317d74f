"""Lee and Kriegman's experiments: figures 3, 4, 7 and 8, and table 1."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from sklearn.pipeline import make_pipeline

from skappear import AppearanceFeatures, ManifoldTracker
from skappear.datasets import Clip, make_face_clip, make_faces
from skappear.tracking import ManifoldAppearance

from .._results import Row
from ..methods import Eigenfaces, Fisherfaces, NearestPerson, manifold_recognizer
from ..tasks import Recognition, Split, Tracking, cross_person_splits
from ..tasks._classifier import clips_of
from ..tasks._pursuits import as_clip
from ..tasks._recognition import cover
from ._experiment import Claim, Experiment, Section, comparison, scores_of
from ._lk_learning import learning_sections

_ONLINE, _OFFLINE = "manifold, online learning", "manifold, off-line learning"
# Accuracy without occlusion and with it, as table 1 prints them.
_TABLE_1 = {
    _ONLINE: (95.6, 94.0),
    _OFFLINE: (97.2, 92.9),
    "Eigenfaces": (69.3, 53.7),
    "Fisherfaces": (74.5, 65.4),
    "nearest neighbour": (81.6, 76.3),
}
_COMPARABLE = 3.0  # points of accuracy; the paper's two kinds of learning are within 1.6
_PRECISE = 0.5  # the success AUC, which is about the mean overlap
_OCCLUDED_CLIPS = ("FaceOcc", "folder")  # parts of names


class LKExperiment(Experiment):
    """The experiments of Lee and Kriegman, with the parameters of `Experiment`.

    Splits of labelled crops serve figures 3 and 4 and table 1, and clips of faces figures 7 and 8.

    References
    ----------
    Lee and Kriegman, "Online Learning of Probabilistic Appearance Manifolds for Video-based Recognition and
    Tracking", CVPR 2005.
    """

    title = "Online learning of probabilistic appearance manifolds"
    reference = "After K.-C. Lee and D. Kriegman, CVPR 2005."
    takes = (Split, Clip)

    def sections(self) -> Iterator[Section]:
        # The paper enrols from a whole video.
        splits = self._data("Learning and recognition", Split, keep=lambda split: split.group != "frontal")
        splits = splits or cross_person_splits(make_faces(n_people=12, n_frames=60), frontal=False)
        yield from learning_sections(list(splits.values()))
        yield self._table_1(splits)
        clips = self._data("Tracking", Clip, keep=lambda clip: clip.target == "face")
        yield from self._tracking(clips or _generated_clips())

    def _table_1(self, splits: Mapping[str, Split]) -> Section:
        pixels = AppearanceFeatures("pixels-1")
        methods = {
            _ONLINE: manifold_recognizer("pixels-1", prior="face", scoring="distance"),
            _OFFLINE: manifold_recognizer("pixels-1", prior=None, learning="batch", scoring="distance"),
            "Eigenfaces": make_pipeline(pixels, Eigenfaces()),
            "Fisherfaces": make_pipeline(pixels, Fisherfaces()),
            "nearest neighbour": make_pipeline(pixels, NearestPerson()),
            "not in the paper: our recogniser, on texture": manifold_recognizer(prior="face"),
            "not in the paper: nearest neighbour, on texture": make_pipeline(
                AppearanceFeatures(), NearestPerson()
            ),
        }
        covered = {name: _occluded(split) for name, split in splits.items()}
        table: dict[str, Row] = {method: {"method": method} for method in methods}
        claims, baselines = [], list(_TABLE_1)[2:]
        for column, (condition, data) in enumerate({"clear": splits, "occluded": covered}.items()):
            results = self._evaluate(Recognition(), data, methods)
            video, still = ({m: scores_of(results, m, s) for m in methods} for s in ("video %", "still %"))
            for method, row in table.items():
                row[f"{condition}: each frame alone %"] = float(still[method].mean())
                row[f"{condition}: with its past %"] = float(video[method].mean())
                row[f"{condition}: the paper's %"] = _TABLE_1.get(method, (None, None))[column]
            claim = f"Online learning is comparable with off-line learning ({condition})."
            claims.append(Claim.beats(claim, results, _ONLINE, _OFFLINE, "video %", level=-_COMPARABLE))
            for how, ours, theirs in (
                ("with its past, against each frame alone, as in the paper", video, still),
                ("when all use the past", video, video),
                ("when all judge each frame alone", still, still),
            ):
                best = max(baselines, key=lambda method: theirs[method].mean())
                claim = f"The manifold outperforms the standard methods {how} ({condition})."
                claims.append(Claim.exceeds(claim, f"Points above {best}", ours[_ONLINE] - theirs[best]))
        text = (
            "The share of test frames named rightly. The paper's five methods all see its 19x19 pixels, and "
            "the manifolds score by distance. The paper lets only manifolds use a video's earlier frames; "
            "here the others are also given their running mean evidence. In occluded videos a rectangle "
            "covers 30% of the face for the first half of each clip. Pointing'04, if that is the data, is "
            "stills on a grid of angles, so its order of poses is not real head motion."
        )
        return Section("Table 1: recognition", text, claims, list(table.values()))

    def _tracking(self, clips: Mapping[str, Clip]) -> Iterator[Section]:
        def tracker(frozen: bool = False) -> ManifoldTracker:
            appearance = ManifoldAppearance(criterion="distance", frozen=frozen, memory=None)
            return ManifoldTracker(configuration="lk", appearance=appearance)

        ours, others = "online manifold", ("two-frame tracking", "Eigen-tracking")
        methods = {
            ours: tracker(),
            others[0]: ManifoldTracker(configuration="lk-two-frame"),
            others[1]: tracker(frozen=True),
            "not in the paper: with forgetting and likelihood": ManifoldTracker(configuration="lk"),
        }
        task, results = Tracking(), self._evaluate(Tracking(), clips, methods, sampled=True)
        runs = {(run.case.name, run.method): run for run in reversed(results.runs)}
        names, auc = sorted({name for name, _ in runs}), scores_of(results, ours, "AUC")
        occluded = np.array([any(part in name for part in _OCCLUDED_CLIPS) for name in names])

        def key_frames(among: np.ndarray, *shown: str) -> list:
            name = names[np.flatnonzero(among)[np.argsort(auc[among])[among.sum() // 2]]]
            return [task.key_frames(runs[name, ours].case, {m: runs[name, m].raw for m in shown})]

        kinds = {"changes of pose and scale": ~occluded, "partial occlusion": occluded}
        yield Section(
            "Figure 7: tracking",
            "The algorithm of figure 5: the sampled window nearest the last pose's subspace is learned, and "
            "nothing is forgotten. The median clip of each kind is shown, with true boxes in green.",
            [
                Claim.exceeds(f"Tracking is precise under {kind}.", "Success AUC", auc[among], _PRECISE)
                for kind, among in kinds.items()
            ],
            figures=[figure for among in kinds.values() if among.any() for figure in key_frames(among, ours)],
        )
        yield Section(
            "Figure 8: three trackers",
            "The same search with the last frame as its model, and with the generic manifold never updated. "
            "The online tracker's median clip is shown.",
            [Claim.beats(f"It outperforms {m}.", results, ours, m, "AUC") for m in others],
            comparison(results, "AUC", "precision"),
            key_frames(np.ones(len(names), bool), ours, *others),
        )


def _occluded(split: Split) -> Split:
    """Cover the start of each test clip: later, a method that remembers would hardly notice."""
    rng, images = np.random.default_rng(0), split.tested.images.copy()
    for rows in clips_of(split.tested.sequence):
        cover(images[rows[0] : rows[len(rows) // 2]], rng)
    return replace(split, tested=replace(split.tested, images=images))


def _generated_clips() -> dict[str, Clip]:
    """Four people turn their heads, and four more raise a black folder to their nose and lower it."""
    clips = {}
    for person in range(8):
        scene, has_folder = make_face_clip(person, 100), person >= 4
        heights = 0.4 * np.sin(np.linspace(-np.pi / 2, 3 * np.pi / 2, 100)) * has_folder
        for frame, (x, y, w, h), height in zip(scene.frames, scene.boxes, heights, strict=True):
            if height > 0:
                frame[round(y + (1 - height) * h) :, round(x - 0.1 * w) : round(x + 1.1 * w)] = 15
        clips[f"{'folder' if has_folder else 'turning'}-{person}"] = as_clip(scene, "face")
    return clips
