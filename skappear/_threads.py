"""Keeping BLAS to one thread while a frame is worked on.

The matrices here are small. BLAS gains nothing by sharing them out, and when another core is busy, with
decoding for one, it waits for that core at every product.
"""

import functools
import threading
from contextlib import ContextDecorator, ExitStack

from threadpoolctl import ThreadpoolController


class _OneBlasThread(ContextDecorator):
    """The limit is the whole process's, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock, self._n_inside, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                self._limit.enter_context(_blas().limit(limits=1))
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._limit.close()


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


one_blas_thread = _OneBlasThread()
