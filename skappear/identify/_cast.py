"""Who appears in a video, with nobody enrolled: its face tracks, grouped across cuts."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from .._threads import one_blas_thread
from ..detection import FaceDetector
from ..io import TimedFrame
from ..recognition import Calibration, SFaceEmbedder, sface_calibration
from ._crops import FaceCrop, describe
from ._follower import FaceFollower
from ._identifier import FaceIdentifier
from ._naming import CLEAR, EmbeddingNamer, Schedule
from ._photos import photo_faces

# Each track, and then each person, keeps this many of its best crops.
_KEPT_BY_TRACK, _KEPT_BY_PERSON = 4, 48
_ASK_EVERY = 1.0
# In video, someone who is seen for less is left out.
_LEAST_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class CastMember:
    """One person of a video.

    Attributes
    ----------
    name : str
        "person 1" is seen the longest.
    portrait : (112, 112, 3)
        Their best aligned crop.
    n_frames : int
        In how many frames, or photos, their face is seen.
    intervals : list of (start, end)
        The first and last time of each of their tracks, in seconds and in order.
    """

    name: str
    portrait: np.ndarray = field(repr=False)
    n_frames: int
    intervals: list[tuple[float, float]]


@dataclass(eq=False)
class _Group:
    """The looks at one track, or at several of one person: each a rank, an embedding and its crop."""

    looks: list[tuple[float, np.ndarray, FaceCrop]] = field(default_factory=list)
    intervals: list[tuple[float, float]] = field(default_factory=list)
    n_frames: int = 0

    def add(self, looks: list[tuple[float, np.ndarray, FaceCrop]], n_kept: int) -> None:
        self.looks = sorted(self.looks + looks, key=lambda look: -look[0])[:n_kept]

    @property
    def mean(self) -> np.ndarray:
        return np.mean([row for _, row, _ in self.looks], axis=0)


@one_blas_thread
def find_cast(
    frames: Iterable[TimedFrame], frame_rate: float = 25.0, *, photos: bool = False
) -> tuple[FaceIdentifier, list[CastMember]]:
    """Group the faces of a video by person. Two who are seen together are never merged.

    Parameters
    ----------
    frames : iterable of TimedFrame
        As from ``read_video(path).timed()``.
    frame_rate : float
    photos : bool
        Whether the frames are separate photos.

    Returns
    -------
    gallery : FaceIdentifier
        With everyone enrolled who is seen clearly, and in video for half a second.
    cast : list of CastMember
        The longest seen first.
    """
    embedder, calibration, gallery = SFaceEmbedder().fit(), sface_calibration(), FaceIdentifier()
    tracks, together = _collect(frames, frame_rate, photos, embedder, calibration)
    people = [
        group
        for group in _merge(tracks, together, calibration)
        if photos or group.n_frames >= _LEAST_SECONDS * frame_rate
    ]
    cast = []
    for number, person in enumerate(sorted(people, key=lambda group: -group.n_frames), start=1):
        name, crops = f"person {number}", [crop for _, _, crop in person.looks]
        gallery._learn(name, (("", crop) for crop in crops), are_photos=False, force=True)
        cast.append(CastMember(name, crops[0].aligned, person.n_frames, sorted(person.intervals)))
    return gallery, cast


def _collect(
    frames: Iterable[TimedFrame],
    frame_rate: float,
    photos: bool,
    embedder: SFaceEmbedder,
    calibration: Calibration,
) -> tuple[list[_Group], set[tuple[_Group, _Group]]]:
    """Return the tracks that have a clear look, and the pairs of them that are seen in one frame."""
    follower, schedule = FaceFollower(FaceDetector(), frame_rate), Schedule(_ASK_EVERY, True, None)
    namers: dict[int, EmbeddingNamer] = {}
    tracks: dict[int, _Group] = {}
    together, latest = set[tuple[_Group, ...]](), list[tuple[float, np.ndarray, FaceCrop]]()

    def embed(crops: list[FaceCrop]) -> np.ndarray:
        rows = describe(embedder, crops)
        for row, crop in zip(rows, crops, strict=True):
            if calibration.quality(row) >= CLEAR:
                latest.append((float(np.linalg.norm(row)) * (1 + crop.is_frontal), row, crop.detached()))
        return rows

    def follow(frame: TimedFrame) -> Iterable[int]:
        for id in [id for id in namers if not follower.remembers(id)]:
            del namers[id]
        for track, face in follower.update(frame.image, frame.time):
            if face is not None:
                namer = namers.get(track.id) or EmbeddingNamer(embed, schedule, calibration, None)
                id = (
                    follower.renew(track) if namer.update(FaceCrop(frame.image, face), frame.time) else track
                ).id
                namers[id] = namer
                yield id

    def search(frame: TimedFrame) -> Iterable[int]:
        for _, crop in photo_faces(frame.image, None):
            embed([crop])
            yield len(tracks)

    for frame in frames:
        present = []
        for id in search(frame) if photos else follow(frame):
            track = tracks.setdefault(id, _Group(intervals=[(frame.time, frame.time)]))
            track.add(latest, _KEPT_BY_TRACK)
            latest.clear()
            track.intervals, track.n_frames = [(track.intervals[0][0], frame.time)], track.n_frames + 1
            present.append(track)
        together.update(itertools.permutations(present, 2))
    clear = [track for track in tracks.values() if track.looks]
    return clear, {(first, second) for first, second in together if first.looks and second.looks}


def _merge(
    groups: list[_Group], together: set[tuple[_Group, _Group]], calibration: Calibration
) -> list[_Group]:
    """Join the two likest groups, again and again, while they match as an enrolled person would."""
    if not groups:
        return []
    index, means = {group: i for i, group in enumerate(groups)}, np.array([group.mean for group in groups])
    is_barred = np.eye(len(groups), dtype=bool)
    for first, second in together:
        is_barred[index[first], index[second]] = True
    scores = np.where(is_barred, -np.inf, calibration.compare(means, means))
    threshold, gone = calibration.threshold(1), set()
    while scores.flat[best := int(scores.argmax())] >= threshold:
        i, j = divmod(best, len(groups))
        groups[i].add(groups[j].looks, _KEPT_BY_PERSON)
        groups[i].intervals += groups[j].intervals
        groups[i].n_frames += groups[j].n_frames
        gone.add(j)
        is_barred[i] = is_barred[:, i] = is_barred[i] | is_barred[j]
        is_barred[j] = is_barred[:, j] = True
        means[i], scores[j], scores[:, j] = groups[i].mean, -np.inf, -np.inf
        scores[i] = scores[:, i] = np.where(is_barred[i], -np.inf, calibration.compare(means[[i]], means)[0])
    return [group for i, group in enumerate(groups) if i not in gone]
