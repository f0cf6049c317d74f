"""The estimator that enrols people from pictures, and names them in photos and video."""

import copy
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._threads import one_blas_thread
from .._validation import check_not_negative, check_positive, unchanged_on_error
from ..detection import CROP_RULE, FaceDetector
from ..features import TEXTURE, AppearanceFeatures
from ..geometry import Box, as_frame, is_image
from ..io import TimedFrame, Video, list_photos, read_photo, read_video
from ..manifold import PosePrior, face_prior
from ..networks import MissingWeightsError
from ..recognition import NOBODY_ENROLLED, Calibration, ManifoldRecognizer, SFaceEmbedder, check_rejection
from ..results import Identity, Track
from ._choosing import from_photos, from_video
from ._crops import FaceCrop, describe, recipe_of
from ._enrolment import Enrolment
from ._follower import FaceFollower
from ._names import check_name, normal_name
from ._naming import EmbeddingNamer, Namer, Schedule, StreamNamer
from ._photos import photo_faces
from ._portraits import Portraits

Location = str | os.PathLike[str]
Frames = Iterable[np.ndarray] | Iterable[TimedFrame] | Location

# A list of fewer images than this is taken for photos.
_FEWEST_FRAMES = 10
# An embedding's subspaces need few components, and a large gallery loads the faster for it.
_EMBEDDING_COMPONENTS = 4


@dataclass
class _Watching:
    """The video that `update` is being shown. It is pickled, but no part of a gallery."""

    follower: FaceFollower
    namers: dict[int, Namer] = field(default_factory=dict)
    next_time: float = 0.0


