"""H.264 video that players and browsers open."""

import math
import warnings
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    ColorTrc,
    Interpolation,
    VideoReformatter,
)
from numpy.typing import ArrayLike

from ..geometry import as_frame, to_bgr
from ._frame import DEFAULT_FRAME_RATE
from ._outputs import check_outputs
from ._sound import SoundWriter
from ._video import Video

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
_TICKS_PER_SECOND = 90_000
# The file is written in one-second fragments, which play even if the process is killed.
_MP4_OPTIONS = {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "1000000", "flush_packets": "1"}
_ENCODER_OPTIONS = {"preset": "superfast", "crf": "21", "bf": "0"}
# AVI cannot hold a picture for more than 60,000 frames, nor MP4 for more than six hours.
_LONGEST_HOLD_FRAMES, _LONGEST_HOLD_SECONDS = 50_000, 3600
# Players that ignore the tags assume BT.709 for a larger picture, and BT.601 up to this size.
_LARGEST_SD = (576, 1024)
_MATRIX_TAGS = {Colorspace.ITU709: 1, Colorspace.ITU601: 6}


class VideoWriter:
    """Write frames to an .mp4, .mov, .mkv or .avi file; use it in a ``with`` block.

    The first frame sets the size, and odd sides gain a pixel, which H.264 needs. Frames of another
    size are scaled to fit it, between black bars if their shape differs.

    Parameters
    ----------
    path : path
    frame_rate : float, optional
        By default the source's, or else 25.
    source : Video, optional
        The video whose frames are being written. Its sound is kept, in step with the times that `write` is
        given. The sound comes with the frames, so read those after the writer is made.
    comment : str, optional
        A tag for the file.

    Examples
    --------
    >>> from skappear import read_video
    >>> with VideoWriter("clip.mp4") as writer:
    ...     writer.write(np.zeros((48, 64), np.uint8))
    >>> video = read_video("clip.mp4")
    >>> with VideoWriter("negative.mp4", source=video) as writer:
    ...     for frame in video.timed():
    ...         writer.write(255 - frame.image, frame.time)
    """

    def __init__(
        self,
        path: str | Path,
        frame_rate: float | None = None,
        *,
        source: Video | None = None,
        comment: str | None = None,
    ) -> None:
        path = Path(path)
        kind = _CONTAINERS.get(path.suffix.lower())
        if kind is None:
            raise ValueError(f"A video's name ends in one of {', '.join(_CONTAINERS)}; got {path.suffix!r}.")
        if source is not None:
            check_outputs([path], source.paths)
        self._source, self._files = source, ExitStack()
        self._frame_rate = frame_rate or (source.frame_rate if source else DEFAULT_FRAME_RATE)
        options = _MP4_OPTIONS if kind in ("mp4", "mov") else {}
        self._container = av.open(str(path.absolute()), "w", format=kind, container_options=options)
        self._files.enter_context(self._container)
        if comment:
            self._container.metadata["comment"] = comment
        rate = Fraction(self._frame_rate).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, options=_ENCODER_OPTIONS)
        self._codec = self._stream.codec_context
        # AVI has no clock but its count of frames.
        self._tick_seconds = 1 / rate if kind == "avi" else Fraction(1, _TICKS_PER_SECOND)
        self._longest_hold = (
            _LONGEST_HOLD_FRAMES if kind == "avi" else _LONGEST_HOLD_SECONDS * _TICKS_PER_SECOND
        )
        self._codec.time_base = self._tick_seconds
        self._codec.thread_type = "FRAME"
        self._codec.pix_fmt = "yuv420p"
        self._soundtrack = self._files.enter_context(source._listening()) if source else None
        self._sound = self._soundtrack and SoundWriter(self._container, self._soundtrack)
        self._converter, self._matrix = VideoReformatter(), Colorspace.ITU601
        self._picture: av.VideoFrame | None = None
        self._count, self._origin, self._time, self._tick = 0, 0.0, 0.0, -1

    def write(self, frame: ArrayLike, time: float | None = None) -> None:
        """Append a frame.

        Parameters
        ----------
        frame : image
            BGR or grey.
        time : float, optional
            When it is shown, in seconds; by default frames follow at the steady rate.
        """
        image = _with_even_sides(to_bgr(as_frame(frame)))
        if self._picture is None:
            self._set_up(*image.shape[:2])
            first = (self._soundtrack and self._soundtrack.first_frame_time) or 0.0
            self._origin = first if time is None else time
        self._time = self._origin + self._count / self._frame_rate if time is None else time
        tick = max(round((self._time - self._origin) / self._tick_seconds), self._tick + 1)
        while tick - self._tick > self._longest_hold:
            self._encode(self._tick + self._longest_hold)
        image = _fitted(image, self._codec.height, self._codec.width)
        self._picture = self._converter.reformat(
            av.VideoFrame.from_numpy_buffer(image, format="bgr24"),
            format="yuv420p",
            dst_colorspace=self._matrix,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
        )
        self._count += 1
        self._encode(tick)
        if self._sound:
            self._sound.write(self._origin, self._time)

    def _set_up(self, height: int, width: int) -> None:
        self._codec.height, self._codec.width = height, width
        if height > _LARGEST_SD[0] or width > _LARGEST_SD[1]:
            # Players differ on such a source, and each will treat the copy as it treats the original.
            if self._source is not None and self._source._source.is_untagged:
                return
            self._matrix = Colorspace.ITU709
        self._codec.colorspace, self._codec.color_range = _MATRIX_TAGS[self._matrix], ColorRange.MPEG
        self._codec.color_primaries, self._codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709

    def _encode(self, tick: int) -> None:
        assert self._picture is not None
        self._tick = self._picture.pts = tick
        self._picture.time_base = self._tick_seconds
        self._container.mux(self._stream.encode(self._picture))

    def close(self) -> None:
        """Finish the file."""
        with self._files:
            if self._picture is not None:
                self._picture = None
                self._container.mux(self._stream.encode())
                self._finish_sound()

    def _finish_sound(self) -> None:
        if self._sound and self._source:
            # Sound may outlast a whole video's last picture.
            is_whole = self._source.has_ended and self._count >= len(self._source.timestamps)
            self._sound.write(
                self._origin, math.inf if is_whole else self._time + 1 / self._frame_rate, is_last=True
            )
            if self._soundtrack and self._soundtrack.first_frame_time is None:
                warnings.warn(
                    f"The sound of {self._source.name} is left out: make the writer before reading it.",
                    stacklevel=3,
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _with_even_sides(image: np.ndarray) -> np.ndarray:
    rows, columns = image.shape[0] % 2, image.shape[1] % 2
    return cv2.copyMakeBorder(image, 0, rows, 0, columns, cv2.BORDER_REPLICATE) if rows or columns else image


def _fitted(image: np.ndarray, height: int, width: int) -> np.ndarray:
    if image.shape[:2] == (height, width):
        return image
    scale = min(height / image.shape[0], width / image.shape[1])
    rows, columns = (max(round(side * scale), 1) for side in image.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    canvas = np.zeros((height, width, 3), np.uint8)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    canvas[top : top + rows, left : left + columns] = cv2.resize(image, (columns, rows), interpolation=method)
    return canvas
