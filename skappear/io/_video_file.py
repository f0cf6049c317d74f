"""Files, pipes and addresses as sources, through FFmpeg: OpenCV's reader crashes on some and hides damage."""

import math
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from .._addresses import is_address
from ._container import Container
from ._frame import Reading, Source, TimedFrame
from ._live import Resumption, reconnecting
from ._playback import Playback
from ._read_ahead import interruptibly

STANDARD_INPUT = "fd:"

_UNSPECIFIED_COLOURS = 2
# At a rate that differs by more from the source's own, its sound would drift out of step.
_SAME_RATE = 1e-4


class VideoFile(Source):
    """The video at an FFmpeg `location`; `path` is its file, if it has one."""

    def __init__(
        self,
        location: str,
        name: str,
        path: Path | None,
        frame_rate: float | None,
        is_threaded: bool,
        timeout: float,
    ) -> None:
        self.name, self.paths = name, [path] if path else []
        self._location, self._given_rate = location, frame_rate
        self._is_threaded, self._timeout = is_threaded, timeout
        is_file = path is not None and path.is_file()
        container = self._open() if is_file else interruptibly(self._open)
        self.frame_rate, self.is_live = frame_rate or container.frame_rate, container.is_live
        self.duration = container.duration and container.duration * container.frame_rate / self.frame_rate
        self.is_untagged = container.video.codec_context.colorspace == _UNSPECIFIED_COLOURS
        if container.audio and math.isclose(self.frame_rate, container.frame_rate, rel_tol=_SAME_RATE):
            self.sound = container.audio.codec_context.sample_rate, container.audio.codec_context.channels
        self.is_repeatable = is_file or (is_address(location) and not self.is_live)
        # Anything else would lose its first frames, or hang. A file is let go, as many may be opened at once.
        self._unread = None if is_file else container
        if is_file:
            container.close()

    def _open(self) -> Container:
        return Container(self._location, self.name, self._timeout)

    def read(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        if self.is_live:
            return reconnecting(self, self._play_live, reading, self._timeout)
        if self._unread is None and not self.is_repeatable:
            raise ValueError(f"{self.name} is a pipe, which can be read only once.")
        return self._play(reading)

    def _take(self) -> Container:
        container, self._unread = self._unread or self._open(), None
        return container

    def _play(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        with closing(self._take()) as container:
            yield from Playback(container, reading, self._given_rate, self._is_threaded).frames()

    def _play_live(self, reading: Reading, resume: Resumption) -> Generator[TimedFrame, None, None]:
        with closing(self._take()) as container:
            if container.duration:
                reading.has_ended = True  # The broadcast is over, and this is its recording.
                return
            first, began = resume(container.connected_at), time.monotonic()
            for frame in Playback(container, reading, self._given_rate, False, first).frames():
                # Seconds of video come at once, and must not push each other out of the queue.
                if container.format in ("hls", "dash"):
                    time.sleep(min(max(began + frame.time - first[1] - time.monotonic(), 0), 1))
                yield frame
