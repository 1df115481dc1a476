"""Where compiled kernels are kept between runs.

Numba recompiles a kernel only if its own file has changed, though it holds the code and the
constants of other files too. So each state of the whole package gets a folder of its own.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent


@cache
def kernel_folder() -> Path | None:
    """Return the folder for this code's kernels, or None if nowhere can be written to."""
    for base in _bases():
        with suppress(OSError):
            folder = base / _package_digest()
            is_new = not folder.exists()
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            for stale in set(base.iterdir()) - {folder} if is_new else ():
                shutil.rmtree(stale, ignore_errors=True)
            return folder
    return None


def _bases() -> Iterator[Path]:
    """Yield the folders to try, in order. Each belongs to this installation alone."""
    name = f"kernels-{hashlib.sha256(os.fsencode(_PACKAGE)).hexdigest()[:12]}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, name)
    yield _PACKAGE / "__pycache__" / "kernels"
    if (users := Path(platformdirs.user_cache_dir("kanosa"))).is_absolute():  # Else, no home.
        yield users / name
    if private := _private_temporary_folder():
        yield private / name


def _private_temporary_folder() -> Path | None:
    """Return a folder that no other user can put code into, as for a container without a home."""
    with suppress(OSError, AttributeError):  # Windows has no user ids.
        folder = Path(tempfile.gettempdir(), f"kanosa-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        about = folder.lstat()
        if about.st_uid == os.getuid() and about.st_mode & 0o170077 == 0o040000:
            return folder
    return None


@cache
def _package_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py"), key=str):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
