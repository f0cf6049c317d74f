"""A frame with its place in its source, and what every kind of source offers."""

import threading
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ..geometry import MAX_FRAME_SIDE

if TYPE_CHECKING:
    from av import AudioFrame

DEFAULT_FRAME_RATE = 25.0


class _Fields(NamedTuple):
    number: int
    time: float
    image: np.ndarray


class TimedFrame(_Fields):
    """A BGR `image`, its `number` in the source counted from 0, and its `time` in seconds.

    It unpacks as ``number, time, image``. Its `path` is the image file that it is, or else None.
    """

    path: Path | None = None

    def __new__(cls, number: int, time: float, image: np.ndarray, path: Path | None = None) -> Self:
        frame = super().__new__(cls, number, time, image)
        frame.path = path
        return frame


@dataclass(eq=False)
class Soundtrack:
    """Decoded sound on its way from a reader to a writer, each piece with its time on the frames' clock."""

    rate: int
    n_channels: int
    pieces: deque[tuple[float, "AudioFrame"]] = field(default_factory=deque)
    first_frame_time: float | None = None


@dataclass
class Reading:
    """One pass over a source: what is wanted of it, with times in seconds, and how it went."""

    start: float
    end: float
    soundtracks: list[Soundtrack] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    is_cut_off: bool = False
    has_ended: bool = False
    abandoned: threading.Event = field(default_factory=threading.Event)

    def note(self, fault: str) -> None:
        if fault not in self.faults:
            self.faults.append(fault)

    def cut_off(self, name: str, n_frames: int) -> None:
        self.is_cut_off = True
        self.note(f"{name} ended early, after {n_frames} frames: the file is cut off.")


class Source:
    """Where frames come from.

    The `duration` is in seconds, if it is known, and `sound` is a sample rate and a number of channels.
    A live source goes on whether or not it is read, and a repeatable one can be read again from its start.
    An untagged one is video that does not say how its colours are coded.
    """

    name: str
    paths: list[Path]
    frame_rate: float
    duration: float | None = None
    sound: tuple[int, int] | None = None
    is_live = False
    is_repeatable = True
    is_untagged = False

    @property
    def is_photos(self) -> bool:
        return False

    def read(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        """Yield the frames with ``reading.start <= time < reading.end``."""
        raise NotImplementedError


def check_frame_size(name: object, width: int, height: int) -> None:
    """Refuse a frame past the limit, before it is decoded."""
    if max(width, height) > MAX_FRAME_SIDE:
        raise ValueError(
            f"{name} is {width}x{height}; a frame's sides are limited to {MAX_FRAME_SIDE} pixels."
        )
