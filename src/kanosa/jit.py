"""The one way in which Kanosa compiles a loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Accumulator may be reordered, so that they vectorise. Infinities keep their meaning: -inf is log 0.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL.

    Kernels check no index: their callers do.
    """
    return cast(Function, numba.njit(function, cache=True, nogil=True, _nrt=True, **_OPTIONS))


def borrowing_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so need not count references to those that it is lent."""
    return cast(Function, numba.njit(function, cache=True, nogil=True, _nrt=False, **_OPTIONS))


def inlined(function: Function) -> Function:
    """A step of a kernel, for which a call would cost as much as the work. It makes no array."""
    return cast(
        Function,
        numba.njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS),
    )
