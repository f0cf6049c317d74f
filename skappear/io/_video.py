"""Frames from a video file, an image folder or a camera, one at a time."""

import math
import os
import queue
import threading
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from ._camera import Camera
from ._folders import IMAGE_SUFFIXES, list_photos, split_strays
from ._frame import Reading, Source, TimedFrame
from ._images import Images, open_image
from ._video_file import VideoFile

Location = str | os.PathLike[str]

_FRAMES_AHEAD = 4


class Video:
    """The frames of one source, as `read_video` opens it. Each iteration starts from the beginning.

    Attributes
    ----------
    frame_rate : float
        Frames a second; the average, if it varies.
    n_frames : int or None
        How many frames to expect, for a progress bar. Files can be wrong about it.
    name : str
        What to call the source in messages.
    paths : list of Path
        The files that are read.
    """

    def __init__(self, source: Source, start: float, end: float, read_ahead: bool) -> None:
        self._source, self._start, self._end = source, start, end
        self._is_live = isinstance(source, Camera)
        # Frames queued from a camera would only be stale.
        self._reads_ahead = read_ahead and not self._is_live
        self._timestamps: list[float] = []
        self._has_all_timestamps = False
        self.frame_rate = source.frame_rate
        self.name, self.paths = source.name, source.paths
        seconds = min(end, source.duration or math.inf) - start
        self.n_frames = max(round(seconds * self.frame_rate), 0) if math.isfinite(seconds) else None

    @property
    def is_photos(self) -> bool:
        """Whether the frames are separate photos, so that nothing carries over from one to the next.

        Images are footage if they were given a frame rate, lie in an ``img`` or ``img1`` folder, or are
        ten or more, numbered, and each much like the next.
        """
        return self._source.is_photos

    def __iter__(self) -> Iterator[np.ndarray]:
        """Yield each frame as uint8 BGR, ``(h, w, 3)``, the way up that a player shows it."""
        return (frame.image for frame in self.timed())

    def timed(self) -> Generator[TimedFrame, None, None]:
        """Yield each frame with its number and time."""
        times = self._timestamps if self._is_live else []
        times.clear()
        with closing(_read_ahead(self._frames()) if self._reads_ahead else self._frames()) as frames:
            for frame in frames:
                times.append(frame.time)
                yield frame
        self._timestamps, self._has_all_timestamps = times, True

    @property
    def timestamps(self) -> list[float]:
        """Each frame's time in seconds; for a camera, of the frames so far.

        A file that has not been read to its end is read now, which `timed` avoids.
        """
        if not self._has_all_timestamps and not self._is_live:
            self._timestamps, self._has_all_timestamps = [frame.time for frame in self._frames()], True
        return self._timestamps

    def _frames(self) -> Generator[TimedFrame, None, None]:
        found = False
        reading = Reading(self._start, self._end)
        faults = reading.faults
        with closing(self._source.read(reading)) as frames:
            for frame in frames:
                if frame.time >= self._end:
                    break
                found = True
                yield frame
        if not found:
            span = f" from {self._start:g} s" if self._start else ""
            raise ValueError(" ".join([f"{self.name} has no readable frame{span}.", *faults[-1:]]))
        for fault in dict.fromkeys(faults):
            warnings.warn(fault, stacklevel=2)


def read_video(
    source: Location | Sequence[Location] | int,
    *,
    start: float = 0.0,
    end: float | None = None,
    frame_rate: float | None = None,
    read_ahead: bool = True,
) -> Video:
    """Open a source of frames, which are then streamed and never loaded whole.

    Parameters
    ----------
    source : path, list of paths or int
        A video file, an image, a folder of images (in natural order), a list of images, or a camera's number.
    start, end : float
        Keep frames with ``start <= time < end``, in seconds. They keep their numbers and times.
    frame_rate : float, optional
        Replaces the source's own timing. Images otherwise count as 25 a second.
    read_ahead : bool
        Decode files on other threads, while the caller works on the frame before.

    Warns
    -----
    UserWarning
        After the last frame, if the source was cut off or had damaged frames.
    """
    end = math.inf if end is None else end
    if not 0 <= start < end:
        raise ValueError(f"The start must be 0 or more, and before the end; got {start:g} s and {end:g} s.")
    if frame_rate is not None and not 0 < frame_rate < math.inf:
        raise ValueError(f"The frame rate must be a positive number; got {frame_rate:g}.")
    return Video(_open(source, frame_rate, read_ahead), start, end, read_ahead)


def _open(source: Location | Sequence[Location] | int, rate: float | None, is_threaded: bool) -> Source:
    if isinstance(source, int):
        return Camera(source, rate)
    if not isinstance(source, str | os.PathLike):
        return Images([_existing(item) for item in source], "The list of images", rate)
    if isinstance(source, str) and source.isdecimal() and not Path(source).exists():
        return Camera(int(source), rate)
    path = _existing(source)
    if path.is_dir():
        frames, strays = split_strays(list_photos(path))
        return Images(frames, str(path), rate, strays)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return open_image(path, rate)
    return VideoFile(path, rate, is_threaded)


def _existing(location: Location) -> Path:
    if not os.fspath(location) or not Path(location).exists():
        raise FileNotFoundError(f"There is no file or folder {os.fspath(location)!r}.")
    return Path(location)


def _read_ahead(frames: Generator[TimedFrame, None, None]) -> Generator[TimedFrame, None, None]:
    """Yield `frames` while a thread decodes the next few; its errors are raised here, in order."""
    ready: queue.Queue[TimedFrame | Exception | None] = queue.Queue(_FRAMES_AHEAD)
    abandoned = threading.Event()

    def decode() -> None:
        try:
            with closing(frames):
                for frame in frames:
                    ready.put(frame)
                    if abandoned.is_set():
                        return
            ready.put(None)
        except Exception as error:
            ready.put(error)

    thread = threading.Thread(target=decode, name="skappear-decode", daemon=True)
    thread.start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        abandoned.set()
        while not ready.empty():
            ready.get_nowait()
        # A thread still inside the decoder when Python exits would crash it.
        thread.join(timeout=2)
