"""From frames to names: detect, track, crop, then learn or recognise."""

import copy
import itertools
import math
import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._threads import one_blas_thread
from .._validation import check_positive
from ..detection import CROP_RULE, CROP_SIZE, Face, FaceDetector
from ..features import AppearanceFeatures, recipe_of_width
from ..geometry import Box, as_box, as_frame, crop, intersection, is_image, to_grey
from ..io import TimedFrame, Video, read_video
from ..manifold import PosePrior, face_prior
from ..recognition import ContinuousStream, ManifoldRecognizer
from ..results import Identity, Track
from ._follower import FaceFollower

Frames = Iterable[np.ndarray] | Iterable[TimedFrame] | str | os.PathLike[str]

_UNDECIDED = Identity(None, 0.0, None, "undecided")
_UNKNOWN = Identity(None, 1.0, None, "unknown")
# Crops are learned this many at a time, so a long clip takes no more memory than a short one.
_BATCH = 256
# A second face in fewer frames than this, and in a smaller share of them, is the detector's slip.
_CROWDED_FRAMES, _CROWDED_SHARE = 5, 0.1
# A box chooses the face with which it shares this much of the smaller one's area, in its first second.
_CHOSEN_OVERLAP, _CHOOSING_SECONDS = 0.5, 1.0


@dataclass(frozen=True, eq=False)
class Portraits:
    """What has been learned of one person, in a form to look at.

    Attributes
    ----------
    counts : (m,)
        The frames learned in each of the prior's poses; with no prior, m is 1.
    images : (m, 64, 64), float32 in 0..255
        The mean of those frames' crops.
    """

    counts: np.ndarray
    images: np.ndarray

    def adding(self, crops: np.ndarray, poses: np.ndarray) -> "Portraits":
        """Return these portraits with `crops` ``(n, 64, 64)`` in `poses` ``(n,)`` averaged in."""
        counts, sums = self.counts.copy(), self.images * self.counts[:, None, None]
        np.add.at(counts, poses, 1)
        np.add.at(sums, poses, crops)
        return Portraits(counts, (sums / np.maximum(counts, 1)[:, None, None]).astype(np.float32))


@dataclass
class _Evidence:
    """What is known of one track."""

    stream: ContinuousStream
    identity: Identity = _UNDECIDED
    reported_at: float = 0.0


@dataclass
class _Watching:
    """The video that `update` is being shown. It is pickled, but no part of a gallery."""

    follower: FaceFollower
    evidence: dict[int, _Evidence] = field(default_factory=dict)
    next_time: float = 0.0


