"""Encoding on another thread, while the caller works on the next frame."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from ..io import VideoWriter

_FRAMES_BEHIND = 4


@contextmanager
def encoding(writer: VideoWriter) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield ``writer.write``, done on another thread. An error comes out of a later call, or the block."""
    waiting = deque[Future[None]]()

    def write(picture: np.ndarray, time: float) -> None:
        waiting.append(thread.submit(writer.write, picture, time))
        if len(waiting) > _FRAMES_BEHIND:
            waiting.popleft().result()

    with writer, ThreadPoolExecutor(1, "skappear-encode") as thread:
        yield write
        for future in waiting:
            future.result()
