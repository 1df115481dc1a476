"""Pronunciations, and the lexicon that holds them."""

import io
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from kanosa.language.labels import folded, word_key

PAUSE_PHONES = ("sil", "sp")
ANY_PHONE = "<any>"
"""The garbage phone, which stands for noises and for any phone that training never met."""

_MOST_VARIANTS = 32


class Pronunciation(NamedTuple):
    """One way to say a word, with its log probability among that word's."""

    units: tuple[str, ...]
    """The phones. A word that only names a pause has none."""
    log_probability: float = 0.0


Entry = tuple[str, Pronunciation]


def joined(parts: Iterable[Sequence[Pronunciation]]) -> tuple[Pronunciation, ...]:
    """Return the likeliest pronunciations, 32 at most, of the parts said one after another."""
    ways: dict[tuple[str, ...], float] = {(): 0.0}
    for part in parts:
        longer = [(a + b, p + q) for a, p in ways.items() for b, q in part]
        ways = dict(sorted(longer, key=lambda way: -way[1])[:_MOST_VARIANTS][::-1])
    return tuple(Pronunciation(*way) for way in reversed(ways.items()) if way[0])


class Lexicon:
    """A pronouncing dictionary. A word's capitals count only if its entries differ in those."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        by_word = defaultdict(list)
        for entry in entries:
            by_word[folded(entry[0])].append(entry)
        self._entries: Mapping[str, list[Entry]] = by_word

    @classmethod
    def over(cls, entries: Mapping[str, list[Entry]]) -> Lexicon:
        """Wrap entries that are already grouped by their folded word, without reading them."""
        lexicon = cls([])
        lexicon._entries = entries
        return lexicon

    def __iter__(self) -> Iterator[Entry]:
        return (entry for own in self._entries.values() for entry in own)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and folded(word) in self._entries

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        entries = self._entries.get(folded(word), [])
        alike = [entry for entry in entries if word_key(entry[0]) == word_key(word)] or entries
        variants = dict(sorted((variant for _, variant in alike), key=lambda each: each[1]))
        return tuple(Pronunciation(*variant) for variant in sorted(variants.items()))

    def near(self, word: str, most: int = 3) -> list[str]:
        """Return the words that are one deletion, insertion, substitution or swap away."""
        key = folded(word)
        cuts = [(key[:index], key[index:]) for index in range(len(key) + 1)]
        edits = [head + tail[1:2] + tail[:1] + tail[2:] for head, tail in cuts]
        edits += [head + tail[1:] for head, tail in reversed(cuts)]
        for dropped in (0, 1):
            edits += [head + new + tail[dropped:] for head, tail in cuts for new in self._letters]
        found = [edit for edit in dict.fromkeys(edits) if edit in self._entries and edit != key]
        return [self._entries[edit][0][0] for edit in found[:most]]

    @cached_property
    def _letters(self) -> list[str]:
        return sorted(set("".join(self._entries)))

    def as_text(self) -> str:
        """Return a line for each entry: word, phones and log probability, parted by tabs."""
        rows = (f"{word}\t{' '.join(units)}\t{weight:.6g}" for word, (units, weight) in self)
        return "\n".join(rows)

    @classmethod
    def from_text(cls, text: str) -> Lexicon:
        """Read what `as_text` gave. Users' files need `read_lexicon`."""
        rows = (line.split("\t") for line in io.StringIO(text))
        return cls(
            (word, Pronunciation(tuple(map(sys.intern, units.split())), float(weight)))
            for word, units, weight in rows
        )
