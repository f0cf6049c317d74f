"""Frames from a video file, a stream, an image folder or a camera, one at a time."""

import math
import os
import sys
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from .._addresses import DEFAULT_TIMEOUT, is_address, without_secrets
from ._camera import Camera
from ._folders import IMAGE_SUFFIXES, list_photos, split_strays
from ._frame import Reading, Soundtrack, Source, TimedFrame
from ._images import Images, open_image
from ._read_ahead import read_ahead
from ._video_file import STANDARD_INPUT, VideoFile

Location = str | os.PathLike[str]

# A longer number is a folder that is missing, such as one named for a date.
_CAMERA_DIGITS = 3


class Video:
    """The frames of one source, as `read_video` opens it.

    Each iteration starts from the beginning, or for a live source from now. A pipe can be read once.

    Attributes
    ----------
    frame_rate : float
        Frames a second; the average, if it varies.
    name : str
        What to call the source in messages. An address is without its password.
    paths : list of Path
        The files that are read.
    is_live : bool
        Whether it is a camera or a broadcast, whose frames are dropped if the caller falls behind.
    is_repeatable : bool
        Whether a second iteration gives the same frames, unlike that of a pipe or a live source.
    has_ended, is_cut_off : bool
        Whether the latest iteration came to the end of the source, and whether that came too soon.
    """

    def __init__(self, source: Source, start: float, end: float, read_ahead: bool) -> None:
        self._source, self._start, self._end = source, start, end
        self._reads_ahead = read_ahead or source.is_live
        self._timestamps: list[float] = []
        self._has_all_timestamps = self.has_ended = self.is_cut_off = False
        self._soundtracks: list[Soundtrack] = []
        self.frame_rate, self.is_live = source.frame_rate, source.is_live
        self.name, self.paths, self.is_repeatable = source.name, source.paths, source.is_repeatable

    @property
    def n_frames(self) -> int | None:
        """How many frames to expect, for a progress bar. Files can be wrong about it."""
        seconds = min(self._end, self._source.duration or math.inf) - self._start
        return max(round(seconds * self.frame_rate), 0) if math.isfinite(seconds) else None

    @property
    def is_photos(self) -> bool:
        """Whether the frames are separate photos, so that nothing carries over from one to the next.

        Images are footage if they were given a frame rate, lie in an ``img`` or ``img1`` folder, or are
        ten or more, numbered, and each much like the next.
        """
        return self._source.is_photos

    @property
    def timestamps(self) -> list[float]:
        """Each frame's time in seconds; for a pipe or a live source, of the frames so far.

        A file that has not been read to its end is read now, which `timed` avoids.
        """
        if not self._has_all_timestamps and self.is_repeatable:
            times = [frame.time for frame in self._frames(Reading(self._start, self._end))]
            self._timestamps, self._has_all_timestamps = times, True
        return self._timestamps

    def stop_at(self, end: float) -> None:
        """Read only up to `end` seconds from now on, as if `read_video` had been given that.

        Parameters
        ----------
        end : float
        """
        _check_span(self._start, end)
        self._end, self._has_all_timestamps = end, False

    def __iter__(self) -> Iterator[np.ndarray]:
        """Yield each frame as uint8 BGR, ``(h, w, 3)``, as a player shows it."""
        return (frame.image for frame in self.timed())

    def timed(self) -> Generator[TimedFrame, None, None]:
        """Yield each frame with its number and time.

        Yields
        ------
        TimedFrame
            Its `number`, `time` in seconds and `image`; for an image file, also its `path`.
        """
        times: list[float] = []
        if not self.is_repeatable:
            self._timestamps = times
        reading = Reading(self._start, self._end, self._soundtracks)
        self.has_ended = self.is_cut_off = False
        with closing(self._frames(reading)) as frames:
            for frame in frames:
                for soundtrack in self._soundtracks:
                    if soundtrack.first_frame_time is None:
                        soundtrack.first_frame_time = frame.time
                times.append(frame.time)
                yield frame
        self._timestamps, self._has_all_timestamps = times, True
        self.has_ended, self.is_cut_off = reading.has_ended, reading.is_cut_off

    @contextmanager
    def _listening(self) -> Iterator[Soundtrack | None]:
        """Yield the sound, if there is any, which is filled as frames are read."""
        if self._source.sound is None:
            yield None
            return
        soundtrack = Soundtrack(*self._source.sound)
        self._soundtracks.append(soundtrack)
        try:
            yield soundtrack
        finally:
            self._soundtracks.remove(soundtrack)

    def _frames(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        frames, found, n_told = self._source.read(reading), False, 0
        if self._reads_ahead:
            frames = read_ahead(frames, reading.abandoned, is_live=self.is_live)

        def tell() -> None:
            nonlocal n_told
            for fault in reading.faults[n_told:]:
                n_told += 1
                warnings.warn(fault, stacklevel=4)

        with closing(frames):
            for frame in frames:
                found = True
                tell()
                yield frame
        if not found:
            span = f" from {self._start:g} s" if self._start else ""
            raise ValueError(" ".join([f"{self.name} has no readable frame{span}.", *reading.faults[-1:]]))
        tell()


def read_video(
    source: Location | Sequence[Location] | int,
    *,
    start: float = 0.0,
    end: float | None = None,
    frame_rate: float | None = None,
    read_ahead: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
) -> Video:
    """Open a source of frames, which are then streamed and never loaded whole.

    Parameters
    ----------
    source : path, str, list of paths or int
        A video file, an image, a folder of images (in natural order), a list of images, a named pipe,
        ``"-"`` for standard input, an HTTP or RTSP address, or a camera's number.
    start, end : float
        Keep frames with ``start <= time < end``, in seconds. They keep their numbers and times.
    frame_rate : float, optional
        Replaces the source's own timing. Images otherwise count as 25 a second.
    read_ahead : bool
        Decode on other threads, while the caller works on the frame before. A live source always does.
    timeout : float
        Seconds to wait for an address to answer, and for a live source to come back after a break.

    Returns
    -------
    Video
        Iterate over it for the images, or over its ``timed()`` for their numbers and times too.

    Warns
    -----
    UserWarning
        While frames are read, if the source is damaged, cut off or interrupted.

    Examples
    --------
    >>> import numpy as np, tempfile
    >>> from skappear.io import VideoWriter
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with VideoWriter(f"{folder}/clip.mp4", frame_rate=10) as writer:
    ...         for level in range(5):
    ...             writer.write(np.full((48, 64), level, np.uint8))
    ...     [(frame.number, frame.time) for frame in read_video(f"{folder}/clip.mp4", start=0.3).timed()]
    [(3, 0.3), (4, 0.4)]
    """
    end = math.inf if end is None else end
    _check_span(start, end)
    for what, value in (("frame rate", frame_rate), ("timeout", timeout)):
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"The {what} must be a positive number; got {value:g}.")
    return Video(_open(source, frame_rate, read_ahead, timeout), start, end, read_ahead)


