from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401 (loads BLAS)
import pytest
from threadpoolctl import OpenBLASController, threadpool_limits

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


@pytest.fixture
def two_threads():
    with threadpool_limits(2, user_api="blas"):
        # As a process starts: with no thread in control of the limit.
        OpenBLASController.clear_controlling_thread()
        yield


def test_the_limit_holds_in_every_thread_that_asks(two_threads):
    limited_counts = one_blas_thread(thread_counts)
    assert limited_counts() == {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited_counts).result() == {1}
        assert limited_counts() == {1}
    assert thread_counts() == {2}


def test_the_last_thread_out_lifts_a_limit_that_another_set(two_threads):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(one_blas_thread.__enter__).result()
        with one_blas_thread:
            pool.submit(one_blas_thread.__exit__).result()
            assert thread_counts() == {1}
        assert thread_counts() == {2}
