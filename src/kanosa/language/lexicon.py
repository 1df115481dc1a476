"""Pronouncing dictionaries in the forms of CMU, HTK, Kaldi and WikiPron."""

import io
import logging
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import NamedTuple

from kanosa.errors import refuse_all, require
from kanosa.files import read_text, without_escapes
from kanosa.language.labels import folded, word_key
from kanosa.notices import warn

PAUSE_PHONES = ("sil", "sp")
ANY_PHONE = "<any>"
"""The garbage phone, which stands for noises and for any phone that training never met."""

_MOST_VARIANTS = 32
_MOST_TITLES, _LONGEST_PHONE = 5, 4
_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_OUTPUT_SYMBOL = re.compile(r"\s\[[^\]\s]*\](?=\s|$)")
_COMMENT = re.compile(r"^(?:;;;|#\s|##).*|\s#(?:\s.*|[^\W\d]{2}.*)?$")
_FRACTION = re.compile(r"\d*\.\d+(?:e-?\d+)?|\de-\d+", re.IGNORECASE)
_PROBABILITY = re.compile(rf"{_FRACTION.pattern}|1\.?", re.IGNORECASE)
_NUMBER = re.compile(rf"{_FRACTION.pattern}|\d+\.?", re.IGNORECASE)
_STRESSED_VOWEL = re.compile(r"(?:A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]", re.IGNORECASE)
_HEADER = re.compile(
    r"\W*(?:(?:head)?words?|orthography|spelling|graphemes?|entry)\W+(?:\w+\W+)*"
    r"(?:pron|pronunciations?|phones?|phonemes?|phonetics?|ipa|transcriptions?)(?:\W.*)?",
    re.IGNORECASE,
)
_SPREADSHEET_ROW = re.compile(r'^"?([^\s,;"]+)"?[,;]"?([^,;"\t]*)"?(?:[,;].*)?$')
_log = logging.getLogger(__name__)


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


def read_lexicon(path: Path) -> Lexicon:
    """Read a dictionary, whose form is told from its content. A spreadsheet's CSV will do too.

    Variant numbers, output symbols, CMU's stress marks and pause phones are dropped.
    """
    lines = {
        number: line
        for number, raw in enumerate(read_text(path).split("\n"), 1)
        if (line := (_COMMENT.sub("", raw) if "#" in raw or ";" in raw else raw).strip()).strip(
            ",;"
        )
    }
    # A header row, and any title above it, are no entries.
    top = max((n for n in list(lines)[:10] if _HEADER.fullmatch(lines[n])), default=0)
    lines = {number: line for number, line in lines.items() if number > top}
    if 2 * sum(bool(_SPREADSHEET_ROW.fullmatch(line)) for line in lines.values()) > len(lines):
        lines = {n: _SPREADSHEET_ROW.sub(r"\1\t\2", line, count=1) for n, line in lines.items()}
    rows = _rows({number: _cells(line) for number, line in lines.items()})
    if titles := _titles(rows, lines):
        warn(_log, f"{path}: taken for a title, and not for an entry", map(lines.pop, titles))
        rows = _rows({number: _cells(line) for number, line in lines.items()})
    require(rows, f"{path}: holds no pronunciations; write a word and its phones on each line")
    refuse_all(
        [
            f"{path}, line {number}: {word} has no phones; add them after a space or a tab"
            for number, (word, fields) in rows.items()
            if not fields or (fields != ["1"] and all(map(_PROBABILITY.fullmatch, fields)))
        ],
        "lines cannot be used",
    )

    # In X-SAMPA, 1 is a phone. So it is a probability only where others show that column.
    firsts = [fields[0] for _, fields in rows.values()]
    is_one_a_phone = not all(map(_NUMBER.fullmatch, firsts)) and not any("." in f for f in firsts)

    def weighted(fields: list[str]) -> tuple[float, list[str]]:
        if not _PROBABILITY.fullmatch(fields[0]) or (is_one_a_phone and fields[0] == "1"):
            return 0.0, fields
        # Kaldi and the Montreal Forced Aligner may add three numbers about pauses.
        has_four = len(fields) > 4 and all(map(_NUMBER.fullmatch, fields[1:4]))
        phones = dropwhile(_FRACTION.fullmatch, fields[4 if has_four else 1 :])
        return math.log(max(float(fields[0]), 1e-10)), list(phones)

    entries = [(word, *weighted(fields)) for word, fields in rows.values()]
    renamed = _plain_phones({phone for _, _, phones in entries for phone in phones})
    return Lexicon(
        (word, Pronunciation(tuple(filter(None, map(renamed.get, phones))), weight))
        for word, weight, phones in entries
    )