def read_photo(path: Location) -> np.ndarray:
    """Read one image file, turned upright by its EXIF tag.

    Parameters
    ----------
    path : path

    Returns
    -------
    uint8 ndarray of shape (h, w, 3)
    """
    return next(iter(read_video([path], read_ahead=False)))


def _check_span(start: float, end: float) -> None:
    if not 0 <= start < end:
        raise ValueError(f"The start must be 0 or more, and before the end; got {start:g} s and {end:g} s.")


def _open(
    source: Location | Sequence[Location] | int, rate: float | None, is_threaded: bool, timeout: float
) -> Source:
    if isinstance(source, int):
        return Camera(source, rate, timeout)
    if not isinstance(source, str | os.PathLike):
        return Images([_existing(item) for item in source], "The list of images", rate)
    if isinstance(source, str):
        if source.isdecimal() and len(source) <= _CAMERA_DIGITS and not Path(source).exists():
            return Camera(int(source), rate, timeout)
        if is_address(source):
            return VideoFile(source, without_secrets(source), None, rate, is_threaded, timeout)
        if source == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise ValueError("The source - is standard input, but nothing is piped to it.")
            return VideoFile(STANDARD_INPUT, "Standard input", None, rate, is_threaded, timeout)
    path = _existing(source)
    if path.is_dir():
        frames, strays = split_strays(list_photos(path))
        return Images(frames, str(path), rate, strays)
    if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
        return open_image(path, rate)
    # FFmpeg would take the start of a relative "12:30.mp4" for a protocol.
    return VideoFile(str(path.absolute()), str(path), path, rate, is_threaded, timeout)


def _existing(location: Location) -> Path:
    if not os.fspath(location) or not Path(location).exists():
        raise FileNotFoundError(f"There is no file or folder {without_secrets(os.fspath(location))!r}.")
    return Path(location)
