"""The cache of what training needs in every pass: some in memory, more on disk, both bounded.

All of it can be made again, so nothing is lost with a worker, or when another run clears the disk.
"""

import hashlib
import os
import threading
import uuid
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import cachetools
import numpy as np
import platformdirs

import kanosa
from kanosa.arrays import Ragged
from kanosa.corpus import Recording
from kanosa.errors import KanosaError, require
from kanosa.model.container import FORMAT_VERSION, Contents, read_contents, write_contents

MOST_RECENT_BYTES = 160_000_000
"""The limit on the entries in memory that are not pinned. It is about two hours of speech."""
_SUFFIX = ".cached"


class Cache:
    """The entries of one training, which are freed with it. Threads may share it.

    The first `pinned_bytes` of entries stay in memory and never touch the disk. Of later ones,
    memory holds the most recently used. A cache that is sent to a cluster's worker arrives as that
    worker's own, which outlasts the task and pins nothing.
    """

    def __init__(self, pinned_bytes: int = 0) -> None:
        self._pinned: dict[Hashable, Any] = {}
        self._room_to_pin = pinned_bytes
        self._recent = cachetools.LRUCache[Hashable, Any](MOST_RECENT_BYTES, _size)
        self._room_on_disk = 0.0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Callable[[], Cache], tuple[()]]:
        return _worker_cache, ()

    def kept[Entry](self, key: Hashable, make: Callable[[], Entry]) -> Entry:
        """Return an entry from memory, or else make it."""
        return self._entry(key, make, make)

    def stored(self, key: str, make: Callable[[], Contents]) -> Contents:
        """Return an entry from memory or from disk, or else make it."""
        return self._entry(key, make, partial(self._through_disk, key, make))

    def clear(self) -> None:
        """Free the memory of this cache. Its files, and other trainings' entries, stay."""
        with self._lock:
            self._pinned.clear()
            self._recent.clear()

    def _entry[Entry](
        self, key: Hashable, make_pinned: Callable[[], Entry], make_unpinned: Callable[[], Entry]
    ) -> Entry:
        with self._lock:
            entry: Entry | None = self._pinned.get(key, self._recent.get(key))
        if entry is not None:
            return entry
        if self._room_to_pin > 0:
            entry = make_pinned()
            with self._lock:
                self._pinned[key] = entry
                self._room_to_pin -= _size(entry)
        else:
            entry = make_unpinned()
            with self._lock, suppress(ValueError):  # It is larger than the limit.
                self._recent[key] = entry
        return entry

    def _through_disk(self, key: str, make: Callable[[], Contents]) -> Contents:
        """Read or write a file. Each is whole and has a checksum, so runs can share the folder."""
        folder = Path(os.environ.get("KANOSA_CACHE") or platformdirs.user_cache_dir("kanosa"))
        path = folder / f"{key}{_SUFFIX}"
        with suppress(KanosaError, OSError):
            os.utime(path)
            return read_contents(path)
        contents, limit = make(), _disk_limit()
        with suppress(KanosaError, OSError):  # Without a disk it is slower, but it works.
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if self._make_room(folder, _size(contents), limit):
                # Features give away what was said, so other users may not read them.
                write_contents(path, contents, durable=False, mode=0o600)
        return contents

    def _make_room(self, folder: Path, needed: int, limit: float) -> bool:
        """Delete the least recently used files, and tell whether the new one fits."""
        with self._lock:
            if needed > self._room_on_disk:
                # Listing the folder takes time, so a twentieth is cleared in advance.
                self._room_on_disk = min(max(limit / 20, needed), limit)
                _trim(folder, limit - self._room_on_disk)
            self._room_on_disk -= needed
        return needed <= limit


@cache
def _worker_cache() -> Cache:
    return Cache()


def unique_key() -> str:
    """Return a key for entries that only the present training can use."""
    return uuid.uuid4().hex


def digest(*parts: object) -> str:
    """Return a key that changes with the `repr` of any part, and with Kanosa's version."""
    return hashlib.sha256(ascii((kanosa.__version__, FORMAT_VERSION, parts)).encode()).hexdigest()[
        :40
    ]


def files_digest(recordings: Iterable[Recording]) -> str:
    """Return a key that changes with the path, the size or the times of any recording's file."""
    return digest([(_stamp(each.audio), each.start, each.end, each.channel) for each in recordings])


def _stamp(path: Path) -> tuple[object, ...]:
    with suppress(OSError, ValueError):  # Reading it will say what is wrong.
        about = path.stat()
        return str(path.absolute()), about.st_size, about.st_mtime_ns, about.st_ctime_ns
    return (str(path),)


def _size(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes + 100
    if isinstance(value, Ragged):
        return _size(value.values)
    if isinstance(value, dict):
        return sum(map(_size, value.values()))
    return sum(map(_size, value)) if isinstance(value, tuple | list) else 50


def _disk_limit() -> float:
    text = os.environ.get("KANOSA_CACHE_GB", "5")
    require(text.replace(".", "", 1).isdecimal(), "KANOSA_CACHE_GB must be a number, such as 5")
    return float(text) * 1e9


def _trim(folder: Path, most_bytes: float) -> None:
    """Keep as many of the most recently used files as fit."""
    files, total = [], 0
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(FileNotFoundError):
            if (about := path.stat()).st_mode & 0o077 and os.name == "posix":
                with suppress(PermissionError):
                    path.chmod(0o600)  # The first release left them open to others.
            files.append((about.st_mtime_ns, about.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > most_bytes:
            path.unlink(missing_ok=True)
