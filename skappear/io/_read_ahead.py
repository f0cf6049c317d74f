"""Opening and decoding on another thread, while the caller works on the frame before."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from contextlib import closing
from typing import TypeVar

from ._frame import TimedFrame

Value = TypeVar("Value")

_FRAMES_AHEAD = 4
# A network delivers in bursts, which a quick caller can work off. A frame that waits longer is stale.
_LIVE_FRAMES_AHEAD, _LONGEST_WAIT = 16, 0.15
# On Windows, a wait with no limit is deaf to Ctrl-C.
_POLL_SECONDS = 0.5


def interruptibly(function: Callable[[], Value]) -> Value:
    """Call `function` such that Ctrl-C still works, which FFmpeg ignores while it waits for data."""
    outcome = Future[Value]()

    def call() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=call, name="skappear-open", daemon=True).start()
    while not outcome.done():
        wait([outcome], _POLL_SECONDS)
    return outcome.result()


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
