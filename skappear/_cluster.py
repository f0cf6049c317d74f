"""Sending joblib's work to other machines."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def dask_cluster(address: str) -> Iterator[None]:
    """Send joblib's work to the Dask scheduler at `address`."""
    from joblib import parallel_config

    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise ImportError(
            f'This needs distributed ({error}). Install it with: pip install "skappear[dask]"'
        ) from error
    with Client(address), parallel_config(backend="dask", n_jobs=-1):
        yield
