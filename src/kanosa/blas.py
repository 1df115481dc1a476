"""Holding the BLAS to one thread while Kanosa's own threads use the cores."""

import threading
from contextlib import ExitStack
from functools import cache

from threadpoolctl import ThreadpoolController


class _SingleThreadedBlas:
    """A limit for the whole process, which the first caller in sets and the last one out lifts."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._callers == 0:
                self._limit.enter_context(_blas_libraries().limit(limits=1))
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                self._limit.close()


@cache
def _blas_libraries() -> ThreadpoolController:
    import scipy.linalg.cython_blas  # noqa: F401  Kernels call SciPy's BLAS, so it must be loaded.

    return ThreadpoolController().select(user_api="blas")


single_threaded_blas = _SingleThreadedBlas()
"""Inside `with single_threaded_blas:`, matrix products run on the calling thread alone."""
