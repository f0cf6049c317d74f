"""Opening a file, pipe or address with FFmpeg, and what it says of its video."""

import errno
import itertools
import math
import os
import ssl
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import av
import certifi
from av.container import InputContainer
from av.format import Flags
from av.stream import Discard, Disposition

from .._addresses import is_address
from ._damage import hole_finder, lacks_its_end
from ._frame import DEFAULT_FRAME_RATE, check_frame_size

# Files that state no rate report their clock's instead, which is 1000 ticks a second or more.
_IMPLAUSIBLE_RATE = 1000
_PACKETS_TO_MEASURE_RATE = 30
# A whole file's last packet may start this many frames before its stated end.
_END_SLACK = 4
# Before version 19, PyAV refuses a file whose title is not UTF-8 unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_NETWORK_OPTIONS = {"rtsp_flags": "prefer_tcp", "reconnect": "1", "analyzeduration": "1000000"}
_UNTRUSTED = (
    "Its TLS certificate may be untrusted, or for another host. Name a certificate to trust in "
    "SSL_CERT_FILE, or set SKAPPEAR_TLS_VERIFY=0 to accept any"
)
# Cover art, previews, and the tiles of a photo.
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.dependent
_THUMBNAIL_AREA = 1 / 4
# A download of unknown size is a recording if, in so many seconds, it outruns the clock to its end, or
# gives so many frames.
_TRIAL_SECONDS, _MOST_BUFFERED_FRAMES = 1.0, 750

# An address may redirect to another protocol, so each gets every protocol's options.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)


class Container:
    """An open source, its `video` and `audio` streams, and one pass over their packets.

    Attributes
    ----------
    frame_rate : float
    duration : float or None
    is_file, is_live : bool
    connected_at : float
        By `time.monotonic`.
    is_stamped : bool
        Whether packets have times. A bare H.264 or MJPEG stream has none.
    is_transport : bool
        Whether this is a format for broadcast, with no index, whose clock may jump.
    """

    def __init__(self, location: str, name: str, timeout: float) -> None:
        self.name, self.connected_at = name, time.monotonic()
        self.is_file = not is_address(location) and Path(location).is_file()
        self._path = Path(location) if self.is_file else None
        self._input = _open(location, name, timeout)
        with ExitStack() as on_error:
            on_error.callback(self.close)
            self.format = self._input.format.name
            self.video = _best_video(self._input, name)
            audio = self._input.streams.best("audio", self.video)
            self.audio = audio if isinstance(audio, av.AudioStream) and audio.codec_context else None
            check_frame_size(name, self.video.codec_context.width, self.video.codec_context.height)
            flags: Any = self._input.format.flags
            self.is_stamped = not flags & Flags.no_timestamps.value and self.format != "mpjpeg"
            self.is_transport = bool(flags & Flags.ts_discont.value)
            for stream in self._input.streams:
                if self.format == "hls" and stream not in (self.video, self.audio):
                    stream.discard = Discard.all  # Other qualities would be downloaded too.
            self._has_failed = False
            self._reached, self._is_exhausted = 0.0, False
            self._packets, self._arrival_rate = self._demux(), 0.0
            self.is_live = is_address(location) and self._seems_live()
            self.frame_rate = self._arrival_rate or self._stated_rate()
            self.duration = None if self.is_live else self._stated_duration()
            on_error.pop_all()

    def close(self) -> None:
        # The generator refers back here, which would keep the decoder's threads and buffers alive.
        self._packets = iter(())
        with suppress(av.FFmpegError):
            self._input.close()

    def packets(self) -> Iterator[tuple[av.Packet, bool]]:
        """Yield each packet of any stream, and whether there is damage in it or just before it."""
        has_hole = hole_finder(self.format, self.video, self._path)
        for packet in self._packets:
            is_damaged = (packet.pos is not None and has_hole(packet)) or packet.is_corrupt
            self._note_reach(packet)
            yield packet, is_damaged

    def _note_reach(self, packet: av.Packet) -> None:
        stamps = [stamp for stamp in (packet.dts, packet.pts) if stamp is not None]
        # Without a frame count there is only the file's duration, which may be that of its sound.
        if stamps and (packet.stream is self.video or not self.video.frames):
            self._reached = max(
                self._reached, float((max(stamps) + (packet.duration or 0)) * packet.time_base)
            )

    @property
    def is_short(self) -> bool:
        """Whether the packets, now all read, stop before the container's own end."""
        # FFmpeg takes the end of any download of unknown size for a failure.
        if self._has_failed and self._has_size():
            return True
        if self._path is not None and lacks_its_end(self.format, self._path):
            return True
        if self.is_transport or not self.is_stamped:
            return False
        # An AVI's duration shrinks with the file, but its count of frames does not.
        ticks = self.video.frames if self.format == "avi" else self.video.frames and self.video.duration
        promised = self.seconds(ticks) if ticks else (self._input.duration or 0) / av.time_base
        return self._reached < promised - _END_SLACK / self.frame_rate

    def seconds(self, ticks: int) -> float:
        return float(ticks * (self.video.time_base or 0))

    def _demux(self) -> Iterator[av.Packet]:
        try:
            yield from (packet for packet in self._input.demux() if packet.size)
        except av.FFmpegError:
            self._has_failed = True
        self._is_exhausted = True

    def _peek(self) -> Iterator[av.Packet]:
        """Yield video packets, which `packets` will give again."""
        self._packets, ahead = itertools.tee(self._packets)
        return (packet for packet in ahead if packet.stream is self.video)

    def _has_size(self) -> bool:
        # Some cameras claim the largest size there is.
        return not self._input.format.no_file and 0 < (self._input.size or 0) < 2**40

    def _seems_live(self) -> bool:
        if self.format in ("rtsp", "hls", "dash"):
            return not self._input.duration
        if self.format != "mpjpeg" and self._has_size():
            return False
        began, count = time.monotonic(), 0
        for count, _ in enumerate(self._peek()):
            if time.monotonic() > began + _TRIAL_SECONDS or count > _MOST_BUFFERED_FRAMES:
                break
        rate = count / (time.monotonic() - self.connected_at)
        is_all_there = self._is_exhausted and self.format != "mpjpeg" and rate > 2 * self._stated_rate()
        if is_all_there or count > _MOST_BUFFERED_FRAMES:
            return False
        self._arrival_rate = 0.0 if self.is_stamped or self._is_exhausted else rate
        return True

    def _stated_rate(self) -> float:
        rates = (self.video.average_rate, self.video.guessed_rate)
        # An AVI's average is that of its clock, which FFmpeg makes twice as fast for H.264.
        if self.format == "avi" and rates[1] and rates[0] == 2 * rates[1]:
            return float(rates[1])
        # For a bare stream, the average is FFmpeg's default, and the guess is the codec's own figure.
        for rate in rates if self.is_stamped else (self.video.codec_context.framerate, *rates):
            if rate and rate < _IMPLAUSIBLE_RATE:
                return float(rate)
        packets = itertools.islice(self._peek(), _PACKETS_TO_MEASURE_RATE)
        times = sorted({self.seconds(packet.pts) for packet in packets if packet.pts is not None})
        return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else DEFAULT_FRAME_RATE

    def _stated_duration(self) -> float | None:
        seconds = (self._input.duration or 0) / av.time_base
        if self.format == "avi":
            return self.seconds(self.video.frames) or None
        counted = self.video.frames / self.frame_rate
        is_trimmed = 0 < seconds < counted - 1 / self.frame_rate
        return (seconds if is_trimmed or not counted else counted) or None