class FaceIdentifier(BaseEstimator):
    """Learn people's faces from a few seconds of video or some photos, and name them in other video.

    Parameters
    ----------
    prior : ``"face"``, `PosePrior` or None
        What faces look like in general; see `ManifoldRecognizer`. It decides the feature recipe.
    frame_rate : float
        Frames a second; it sets the clock for frames that come without a time.

    Attributes
    ----------
    people_ : dict from name to `Portraits`
    features_ : `AppearanceFeatures`
    recognizer_ : `ManifoldRecognizer`
    crop_rule_ : str
        The name of the rule that cut the faces out.
    """

    def __init__(self, prior: PosePrior | str | None = "face", *, frame_rate: float = 25.0) -> None:
        self.prior = prior
        self.frame_rate = frame_rate

    @property
    def names(self) -> list[str]:
        """Everyone enrolled, in alphabetical order."""
        return sorted(getattr(self, "people_", ()))

    @property
    def pose_names(self) -> list[str]:
        """The prior's label for each pose of the `Portraits`."""
        prior = self._resolved_prior()
        return ["any pose"] if prior is None else [str(label) for label in prior.poses]

    @one_blas_thread
    def enroll(self, name: str, frames: Frames, box: ArrayLike | None = None) -> Self:
        """Learn the face in `frames` as `name`; a name already enrolled learns more.

        `frames` is one image, any iterable of them (of any sizes), or a path for `read_video`. Where there
        are several faces, `box` ``(x, y, w, h)`` chooses one in the first frame, which is then followed.
        If this raises or is interrupted, nothing has changed.
        """
        name = _check_name(name)
        follower, timed = self._new_follower(), self._timed(frames)
        faces = _only_face(follower, timed) if box is None else _chosen_face(follower, timed, box)
        crops = itertools.starmap(_crop, faces)
        features, recognizer, people = self._working_copies()
        # The frames learned so far differ from one enrolment to the next, so they serve as its sequence id.
        sequence = people[name].counts.sum() if name in people else 0
        while batch := list(itertools.islice(crops, _BATCH)):
            rows = features.transform(batch)
            recognizer.partial_fit(rows, [name] * len(rows), sequence=np.full(len(rows), sequence))
            people[name] = _portray(people.get(name), np.array(batch), rows, recognizer.prior_)
        self.features_, self.recognizer_, self.crop_rule_ = features, recognizer, CROP_RULE
        self.people_ = people
        return self._without_evidence()

    def forget(self, name: str) -> Self:
        """Remove all that has been learned of `name`."""
        name = _check_name(name)
        if name not in self.names:
            raise ValueError(f"{name!r} is not enrolled.")
        self.recognizer_.forget(name)
        del self.people_[name]
        return self._without_evidence()

    @one_blas_thread
    def update(self, frame: np.ndarray, time: float | None = None) -> list[tuple[Track, Identity]]:
        """Follow every face into the next frame, and say whose it is. Nothing is learned.

        A track keeps its name while its face is turned away or hidden. `time`, in seconds, covers dropped
        frames. A cut, a frame of another size or an earlier time starts afresh, with new ids.
        """
        if not hasattr(self, "_watching"):
            self.reset()
        image, watching = as_frame(frame), self._watching
        time = watching.next_time if time is None else time
        pairs = watching.follower.update(image, time)
        watching.next_time = time + 1 / self.frame_rate
        if not getattr(self, "people_", None):
            return [(track, _UNKNOWN) for track, _ in pairs]
        for track_id, evidence in list(watching.evidence.items()):
            if abs(time - evidence.reported_at) > watching.follower.memory:
                del watching.evidence[track_id]
        return [(track, self._identify(track.id, image, face, time)) for track, face in pairs]

    def reset(self) -> Self:
        """Drop the tracks and their evidence, so that the next frame starts another video."""
        self._watching = _Watching(self._new_follower())
        return self

    def _identify(self, track_id: int, image: np.ndarray, face: Face | None, time: float) -> Identity:
        if track_id not in self._watching.evidence:
            self._watching.evidence[track_id] = _Evidence(ContinuousStream(self.recognizer_.stream()))
        evidence = self._watching.evidence[track_id]
        evidence.reported_at = time
        if face is not None:
            evidence.identity = evidence.stream.update(
                self.features_.transform([_crop(image, face)])[0], time
            )
        return evidence.identity

    def _without_evidence(self) -> Self:
        """Keep the tracks, and judge them anew against the changed gallery."""
        if hasattr(self, "_watching"):
            self._watching.evidence.clear()
        return self

    def _resolved_prior(self) -> PosePrior | None:
        if hasattr(self, "people_"):
            return self.recognizer_.prior_
        if self.prior is None or isinstance(self.prior, PosePrior):
            return self.prior
        if isinstance(self.prior, str) and self.prior == "face":
            return face_prior(AppearanceFeatures().recipe)
        raise ValueError(f'prior must be "face", None or a PosePrior; got {self.prior!r}.')

    def _working_copies(self) -> tuple[AppearanceFeatures, ManifoldRecognizer, dict[str, Portraits]]:
        if hasattr(self, "people_"):
            # The recogniser replaces what it learns rather than changing it, so a shallow copy is enough.
            return self.features_, copy.copy(self.recognizer_), dict(self.people_)
        prior = self._resolved_prior()
        recipe = None if prior is None else recipe_of_width(prior.n_features)
        features = AppearanceFeatures() if recipe is None else AppearanceFeatures(recipe.name)
        return features, ManifoldRecognizer(prior=prior, frame_rate=self.frame_rate), {}

    def _new_follower(self) -> FaceFollower:
        check_positive(self.frame_rate, "frame_rate")
        if (rule := getattr(self, "crop_rule_", CROP_RULE)) != CROP_RULE:
            raise ValueError(f"These faces were cropped by the rule {rule!r}; upgrade skappear to use them.")
        return FaceFollower(FaceDetector(), self.frame_rate, self._resolved_prior())

    def _timed(self, frames: Frames) -> Iterator[TimedFrame]:
        source: Any = read_video(frames) if isinstance(frames, str | os.PathLike) else frames
        if isinstance(source, Video):
            source = source.timed()
        elif source is None or (isinstance(source, np.ndarray) and is_image(source)):
            source = [source]
        for number, frame in enumerate(source):
            is_timed = isinstance(frame, TimedFrame)
            yield frame if is_timed else TimedFrame(number, number / self.frame_rate, as_frame(frame))


