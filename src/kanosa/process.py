"""Settings that hold for a whole process. Kanosa's programs make them; the library never does."""

import ctypes
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Parameters of glibc's mallopt, from malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MEGABYTE = 1 << 20


def tune_for_batches() -> None:
    """Prepare a process that has not yet imported NumPy for work on many recordings.

    Kanosa's threads own the cores, so the BLAS need not start its own. And left alone, glibc gives
    each batch's arrays back to the system, so that a tenth of the time goes on faulting them in.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _set_allocator(_M_MMAP_THRESHOLD, 30 * _MEGABYTE)
    _set_allocator(_M_TRIM_THRESHOLD, 60 * _MEGABYTE)


def release_large_blocks() -> None:
    """Give large freed arrays back to the system at once, where memory matters more than time."""
    _set_allocator(_M_MMAP_THRESHOLD, _MEGABYTE)
    _set_allocator(_M_TRIM_THRESHOLD, 2 * _MEGABYTE)


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Pause the garbage collector, which takes a tenth of HTK's tools' time and finds nothing."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _set_allocator(parameter: int, value: int) -> None:
    with suppress(AttributeError, OSError, TypeError):  # Other C libraries have no such function.
        ctypes.CDLL(None).mallopt(parameter, value)
