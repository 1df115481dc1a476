"""Reading text, and writing so that a failure or an interruption leaves the old file as it was."""

import gzip
import os
import re
import secrets
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from kanosa.errors import KanosaError, require

PathLike = str | os.PathLike[str]

_LONGEST_LINE = 10_000_000
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


def text_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line of a UTF-8 file. A .gz file is decompressed."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                if "\0" in line or (not line.isascii() and _NOT_UTF8.search(line)):
                    raise KanosaError(
                        f"{path}, line {number}: is not UTF-8 text; "
                        "save it as UTF-8 (in Notepad: Save as, Encoding; in Excel: CSV UTF-8)"
                    )
                if len(line) == _LONGEST_LINE:
                    raise KanosaError(f"{path}, line {number}: passes {_LONGEST_LINE:,} characters")
                yield number, line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise KanosaError(f"{path}: is damaged, or is not compressed by gzip") from error
    except OSError as error:
        raise KanosaError(f"{path}: cannot be opened: {error.strerror}") from error


def read_text(path: Path) -> str:
    """Return the whole of a UTF-8 file, with the checks and decompression of `text_lines`."""
    return "".join([line for _, line in text_lines(path)])


def without_escapes(content: bytes) -> bytes:
    """Undo HTK's escapes: it writes quotes with a backslash, and UTF-8 as octal bytes."""
    return _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if m[1][1:] else m[1], content)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically, and compress it if the name ends in .gz."""
    content = text.encode(errors="replace")
    write_atomically(path, gzip.compress(content) if path.suffix.lower() == ".gz" else content)


def require_writable(path: Path) -> None:
    """Refuse before long work what would otherwise fail only after it."""
    require(not path.is_dir(), f"{path}: is a folder; give the name of a file")
    require(path.parent.is_dir(), f"{path}: the folder {path.parent} does not exist; create it")
    require(os.access(path.parent, os.W_OK), f"{path}: its folder is read-only; choose another")


def write_atomically(
    path: Path, content: bytes, durable: bool = True, mode: int | None = None
) -> None:
    """Write to a temporary file and rename it, so that the path never holds half a file.

    Unless `durable`, it does not wait for the disk, and so is no proof against a power cut.
    The file gets the permissions of `mode`, or else keeps those that it had.
    """
    target = path.resolve() if path.is_symlink() else path  # Keep the link, and replace its file.
    draft = target.parent / f".kanosa-{secrets.token_hex(4)}.tmp"
    try:
        with open(draft, "xb", opener=partial(_opened_like, target, mode)) as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if not isinstance(error, OSError):
            raise
        require_writable(path)
        raise KanosaError(f"{path}: cannot be written: {error.strerror}") from error


def _opened_like(old: Path, mode: int | None, path: str, flags: int) -> int:
    """Create a file that at no time lets in anyone whom the old one kept out."""
    try:
        about = old.stat()
    except FileNotFoundError:
        return os.open(path, flags, mode or 0o666)
    handle = os.open(path, flags, 0o600)
    mode = mode or stat.S_IMODE(about.st_mode)
    if hasattr(os, "fchown"):
        with suppress(OSError):  # Only root may give a file away.
            os.fchown(handle, about.st_uid, -1)
        try:
            os.fchown(handle, -1, about.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # Those were another group's rights.
        with suppress(OSError):  # Some file systems have no permissions.
            os.fchmod(handle, mode)
    return handle


def set_aside(path: Path, folder: Path) -> None:
    """Move a file into a folder, under a name that is free there, instead of deleting it."""
    folder.mkdir(parents=True, exist_ok=True)
    names = (folder / f"{path.stem}{f'~{n}' * bool(n)}{path.suffix}" for n in count())
    path.rename(next(name for name in names if not name.exists()))
