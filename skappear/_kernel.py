"""The one decorator for compiled loops."""

import contextlib
from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Enough freedom to vectorise sums; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    # With neither the install nor the home folder writable it cannot be kept, which only costs time.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)
