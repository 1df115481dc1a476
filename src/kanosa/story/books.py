"""A *book* is a story with its media: opened from a folder, a file, a pack or a URL."""

import io
import ntpath
import re
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from kanosa.corpus.recording import AUDIO_SUFFIXES
from kanosa.errors import KanosaError, naming, refuse_all, require
from kanosa.files import PathLike, read_text, write_atomically
from kanosa.story.downloads import Downloader
from kanosa.story.story import Story
from kanosa.story.twine import as_twee, read_page, read_twee

BUNDLED = Path(__file__).with_name("bundled")
STORY_FILE = "story.twee"
MOST_TEXT_BYTES, MOST_BYTES, MOST_FILES = 10_000_000, 200_000_000, 5_000
SUFFIXES = {
    "image": (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"),
    "audio": AUDIO_SUFFIXES,
    "video": (".mp4", ".webm", ".ogv", ".mov"),
    "model": (".kanosa",),
}

_TWEE, _PAGES = (".twee", ".tw"), (".html", ".htm")
_TOO_LARGE = f"passes the limit of {MOST_BYTES // 10**6} MB, or of {MOST_FILES:,} files"


class Book(NamedTuple):
    """A story, and the folder that its media lie in."""

    story: Story
    folder: Path

    def file(self, path: str | None) -> Path | None:
        """Return a medium's file, or None unless it lies in the folder, wherever links lead."""
        with suppress(OSError, RuntimeError):
            if path and (relative := inside(path)) and is_medium(relative):
                found = (self.folder / relative).resolve()
                is_sound = (
                    found.is_relative_to(self.folder.resolve())
                    and is_medium(found)
                    and found.is_file()
                )
                return found if is_sound else None
        return None

    def packed(self) -> bytes:
        """Return a zip file of the story and the media that it uses."""
        files = {path: self.file(path) for _, path in self.story.media}
        lacking = [
            f"{path}: is missing, or outside the story's folder; put it there"
            for path, file in files.items()
            if not file
        ]
        refuse_all(lacking, "media cannot be packed")
        found = {str(inside(path)): file for path, file in files.items() if file}
        require(
            sum(f.stat().st_size for f in found.values()) <= MOST_BYTES and len(found) < MOST_FILES,
            _TOO_LARGE,
        )
        with zipfile.ZipFile(
            content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as pack:
            pack.writestr(STORY_FILE, as_twee(self.story))
            for name, file in found.items():
                pack.write(file, name)
        return content.getvalue()


def name_for(title: str) -> str:
    """Turn a title into a short name that is safe for a file or a folder."""
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in title.lower())
    name = "-".join("".join(letters)[:50].split()) or "story"
    return f"{name}-story" if ntpath.isreserved(name) else name


def is_medium(path: PurePosixPath | Path) -> bool:
    """Tell whether a path ends as a picture, a sound, a video or a model does."""
    return any(path.suffix.lower() in own for own in SUFFIXES.values())


def inside(path: str) -> PurePosixPath | None:
    """Return the path if it is relative and cannot climb out of a folder on any system."""
    own = PurePosixPath(path.replace("\\", "/"))
    return None if own.is_absolute() or ".." in own.parts or re.search(r"[:\0]", path) else own


@contextmanager
def opened(source: PathLike) -> Iterator[Book]:
    """Open a story from a folder, a file, a pack or a URL, or a bundled one by its name.

    What is unpacked or downloaded is gone once the context ends.
    """
    with tempfile.TemporaryDirectory() as scratch:
        if re.match(r"https?://", str(source), re.IGNORECASE):
            with naming(source):
                book = _download(str(source), Path(scratch))
        elif (path := Path(source)).is_file() and zipfile.is_zipfile(path):
            with naming(source):
                book = _unpack(path, Path(scratch))
        else:
            is_bundled = not path.exists() and str(source) in (
                own.name for own in BUNDLED.iterdir()
            )
            book = read_book(BUNDLED / path if is_bundled else path)
        yield book


def story_file(path: Path) -> Path:
    """Return the path if it is a file, or else the one story that the folder holds."""
    require(path.exists(), f"{path}: there is no such story")
    if not path.is_dir():
        return path
    files = sorted(file for file in path.iterdir() if not file.name.startswith("."))
    found = [file for file in files if file.name == STORY_FILE]
    for suffixes in (_TWEE, _PAGES):
        found = found or [file for file in files if file.suffix.lower() in suffixes]
    require(found, f"{path}: holds no .twee file, and no page from Twine")
    require(
        len(found) == 1,
        f"{path}: holds several stories; give one: {', '.join(f.name for f in found)}",
    )
    return found[0]


def read_book(path: Path) -> Book:
    """Read a Twee file, a page published by Twine, or a folder that holds one."""
    path = story_file(path)
    limit = f"{path}: passes the limit of {MOST_TEXT_BYTES // 10**6} MB for a story's text"
    require(path.stat().st_size <= MOST_TEXT_BYTES and path.suffix.lower() != ".gz", limit)
    text = read_text(path)
    is_page = path.suffix.lower() in _PAGES or (
        "<tw-storydata" in text and not re.search("(?m)^::", text)
    )
    with naming(path):
        return Book((read_page if is_page else read_twee)(text, path.stem), path.parent)


def _unpack(path: Path, folder: Path) -> Book:
    try:
        with zipfile.ZipFile(path) as pack:
            entries = [entry for entry in pack.infolist() if not entry.is_dir()]
            require(
                len(entries) <= MOST_FILES and sum(e.file_size for e in entries) <= MOST_BYTES,
                _TOO_LARGE,
            )
            for entry in entries:
                relative = inside(entry.filename)
                require(relative, f"holds {entry.filename}, which would lie outside its folder")
                assert relative
                if not any(part.startswith((".", "__MACOSX")) for part in relative.parts):
                    with pack.open(
                        entry
                    ) as file:  # No more than it claims; a link becomes a plain file.
                        put(folder / relative, file.read(entry.file_size))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise (
            error
            if isinstance(error, KanosaError)
            else KanosaError("is damaged, or needs a password")
        ) from None
    top = list(folder.iterdir())
    return read_book(top[0] if len(top) == 1 else folder)


def put(path: Path, content: bytes) -> None:
    """Write a file atomically, and make any folders that it needs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)


def _download(url: str, folder: Path) -> Book:
    """Download a story, and only the media beside it: it cannot have other addresses called."""
    download = Downloader(MOST_BYTES)
    content, url = download(url)
    name = PurePosixPath(unquote(urlsplit(url).path))
    put(
        path := folder
        / f"{name_for(name.stem)}{name.suffix if name.suffix.lower() in _PAGES else '.twee'}",
        content,
    )
    if zipfile.is_zipfile(path):
        (inner := folder / "pack").mkdir()
        return _unpack(path, inner)
    book = read_book(path)
    wanted = {
        relative for _, own in book.story.media if (relative := inside(own)) and is_medium(relative)
    }
    require(len(wanted) <= MOST_FILES, _TOO_LARGE)
    for relative in sorted(wanted):
        if medium := download.if_there(urljoin(url, quote(str(relative)))):
            put(folder / relative, medium)
    return book
