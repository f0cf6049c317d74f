"""Learning one person, with the checks that keep everyone else out of their manifold."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..manifold import PosePrior
from ..pipeline import feature_names
from ..recognition import ManifoldRecognizer
from ._crops import FaceCrop, describe
from ._naming import is_telling
from ._portraits import Portraits
from ._track_manifold import TrackManifold

# Frames are checked and learned in runs of at most this many, so a long clip takes no more memory.
_LONGEST_RUN = 25
# Pictures of less quality than this say more about the light and the lens than about the person.
_LEAST_QUALITY = 0.3
# Without a calibration, scores are rough: so many log odds past the threshold count as a yes, or as a no.
_ROUGH_YES, _ROUGH_NO = 2.0, -0.5
_FORCE = "to enrol it all the same, use --force or force=True"


class EnrolmentRefusedError(ValueError):
    """The pictures would harm the gallery: they show someone else, or are too poor. Nothing has changed."""


class Enrolment:
    """Teaches `name` to a copy of `recognizer`, and to their `portraits` if they have any.

    Attributes
    ----------
    recognizer : ManifoldRecognizer
    portraits : Portraits or None
    """

    def __init__(
        self,
        name: str,
        features: Any,
        recognizer: ManifoldRecognizer,
        prior: PosePrior | None,
        portraits: Portraits | None,
        force: bool,
    ) -> None:
        self.name, self.features, self.prior, self.force = name, features, prior, force
        # The recogniser replaces what it learns rather than changing it, so a shallow copy is enough.
        self.recognizer, self.portraits = copy.copy(recognizer), portraits
        self._was_enrolled = self._has_clear_view = portraits is not None
        # The frames learned so far differ from one enrolment to the next, so they serve as its sequence id.
        self._sequence = 0 if portraits is None else int(portraits.counts.sum())
        self._n_learned, self._is_confirmed = 0, not self._was_enrolled
        self._has_usable = False

    def learn(self, crops: Iterable[tuple[str, FaceCrop]], are_photos: bool) -> None:
        """Check and learn `crops`, each with the words that say where it is from."""
        runs = ((where, [crop], True) for where, crop in crops) if are_photos else _runs(crops, self.prior)
        for where, run, is_break in runs:
            self._learn_run(where, run, is_break and not are_photos)
        if not self._has_usable:
            raise EnrolmentRefusedError(
                f"The face is too dark, blurred or small to learn. Use a clearer picture; {_FORCE}."
            )
        if not (self._is_confirmed or self.force):
            raise self._unlike("The face")

    def _learn_run(self, where: str, run: list[FaceCrop], follows_a_break: bool) -> None:
        rows, recognizer = describe(self.features, run), self.recognizer
        if not hasattr(recognizer, "views_"):
            # An empty gallery, which knows its columns and so their calibration.
            names = feature_names([self.features], np.array([run[0].aligned]))
            recognizer.fit(rows[:1], [self.name], feature_names=names).forget(self.name)
        calibration = recognizer.calibration_
        weights = calibration.quality(rows) if calibration else np.ones(len(rows))
        if weights.mean() < _LEAST_QUALITY and not self.force:
            return
        self._has_usable = True
        is_clear = np.array(
            [
                is_telling(crop, weight) if calibration else crop.is_frontal
                for crop, weight in zip(run, weights, strict=True)
            ]
        )
        if not self.force and len(recognizer.classes_):
            if calibration:
                scores = recognizer.match_scores(np.average(rows, axis=0, weights=weights)[None])[0]
                if not self._admits(
                    where, scores, recognizer.threshold_, calibration.surely_same_face, is_clear.any()
                ):
                    return
            else:
                scores = np.median(
                    recognizer.match_scores(rows[is_clear] if is_clear.any() else rows), axis=0
                )
                self._admits(where, scores, _ROUGH_YES, _ROUGH_NO, follows_a_break and is_clear.any())

        sequence = np.full(len(rows), self._sequence)
        recognizer.partial_fit(rows, [self.name] * len(rows), sequence=sequence, sample_weight=weights)
        poses, n_poses = (
            np.array([crop.pose(self.prior) for crop in run]),
            len(self.prior.poses) if self.prior else 1,
        )
        self.portraits = Portraits.of_crops(np.array([crop.grey for crop in run]), poses, n_poses).merged(
            self.portraits
        )
        self._n_learned += len(run)
        self._has_clear_view |= bool(is_clear.any())

    def _admits(self, where: str, scores: np.ndarray, yes: float, no: float, is_telling: bool) -> bool:
        """Whether a run with these match `scores` may be this person's. Raise if it surely is not.

        A score of `yes` shows someone, and one below `no` rules them out if the run `is_telling`.
        """
        by_name = dict(zip(self.recognizer.classes_.tolist(), scores.tolist(), strict=True))
        own = by_name.pop(self.name, None)
        rival = max(by_name, key=by_name.__getitem__, default=None)
        if rival is not None and by_name[rival] >= max(yes, own if self._was_enrolled and own else yes):
            raise EnrolmentRefusedError(
                f"The face in {where} resembles {rival!r}, who is enrolled already. If it is theirs, "
                f"enrol it under that name; {_FORCE}."
            )
        if own is None or own >= no:
            self._is_confirmed = True
            return True
        if is_telling and self._has_clear_view:
            if not self._n_learned:
                raise self._unlike(f"The face in {where}")
            raise EnrolmentRefusedError(
                f"The face in {where} does not resemble the one before it: there seem to be two people. "
                f"Leave one out, by the files named or with --start and --seconds; {_FORCE}."
            )
        return not self._has_clear_view

    def _unlike(self, subject: str) -> EnrolmentRefusedError:
        return EnrolmentRefusedError(
            f"{subject} does not resemble {self.name!r} as enrolled. Choose another name; {_FORCE}."
        )


def _runs(
    crops: Iterable[tuple[str, FaceCrop]], prior: PosePrior | None
) -> Iterator[tuple[str, list[FaceCrop], bool]]:
    """Yield where each run of video frames starts, its crops, and whether the picture jumped before it."""
    manifold, start, run, is_break = TrackManifold(prior), "", list[FaceCrop](), True
    for where, crop in crops:
        manifold.observe(crop.row())
        manifold.discard()
        if run and (manifold.has_jumped_unusually or len(run) == _LONGEST_RUN):
            yield start, run, is_break
            run, is_break = [], manifold.has_jumped_unusually
        start = start if run else where
        run.append(crop.detached())
    if run:
        yield start, run, is_break
