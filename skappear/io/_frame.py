"""A frame with its place in its source, and what every kind of source offers."""

from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ..geometry import MAX_FRAME_SIDE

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


@dataclass
class Reading:
    """One pass over a source: the span that is wanted, in seconds, and what went wrong on the way."""

    start: float
    end: float
    faults: list[str] = field(default_factory=list)
    is_cut_off: bool = False

    def cut_off(self, name: str, n_frames: int) -> None:
        self.is_cut_off = True
        self.faults.append(f"{name} ended early, after {n_frames} frames: the file is cut off.")


class Source:
    """Where frames come from. The `duration` is in seconds, if it is known."""

    name: str
    paths: list[Path]
    frame_rate: float
    duration: float | None = None

    @property
    def is_photos(self) -> bool:
        return False

    def read(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        """Yield the frames from ``reading.start`` on."""
        raise NotImplementedError


def check_frame_size(name: object, width: int, height: int) -> None:
    """Refuse a frame past the limit, before it is decoded."""
    if max(width, height) > MAX_FRAME_SIDE:
        raise ValueError(
            f"{name} is {width}x{height}; a frame's sides are limited to {MAX_FRAME_SIDE} pixels."
        )
