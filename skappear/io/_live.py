"""Live sources: taking one up again after a break."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import closing

from ._frame import Reading, Source, TimedFrame

# Gives the number and time of a connection's first frame, from when it came by `time.monotonic`.
Resumption = Callable[[float], tuple[int, float]]
# Connects, and yields frames until the connection ends.
Connection = Callable[[Reading, Resumption], Generator[TimedFrame, None, None]]

_PAUSE = 0.5


def reconnecting(
    source: Source, connect: Connection, reading: Reading, timeout: float
) -> Generator[TimedFrame, None, None]:
    """Yield the frames of one connection after another, until none has given any for `timeout` seconds.

    Numbers and times go on across a break as they would have without it.
    """
    # A connection gives every frame, so that it is known where each one stopped.
    endless = Reading(0.0, math.inf, reading.soundtracks, reading.faults)
    number, reached, arrived, broke, cause = -1, 0.0, time.monotonic(), None, ""

    def resume(now: float) -> tuple[int, float]:
        if number < 0:
            return 0, 0.0
        n_missed = max(round((now - arrived) * source.frame_rate), 1)
        return number + n_missed, reached + n_missed / source.frame_rate

    while not (reading.abandoned.is_set() or endless.has_ended):
        try:
            with closing(connect(endless, resume)) as frames:
                for frame in frames:
                    if broke is not None and number >= 0:
                        reading.note(
                            f"{source.name} broke off at {reached:.1f} s, and is back at {frame.time:.1f} s."
                        )
                    number, reached, arrived, broke = frame.number, frame.time, time.monotonic(), None
                    if frame.time >= reading.end or reading.abandoned.is_set():
                        return
                    if frame.time >= reading.start:
                        yield frame
        except (OSError, ValueError) as error:
            cause = f" {error}"
        broke = broke or time.monotonic()
        if time.monotonic() - broke > timeout:
            raise TimeoutError(f"{source.name} broke off, and did not come back within {timeout:g} s.{cause}")
        reading.abandoned.wait(_PAUSE)