def _open(location: str, name: str, timeout: float) -> InputContainer:
    if not is_address(location):
        try:
            return av.open(location, **_ANY_TAGS)
        except PermissionError:
            raise
        except av.FFmpegError:
            raise ValueError(f"{name} is not a video, or is empty or cut off before its index.") from None
    options = {**_NETWORK_OPTIONS, **_tls_options(), "reconnect_delay_total_max": str(math.ceil(timeout))}
    began = time.monotonic()
    # FFmpeg's own error holds the address, password and all, so it must not be this one's context.
    try:
        return av.open(location, container_options=options, timeout=timeout, **_ANY_TAGS)
    except av.FFmpegError as error:
        cause = error.strerror
        # FFmpeg has no code of its own for a failed handshake.
        if error.errno == errno.EIO and location.lower().startswith(("https", "rtsps")):
            cause = f"{cause}. {_UNTRUSTED}"
    if time.monotonic() - began >= timeout:
        raise TimeoutError(f"{name} did not answer within {timeout:g} s.")
    raise ConnectionError(f"{name} cannot be opened: {cause}.")


def _tls_options() -> dict[str, str]:
    """FFmpeg accepts any certificate unless told otherwise, and its wheels know of no authorities."""
    if os.environ.get("SKAPPEAR_TLS_VERIFY") == "0":
        return {"tls_verify": "0"}
    authorities = os.environ.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile or certifi.where()
    return {"tls_verify": "1", "ca_file": authorities}


def _best_video(container: InputContainer, name: str) -> av.VideoStream:
    """Return FFmpeg's choice of video stream, unless that is a still or a thumbnail of another."""
    streams = [stream for stream in container.streams.video if not stream.disposition & _NOT_FOOTAGE]
    # FFmpeg would play a text file as a terminal animation.
    if container.format.name == "tty" or not streams:
        raise ValueError(f"{name} holds no video.")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise ValueError(f"{name} uses a video codec that FFmpeg cannot decode.")
    streams = [stream for stream in streams if not _is_still(stream)] or streams
    areas = {stream: stream.codec_context.width * stream.codec_context.height for stream in streams}
    largest, best = max(areas, key=areas.__getitem__), container.streams.best("video")
    is_footage = isinstance(best, av.VideoStream) and areas.get(best, -1) >= _THUMBNAIL_AREA * areas[largest]
    return best if is_footage else largest  # type: ignore[return-value]


def _is_still(stream: av.VideoStream) -> bool:
    # Matroska counts no frames, but has a tag for each stream's length.
    return stream.frames == 1 or stream.metadata.get("DURATION", "").startswith("00:00:00.0")
