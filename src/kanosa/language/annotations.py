"""What a transcriber writes that nobody said: speakers' names, and marks such as (laughs)."""

import logging
import re
from collections.abc import Iterable

from kanosa.notices import MOST_SHOWN, warn

_NAME = re.compile(r"(?m)^[ \t]*\*?(?P<name>[^\s:]{1,20}(?: [^\s:]{1,20})?):(?=\s)")
_BRACKETS = re.compile(r"(?<!\w)(?:\(\([^()]*\)\)|\{[^{}]*\}|\((?P<inside>[^()]*)\))(?!\w)")
_EVENT = re.compile(
    r"(?i)\b(?:(?:laugh|cough|sigh|pause|noise|breath)(?:e?s|ing|ter)?|throat|inaudible|unclear)\b"
)
_MOST_WORDS = 3  # In a mark. A longer aside in round brackets was probably read aloud.
_log = logging.getLogger(__name__)


def spoken_texts(texts: Iterable[str]) -> list[str]:
    """Return the transcripts without their annotations, and tell the user which those were.

    A text that would be left empty stays whole, as it may be the label of a word.
    """
    parted = [(text, *without_annotations(text)) for text in texts]
    found = dict.fromkeys(each for _, bare, own in parted if bare.strip() for each in own)
    warn(_log, "These were taken for names and marks, and not for words", found, MOST_SHOWN)
    return [bare if bare.strip() else text for text, bare, _ in parted]


def without_annotations(text: str) -> tuple[str, list[str]]:
    """Return a transcript without its names and marks, and a list of those.

    A name starts a line and ends in a colon. It must be in capitals, unless every line has one.
    """
    lines = sum(bool(line.strip()) for line in text.splitlines())
    is_dialogue, found = len(_NAME.findall(text)) == lines > 1, []

    def dropped_if(is_annotation: bool, match: re.Match[str]) -> str:
        found.extend([match[0].strip()] * is_annotation)
        return " " if is_annotation else match[0]

    def is_name(name: str) -> bool:
        is_phrase = " " in name and not name[-1].isdigit()
        return is_dialogue or (name.isupper() and not (is_phrase and text.isupper()))

    def is_mark(inside: str | None) -> bool:
        count = len((inside or "").split())
        return count <= 1 or (count <= _MOST_WORDS and bool(_EVENT.search(inside or "")))

    bare = _NAME.sub(lambda own: dropped_if(is_name(own["name"]), own), text)
    bare = _BRACKETS.sub(lambda own: dropped_if(is_mark(own["inside"]), own), bare)
    return bare, found
