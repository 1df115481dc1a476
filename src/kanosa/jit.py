"""The one way in which Kanosa compiles a loop, with Numba.

`_nrt`, `no_cfunc_wrapper` and `no_cpython_wrapper` are private options of Numba's, and so is the
choice of one function's cache folder. `tests/unit/test_jit.py` fails if it stops honouring them.
"""

import threading
from collections.abc import Callable
from typing import Any, cast

import numba

from kanosa.kernel_cache import kernel_folder

# Sums may be reordered, so that they vectorise. Infinities keep their meaning: -inf is log 0.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_CHOOSING_FOLDER = threading.Lock()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on first use, keep the result on disk, and run it without the GIL.

    Kernels check no index: their callers do.
    """
    return cast(Function, _cached(numba.njit(function, nogil=True, _nrt=True, **_OPTIONS)))


def borrowing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel that makes no array, and so need not count references to its arguments."""
    return cast(Function, _cached(numba.njit(function, nogil=True, _nrt=False, **_OPTIONS)))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step of a kernel into its callers, since a call would cost as much as the work.

    It must make no array, and only kernels may call it.
    """
    return cast(
        Function,
        numba.njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS),
    )


def _cached(dispatcher: Any) -> Any:
    """Keep a kernel in Kanosa's folder. Numba reads its setting just once, so it is put back."""
    if folder := kernel_folder():
        with _CHOOSING_FOLDER:
            usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = usual
    return dispatcher
