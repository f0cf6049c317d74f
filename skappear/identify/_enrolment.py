"""Learning one person, with the checks that keep everyone else out of their manifold."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..features import feature_names
from ..manifold import PosePrior
from ..recognition import Calibration, ManifoldRecognizer
from ._crops import FaceCrop, describe
from ._naming import RULED_OUT, is_telling
from ._portraits import Portraits
from ._track_manifold import TrackManifold

# Frames are checked and learned in runs of at most this many, so a long clip takes no more memory.
_LONGEST_RUN = 25
# Pictures of less quality than this say more about the light and the lens than about the person.
_LEAST_QUALITY = 0.3
# Without a calibration, scores are rough. These log odds show a person, and speak against them.
_ROUGH_YES, _ROUGH_DOUBT = 2.0, -0.5
# After a jump in video, it takes so many frontal frames to tell.
_ROUGH_FRAMES = 5
# Of the pictures for a name that is enrolled, this share must resemble what was known of it.
_FAMILIAR_SHARE = 0.3
_FORCE = "to enrol it all the same, use --force or force=True"


class EnrolmentRefusedError(ValueError):
    """The pictures would harm the gallery: they show someone else, or are too poor. Nothing has changed."""


class Enrolment:
    """Teaches `name` to a copy of `recognizer`, and to their `portraits` if they have any.

    Attributes
    ----------
    recognizer : ManifoldRecognizer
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
        self._before = None if portraits is None else recognizer
        # The frames learned so far differ from one enrolment to the next, so they serve as its sequence id.
        self._sequence = self._n_telling = 0 if portraits is None else int(portraits.counts.sum())
        self._n_usable = self._n_familiar = 0

    def learn(self, crops: Iterable[tuple[str, FaceCrop]], are_photos: bool) -> Portraits:
        """Check and learn `crops`, each with the words that say where it is from; return the portraits."""
        runs = ((where, [crop], False) for where, crop in crops) if are_photos else _runs(crops, self.prior)
        for where, run, follows_a_jump in runs:
            rows = describe(self.features, run)
            calibration = self._calibration(run, rows)
            weights = calibration.quality(rows) if calibration else np.ones(len(rows))
            if self.force or weights.mean() >= _LEAST_QUALITY:
                self._n_usable += len(run)
                pairs = zip(run, weights, strict=True)
                telling = np.array(
                    [is_telling(*pair) if calibration else pair[0].is_frontal for pair in pairs]
                )
                if self.force or self._admits(where, rows, weights, telling, follows_a_jump):
                    self._learn_run(run, rows, weights)
                    self._n_telling += int(telling.sum())
        if not self._n_usable:
            raise EnrolmentRefusedError(
                f"The face is too dark, blurred or small to learn. Use a clearer picture; {_FORCE}."
            )
        if self._before and not self.force and self._n_familiar < _FAMILIAR_SHARE * self._n_usable:
            raise self._unlike("The face")
        assert self.portraits is not None
        return self.portraits

    def _calibration(self, run: list[FaceCrop], rows: np.ndarray) -> Calibration | None:
        if not hasattr(self.recognizer, "views_"):
            # An empty gallery, which knows its columns and so their calibration.
            names = feature_names([self.features], np.array([run[0].aligned]))
            self.recognizer.fit(rows[:1], [self.name], feature_names=names).forget(self.name)
        return self.recognizer.calibration_

    def _learn_run(self, run: list[FaceCrop], rows: np.ndarray, weights: np.ndarray) -> None:
        sequence = np.full(len(rows), self._sequence)
        self.recognizer.partial_fit(rows, [self.name] * len(rows), sequence=sequence, sample_weight=weights)
        poses = np.array([crop.pose(self.prior) for crop in run])
        n_poses = len(self.prior.poses) if self.prior else 1
        self.portraits = Portraits.of_crops(np.array([crop.grey for crop in run]), poses, n_poses).merged(
            self.portraits
        )

    def _admits(
        self, where: str, rows: np.ndarray, weights: np.ndarray, telling: np.ndarray, follows_a_jump: bool
    ) -> bool:
        """Whether a run may be learned. Raise if it surely shows someone else.

        A score of `yes` shows a person, and one below `no` rules them out if the pictures are `telling`.
        """
        recognizer = self.recognizer
        if not len(recognizer.classes_):
            return True
        if calibration := recognizer.calibration_:
            rows = np.average(rows, axis=0, weights=weights)[None]
            yes, doubt = recognizer.threshold_, calibration.surely_same_face
            no = doubt
            can_tell = bool(telling.any() and self._n_telling)
        else:
            is_glimpse = follows_a_jump and telling.sum() < _ROUGH_FRAMES
            yes, doubt, no = np.inf if is_glimpse else _ROUGH_YES, _ROUGH_DOUBT, RULED_OUT
            can_tell = follows_a_jump and min(telling.sum(), self._n_telling) >= _ROUGH_FRAMES
        others = _scores(recognizer, rows)
        own = others.pop(self.name, None)
        rival = max(others, key=others.__getitem__, default=None)
        to_beat = _scores(self._before, rows)[self.name] if self._before else -np.inf
        self._n_familiar += len(weights) * (to_beat >= doubt)
        if rival is not None and others[rival] >= max(yes, to_beat):
            raise EnrolmentRefusedError(
                f"The face in {where} resembles {rival!r}, who is enrolled already. If it is theirs, "
                f"enrol it under that name; {_FORCE}."
            )
        if own is None or own >= no:
            return True
        if can_tell and self._before and not self._n_familiar:
            raise self._unlike(f"The face in {where}")
        if can_tell:
            raise EnrolmentRefusedError(
                f"The face in {where} does not resemble the one before it: there seem to be two people. "
                f"Leave one out, by the files named or with --start and --seconds; {_FORCE}."
            )
        # Texture must learn the views that it does not know yet; an embedding knows any good one.
        return not (calibration and self._n_telling)

    def _unlike(self, subject: str) -> EnrolmentRefusedError:
        return EnrolmentRefusedError(
            f"{subject} does not resemble {self.name!r} as enrolled. Choose another name; {_FORCE}."
        )


def _scores(recognizer: ManifoldRecognizer, rows: np.ndarray) -> dict[str, float]:
    scores = np.median(recognizer.match_scores(rows), axis=0)
    return dict(zip(recognizer.classes_.tolist(), scores.tolist(), strict=True))


def _runs(
    crops: Iterable[tuple[str, FaceCrop]], prior: PosePrior | None
) -> Iterator[tuple[str, list[FaceCrop], bool]]:
    """Yield where each run of video frames starts, its crops, and whether the picture jumped before it."""
    manifold, start, run, is_break = TrackManifold(prior), "", list[FaceCrop](), False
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
