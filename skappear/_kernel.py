"""The one decorator for compiled loops."""

import contextlib
import functools
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., object])

# Enough freedom to vectorise sums; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    compiled: Any = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    # With neither the install nor the home folder writable it cannot be kept, which only costs time.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


class _Cache(FunctionCache):
    """numba's cache, such that one that is stale, damaged or unwritable costs only a compile."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba watches only the kernel's own file, though its code holds that of the kernels it calls.
        return super()._index_key(signature, codegen), _fingerprint(self._py_func)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            key = self._index_key(signature, context.codegen())
            saved_key, checksum, code = self._cache_file.load(key) or (None, 0, b"")
            is_sound = saved_key == key and checksum == zlib.crc32(code)
            return self._impl.rebuild(context, pickle.loads(code)) if is_sound else None
        except Exception:  # Unpickling damaged bytes raises a dozen kinds.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._impl.check_cachable(compiled):
            with contextlib.suppress(Exception):
                key, code = self._index_key(signature, compiled.codegen), dumps(self._impl.reduce(compiled))
                self._impl.locator.ensure_cache_path()
                # Damaged machine code would crash, and a failed write leaves an older entry under this name.
                self._cache_file.save(key, (key, zlib.crc32(code), code))


def _fingerprint(function: Any) -> tuple[int, ...]:
    """Return checksums of all that is compiled in: the files of the kernels in reach, and their constants."""
    checksums, waiting = {__file__: _checksum(__file__)}, [function]
    while waiting:
        caller = waiting.pop()
        if (file := caller.__code__.co_filename) not in checksums:
            names = caller.__globals__
            constants = b"".join(
                np.asarray(value).tobytes() for value in names.values() if _is_constant(value)
            )
            checksums[file] = zlib.crc32(constants, _checksum(file))
            waiting += [value.py_func for value in names.values() if is_jitted(value)]
    return tuple(checksums.values())


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(isinstance(each, int | float) for each in value)
    return isinstance(value, int | float | np.number | np.ndarray)


@functools.cache
def _checksum(file: str) -> int:
    return zlib.crc32(Path(file).read_bytes())
