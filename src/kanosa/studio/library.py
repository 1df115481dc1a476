"""The stories in the studio's folder, and the bundled ones. Each goes by its folder's name."""

import hashlib
import re
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

from kanosa.errors import KanosaError, require
from kanosa.files import set_aside, write_text
from kanosa.language.labels import normalised
from kanosa.story.books import (
    BUNDLED,
    MOST_TEXT_BYTES,
    STORY_FILE,
    Book,
    inside,
    is_medium,
    name_for,
    put,
    read_book,
    story_file,
)
from kanosa.story.story import Story
from kanosa.story.twine import RESERVED, as_twee, read_twee

BUNDLED_MARK = "~"


class ConflictError(KanosaError):
    """The story has changed since it was opened."""


class StoryLibrary:
    """The stories that the studio can open. The names of bundled ones start with ~."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._saving = folder, threading.Lock()

    def folders(self) -> dict[str, Path]:
        """Return each story's folder by its name, with the user's own first."""
        own = {path.name: path for path in sorted(self._folder.glob("[!.~]*/"))}
        return own | {BUNDLED_MARK + path.name: path for path in sorted(BUNDLED.glob("*/"))}

    def folder(self, name: str, to_change: bool = False) -> Path:
        """Return a story's folder. If it is wanted `to_change`, a bundled story is refused."""
        require(name in (folders := self.folders()), "that story is no longer there")
        require(
            not (to_change and name.startswith(BUNDLED_MARK)),
            "a bundled story cannot be changed; copy it",
        )
        return folders[name]

    def book(self, name: str) -> Book:
        """Read a story from its folder."""
        return read_book(self.folder(name))

    def version(self, name: str) -> str:
        """Return a hash of a story's file, by which `save` notices another's change."""
        return hashlib.sha256(story_file(self.folder(name)).read_bytes()).hexdigest()

    def save(self, name: str, story: Story, version: str) -> str:
        """Write a story if its file is still at that version, and return the new version."""
        folder, text = self.folder(name, to_change=True), _checked_twee(story)
        with self._saving:
            if self.version(name) != version:
                raise ConflictError("this story has been changed in another tab or program")
            old = story_file(folder)
            write_text(old if old.suffix.lower() in (".twee", ".tw") else folder / STORY_FILE, text)
            return self.version(name)

    def add(self, book: Book) -> str:
        """Copy a story and its media into a new folder, and return its name."""
        text, wanted = _checked_twee(book.story), name_for(book.story.title)
        self._folder.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            with suppress(FileExistsError):
                (folder := self._folder / (wanted if number == 1 else f"{wanted}-{number}")).mkdir()
                break
        for _, path in book.story.media:
            if file := book.file(path):
                put(folder / str(inside(path)), file.read_bytes())
        write_text(folder / STORY_FILE, text)
        return folder.name

    def remove(self, name: str) -> None:
        """Move a story into the folder `removed`."""
        set_aside(self.folder(name, to_change=True), self._folder.with_name("removed") / "stories")

    def add_medium(self, name: str, given: Path, content: bytes) -> str:
        """Store a picture, sound or video in a story's folder, and return its relative path.

        It is named for its content too, so that nothing is ever replaced, and undoing is safe.
        """
        require(is_medium(given) and content, f"{given.name}: is no picture, sound or video")
        digest = hashlib.sha256(content).hexdigest()[:8]
        path = f"media/{name_for(given.stem)}-{digest}{given.suffix.lower()}"
        put(self.folder(name, to_change=True) / path, content)
        return path


def _checked_twee(story: Story) -> str:
    """Return a story as Twee, but refuse one that could not be opened again as it is."""
    for node in story.nodes:
        is_fit = node.name and node.name == normalised(node.name) and node.name not in RESERVED
        require(is_fit, f'"{node.name}" cannot name a node; choose another name')
    languages = {
        story.language,
        *(k.language or "en" for n in story.nodes for b in n.branches for k in b.keywords),
    }
    require(
        all(re.fullmatch(r"[\w-]+", code) for code in languages),
        "a language is a code, such as en or mr",
    )
    require(
        len((text := as_twee(story)).encode(errors="replace")) <= MOST_TEXT_BYTES
        and "\0" not in text,
        "the story is too long, or holds no text",
    )
    again = read_twee(text, story.title)
    for ours, read in zip(story.nodes, again.nodes, strict=False):
        is_same = ours.name == read.name and [b.target for b in ours.branches] == [
            b.target for b in read.branches
        ]
        require(
            is_same,
            f"{ours.name}: a branch cannot lead to a name with -> <- | [ or ]; rename it",
        )
    return text
