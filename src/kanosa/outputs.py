"""The one rule for a file that a user asks for: it replaces no input, and nothing of another kind.

Kinds are told by content, since a name says little: holiday.zip may be a story or the photographs.
"""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from kanosa.errors import KanosaError, require
from kanosa.files import PathLike, require_writable

_HEAD_BYTES = 20_000
_GZIP = b"\x1f\x8b"


class FileKind(NamedTuple):
    """Something that Kanosa writes."""

    name: str
    """What messages call it, after "is no"."""
    matches: Callable[[Path], bool]


def _starting_with(pattern: bytes) -> Callable[[Path], bool]:
    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if head.startswith(_GZIP) and path.suffix.lower() == ".gz":
            head = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(head, _HEAD_BYTES)
        return bool(re.match(pattern, head, re.DOTALL))

    return matches


def _is_story_pack(path: Path) -> bool:
    with zipfile.ZipFile(path) as pack:
        return pack.namelist()[:1] == ["story.twee"]


_is_container = _starting_with(rb'.{8}\{"__metadata__":\{"kanosa":')


def _is_checkpoint(path: Path) -> bool:
    return _is_container(path) and rb"\"checkpoint\": [\"" in path.read_bytes()


MODEL = FileKind("Kanosa model", _is_container)
CHECKPOINT = FileKind("checkpoint", _is_checkpoint)
NGRAM = FileKind(
    "ARPA n-gram", _starting_with(rb"(?i).*\\data\\\s+(?:ngram[\s\d=]+)+\\1-grams:\s+-?\d")
)
REPORT = FileKind("report of Kanosa's", _starting_with(rb"<!doctype html>.*\.utterance\b.*<main>"))
STORY_PACK = FileKind("story pack", _is_story_pack)
PLOT = FileKind("plot", lambda path: b"Matplotlib" in path.read_bytes())
HTK_MACROS = FileKind("file of HTK's models", _starting_with(rb"\s*~[a-z]\b"))
HTK_EXPORT = FileKind("note of Kanosa's", _starting_with(rb"Exported by Kanosa"))
# A fault starts with the path of a recording or a folder, or with a place in a manifest.
FAULT_LIST = FileKind("list of faults", _starting_with(rb"[^\n]*(?:\w\.\w|[/\\])[^\n:]*: "))
POOR_FIT_LIST = FileKind("list of poor fits", _starting_with(rb"[^\n]*: fit \d\.\d\d; "))
FIT_LIST = FileKind("list of fits", _starting_with(rb'\{"audio": [^\n]*"fit": '))


def require_replaceable(path: Path, kind: FileKind, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse to write a file of this kind over one of the inputs, or over anything else."""
    require_writable(path)
    if not path.exists():
        return
    is_input = any(Path(each).exists() and path.samefile(each) for each in inputs)
    require(not is_input, f"{path}: is an input too, so it is kept; choose another name")
    with suppress(OSError, zlib.error, zipfile.BadZipFile):
        if path.is_file() and (not path.stat().st_size or kind.matches(path)):
            return
    raise KanosaError(f"{path}: exists and is no {kind.name}, so it is kept; choose another name")


@contextmanager
def revising(model: Path, output: Path) -> Iterator[None]:
    """Guard the making of one model from another, which may be the same file.

    Runs that change one file then take turns, so that each starts from what the last one wrote.
    """
    require_replaceable(output, MODEL)
    if not (model.exists() and output.exists() and model.resolve() == output.resolve()):
        yield
        return
    from filelock import FileLock

    target = output.resolve()
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield
