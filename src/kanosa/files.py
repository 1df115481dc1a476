"""Reading text, and writing so that a failure or an interruption leaves the old file as it was."""

import gzip
import os
import re
import secrets
import zlib
from collections.abc import Iterator
from contextlib import suppress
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


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """Write to a temporary file and rename it, so that the path never holds half a file.

    Unless `durable`, it does not wait for the disk, and so is no proof against a power cut.
    """
    target = path.resolve() if path.is_symlink() else path  # Keep the link, and replace its file.
    draft = target.parent / f".kanosa-{secrets.token_hex(4)}.tmp"
    try:
        with draft.open("xb") as file:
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


def set_aside(path: Path, folder: Path) -> None:
    """Move a file into a folder, under a name that is free there, instead of deleting it."""
    folder.mkdir(parents=True, exist_ok=True)
    names = (folder / f"{path.stem}{f'~{n}' * bool(n)}{path.suffix}" for n in count())
    path.rename(next(name for name in names if not name.exists()))


def require_replaceable(path: Path, *suffixes: str) -> None:
    """Refuse to overwrite a file that has content and ends in none of the `suffixes`.

    A slip of the hand must not put a model or a report in place of a manifest or a recording.
    """
    require_writable(path)
    require(
        path.suffix.lower() in suffixes
        or not path.exists()
        or (path.is_file() and not path.stat().st_size),
        f"{path}: exists and does not end in {suffixes[0]}, so it is kept; choose another name",
    )
