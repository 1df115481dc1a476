"""All that would spoil a story, found before anyone plays it."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from kanosa.api import Recognizer
from kanosa.decoding.keyword_lexicon import Phrase, TypedPhrase
from kanosa.story.books import Book
from kanosa.story.listener import Listener
from kanosa.story.markup import has_code
from kanosa.story.story import Node, Story

_ALIKE = 0.74  # Of their phones: cat and cap differ enough, cave and caves do not.


class Problem(NamedTuple):
    """A fault in one node of a story, or in the story as a whole."""

    node: str | None
    message: str
    is_error: bool = True
    """Otherwise the story can be played in spite of it."""

    def __str__(self) -> str:
        return f"{self.node}: {self.message}" if self.node else self.message


def problems_in(book: Book, recognizer: Recognizer) -> list[Problem]:
    """Check a story's links, media and settings, and that the recogniser can hear its keywords."""
    story, listener = book.story, Listener(recognizer, book)
    found = list(_in_the_graph(story))
    advice = "is missing, or is no picture, sound, video or model in the story's own folder"
    found += [
        Problem(node.name, f"{path[:80]} {advice}")
        for node, path in story.media
        if not book.file(path)
    ]
    for name in story.settings.keys() - {"again", "back", "prompt", "model"}:
        found.append(
            Problem(
                None, f"{name} is no setting; there are language, model, again, back and prompt"
            )
        )
    commands = (keyword for name in ("again", "back") for keyword in story.command(name))
    faults = filter(None, (listener.fault_in(listener.typed(keyword)) for keyword in commands))
    found += [Problem(None, f"a command cannot be heard: {fault}", False) for fault in faults]
    for node in story.nodes:
        found += _in_keywords(node, listener, recognizer)
        if re.search(r"<!--\s*(say|takes)\b", node.text, re.IGNORECASE):
            found.append(Problem(node.name, "keywords must follow their link; move them there"))
        if has_code(node.text):
            found.append(Problem(node.name, "its scripts and macros do not run here", False))
    return found


def _in_the_graph(story: Story) -> Iterator[Problem]:
    """A node that leads only back to the start is an ending: "play again"."""
    onward, backward = defaultdict(list), defaultdict(list)
    for node in story.nodes:
        for branch in node.branches:
            if branch.target in story.by_name:
                onward[node.name].append(branch.target)
                backward[branch.target].append(node.name)
                continue
            spelt_alike = [
                name for name in story.by_name if name.casefold() == branch.target.casefold()
            ]
            hint = f"; did you mean {spelt_alike[0]}?" if spelt_alike else ""
            yield Problem(
                node.name, f"a branch leads to {branch.target}, which does not exist{hint}"
            )
    if story.start not in story.by_name:
        yield Problem(None, f"the story starts at {story.start}, which does not exist")
        return
    reached = _reached([story.start], onward)
    endings = [name for name in story.by_name if not set(onward[name]) - {story.start}]
    can_end = _reached(
        [name for name in endings if name != story.start or not onward[name]], backward
    )
    for name in story.by_name:
        if name not in reached:
            yield Problem(name, "no branch from the start leads here", False)
        elif name not in can_end:
            yield Problem(name, "from here the story goes round for ever; add a way to an ending")


def _reached(starts: Iterable[str], links: Mapping[str, list[str]]) -> set[str]:
    found = set(waiting := list(starts))
    while waiting:
        waiting += (new := set(links[waiting.pop()]) - found)
        found |= new
    return found


def _in_keywords(node: Node, listener: Listener, recognizer: Recognizer) -> Iterator[Problem]:
    sounds = []
    for branch in node.branches:
        phrases = listener.phrases_for(node, branch)
        for phrase in phrases if branch.keywords or branch.takes else phrases[:1]:
            if fault := listener.fault_in(phrase):
                yield Problem(node.name, f"a keyword cannot be heard: {fault}")
            else:
                words = recognizer.keyword_lexicon.pronounce(phrase).words
                sounds.append(
                    (
                        branch.target,
                        _shown(phrase),
                        [u for variants in words for u in variants[0].units],
                    )
                )
    for (here, one, first), (there, other, second) in combinations(sounds, 2):
        if here != there and difflib.SequenceMatcher(None, first, second).ratio() > _ALIKE:
            yield Problem(node.name, f"{one} and {other} sound alike; change one", first == second)


def _shown(phrase: Phrase) -> str:
    return (
        f'"{phrase.text}"'
        if isinstance(phrase, TypedPhrase)
        else f"the take {Path(str(phrase)).name}"
    )
