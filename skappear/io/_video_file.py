"""Video files as a source of frames, through FFmpeg: OpenCV's reader crashes on some and hides damage."""

import itertools
import math
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ._frame import DEFAULT_FRAME_RATE, Reading, Source, TimedFrame, check_frame_size

# Files that state no rate report their clock's instead, which is 1000 ticks a second or more.
_IMPLAUSIBLE_RATE = 1000
_PACKETS_TO_MEASURE_RATE = 30
# A whole file's last packet may start this many frames before its stated end.
_END_SLACK = 4
# Codecs show a frame at most this many places from where they store it.
_MOST_REORDERED = 16
# Before version 19, PyAV refuses a file whose title is not UTF-8 unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


class VideoFile(Source):
    """A video file's first video stream; see `_sources` for the interface."""

    def __init__(self, path: Path, frame_rate: float | None, is_threaded: bool) -> None:
        self.name, self.paths, self._is_threaded = str(path), [path], is_threaded
        with self._open() as container:
            stream = container.streams.video[0]
            check_frame_size(path, stream.codec_context.width, stream.codec_context.height)
            # AVI stores no display times, and FFmpeg's guesses are wrong where frames may be reordered.
            may_reorder = stream.codec_context.has_b_frames or stream.codec_context.name == "h264"
            is_misstamped = container.format.name == "avi" and may_reorder
            self._is_retimed = frame_rate is not None or is_misstamped
            self._time_base = stream.time_base or 0
            self._origin = stream.start_time or 0
            self._stated_rate = _stated_rate(container)
            self._stated_frames = stream.frames
            self._stated_seconds = (container.duration or 0) / av.time_base
        self.frame_rate = frame_rate or self._stated_rate
        self.duration = (self._stated_frames or self._stated_seconds * self._stated_rate) / self.frame_rate

    def _open(self) -> InputContainer:
        try:
            # FFmpeg would take the start of a relative "12:30.mp4" for a protocol.
            container = av.open(str(self.paths[0].absolute()), **_ANY_TAGS)
        except PermissionError:
            raise
        except av.FFmpegError:
            raise ValueError(
                f"{self.name} is not a video, or is empty or cut off before its index."
            ) from None
        # FFmpeg would play a text file as a terminal animation.
        if container.format.name == "tty" or not container.streams.video:
            container.close()
            raise ValueError(f"{self.name} holds no video.")
        if container.streams.video[0].codec_context is None:
            container.close()
            raise ValueError(f"{self.name} uses a video codec that FFmpeg cannot decode.")
        return container

    def read(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        start, faults = reading.start, reading.faults
        with self._open() as container:
            stream, converter = container.streams.video[0], VideoReformatter()
            stream.codec_context.thread_type = "AUTO" if self._is_threaded else "NONE"
            number, packets = self._skip_to(start, self._packets(container, faults))
            time = -math.inf
            for packet in itertools.chain(packets, [None]):
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    faults.append(f"{self.name} has damaged frames, which were skipped.")
                    number += 1
                    continue
                for frame in frames:
                    # Files joined end to end start their clocks again; time must not run backwards.
                    stamped = self._time(number, frame.pts)
                    time = stamped if stamped > time else time + 1 / self.frame_rate
                    if time >= start:
                        yield TimedFrame(number, time, _upright_bgr(frame, converter))
                    number += 1

    def _time(self, number: int, stamp: int | None) -> float:
        if self._is_retimed or stamp is None:
            return number / self.frame_rate
        return float((stamp - self._origin) * self._time_base)

    def _packets(self, container: InputContainer, faults: list[str]) -> Iterator[av.Packet]:
        """Yield the video's packets, and note whether the file holds fewer than it promises."""
        video = container.streams.video[0]
        count, reached, is_cut = 0, 0.0, False
        try:
            for packet in container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                # Without a frame count there is only the file's duration, which may be that of its sound.
                if stamp is not None and (packet.stream is video or not self._stated_frames):
                    reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream is video and packet.size:
                    count, is_cut = count + 1, packet.is_corrupt
                    yield packet
        except av.FFmpegError:
            is_cut = True
        promised = self._stated_frames / self._stated_rate or self._stated_seconds
        may_lack_frames = count < self._stated_frames or not self._stated_frames
        if is_cut or (may_lack_frames and reached < promised - _END_SLACK / self._stated_rate):
            faults.append(f"{self.name} ended early, after {count} frames: the file is cut off.")

    def _skip_to(self, start: float, packets: Iterator[av.Packet]) -> tuple[int, Iterator[av.Packet]]:
        """Return the number of a key frame shortly before `start`, and the packets from there on.

        Seeking would be quicker still, but would lose count of the frames.
        """
        skipped, held = 0, list[av.Packet]()
        for packet in packets:
            position = skipped + len(held)
            if packet.pts is None:
                return skipped, itertools.chain(held, [packet], packets)
            if skipped and len(held) == 1 and packet.pts < (held[0].pts or 0):
                skipped += not packet.is_discard  # Shown before its key frame, it needs frames now skipped.
            elif self._time(position, packet.pts) >= start - _MOST_REORDERED / self.frame_rate:
                return skipped, itertools.chain(held, [packet], packets)
            elif packet.is_keyframe:
                skipped, held = skipped + sum(not old.is_discard for old in held), [packet]
            else:
                held.append(packet)
        return skipped, iter(held)


def _stated_rate(container: InputContainer) -> float:
    stream = container.streams.video[0]
    for rate in (stream.average_rate, stream.guessed_rate):
        if rate and rate < _IMPLAUSIBLE_RATE:
            return float(rate)
    packets = itertools.islice(container.demux(stream), _PACKETS_TO_MEASURE_RATE)
    times = sorted({float(packet.pts * packet.time_base) for packet in packets if packet.pts is not None})
    return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else DEFAULT_FRAME_RATE


def _upright_bgr(frame: av.VideoFrame, converter: VideoReformatter) -> np.ndarray:
    image = converter.reformat(frame, format="bgr24").to_ndarray()
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))
