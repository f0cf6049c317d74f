"""Decoding on another thread, while the caller works on the frame before."""

import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing

from ._frame import TimedFrame

_FRAMES_AHEAD = 4
# A network delivers in bursts, which a quick caller can work off. A frame that waits longer is stale.
_LIVE_FRAMES_AHEAD, _LONGEST_WAIT = 16, 0.15
_POLL_SECONDS = 0.5


def read_ahead(
    frames: Generator[TimedFrame, None, None], abandoned: threading.Event, *, is_live: bool
) -> Generator[TimedFrame, None, None]:
    """Yield `frames`, and raise their errors, in order. `abandoned` is set when the caller stops.

    A live source is never kept waiting: old frames are dropped instead, though never the first.
    """
    ready = deque[tuple[float, TimedFrame]]()
    ending: list[Exception | None] = []
    changed = threading.Condition()

    def decode() -> None:
        error = None
        try:
            with closing(frames):
                for frame in frames:
                    with changed:
                        changed.wait_for(lambda: is_live or len(ready) < _FRAMES_AHEAD or abandoned.is_set())
                        if abandoned.is_set():
                            return
                        if len(ready) == _LIVE_FRAMES_AHEAD:
                            del ready[1]
                        ready.append((time.monotonic(), frame))
                        changed.notify()
        except Exception as caught:
            error = caught
        with changed:
            ending.append(error)
            changed.notify()

    thread = threading.Thread(target=decode, name="skappear-decode", daemon=True)
    thread.start()
    try:
        may_drop = False
        while True:
            with changed:
                # On Windows, a wait with no limit is deaf to Ctrl-C.
                while not (ready or ending):
                    changed.wait(_POLL_SECONDS)
                if not ready:
                    break
                while may_drop and len(ready) > 1 and time.monotonic() - ready[0][0] > _LONGEST_WAIT:
                    ready.popleft()
                (_, frame), may_drop = ready.popleft(), is_live
                changed.notify()
            yield frame
        if ending[0] is not None:
            raise ending[0]
    finally:
        with changed:
            abandoned.set()
            changed.notify()
        # A thread still inside the decoder when Python exits would crash it.
        thread.join(timeout=2)
