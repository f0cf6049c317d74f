"""H.264 video that players and browsers open."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..geometry import as_frame, to_bgr

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
_TICKS_PER_SECOND = 90_000
# The file is written in one-second fragments, which play even if the process is killed.
_MP4_OPTIONS = {"movflags": "hybrid_fragmented", "frag_duration": "1000000", "flush_packets": "1"}
_ENCODER_OPTIONS = {"preset": "superfast", "crf": "21", "bf": "0"}


class VideoWriter:
    """Write frames to an .mp4, .mov, .mkv or .avi file; use it in a ``with`` block.

    The first frame sets the size, and odd sides gain a pixel, which H.264 needs. Frames of another
    size are scaled to it.
    """

    def __init__(self, path: str | Path, frame_rate: float = 25.0) -> None:
        path = Path(path)
        kind = _CONTAINERS.get(path.suffix.lower())
        if kind is None:
            raise ValueError(f"A video's name ends in one of {', '.join(_CONTAINERS)}; got {path.suffix!r}.")
        options = _MP4_OPTIONS if kind in ("mp4", "mov") else {}
        self._container = av.open(str(path.absolute()), "w", format=kind, container_options=options)
        rate = Fraction(frame_rate).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, options=_ENCODER_OPTIONS)
        self._codec = self._stream.codec_context
        # AVI has no clock but its count of frames.
        self._tick_seconds = 1 / rate if kind == "avi" else Fraction(1, _TICKS_PER_SECOND)
        self._codec.time_base = self._tick_seconds
        self._codec.thread_type = "FRAME"
        self._codec.pix_fmt = "yuv420p"
        self._frame_rate = frame_rate
        self._count, self._origin, self._tick = 0, 0.0, -1

    def write(self, frame: ArrayLike, time: float | None = None) -> None:
        """Append a BGR or grey frame, shown at `time` seconds or else at the steady rate."""
        image = _with_even_sides(to_bgr(as_frame(frame)))
        time = self._count / self._frame_rate if time is None else time
        if self._count == 0:
            self._codec.height, self._codec.width = image.shape[:2]
            self._origin = time
        if image.shape[:2] != (self._codec.height, self._codec.width):
            image = cv2.resize(image, (self._codec.width, self._codec.height), interpolation=cv2.INTER_AREA)
        planes: np.ndarray = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        picture = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        self._tick = max(round((time - self._origin) / self._tick_seconds), self._tick + 1)
        picture.pts, picture.time_base = self._tick, self._tick_seconds
        self._count += 1
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        """Finish the file."""
        with self._container:
            if self._count:
                self._count = 0
                self._container.mux(self._stream.encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _with_even_sides(image: np.ndarray) -> np.ndarray:
    rows, columns = image.shape[0] % 2, image.shape[1] % 2
    return cv2.copyMakeBorder(image, 0, rows, 0, columns, cv2.BORDER_REPLICATE) if rows or columns else image
