"""What training keeps from one pass to the next: some in memory, more on disk, both bounded.

All of it can be made again, so nothing is lost with a worker, or when another run clears it out.
"""

import hashlib
import os
import threading
import uuid
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import cachetools
import numpy as np
import platformdirs

import kanosa
from kanosa.arrays import Ragged
from kanosa.audio.augmentation import Augmentation
from kanosa.corpus import Recording
from kanosa.errors import KanosaError, require
from kanosa.features import FeatureExtractor, FrontEnd
from kanosa.model.container import Contents, read_contents, write_contents

Kept = TypeVar("Kept")

MOST_BYTES_IN_MEMORY = 160_000_000
MOST_BYTES_HELD = 200_000_000
_SUFFIX = ".cached"


class UnreadableError(KanosaError):
    """Why something could not be made."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def new_token() -> str:
    return uuid.uuid4().hex


def key_of(settings: object, recordings: Iterable[Recording]) -> str:
    """It changes with any of their files."""
    parts = kanosa.__version__, settings, [(_stamp(r), r.start, r.end) for r in recordings]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:40]


def settings_of(front_end: FeatureExtractor) -> object:
    if isinstance(front_end, FrontEnd):
        return front_end
    return (
        front_end.rate,
        front_end.pretrained,
        front_end.denoise,
        zlib.crc32(front_end.projection.tobytes()),
    )


def _stamp(recording: Recording) -> tuple[object, ...]:
    with suppress(OSError, ValueError):  # Reading it will say what is wrong.
        about = recording.audio.stat()
        return str(recording.audio.absolute()), about.st_size, about.st_mtime_ns, about.st_ctime_ns
    return (str(recording.audio),)


def _size(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes + 100
    if isinstance(value, Ragged):
        return _size(value.values)
    if isinstance(value, Augmentation):
        return _size([*value.voices, *value.noises])
    if isinstance(value, dict):
        return sum(map(_size, value.values()))
    return sum(map(_size, value)) if isinstance(value, tuple | list) else 50


_memory = cachetools.LRUCache[object, Any](MOST_BYTES_IN_MEMORY, _size)
_lock = threading.Lock()
_room_on_disk: dict[Path, float] = {}


def remembered(key: object, make: Callable[[], Kept]) -> Kept:
    with _lock:
        found: Kept | None = _memory.get(key)
    if found is None:
        found = make()
        with _lock, suppress(ValueError):  # It is too large.
            _memory[key] = found
    return found


def forget_all() -> None:
    with _lock:
        _memory.clear()


def stored(key: str, make: Callable[[], Contents]) -> Contents:
    """Files are whole or absent, and have checksums, so several runs can share the folder."""
    folder = Path(os.environ.get("KANOSA_CACHE") or platformdirs.user_cache_dir("kanosa"))

    def from_disk() -> Contents:
        with suppress(KanosaError, OSError):
            os.utime(path := folder / f"{key}{_SUFFIX}")
            return read_contents(path)
        contents, limit = make(), _limit()
        with suppress(KanosaError, OSError):  # Without a disk it is slower, but it works.
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if _make_room(folder, _size(contents), limit):
                write_contents(folder / f"{key}{_SUFFIX}", contents, durable=False)
        return contents

    return remembered(key, from_disk)


class Holder:
    """Holds what it is first given, so that a small lesson never touches the disk."""

    def __init__(self, is_local: bool = True) -> None:
        self._held, self._room = dict[object, Any](), MOST_BYTES_HELD * is_local

    def __reduce__(self) -> tuple[object, ...]:
        return Holder, (False,)  # A worker's copy is too short-lived to hold anything.

    def kept(
        self, name: object, make: Callable[[], Kept], otherwise: Callable[[], Kept] | None = None
    ) -> Kept:
        """Once it is full, things come from `otherwise`, or are `remembered`."""
        found: Kept | None = self._held.get(name)
        if found is not None:
            return found
        if self._room <= 0:
            return otherwise() if otherwise else remembered(name, make)
        found = self._held[name] = make()
        with _lock:
            self._room -= _size(found)
        return found


def _limit() -> float:
    text = os.environ.get("KANOSA_CACHE_GB", "5")
    require(text.replace(".", "", 1).isdecimal(), "KANOSA_CACHE_GB must be a number, such as 5")
    return float(text) * 1e9


def _make_room(folder: Path, needed: int, limit: float) -> bool:
    """The least recently used go first. Looking takes time, so it clears a twentieth in advance."""
    with _lock:
        if needed > _room_on_disk.get(folder, 0):
            _room_on_disk[folder] = room = min(max(limit / 20, needed), limit)
            files = []
            for path in folder.glob(f"*{_SUFFIX}"):
                with suppress(FileNotFoundError):
                    files.append(((about := path.stat()).st_mtime_ns, about.st_size, path))
            for _, size, path in sorted(files, reverse=True):
                if (room := room + size) > limit:
                    path.unlink(missing_ok=True)
        _room_on_disk[folder] -= needed
    return needed <= limit
