"""Frames with their annotations."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from ..io import VIDEO_SUFFIXES, TimedFrame, read_video


class Frames(Protocol):
    """Frames by their number, such as an array of them."""

    def __getitem__(self, number: int, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Footage:
    """The frames `numbers` of a video, an image folder or an array. It can be sliced, and is streamed.

    Played backwards, as ``footage[::-1]``, it is first read into memory. A missing frame is an error,
    since every later annotation would otherwise be out of step.

    Attributes
    ----------
    source : Path, or anything that gives a frame by its number
    frame_rate : float
    numbers : range

    Examples
    --------
    >>> footage = Footage.of_array(np.zeros((10, 48, 64, 3), np.uint8), frame_rate=25)
    >>> footage[4::2].numbers
    range(4, 10, 2)
    """

    source: Path | Frames
    frame_rate: float
    numbers: range

    @classmethod
    def of_array(cls, frames: np.ndarray, frame_rate: float) -> Self:
        """Return footage that is held in memory.

        Parameters
        ----------
        frames : ndarray of shape (n, h, w, 3)
        frame_rate : float

        Returns
        -------
        Footage
        """
        return cls(frames, frame_rate, range(len(frames)))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, frames: slice) -> Self:
        return replace(self, numbers=self.numbers[frames])

    def __iter__(self) -> Iterator[np.ndarray]:
        if not isinstance(self.source, Path):
            return (np.array(self.source[number]) for number in self.numbers)
        if self.numbers.step < 0:
            return reversed(list(self[::-1]))
        return self._decode(self.source)

    def _decode(self, path: Path) -> Iterator[np.ndarray]:
        frames = _numbered(path, self.numbers.start)
        for number in self.numbers:
            frame = next((frame for frame in frames if frame.number >= number), None)
            if frame is None or frame.number != number:
                raise ValueError(f"Frame {number + 1} of {path} is damaged or missing.")
            yield frame.image


@dataclass(frozen=True)
class Clip:
    """One annotated target.

    Attributes
    ----------
    footage : Footage
    boxes : ndarray of shape (n, 4)
        NaN while the target is out of view.
    target : {"face", "person", "object"}
    fold : int or None
        Its fold in a ``folds.csv`` at or above the data, if that lists it.
    set_name : str
        The name of the data set's folder.
    """

    footage: Footage
    boxes: np.ndarray
    target: str
    fold: int | None = None
    set_name: str = ""


class Pillar(NamedTuple):
    """Columns ``[left, right)`` to cover while `person` walks past in frames ``[start, stop)``."""

    person: int
    start: int
    stop: int
    left: int
    right: int


@dataclass(frozen=True)
class Crowd:
    """Everyone in a scene.

    Attributes
    ----------
    footage : Footage
    truth : ndarray
        Rows ``(frame, id, x, y, w, h, scored, ...)``, as `skappear.io.read_mot` gives them.
    detections : list of ndarray of shape (n, 5), or None
        One for each frame.
    pillars : list of Pillar
        The long-occlusion cases listed for it.
    fold, set_name
        As for a `Clip`.
    """

    footage: Footage
    truth: np.ndarray
    detections: list[np.ndarray] | None
    pillars: list[Pillar] = field(default_factory=list)
    fold: int | None = None
    set_name: str = ""


def open_footage(folder: Path, n_expected: int | None, frame_rate: float | None = None) -> Footage:
    """Return a sequence folder's frames: its video file, or else its images.

    A video's header only estimates its length, so the frames are counted unless it says `n_expected`.
    """
    has_images = any((folder / name).is_dir() for name in ("img", "img1"))
    videos = sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in VIDEO_SUFFIXES)
    video = read_video(folder if has_images or not videos else videos[0])
    source, rate = video.paths[0], frame_rate or video.frame_rate
    if source not in videos:
        return Footage(source.parent, rate, range(len(video.paths)))
    if n_expected and video.n_frames == n_expected:
        return Footage(source, rate, range(n_expected))
    return Footage(source, rate, range(1 + max(frame.number for frame in _numbered(source))))


def _numbered(path: Path, start: int = 0) -> Iterator[TimedFrame]:
    # At one frame a second, a frame's time is its number. Decoding ahead would disturb timings.
    return read_video(path, start=start, frame_rate=1, read_ahead=False).timed()
