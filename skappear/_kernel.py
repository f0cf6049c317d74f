"""The one decorator for compiled loops."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Enough freedom to vectorise sums; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    compile_lazily = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compile_lazily(function))