def _titles(rows: Mapping[int, tuple[str, list[str]]], lines: Mapping[int, str]) -> list[int]:
    """Return the numbers of the first lines, if they are a title or a header in any language.

    Such a line has a word in place of its phones, or lacks the tab that all the others have.
    """
    numbers = list(rows)
    count = min(_MOST_TITLES, len(numbers) // 2)
    rest = numbers[count:]
    phones = {field for number in rest for field in rows[number][1] if not _NUMBER.fullmatch(field)}
    # In a lexicon of whole words, a long name in place of phones is nothing odd.
    has_phones = any(len(rows[number][1]) > 1 for number in rest)
    longest = max(map(len, phones), default=0) if has_phones else math.inf
    has_tabs = all("\t" in lines[number] for number in rest)

    def is_title(number: int) -> bool:
        fields = [field for field in rows[number][1] if not _NUMBER.fullmatch(field)]
        words = [field for field in fields if field[0].isalpha()]  # Not +NOISE+.
        has_word = longest <= _LONGEST_PHONE < max(map(len, words), default=0)
        is_unparted = has_tabs and "\t" not in lines[number]
        is_mostly_phones = 2 * sum(field in phones for field in fields) > len(fields)
        return (has_word or is_unparted) and not is_mostly_phones

    return list(takewhile(is_title, numbers[:count]))


def _cells(line: str) -> list[list[str]]:
    """Return the words in each of a line's cells, which tabs part."""
    line = _OUTPUT_SYMBOL.sub(" ", line, count=1) if "[" in line else line
    cells = filter(None, map(str.strip, line.split("\t")))
    return [
        (cell[1:-1] if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell).split() or [cell]
        for cell in cells
    ]


def _rows(lines: dict[int, list[list[str]]]) -> dict[int, tuple[str, list[str]]]:
    """Return each line's word, with its probabilities and phones."""
    wide = [cells for cells in lines.values() if len(cells) > 2]
    has_remarks = 2 * sum(len(cells[1]) > 1 for cells in wide) > len(wide)
    phones = {field for cells in lines.values() for cell in cells[1:] for field in cell}
    in_capitals, rows = 2 * sum(map(str.isupper, phones)) > len(phones), {}
    for number, ((word, *first), *others) in lines.items():
        # Before a tab, a word may hold spaces, unless what follows them is surely not part of it.
        shouted = in_capitals and word.islower() and "".join(first).isupper()
        if (
            first
            and others
            and not (shouted or phones.issuperset(first) or _PROBABILITY.fullmatch(first[0]))
        ):
            word, first = " ".join([word, *first]), []
        kept = others[:1] if has_remarks else others
        rows[number] = _plain_word(word), first + [field for cell in kept for field in cell]
    return rows


def _plain_word(word: str) -> str:
    word = _VARIANT_NUMBER.sub("", word) if word[-1] == ")" else word
    if len(word) > 2 and word[0] == word[-1] == '"':
        word = word[1:-1]
    return without_escapes(word.encode()).decode(errors="replace") if "\\" in word else word


def _plain_phones(phones: set[str]) -> dict[str, str]:
    """Map phones to their names without CMU's stress marks, and leave out pauses.

    Pauses are Kanosa's to place, and stress marks would only thin the data.
    """
    numbered = {phone for phone in phones if phone[-1].isdigit()}
    stressed = numbered if all(map(_STRESSED_VOWEL.fullmatch, numbered)) else set()
    return {
        phone: phone[:-1] if phone in stressed else phone
        for phone in phones
        if phone.lower() not in PAUSE_PHONES
    }
