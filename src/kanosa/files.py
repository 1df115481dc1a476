"""Writing files so that a failure or an interruption leaves the old one as it was."""

import os
import secrets
from pathlib import Path

from kanosa.errors import KanosaError, require

PathLike = str | os.PathLike[str]


def require_writable(path: Path) -> None:
    """Refuse before long work what would otherwise fail only after it."""
    require(not path.is_dir(), f"{path}: is a folder; give the name of a file")
    require(path.parent.is_dir(), f"{path}: the folder {path.parent} does not exist; create it")
    require(os.access(path.parent, os.W_OK), f"{path}: its folder is read-only; choose another")


def write_atomically(path: Path, content: bytes) -> None:
    require_writable(path)
    target = path.resolve()  # Keep a symbolic link, and replace what it points to.
    draft = target.with_name(f".kanosa-{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise KanosaError(f"{path}: cannot be written: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)


def require_replaceable(path: Path, *suffixes: str) -> None:
    """A slip of the hand must not put a model or a report in place of a manifest or a recording."""
    require_writable(path)
    require(
        path.suffix.lower() in suffixes
        or not path.exists()
        or (path.is_file() and not path.stat().st_size),
        f"{path}: exists and does not end in {suffixes[0]}, so it is kept; choose another name",
    )
