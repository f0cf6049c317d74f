"""LK figures 3 and 4: how a generic manifold becomes one person's, under each update strategy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from skappear import AppearanceFeatures, OnlinePoseManifold, PosePrior
from skappear.features import PIXELS
from skappear.manifold import FACE_POSES, face_prior
from skappear.recognition import fit_face_prior

from .._results import Row
from ..tasks import Crops, Split
from ._experiment import Claim, Section
from ._figures import at_times, picture_rows

_STRATEGIES = {"synthesis": "the paper's", "nearest": "no synthetic images", "own-frames": "no generic prior"}
_SNAPSHOTS, _COMPONENTS = 7, 3
# Unless a video lacks some poses there is nothing for synthesis to fill in. The paper's lacks one.
_SHARE_SHOWN = 0.5


@dataclass(frozen=True)
class _Person:
    """One person's training video and `rows`, and their true mean in each pose, from other videos."""

    images: np.ndarray
    rows: np.ndarray
    prior: PosePrior
    means: np.ndarray

    def learn(self, strategy: str, n_frames: int) -> OnlinePoseManifold:
        return OnlinePoseManifold(prior=self.prior, strategy=strategy).fit(self.rows[:n_frames])

    def error(self, centres: np.ndarray) -> float:
        """Return the RMS difference of the poses' `centres` from the person's true ones."""
        return float(np.sqrt(np.nanmean((centres - self.means) ** 2)))

    def right_poses(self, centres: np.ndarray) -> float:
        """Return the share of `centres` that are nearer to the person in that pose than in any other."""
        known = ~np.isnan(self.means[:, 0])
        return float(
            np.mean(cdist(centres[known], self.means[known]).argmin(axis=1) == np.arange(known.sum()))
        )


def learning_sections(splits: Sequence[Split]) -> Iterator[Section]:
    """Yield figures 3 and 4, judged once on each person who has a video to learn and another to test."""
    people = list({name: person for split in reversed(splits) for name, person in _people(split)}.values())
    if not people:
        raise ValueError("Nobody in the data set has both a video to learn from and another to test.")
    yield _figure_3(people)
    yield _figure_4(people)


def _people(split: Split) -> Iterator[tuple[object, _Person]]:
    features, generic = AppearanceFeatures("pixels-1"), split.generic
    if generic is None or generic.pose is None:
        prior = face_prior("pixels-1")
    else:
        prior = fit_face_prior(features, generic.images, generic.pose, generic.subject)

    def true_means(crops: Crops) -> np.ndarray:
        rows = features.fit_transform(crops.images)
        nearest = prior.poses[cdist(rows, prior.subspaces.means).argmin(axis=1)]
        poses = nearest if crops.pose is None else np.array(FACE_POSES)[crops.pose]
        return np.array([rows[poses == p].mean(0) if p in poses else np.nan * rows[0] for p in prior.poses])

    for name in np.intersect1d(split.enrolled.subject, split.tested.subject):
        images = split.enrolled.images[split.enrolled.subject == name]
        means = true_means(split.tested[split.tested.subject == name])
        yield name, _Person(images, features.fit_transform(images), prior, means)


def _figure_3(people: list[_Person]) -> Section:
    gains = [
        p.error(p.prior.subspaces.means) - p.error(p.learn("synthesis", len(p.rows)).subspaces_.means)
        for p in people
    ]
    person = people[np.argsort(gains)[len(gains) // 2]]
    times = np.linspace(0, len(person.rows), _SNAPSHOTS).astype(int)
    stages = [person.learn("synthesis", t).subspaces_ if t else person.prior.subspaces for t in times]
    rows = {"video": list(person.images[(times - 1).clip(0)])} | {
        str(label): [stage.means[k].reshape(PIXELS.size) for stage in stages]
        for k, label in enumerate(person.prior.poses)
    }
    # A centre moves little in a few seconds, so its change is drawn too, all on one scale.
    changes = np.array([stage.means - stages[0].means for stage in stages]).swapaxes(0, 1)
    greys = (127.5 + 127.5 * changes / (np.abs(changes).max() or 1)).astype(np.uint8)
    changed = dict(
        zip(map(str, person.prior.poses), greys.reshape(*greys.shape[:2], *PIXELS.size), strict=True)
    )
    claim = "The learned manifold looks more like the person than the generic one does."
    return Section(
        "Figure 3: online learning",
        "Each pose's centre as the video goes by, from the generic prior on the left; the median person is "
        "shown. A centre's error is its RMS difference from that person's mean there in another video, "
        "in standard deviations of a crop's pixels.",
        [Claim.exceeds(claim, "Fall in the centres' error", gains)],
        figures=[
            picture_rows("Pose centres over time", rows, at_times(times)),
            picture_rows("Their change from the generic prior; grey is none", changed, at_times(times)),
        ],
    )


def _figure_4(people: list[_Person]) -> Section:
    learned = {
        strategy: [p.learn(strategy, int(_SHARE_SHOWN * len(p.rows)) + 1).subspaces_ for p in people]
        for strategy in _STRATEGIES
    }
    errors = {
        strategy: np.array([p.error(each.means) for p, each in zip(people, subspaces, strict=True)])
        for strategy, subspaces in learned.items()
    }
    table: list[Row] = [
        {
            "strategy": _STRATEGIES[strategy],
            "centres' error": float(errors[strategy].mean()),
            "centres in the right pose %": 100
            * float(np.mean([p.right_poses(each.means) for p, each in zip(people, subspaces, strict=True)])),
            "poses left empty": float(np.mean([(each.counts == 0).sum() for each in subspaces])),
        }
        for strategy, subspaces in learned.items()
    ]
    claims = [
        Claim.exceeds(
            f"Updating with {_STRATEGIES[other]} learns worse pose subspaces.",
            "Rise in the centres' error",
            errors[other] - errors["synthesis"],
        )
        for other in list(_STRATEGIES)[1:]
    ]
    shown, figures = np.argsort(errors["synthesis"])[len(people) // 2], []
    for strategy, name in _STRATEGIES.items():
        subspaces = learned[strategy][shown]
        images = np.concatenate([subspaces.means[:, None], subspaces.components[:, :_COMPONENTS]], axis=1)
        poses = zip(people[shown].prior.poses, images, strict=True)
        rows = {str(label): list(each.reshape(-1, *PIXELS.size)) for label, each in poses}
        figures.append(
            picture_rows(
                f"Strategy: {name}", rows, ["centre", *(f"basis {k + 1}" for k in range(_COMPONENTS))]
            )
        )
    text = (
        "Each pose's centre and first eigenimages after half of the video, which need not show every pose, "
        "as the paper's does not. What has not been learned is black. The median person is shown."
    )
    return Section("Figure 4: update strategies", text, claims, table, figures)
