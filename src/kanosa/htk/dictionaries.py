"""HTK's dictionaries and lists, with every spelling and symbol as it stands."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kanosa.htk.errors import check
from kanosa.htk.text import fields, lines_of, strings, unescaped, unquoted

_PROBABILITY = re.compile(r"(?:\d+\.\d*|\.\d+|[01])(?:[eE][-+]?\d+)?")


class DictionaryEntry(NamedTuple):
    """One line of a dictionary: a pronunciation of a word."""

    word: str
    output: str
    """What is written when it is recognised: perhaps nothing."""
    probability: float
    phones: tuple[str, ...]


Dictionary = dict[str, list[DictionaryEntry]]


def definitions(
    name: str, comments: str = "", skipped: int = 0, raw: bool = False
) -> Iterator[tuple[str, DictionaryEntry]]:
    """Yield each entry of a dictionary file, after its place in the file.

    The first `skipped` lines are passed over, as are those that start with one of the characters in
    `comments`. If `raw`, quotes and backslashes mean nothing.
    """
    for place, line in lines_of(name, 8010):
        if line[0] in comments or int(place.rpartition(" ")[2]) <= skipped:
            continue
        is_plain = raw or not re.search(r"""["'\\]""", line)
        word, *rest = line.split() if is_plain else fields(line)
        output = word = word if is_plain else unquoted(word, place)
        if rest and rest[0][0] + rest[0][-1] == "[]":
            output = unescaped(rest.pop(0)[1:-1])
        probability = float(rest.pop(0)) if rest and _PROBABILITY.fullmatch(rest[0]) else 1.0
        if not 0 < probability <= 1:
            check(False, 8050, f"{place}: the probability must be above 0, up to 1")
        phones = rest if is_plain else [unquoted(phone, place) for phone in rest]
        yield place, DictionaryEntry(word, output, probability, tuple(phones))


def read_dictionary(name: str) -> Dictionary:
    """Return each word's entries, in the order of the file."""
    dictionary: Dictionary = {}
    for _, definition in definitions(name):
        dictionary.setdefault(definition.word, []).append(definition)
    return dictionary


def read_list(name: str, number: int) -> dict[str, str]:
    """Map each line's first name to its second, or to itself: logical models to physical.

    `number` is HTK's error number for a file that cannot be read.
    """
    rows = (strings(line, place) for place, line in lines_of(name, number))
    return {row[0]: row[min(1, len(row) - 1)] for row in rows}
