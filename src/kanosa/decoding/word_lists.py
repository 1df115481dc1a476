"""A list of words and phrases as a user gave it. No entry is lost from it unsaid."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from kanosa.decoding.vocabulary import Vocabulary
from kanosa.errors import require
from kanosa.language.labels import folded, normalised
from kanosa.language.lexicon import Pronunciation
from kanosa.notices import MOST_SHOWN, warn

_log = logging.getLogger(__name__)


def distinct_phrases(entries: Iterable[str], vocabulary: Vocabulary) -> list[list[str]]:
    """Return each entry's words, and warn of those that hold none or that repeat another."""
    firsts: dict[tuple[str, ...], tuple[str, list[str]]] = {}
    left_out = []
    for given in entries:
        require(isinstance(given, str), 'give each word as text, such as "42"')
        words = vocabulary.words_in(entry := normalised(given))
        key = tuple(vocabulary.known(word) or folded(word) for word in words)
        if entry.startswith("# "):
            left_out.append(f"{entry}: is taken for a comment")
        elif key in firsts:
            left_out.append(f"{entry}: is the same as {firsts[key][0]}")
        elif words:
            firsts[key] = entry, words
        elif entry:
            left_out.append(f"{entry}: is only punctuation, or the name of a pause")
    warn(_log, "Left out of the word list", left_out, MOST_SHOWN)
    return [words for _, words in firsts.values()]


def warn_of_homophones(phrases: Mapping[str, Sequence[Sequence[Pronunciation]]]) -> None:
    """Name the entries that no voice can tell apart. Each comes with the ways to say its words."""
    by_sound = defaultdict(list)
    for text, words in phrases.items():
        by_sound[tuple(frozenset(way.units for way in ways) for ways in words)].append(text)
    alike = (" and ".join(texts) for texts in by_sound.values() if len(texts) > 1)
    warn(_log, "These are pronounced alike, so either may be heard, or neither", alike, MOST_SHOWN)
