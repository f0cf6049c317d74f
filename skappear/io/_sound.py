"""A source's sound, carried to a written video on the clock of its frames."""

import math
from collections import deque
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer

from ._frame import Reading, Soundtrack

# A decoder needs this many seconds before the first sound that it is to get right.
_RUN_UP = 0.5
# Sound that is further from where it left off, in seconds, is across a jump of the clock, or a pause.
_LARGEST_STEP = 0.5
_MOST_WAITING = 100
# Containers round their times, so a smaller error, in seconds, is not worth a click to correct.
_LARGEST_DRIFT = 0.02
_AAC_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)


class SoundReader:
    """Decodes a stream's packets to a reading's soundtracks; `offsets` are the video's `Timeline`'s."""

    def __init__(self, stream: av.AudioStream | None, reading: Reading, offsets: deque[float]) -> None:
        self._stream, self._reading, self._offsets = stream, reading, offsets
        self._waiting = deque[av.Packet]()
        self._reached: float | None = None

    @property
    def is_behind(self) -> bool:
        """Whether more sound is wanted before the reading's end."""
        is_wanted = self._stream is not None and bool(self._reading.soundtracks)
        return is_wanted and (self._reached or 0) < self._reading.end

    def add(self, packet: av.Packet) -> None:
        if self._reading.soundtracks:
            self._waiting.append(packet)
            self._release(_MOST_WAITING)

    def finish(self) -> None:
        self._release(0)

    def _release(self, most_waiting: int) -> None:
        while self._waiting and (self._offsets or not most_waiting):
            packet, reached = self._waiting[0], self._reached
            if packet.pts is None or not self._offsets:
                time = reached or 0.0
            else:
                times = [float(packet.pts * packet.time_base) + offset for offset in self._offsets]
                near = [time for time in times if reached is None or abs(time - reached) < _LARGEST_STEP]
                # The video may be about to meet the same jump.
                if not near and len(self._waiting) <= most_waiting:
                    return
                time = (near or times)[-1]
            self._waiting.popleft()
            self._reached = time + float((packet.duration or 0) * packet.time_base)
            if self._reached > self._reading.start - _RUN_UP and time < self._reading.end:
                self._decode(packet, time)

    def _decode(self, packet: av.Packet, time: float) -> None:
        assert self._stream is not None
        with suppress(av.FFmpegError):
            for piece in self._stream.decode(packet):
                # A decoder drops the samples that only prime it, and says so by a later time.
                late = 0 if piece.pts is None or packet.pts is None else piece.pts - packet.pts
                for soundtrack in self._reading.soundtracks:
                    soundtrack.pieces.append((time + float(late * packet.time_base), piece))


class SoundWriter:
    """Encodes a soundtrack as AAC, with silence where it has gaps."""

    def __init__(self, container: OutputContainer, soundtrack: Soundtrack) -> None:
        self._container, self._pieces = container, soundtrack.pieces
        self._rate = soundtrack.rate if soundtrack.rate in _AAC_RATES else max(_AAC_RATES)
        self._n_channels = 1 if soundtrack.n_channels == 1 else 2
        self._layout = "mono" if self._n_channels == 1 else "stereo"
        self._stream = container.add_stream("aac", self._rate, {"aac_coder": "fast"}, layout=self._layout)
        self._resamplers: dict[tuple[object, ...], av.AudioResampler] = {}
        self.n_samples = 0

    def write(self, origin: float, until: float, *, is_last: bool = False) -> None:
        """Write the sound that starts before `until`, such that the time `origin` is the video's start."""
        most = (until - origin) * self._rate if is_last else math.inf
        while self._pieces and self._pieces[0][0] < until:
            time, piece = self._pieces.popleft()
            samples = self._resample(piece)
            gap = round((time - origin) * self._rate) - self.n_samples
            if self.n_samples == 0 or abs(gap) > _LARGEST_DRIFT * self._rate:
                samples = samples[:, max(-gap, 0) :]
                for done in range(0, gap, self._rate):
                    self._encode(np.zeros((self._n_channels, min(self._rate, gap - done)), np.float32))
            self._encode(samples[:, : int(min(max(most - self.n_samples, 0), samples.shape[1]))])
        if is_last:
            self._container.mux(self._stream.encode())

    def _resample(self, piece: av.AudioFrame) -> np.ndarray:
        kind = (piece.format.name, piece.layout.name, piece.sample_rate)
        if kind not in self._resamplers:
            self._resamplers = {kind: av.AudioResampler("fltp", self._layout, self._rate)}
        parts = [part.to_ndarray() for part in self._resamplers[kind].resample(piece)]
        return np.nan_to_num(
            np.hstack([np.empty((self._n_channels, 0), np.float32), *parts]), posinf=0, neginf=0
        )

    def _encode(self, samples: np.ndarray) -> None:
        if samples.size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", self._layout)
            frame.sample_rate, frame.pts, frame.time_base = (
                self._rate,
                self.n_samples,
                Fraction(1, self._rate),
            )
            self.n_samples += frame.samples
            self._container.mux(self._stream.encode(frame))