class FaceIdentifier(BaseEstimator):
    """Learn people's faces from a photo or a few seconds of video, and name them in other photos and video.

    Parameters
    ----------
    prior : "face", PosePrior or None
        What faces look like in general. It names the poses and, with no embedder, is what each person's
        manifold starts from; see `ManifoldRecognizer`.
    embedder : "sface", transformer or None
        What describes a face. A transformer gets aligned BGR crops ``(n, 112, 112, 3)``, and must be ready
        to use. None learns `AppearanceFeatures`, which need no network but only suit the enrolment's camera.
        It is fixed by the first enrolment.
    calibration : Calibration, optional
        For your own embedder, from `skappear.recognition.fit_calibration`.
    threshold, false_accept_rate : float, optional
        The match score that a name needs, or the share of strangers who may get one.
    ask_every : float
        In video, the most seconds between two embeddings of one track.
    track_manifold : bool
        Whether each track's own manifold calls for an embedding at a new view or a jump. Without it there
        is only the clock, and a name stays on whatever face is there until the next embedding.
    frame_rate : float
        Frames a second; it sets the clock for frames that come without a time.

    Attributes
    ----------
    people_ : dict from name to `Portraits`
    features_ : transformer
        The embedder, or `AppearanceFeatures`.
    recognizer_ : ManifoldRecognizer
    prior_ : PosePrior or None
    crop_rule_ : str
        The name of the rule that cut the faces out.

    References
    ----------
    K.-C. Lee and D. Kriegman, "Online Learning of Probabilistic Appearance Manifolds for Video-based
    Recognition and Tracking", CVPR 2005, section 5.2.

    Examples
    --------
    >>> faces = FaceIdentifier().enroll("Ada", "ada.jpg")  # doctest: +SKIP
    >>> [identity.label for box, identity in faces.identify("party.jpg")]  # doctest: +SKIP
    [None, 'Ada', None]
    >>> FaceIdentifier().names
    []
    """

    people_: dict[str, Portraits]
    features_: Any
    recognizer_: ManifoldRecognizer
    prior_: PosePrior | None

    def __init__(
        self,
        prior: PosePrior | str | None = "face",
        *,
        embedder: Any = "sface",
        calibration: Calibration | None = None,
        threshold: float | None = None,
        false_accept_rate: float | None = None,
        ask_every: float = 2.0,
        track_manifold: bool = True,
        frame_rate: float = 25.0,
    ) -> None:
        self.prior = prior
        self.embedder = embedder
        self.calibration = calibration
        self.threshold = threshold
        self.false_accept_rate = false_accept_rate
        self.ask_every = ask_every
        self.track_manifold = track_manifold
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

    def fit(self, X: Iterable[Frames], y: Iterable[str]) -> Self:
        """Start afresh, and enrol each source under its name.

        Parameters
        ----------
        X : iterable
            Sources, each as `enroll` takes it.
        y : iterable of str
            A name for each.

        Returns
        -------
        self
        """
        with unchanged_on_error(self):
            for key in [key for key in vars(self) if key.endswith("_") or key == "_watching"]:
                delattr(self, key)
            for source, name in zip(X, y, strict=True):
                self.enroll(name, source)
        return self

    @one_blas_thread
    def enroll(
        self,
        name: str,
        frames: Frames,
        box: ArrayLike | None = None,
        force: bool = False,
        *,
        photos: bool | None = None,
    ) -> Self:
        """Learn a face. A name that is enrolled already learns more. If this raises, nothing has changed.

        Parameters
        ----------
        name : str
        frames : image, iterable of images, Video or path
        box : (x, y, w, h), optional
            Of several faces, the one that is first seen here.
        force : bool
            Skip the checks of who the face is, and of its quality.
        photos : bool, optional
            Whether the images are separate photos. By default one image is, as are a list of fewer than ten
            or of mixed sizes, and a `Video` that `is_photos`.

        Returns
        -------
        self

        Raises
        ------
        EnrolmentRefusedError
            A `ValueError`, if the face resembles someone else, is not that name's, changes to another
            person's, or is too poor.
        """
        name = normal_name(name) if normal_name(name) in self.names else check_name(name)
        self._check_parameters()
        timed, are_photos = self._timed(frames)
        are_photos = are_photos if photos is None else photos
        if are_photos:
            crops = from_photos(timed, box, self._cropping_prior())
        else:
            crops = from_video(timed, box, self._new_follower())
        return self._learn(name, crops, are_photos, force)

    def forget(self, name: str) -> Self:
        """Remove all that has been learned of `name`.

        Parameters
        ----------
        name : str

        Returns
        -------
        self
        """
        name = self._enrolled(name)
        self.recognizer_.forget(name)
        del self.people_[name]
        return self._without_evidence()

    def rename(self, name: str, new_name: str) -> Self:
        """Give a person another name. If that is enrolled already, the two become one person.

        Parameters
        ----------
        name, new_name : str

        Returns
        -------
        self
        """
        name, new_name = self._enrolled(name), check_name(new_name)
        self.recognizer_.rename(name, new_name)
        self.people_[new_name] = self.people_.pop(name).merged(self.people_.get(new_name))
        return self._without_evidence()

    @one_blas_thread
    def identify(self, photo: np.ndarray | Location) -> list[tuple[Box, Identity]]:
        """Say whose each face in one photo is. Nothing is learned, and nothing carries over to the next.

        Parameters
        ----------
        photo : image or path
            Of any size, and any way up.

        Returns
        -------
        list of (box, Identity)
            The clearest face first. Each is "known" or "unknown".
        """
        self._check_parameters()
        image = read_photo(photo) if isinstance(photo, str | os.PathLike) else as_frame(photo)
        faces = photo_faces(image, self._cropping_prior())
        if not (faces and self.names):
            return [(box, NOBODY_ENROLLED) for box, _ in faces]
        identities = self._recognizer().identify(describe(self.features_, [crop for _, crop in faces]))
        return [(box, self._posed(each, crop)) for (box, crop), each in zip(faces, identities, strict=True)]

    @one_blas_thread
    def update(self, frame: np.ndarray, time: float | None = None) -> list[tuple[Track, Identity]]:
        """Follow every face into the next frame of a video, and say whose it is. The gallery learns nothing.

        A track keeps its name while its face is turned away or hidden. Another face gets another id.

        Parameters
        ----------
        frame : uint8, grey or BGR
        time : float, optional
            In seconds; it covers dropped frames. An earlier time than the last starts another video.

        Returns
        -------
        list of (Track, Identity)
        """
        if not hasattr(self, "_watching"):
            self.reset()
        image, watching = as_frame(frame), self._watching
        time = watching.next_time if time is None else time
        follower, results = watching.follower, []
        pairs = follower.update(image, time)
        watching.next_time = time + 1 / self.frame_rate
        if not getattr(self, "people_", None):
            return [(track, NOBODY_ENROLLED) for track, _ in pairs]
        watching.namers = {id: namer for id, namer in watching.namers.items() if follower.remembers(id)}
        for track, face in pairs:
            namer = watching.namers.get(track.id) or self._new_namer()
            if face is not None:
                crop = FaceCrop(image, face)
                if namer.update(crop, time):
                    track = follower.renew(track)
                namer.identity = self._posed(namer.identity, crop)
            watching.namers[track.id] = namer
            results.append((track, namer.identity))
        return results

    def reset(self) -> Self:
        """Drop the tracks and their evidence, so that the next frame starts another video.

        Returns
        -------
        self
        """
        self._check_parameters()
        self._watching = _Watching(self._new_follower())
        return self

    def set_params(self, **params: Any) -> Self:
        """Set parameters. The tracks are kept, and judged anew."""
        return super().set_params(**params)._without_evidence()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "people_")

    def _learn(self, name: str, crops: Iterable[tuple[str, FaceCrop]], are_photos: bool, force: bool) -> Self:
        prior, people = self._resolved_prior(), getattr(self, "people_", {})
        features, recognizer = (
            (self.features_, self.recognizer_) if hasattr(self, "people_") else self._new_parts()
        )
        enrolment = Enrolment(name, features, recognizer, prior, people.get(name), force)
        portraits = enrolment.learn(crops, are_photos)
        self.features_, self.recognizer_, self.prior_ = features, enrolment.recognizer, prior
        self.people_, self.crop_rule_ = people | {name: portraits}, CROP_RULE
        return self._without_evidence()

    def _new_parts(self) -> tuple[Any, ManifoldRecognizer]:
        if self.embedder is None:
            prior = self._resolved_prior()
            recognizer = ManifoldRecognizer(prior=prior, frame_rate=self.frame_rate)
            return AppearanceFeatures(recipe_of(prior).name), recognizer
        recognizer = ManifoldRecognizer(
            n_components=_EMBEDDING_COMPONENTS, frame_rate=self.frame_rate, calibration=self.calibration
        )
        if not isinstance(self.embedder, str | SFaceEmbedder):
            return self.embedder, recognizer
        try:
            return SFaceEmbedder().fit(), recognizer
        except MissingWeightsError as error:
            error.add_note("Or do without it, and much of the accuracy: --embedder none, or embedder=None.")
            raise

    def _recognizer(self) -> ManifoldRecognizer:
        """Return the recogniser under this estimator's threshold."""
        if self.threshold is None and self.false_accept_rate is None:
            return self.recognizer_
        return copy.copy(self.recognizer_).set_params(
            threshold=self.threshold, false_accept_rate=self.false_accept_rate
        )

    def _new_namer(self) -> Namer:
        recognizer, embed = self._recognizer(), partial(describe, self.features_)
        schedule = Schedule(self.ask_every, self.track_manifold, self.prior_)
        if calibration := recognizer.calibration_:
            return EmbeddingNamer(embed, schedule, calibration, recognizer)
        # Texture is there for every frame anyway.
        return StreamNamer(
            embed, schedule if self._has_embedder() else replace(schedule, ask_every=0), recognizer
        )

    def _posed(self, identity: Identity, crop: FaceCrop) -> Identity:
        """An embedding says little of pose, so the prior names it."""
        if self.prior_ is None or not self._has_embedder():
            return identity
        return replace(identity, pose=self.prior_.poses.item(crop.pose(self.prior_)))

    def _without_evidence(self) -> Self:
        """Keep the tracks, and judge them anew against the changed gallery."""
        if hasattr(self, "_watching"):
            self._watching.namers.clear()
        return self

    def _enrolled(self, name: str) -> str:
        if normal_name(name) not in self.names:
            raise ValueError(f"{name!r} is not enrolled.")
        return normal_name(name)

    def _has_embedder(self) -> bool:
        if hasattr(self, "people_"):
            return not isinstance(self.features_, AppearanceFeatures)
        return self.embedder is not None

    def _resolved_prior(self) -> PosePrior | None:
        if hasattr(self, "people_"):
            return self.prior_
        if self.prior is None or isinstance(self.prior, PosePrior):
            return self.prior
        if isinstance(self.prior, str) and self.prior == "face":
            return face_prior(TEXTURE.name)
        raise ValueError(f'prior must be "face", None or a PosePrior; got {self.prior!r}.')

    def _cropping_prior(self) -> PosePrior | None:
        return None if self._has_embedder() else self._resolved_prior()

    def _new_follower(self) -> FaceFollower:
        return FaceFollower(FaceDetector(), self.frame_rate, self._cropping_prior())

    def _check_parameters(self) -> None:
        check_positive(self.frame_rate, "frame_rate")
        check_not_negative(self.ask_every, "ask_every")
        check_rejection(self.threshold, self.false_accept_rate)
        if not (self.embedder in (None, "sface") or hasattr(self.embedder, "transform")):
            raise ValueError(f'embedder must be "sface", None or a transformer; got {self.embedder!r}.')
        if isinstance(self.embedder, str | None) and self._has_embedder() != (self.embedder is not None):
            raise ValueError("The embedder cannot change once people are enrolled: start a new gallery.")
        if (rule := getattr(self, "crop_rule_", CROP_RULE)) != CROP_RULE:
            raise ValueError(f"These faces were cropped by the rule {rule!r}; upgrade skappear to use them.")

    def _timed(self, frames: Frames) -> tuple[Iterator[TimedFrame], bool]:
        """Return the frames with their times, and whether they seem to be photos."""
        source: Any = frames
        if isinstance(frames, str | os.PathLike):
            source = read_video(list_photos(Path(frames)) if Path(frames).is_dir() else frames)
        elif isinstance(source, list | tuple) and source and isinstance(source[0], str | os.PathLike):
            source = read_video(source)
        if isinstance(source, Video):
            return source.timed(), source.is_photos
        if source is None or (isinstance(source, np.ndarray) and is_image(source)):
            source = [source]
        timed = (
            frame
            if isinstance(frame, TimedFrame)
            else TimedFrame(number, number / self.frame_rate, as_frame(frame))
            for number, frame in enumerate(source)
        )
        if not isinstance(source, list | tuple):
            return timed, False
        return timed, len(source) < _FEWEST_FRAMES or len(
            {getattr(each, "shape", None) for each in source}
        ) > 1
