import numpy  # noqa: F401 (loads BLAS)
import pytest
from threadpoolctl import threadpool_limits

from skappear._threads import _blas, one_blas_thread


def thread_counts():
    return {library.num_threads for library in _blas()}


def test_the_limit_lasts_until_the_outermost_call_ends_even_by_an_error():
    @one_blas_thread
    def work():
        with one_blas_thread:
            pass
        raise RuntimeError(thread_counts())

    with threadpool_limits(2, user_api="blas"):
        before = thread_counts()
        with pytest.raises(RuntimeError, match=r"^\{1\}$"):
            work()
        assert thread_counts() == before
