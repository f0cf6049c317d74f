"""Frame numbers and times, worked out from a video's packets.

So they are the same whichever packets are decoded, and whichever of those give a picture.
"""

import heapq
import math
import statistics
from collections import deque
from time import monotonic
from typing import NamedTuple

import av

from ._container import Container

# Codecs show a frame at most this many places from where they store it.
MOST_REORDERED = 16
# A transport stream whose clock leaps further, in seconds, has started another; so has any that steps back.
_LONGEST_GAP, _LONGEST_STEP_BACK = 60.0, 0.1
_STEADY_STEPS, _JITTER = 8, 0.1
# FFmpeg guesses these formats' display times, and at times wrongly where frames are reordered.
_WITHOUT_DISPLAY_TIMES = ("avi", "mpeg")
_PROGRESSIVE = 1
_VP8_SHOWN = 0x10


class Slot(NamedTuple):
    """A packet's `time` in seconds, and its `place` among the packets that hold a frame."""

    time: float
    place: int
    is_key: bool
    is_frame: bool = True


class Timeline:
    """Takes each video packet in turn, and places the frames that come of them.

    Frames are numbered in the order shown, from the first that can be decoded. A frame that is lost to
    damage keeps its number; a pause in an undamaged file, as at a variable frame rate, takes none.

    Attributes
    ----------
    offsets : deque
        What is added to the container's times, before and after its clock's latest jump.
    number : int
        The latest frame's.
    is_damaged : bool
        Whether any damage has been met; the decoder's user sets this too.
    """

    def __init__(self, container: Container, origin: float = 0.0) -> None:
        self._container, self._codec = container, container.video.codec_context
        self._period, self._origin = 1 / container.frame_rate, origin
        self.offsets = deque[float](maxlen=2)
        self.number, self.n_slots, self.has_jumped, self.is_damaged = -1, 0, False, False
        self._pending: list[Slot] = []
        self._damage = deque[int]()
        self._steps = deque[float](maxlen=2 * _STEADY_STEPS)
        self._latest = self._decoded_at = self._passed = self._hole_end = self._time = -math.inf
        self._arrived = math.inf
        self._is_reordered = self._is_misstamped = self._awaits_field = False

    @property
    def n_pending(self) -> int:
        """How many packets have given no frame yet."""
        return len(self._pending)

    @property
    def has_display_times(self) -> bool:
        """Whether a packet's time is that of its own frame.

        AVI, MPEG-PS and bare streams, and files copied from them, have times only in the order of storage.
        """
        return (self._is_reordered and not self._is_misstamped) or not self._codec.has_b_frames

    def note_damage(self) -> None:
        """Take note that bytes are missing or wrong around the latest packet."""
        self._damage.append(self.n_slots)
        self.is_damaged = True

    def add(self, packet: av.Packet) -> Slot:
        slot = Slot(self._time_of(packet), self.n_slots, packet.is_keyframe, self._is_frame(packet))
        self._is_reordered |= slot.time < self._latest
        self._latest = max(self._latest, slot.time)
        self.n_slots += slot.is_frame
        # After a hole, a decoder may show a frame early, and those before it were then counted as lost.
        if slot.is_frame and slot.time > self._hole_end:
            heapq.heappush(self._pending, slot)
        return slot

    def place(self, slot: Slot) -> tuple[int, float] | None:
        """Return the number and time of the next frame, which came of the packet with this `slot`.

        After damage, a decoder may give up a frame whose turn has gone by, and that has no place.
        """
        time = slot.time
        if slot.is_frame and self.has_display_times and time < self._passed:
            if self.is_damaged:
                return None
            self._is_misstamped = True
        if slot.is_frame and self._pending:
            while len(self._pending) > 1 and self._is_before(self._pending[0], slot):
                self._pass(is_shown=False)
            time = self._pass(is_shown=True)
        else:
            self.number += 1
        self._time = time if time > self._time else self._time + self._period / 2
        return self.number, self._time

    def _is_before(self, other: Slot, slot: Slot) -> bool:
        if self.has_display_times:
            return other.time < slot.time
        return other.place < slot.place - (0 if slot.is_key else self._codec.reorder_depth)

    def _pass(self, is_shown: bool) -> float:
        slot = heapq.heappop(self._pending)
        # A recording may begin between key frames, with packets that nobody can decode.
        if self.number >= 0:
            self.number += 1 + self._n_lost_before(slot)
        elif is_shown or slot.is_key:
            self.number = 0
        self._passed = max(self._passed, slot.time)
        return slot.time

    def _n_lost_before(self, slot: Slot) -> int:
        """Return how many frames fell into a hole in the file, just before `slot`."""
        step, n_lost = slot.time - self._passed, 0
        while self._damage and self._damage[0] < slot.place - MOST_REORDERED:
            self._damage.popleft()
        is_damaged = bool(self._damage) and self._damage[0] <= slot.place + MOST_REORDERED
        # MPEG-PS has no check for holes, but a gap in its steady beat is one.
        if is_damaged or self._container.format == "mpeg":
            usual = statistics.median_low(self._steps or [self._period])
            # The stated rate is the more exact, where it is right.
            period = self._period if abs(usual - self._period) < _JITTER * self._period else usual
            if step > 1.5 * period and (is_damaged or self._is_on_beat(step, period)):
                n_lost, self.is_damaged, self._hole_end = round(step / period) - 1, True, slot.time
        if step > 0:
            self._steps.append(step / (1 + n_lost))
        return n_lost

    def _is_on_beat(self, step: float, period: float) -> bool:
        errors = [each / period - 1 for each in self._steps] + [math.remainder(step / period, 1)]
        return len(self._steps) >= _STEADY_STEPS and max(map(abs, errors)) < _JITTER

    def _time_of(self, packet: av.Packet) -> float:
        container = self._container
        is_guessed = container.format in _WITHOUT_DISPLAY_TIMES
        ticks = packet.dts if packet.pts is None or is_guessed else packet.pts
        following = round(max(self._latest + self._period, self._origin), 9)
        if ticks is None or not container.is_stamped:
            if container.is_live and not container.is_stamped:
                return self._on_arrival(following)
            return following if container.is_stamped else round(self.n_slots * self._period, 9)
        stamp = container.seconds(ticks)
        if not self.offsets:
            start = container.video.start_time
            # The first packet from an RTSP server has no time.
            if start is None or is_guessed or self.n_slots:
                self.offsets.append(following - stamp)
            else:
                self.offsets.append(self._origin - container.seconds(start))
        if packet.dts is not None:
            step = container.seconds(packet.dts) - self._decoded_at
            may_leap = (container.is_transport or container.is_live) and math.isfinite(step)
            if step < -_LONGEST_STEP_BACK or (may_leap and step > _LONGEST_GAP + self._period):
                self.offsets.append(following - stamp)
                self.has_jumped = True
            self._decoded_at = container.seconds(packet.dts)
        # Rounding keeps a frame that is due at exactly 0.04 s from falling before a start of 0.04 s.
        return round(stamp + self.offsets[-1], 9)

    def _on_arrival(self, following: float) -> float:
        """Return the time by the clock, unless the packet was waiting in a buffer behind the last."""
        now = self._origin + monotonic() - self._container.connected_at
        was_waiting, self._arrived = now - self._arrived < self._period / 2, now
        return min(following, now) if was_waiting else now

    def _is_frame(self, packet: av.Packet) -> bool:
        """Whether a packet starts a frame: not one that is edited out or hidden, nor a second field."""
        if packet.is_discard or (self._codec.name == "vp8" and not memoryview(packet)[0] & _VP8_SHOWN):
            return False
        if self._codec.field_order <= _PROGRESSIVE or not (packet.duration and self._codec.framerate):
            return True
        is_field = self._container.seconds(packet.duration) * self._codec.framerate < 0.75
        self._awaits_field = is_field and (packet.is_keyframe or not self._awaits_field)
        return self._awaits_field or not is_field
