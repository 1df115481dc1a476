"""Settings that hold for a whole process. Kanosa's programs make them; the library never does."""

import ctypes
import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Parameters of glibc's mallopt, from malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MEGABYTE = 1 << 20
_FIRST_TRIM_SECONDS, _TRIM_EVERY_SECONDS = 8.0, 2.0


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
def returning_freed_memory() -> Iterator[None]:
    """Have glibc give back what long work has freed, or it hoards hundreds of megabytes.

    Work that ends within a few seconds is left alone, since it needs little memory.
    """
    done = threading.Event()

    def trim() -> None:
        seconds = _FIRST_TRIM_SECONDS
        with suppress(AttributeError, OSError, TypeError):  # Only glibc has this function.
            while not done.wait(seconds):
                ctypes.CDLL(None).malloc_trim(0)
                seconds = _TRIM_EVERY_SECONDS

    threading.Thread(target=trim, daemon=True).start()
    try:
        yield
    finally:
        done.set()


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