def _check_name(name: object) -> str:
    """Return `name` in the one spelling that all keyboards and file systems agree on."""
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"A name is a string that is not blank; got {name!r}.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise ValueError(f"A name is one line of text, with no control characters; got {name!r}.")
    if name.strip() == "unknown":
        raise ValueError("'unknown' is what strangers are called; choose another name.")
    return unicodedata.normalize("NFC", name.strip())


def _crop(image: np.ndarray, face: Face) -> np.ndarray:
    return to_grey(crop(image, face.window, CROP_SIZE))


def _portray(
    old: Portraits | None, crops: np.ndarray, rows: np.ndarray, prior: PosePrior | None
) -> Portraits:
    distances = np.zeros((len(rows), 1))
    if prior is not None:
        distances = np.linalg.norm(rows[:, None] - prior.subspaces.means, axis=2)
    n_poses = distances.shape[1]
    old = old or Portraits(np.zeros(n_poses, int), np.zeros((n_poses, *crops.shape[1:]), np.float32))
    return old.adding(crops, distances.argmin(axis=1))


def _only_face(follower: FaceFollower, frames: Iterator[TimedFrame]) -> Iterator[tuple[np.ndarray, Face]]:
    """Yield each frame that shows one face, with that face."""
    n_alone, crowded = 0, list[tuple[int, list[Box]]]()
    for frame in frames:
        follower.update(frame.image, frame.time)
        clear = [face.box for face in follower.faces if face.score >= follower.detector.threshold]
        if len(clear) > 1:
            crowded.append((frame.number, clear))
            if len(crowded) == _CROWDED_FRAMES:
                break
        elif follower.faces:
            n_alone += 1
            yield frame.image, max(follower.faces, key=lambda face: face.score)
    if len(crowded) == _CROWDED_FRAMES or len(crowded) > _CROWDED_SHARE * n_alone:
        number, boxes = crowded[0]
        places = " and ".join(",".join(str(round(value)) for value in box) for box in sorted(boxes))
        raise ValueError(
            f"There are several faces: frame {number} has them at {places}. Choose one by its box in the "
            "first frame, with --box X,Y,W,H or box=(x, y, w, h)."
        )
    if not n_alone:
        raise ValueError("No face was found to enrol.")


def _chosen_face(
    follower: FaceFollower, frames: Iterator[TimedFrame], box: ArrayLike
) -> Iterator[tuple[np.ndarray, Face]]:
    """Yield each frame that shows the face that starts in `box`, with that face."""
    first, chosen = next(frames, None), None
    if first is None:
        raise ValueError("There are no frames to enrol from.")
    area = as_box(box, first.image.shape)
    for frame in itertools.chain([first], frames):
        faces = {track.id: face for track, face in follower.update(frame.image, frame.time) if face}
        if chosen is None:
            if frame.time - first.time > _CHOOSING_SECONDS:
                break
            chosen = _choose(faces, area)
        if chosen in faces:
            yield frame.image, faces[chosen]
    if chosen is None:
        raise ValueError(f"No face was found in the box {area}.")


def _choose(faces: dict[int, Face], box: Box) -> int | None:
    inside = [
        id
        for id, face in faces.items()
        if intersection(face.box, box) > _CHOSEN_OVERLAP * min(math.prod(face.box[2:]), math.prod(box[2:]))
    ]
    if len(inside) > 1:
        raise ValueError(f"The box {box} holds {len(inside)} faces; draw it around one.")
    return inside[0] if inside else None
