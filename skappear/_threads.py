"""Keeping BLAS to one thread while a frame is worked on.

The matrices here are small. BLAS gains nothing by sharing them out, and when another core is busy, with
decoding for one, it waits for that core at every product.
"""

import functools
import threading
from collections.abc import Iterable
from contextlib import ContextDecorator

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController


class _OneBlasThread(ContextDecorator):
    """The limit is the whole process's, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock, self._n_inside, self._limited = threading.Lock(), 0, list[tuple[LibController, int]]()

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                # threadpoolctl's own limiter costs a tenth of a tracker's frame.
                self._limited = [(each, n) for each in _blas() if (n := each.get_num_threads()) > 1]
                _set_threads((library, 1) for library, _ in self._limited)
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                _set_threads(self._limited)


def _set_threads(counts: Iterable[tuple[LibController, int]]) -> None:
    for library, n_threads in counts:
        library.set_num_threads(n_threads)
    # Until this thread lets go, threadpoolctl ignores the limits that any other sets.
    OpenBLASController.clear_controlling_thread()


@functools.cache
def _blas() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


one_blas_thread = _OneBlasThread()
