"""Naming people in still photos, among strangers."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from skappear.datasets import central_faces, make_face_clip, nearest_centre
from skappear.io import read_photo
from skappear.networks.sface import align
from skappear.recognition import Calibration, SFaceEmbedder, fit_calibration

from .._task import MakeMethod, Raw, Run, Scores, Task, timed
from ._open_set import (
    UNKNOWN,
    as_raw,
    enrol,
    identification_rates,
    naming_rates,
    open_set_roc,
    pooled_by_group,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Photos = tuple[tuple[str, Path | np.ndarray], ...]

_N_FOLDS = 2
_PHOTOS_EACH, _FIRST_TESTED = 10, 5


@dataclass(frozen=True)
class Album:
    """Named photos to enrol and to test; the labelled face is the one nearest the centre.

    `generic` are photos of people who are not tested, from whom to fit the calibration. Albums of one
    `group` share the table's columns.
    """

    name: str
    enrolled: Photos
    tested: Photos
    generic: tuple[tuple[str, Path], ...] = ()
    group: str = ""

    @property
    def size(self) -> int:
        return len(self.enrolled) + len(self.tested)


def photo_albums(people: Mapping[str, Sequence[Path]]) -> dict[str, Album]:
    """Those with ten photos enrol from their first, or first five, and are tested on the next five.

    Those with one photo are the strangers. Each half of the people is tested, against the whole gallery,
    under a calibration that is fitted on the other half.
    """
    known = [name for name in people if len(people[name]) >= _PHOTOS_EACH]
    strangers = [name for name in people if len(people[name]) == 1]

    def photos(names: Iterable[str], part: slice = slice(None)) -> tuple[tuple[str, Path], ...]:
        return tuple((name, path) for name in names for path in people[name][part])

    albums = {}
    for group, n_enrolled in (("one", 1), ("five", _FIRST_TESTED)):
        for fold in range(_N_FOLDS):
            tested = photos(known[fold::_N_FOLDS], slice(_FIRST_TESTED, _PHOTOS_EACH))
            tested += photos(strangers[fold::_N_FOLDS])
            generic = photos(sorted({*known, *strangers} - {name for name, _ in tested}))
            name = f"{group}-fold{fold}"
            albums[name] = Album(name, photos(known, slice(n_enrolled)), tested, generic, group)
    return albums


@dataclass(frozen=True)
class NamingPhotos(Task[Album]):
    """What ``identify`` calls the labelled face of each photo, at the method's own threshold."""

    headline = "named rightly %"
    takes = (Album,)

    def generate(self) -> dict[str, Album]:
        enrolled, tested = (
            tuple(
                (f"person{k}", make_face_clip(k, 1, random_state=session).frames[0])
                for k in range(2 + session)
            )
            for session in (0, 1)
        )
        return {"cartoons": Album("cartoons", enrolled, tested)}

    def cases(self, name: str, item: Album) -> list[Album]:
        return [item]

    def warm_up(self, make: MakeMethod) -> None:
        self.run(make, self.generate()["cartoons"])

    def run(self, make: MakeMethod, case: Album) -> Raw:
        faces = make()
        if case.generic and getattr(faces, "embedder", None) == "sface":
            faces.calibration = _calibration(case.generic)
        refused = [
            enrol(faces, name, photo, face.box) for name, photo, face in central_faces(_read(case.enrolled))
        ]
        identities, seconds = [], list[float]()
        for _, photo in _read(case.tested):
            found = timed(seconds, faces.identify, photo)
            identities.append(
                found[nearest_centre(np.array([box for box, _ in found]), photo)][1] if found else None
            )
        known = {name for name, _ in case.enrolled}
        due = np.array([name if name in known else UNKNOWN for name, _ in case.tested])
        return as_raw(identities) | {"due": due, "refused": np.array(refused), "seconds": np.array(seconds)}

    def score(self, case: Album, raw: Raw) -> Scores:
        return naming_rates(raw["due"], raw["answer"]) | {
            "right at 1% of strangers": 100 * identification_rates(raw, np.array([0.01])).item(),
            "enrolments refused %": 100 * raw["refused"].mean(),
        }

    def summarize(self, runs: Sequence[Run[Album]]) -> Scores:
        return {
            f"{group}: {column}" if group else column: value
            for group, raw in pooled_by_group(runs).items()
            for column, value in self.score(runs[0].case, raw).items()
        }

    def plot(self, runs: Mapping[str, Sequence[Run[Album]]]) -> Iterable["Figure"]:
        pooled = {method: pooled_by_group(each) for method, each in runs.items()}
        for group in dict.fromkeys(group for groups in pooled.values() for group in groups):
            raws = {method: groups[group] for method, groups in pooled.items() if group in groups}
            yield from open_set_roc(", ".join(filter(None, ("Open-set ROC", group))), raws)


def _read(photos: Photos) -> Iterable[tuple[str, np.ndarray]]:
    return ((name, read_photo(photo) if isinstance(photo, Path) else photo) for name, photo in photos)


@functools.cache
def _calibration(generic: tuple[tuple[str, Path], ...]) -> Calibration:
    faces = [(align(photo, face.landmarks), name) for name, photo, face in central_faces(_read(generic))]
    return fit_calibration(SFaceEmbedder(), *zip(*faces, strict=True))
