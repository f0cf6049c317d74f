"""Keeping BLAS to one thread while a frame is worked on.

The matrices here are small. BLAS gains nothing by sharing them out, and when another core is busy, with
decoding for one, it waits for that core at every product.
"""

import functools
import threading
from contextlib import ContextDecorator

from threadpoolctl import LibController, ThreadpoolController


class _OneBlasThread(ContextDecorator):
    """The limit is the whole process's, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock, self._n_inside, self._limited = threading.Lock(), 0, list[tuple[LibController, int]]()

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                # threadpoolctl's own limiter costs a tenth of a tracker's frame.
                self._limited = [(each, n) for each in _blas() if (n := each.get_num_threads()) > 1]
                for library, _ in self._limited:
                    library.set_num_threads(1)
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                for library, n_threads in self._limited:
                    library.set_num_threads(n_threads)


@functools.cache
def _blas() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


one_blas_thread = _OneBlasThread()
