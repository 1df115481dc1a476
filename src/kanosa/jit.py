"""The one way in which Kanosa compiles a loop, with Numba.

`_nrt`, `no_cfunc_wrapper` and `no_cpython_wrapper` are private options of Numba's.
`tests/unit/test_jit.py` fails if it stops honouring them.
"""

from collections.abc import Callable
from typing import Any, cast

import numba

# Sums may be reordered, so that they vectorise. Infinities keep their meaning: -inf is log 0.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on first use, keep the result on disk, and run it without the GIL.

    Kernels check no index: their callers do.
    """
    return cast(Function, numba.njit(function, cache=True, nogil=True, _nrt=True, **_OPTIONS))


def borrowing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel that makes no array, and so need not count references to its arguments."""
    return cast(Function, numba.njit(function, cache=True, nogil=True, _nrt=False, **_OPTIONS))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step of a kernel into its callers, since a call would cost as much as the work.

    It must make no array, and only kernels may call it.
    """
    return cast(
        Function,
        numba.njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS),
    )
