"""English text normalisation: CMU's dictionary, and the ways to read numerals and signs aloud."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import distribution
from itertools import islice, product
from pathlib import Path

from kanosa.language.lexicon import Entry, Lexicon, Pronunciation

_PARTS = re.compile(
    r"[\d,]*\d(?:st|nd|rd|th)\b|\d+(?:,\d{3})*(?:\.\d+)?|[^\W\d_]+(?:'[^\W\d_]+)*|[&%+@=°]"
)
_SIGNS = {"&": "and", "%": "percent", "+": "plus", "@": "at", "=": "equals", "°": "degrees"}
_MONEY = {"$": "dollar", "£": "pound", "€": "euro", "₹": "rupee"}
_MOST_DIGITS, _MOST_READINGS, _LONGEST_INITIALS = 15, 6, 5


def dictionary_file() -> Path:
    """Return the path of CMU's pronouncing dictionary.

    PocketSphinx's package holds it, under a BSD licence. Nothing else of that is used.
    """
    inside = "pocketsphinx/model/en-us/cmudict-en-us.dict"
    return Path(str(distribution("pocketsphinx").locate_file(inside)))


class _LazyEntries(Mapping[str, list[Entry]]):
    """The dictionary's entries, each parsed when asked for: all of them would take a second."""

    def __init__(self) -> None:
        lines = dictionary_file().read_text("utf-8").splitlines()
        self._phones = dict(line.split(" ", 1) for line in lines)

    def __getitem__(self, word: str) -> list[Entry]:
        variants = [self._phones[word]]
        while more := self._phones.get(f"{word}({len(variants) + 1})"):
            variants.append(more)
        return [(word, Pronunciation(tuple(phones.split()))) for phones in variants]

    def __iter__(self) -> Iterator[str]:
        return (word for word in self._phones if word[-1] != ")")

    def __len__(self) -> int:
        return sum(1 for _ in self)


@cache
def dictionary() -> Lexicon:
    """Return CMU's pronouncing dictionary, which is read once."""
    return Lexicon.over(_LazyEntries())


def readings(typed: str) -> list[list[str]]:
    """Return the ways to say in plain words one that the dictionary lacks, such as R2-D2 or $5."""
    if any(c.isalpha() and not unicodedata.name(c, "").startswith("LATIN") for c in typed):
        return []
    ways = [_read(part) for part in _PARTS.findall(typed)]
    if money := _MONEY.get(typed[:1]) or _MONEY.get(typed[-1:]):
        whole, _, cents = typed.strip("".join(_MONEY)).partition(".")
        ways = [_read(part) for part in _PARTS.findall(whole)] + [[money + "s" * (whole != "1")]]
        ways += [_read(str(int(cents[:2])))] if cents.isdecimal() and int(cents[:2]) else []
    elif decade := re.fullmatch(r"(\d{1,3}0)'?s", typed):
        ways = [[re.sub("y$", "ie", way) + "s" for way in _read(decade[1])]]
    joined = (" ".join(parts) for parts in islice(product(*ways), _MOST_READINGS))
    return [words for text in joined if (words := re.findall(r"[^\s,-]+", text))]


def _read(part: str) -> list[str]:
    if part[0].isdecimal():
        return _read_number(part.replace(",", ""))
    letters = " ".join(f"{letter}." for letter in part)
    if part.isupper() and len(part) <= _LONGEST_INITIALS and part not in dictionary():
        return [letters, part]
    return [letters if len(part) == 1 and part.isalpha() else _SIGNS.get(part, part)]


def _read_number(digits: str) -> list[str]:
    from num2words import num2words

    one_by_one = " ".join(num2words(int(digit)) for digit in digits if digit.isdecimal())
    if len(digits) > _MOST_DIGITS or (digits[0] == "0" and digits.isdecimal() and digits != "0"):
        return [one_by_one, one_by_one.replace("zero", "oh")]
    if digits[-1].isalpha():
        return [num2words(int(digits[:-2]), to="ordinal")]
    ways = [whole := num2words(digits), whole.replace(" and", "")]
    if digits.isdecimal() and len(digits) > 2:
        ways += [num2words(int(digits), to="year")] * (len(digits) == 4) + [one_by_one]
    return list(dict.fromkeys(ways))
