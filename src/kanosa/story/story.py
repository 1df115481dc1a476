"""What a story is: nodes, and the branches between them."""

import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kanosa.language.labels import folded, words_of
from kanosa.story.markup import prose_of

MOST_NODES, MOST_BRANCHES = 5_000, 50
MEDIA = ("image", "audio", "video")

# These may come in any answer.
_FILLERS = {"a", "an", "the", "and", "or", "of", "to", "at", "is", "it", "i", "we", "you", "my"}
_FILLERS |= {"into", "with", "for", "from", "your", "let's", "that", "this", "then", "get", "take"}
_NEGATIONS = {"don't": "do not", "won't": "will not", "can't": "cannot"}
_COMMANDS = {
    "en": {"again": ("again", "repeat"), "back": ("go back",)},
    "mr": {"again": ("पुन्हा", "पुन्हा सांग"), "back": ("मागे जा",)},
    "hi": {"again": ("फिर से", "दोबारा"), "back": ("पीछे जाओ",)},
}
_PROMPTS = {
    "en": "I didn't catch that. You can say:",
    "mr": "मला कळलं नाही. यातलं एक सांग:",
    "hi": "मुझे समझ नहीं आया। इनमें से एक बोलो:",
}


@dataclass(frozen=True)
class Keyword:
    """A typed phrase by which a child may choose a branch."""

    text: str
    language: str | None = None
    """If it is not the story's."""


@dataclass(frozen=True)
class Branch:
    """A link from one node to another, with the ways to choose it by voice."""

    name: str
    target: str
    keywords: tuple[Keyword, ...] = ()
    takes: tuple[str, ...] = ()
    """Recordings of a keyword. Like all media, they are paths from the story's folder."""


@dataclass(frozen=True)
class Node:
    """One scene, which Twine calls a passage."""

    name: str
    text: str = ""
    branches: tuple[Branch, ...] = ()
    image: str | None = None
    audio: str | None = None
    video: str | None = None
    position: tuple[float, float] | None = None
    tags: tuple[str, ...] = ()
    source: str = field(default="", compare=False)
    """Its passage as it was read. As much of that as can be is written back."""
    size: str | None = None
    """Of its card in Twine."""

    def keywords_of(self, branch: Branch) -> tuple[Keyword, ...]:
        """Return a branch's keywords. By default they are its name, and the words unique to it."""
        if branch.keywords or branch.takes:
            return branch.keywords
        others = (other.name for other in self.branches if other.target != branch.target)
        shared = _FILLERS.union(map(folded, words_of(" ".join(others))))
        words = words_of(prose_of(branch.name))[:12]
        phrases = [" ".join(words), *(word for word in words if folded(word) not in shared)]
        phrases += [" ".join(_NEGATIONS.get(folded(w), w) for w in own.split()) for own in phrases]
        return tuple(map(Keyword, dict.fromkeys(phrases)))


def new_ifid() -> str:
    """Return a new Interactive Fiction ID, which Twine requires of every story."""
    return str(uuid.uuid4()).upper()


@dataclass(frozen=True)
class Story:
    """A graph of scenes, with its language and its settings."""

    title: str
    nodes: tuple[Node, ...]
    start: str = "Start"
    language: str = "en"
    ifid: str = field(default_factory=new_ifid)
    settings: dict[str, str] = field(default_factory=dict)
    """Its own words for `again`, `back` and `prompt`, and the `model` that listens to it."""
    twine: dict[str, Any] = field(default_factory=dict)
    code: tuple[Node, ...] = ()
    """These two are kept for Twine: its data, and its scripts and styles. They never run here."""

    @cached_property
    def by_name(self) -> dict[str, Node]:
        """The nodes, by their names."""
        return {node.name: node for node in self.nodes}

    @property
    def media(self) -> Iterator[tuple[Node, str]]:
        """Each path of a picture, a sound or a video, with the node that names it.

        The file of the story's own model counts as a medium of the first node.
        """
        if (model := self.settings.get("model", "")).lower().endswith(".kanosa"):
            yield from ((node, model) for node in self.nodes[:1])
        for node in self.nodes:
            takes = (take for branch in node.branches for take in branch.takes)
            yield from (
                (node, path) for path in (node.image, node.audio, node.video, *takes) if path
            )

    @property
    def prompt(self) -> str:
        """What is said before the choices, when an answer was not understood."""
        return self.settings.get("prompt", _PROMPTS.get(self.language.split("-")[0], ""))

    def command(self, name: str) -> tuple[Keyword, ...]:
        """Return the keywords for `again` or `back`."""
        if name in self.settings:
            return tuple(map(Keyword, listed(self.settings[name])))
        language = self.language.split("-")[0]
        language = language if language in _COMMANDS else "en"
        return tuple(Keyword(text, language) for text in _COMMANDS[language][name])


def listed(text: str) -> list[str]:
    """Split a list at its commas or semicolons, in any script."""
    return [entry for part in re.split("[,;،、]", text) if (entry := " ".join(part.split()))]
