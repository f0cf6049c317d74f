"""One pass over an open container: packets in, frames and sound out."""

import itertools
import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress

import av

from ._container import Container
from ._frame import Reading, TimedFrame
from ._picture import Display
from ._sound import SoundReader
from ._timeline import MOST_REORDERED, Slot, Timeline

# Sound is stored at most this many seconds after the picture that it goes with.
_SOUND_LAG = 5.0
# A cut spoils the last frame, and takes those that are stored after but shown before the last few.
_LAST_FEW = 4


class Playback:
    """Decodes `container` from ``reading.start``.

    Parameters
    ----------
    frame_rate : float or None
        Replaces the container's own timing.
    first : (int, float)
        The number and time to count from, when a stream is taken up again.
    """

    def __init__(
        self,
        container: Container,
        reading: Reading,
        frame_rate: float | None,
        is_threaded: bool,
        first: tuple[int, float] = (0, 0.0),
    ) -> None:
        self._container, self._reading, self._frame_rate = container, reading, frame_rate
        self._first_number, self._timeline = first[0], Timeline(container, first[1])
        self._codec = container.video.codec_context
        # Threads that take a frame each would hold a live picture back.
        self._codec.thread_type = "SLICE" if container.is_live else "AUTO" if is_threaded else "NONE"
        self._display = Display(container.video, container.name)
        self._sound = SoundReader(container.audio, reading, self._timeline.offsets)
        self._slots: dict[int, Slot] = {}
        self._last_fault = -math.inf
        self._is_last_packet_cut = self._has_skipped = False

    def frames(self) -> Generator[TimedFrame, None, None]:
        reading, timeline = self._reading, self._timeline
        packets = self._video_packets()
        for frame in self._decode(self._from_start(packets)):
            # A decoder may give more frames than it had packets.
            slot = self._slots.pop(frame.pts or 0, None) or Slot(0.0, -1, False, is_frame=False)
            timeline.is_damaged |= frame.is_corrupt
            previous = timeline.number
            # Xvid marks as key some packets whose frames are not.
            if (placed := timeline.place(slot._replace(is_key=frame.key_frame))) is None:
                continue
            number, time = self._first_number + placed[0], placed[1]
            time = number / self._frame_rate if self._frame_rate else time
            if time >= reading.end:
                self._finish_sound(packets)
                return
            has_gap = timeline.number > previous + 1 and not self._has_skipped
            if has_gap or frame.is_corrupt:
                self._last_fault = max(slot.place, self._last_fault)
            if time >= reading.start:
                self._note_faults(has_gap or frame.is_corrupt)
                yield TimedFrame(number, time, self._display(frame))
            self._has_skipped = False
        self._sound.finish()
        if not self._container.is_live:
            self._judge_end()

    def _note_faults(self, is_damaged: bool) -> None:
        name = self._container.name
        if is_damaged:
            doubt = "" if self._container.is_stamped else " It has no clock, so later ones may count too low."
            self._reading.note(f"{name} has damaged or missing frames.{doubt}")
        if self._timeline.has_jumped:
            self._reading.note(f"The clock of {name} jumps, as where files are joined; times run on.")

    def _video_packets(self) -> Iterator[tuple[av.Packet, Slot]]:
        for packet, is_damaged in self._container.packets():
            if is_damaged:
                self._timeline.note_damage()
            if packet.stream is self._container.video:
                self._is_last_packet_cut = packet.is_corrupt
                yield packet, self._timeline.add(packet)
            elif packet.stream is self._container.audio:
                self._sound.add(packet)

    def _from_start(self, packets: Iterator[tuple[av.Packet, Slot]]) -> Iterator[tuple[av.Packet, Slot]]:
        """Leave out the packets before the last key frame ahead of the start.

        Seeking would be quicker still, but would lose count of the frames.
        """
        held: list[tuple[av.Packet, Slot]] = []
        # Low-delay H.264 may refresh its picture gradually, from one key frame until the next.
        needs_run_up, last_key = self._codec.name == "h264" and not self._codec.has_b_frames, 0
        for packet, slot in packets:
            # Numbers count from the first frame that decodes, and only decoding can order some streams.
            if not held and (self._timeline.number < 0 or not self._timeline.has_display_times):
                yield packet, slot
                continue
            held.append((packet, slot))
            if self._latest_time(slot) > self._reading.start:
                break
            if slot.is_key:
                self._codec.flush_buffers()
                held = held[last_key if needs_run_up else -1 :]
                last_key, self._has_skipped = len(held) - 1, True
        yield from itertools.chain(held, packets)

    def _latest_time(self, slot: Slot) -> float:
        """Return a time that the slot's frame is not after."""
        if self._frame_rate is None:
            return slot.time
        number = max(slot.place, slot.time * self._container.frame_rate) + MOST_REORDERED
        return (self._first_number + number) / self._frame_rate

    def _decode(self, packets: Iterator[tuple[av.Packet, Slot]]) -> Iterator[av.VideoFrame]:
        for key, (packet, slot) in enumerate(packets):
            # The decoder copies a packet's time to its frame, so that can say which packet it was.
            packet.pts, self._slots[key] = key, slot
            try:
                yield from self._codec.decode(packet)
            except av.FFmpegError:
                self._timeline.is_damaged = True  # It is reported once a frame turns out to be missing.
        with suppress(av.FFmpegError):
            yield from self._codec.decode(None)

    def _finish_sound(self, packets: Iterator[tuple[av.Packet, Slot]]) -> None:
        if not self._container.is_live:
            ahead = itertools.islice(packets, round(_SOUND_LAG * self._container.frame_rate))
            deque(itertools.takewhile(lambda _: self._sound.is_behind, ahead), maxlen=0)
        self._sound.finish()

    def _judge_end(self) -> None:
        container, timeline = self._container, self._timeline
        self._reading.has_ended = True
        if timeline.number < 0 and container.format.startswith("mov") and not container.is_file:
            raise ValueError(
                f"{container.name} is an MP4 with its index at the end, which a pipe or a simple server "
                "cannot give first. Save it to a file."
            )
        is_ragged = self._last_fault >= timeline.n_slots - _LAST_FEW or timeline.n_pending > 0
        if container.is_short or self._is_last_packet_cut or (is_ragged and not container.video.frames):
            self._reading.cut_off(container.name, timeline.number + 1)
        elif is_ragged:
            self._reading.note(f"{container.name} has damaged or missing frames at its end.")
