"""Holding the BLAS to one thread while Kanosa's own threads use the cores."""

import threading
from contextlib import ExitStack
from functools import cache

from threadpoolctl import ThreadpoolController


class _SingleThreadedBlas:
    """The limit holds for the whole process: the first caller in sets it, the last out lifts it."""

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
