"""Left alone, glibc hoards what large steps have freed: hundreds of megabytes in all."""

import ctypes
import platform
from functools import cache

_MMAP_THRESHOLD = -3


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def give_back_freed_memory() -> None:
    if library := _glibc():
        library.malloc_trim(0)


def always_give_back_large_blocks() -> None:
    """It holds for the whole process, so it is for commands."""
    if library := _glibc():
        library.mallopt(_MMAP_THRESHOLD, 1 << 20)
