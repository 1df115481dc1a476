"""English text normalisation: CMU's dictionary, and the ways to read numerals and signs aloud."""

import gzip
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING

from kanosa.language.lexicon import Entry, Lexicon, Pronunciation

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

DICTIONARY_FILE = Path(__file__).with_name("cmudict") / "cmudict.dict.gz"
"""CMU's pronouncing dictionary. Its licence lies beside it."""

_SIGNS = {
    "&": ["and"],
    "%": ["percent"],
    "+": ["plus"],
    "@": ["at"],
    "=": ["equals"],
    "°": ["degrees"],
    "#": ["sharp", "hash", "number", "pound"],
    "*": ["star", "times"],
    "\u00d7": ["times"],
    "\u2212": ["minus", "negative"],
    "/": ["slash", "over", ""],
}
_PARTS = re.compile(
    r"[\d,]*\d(?:st|nd|rd|th)\b|\d+(?:(?:,\d\d)*,\d{3})*(?:\.\d+)?|(?<!\w)\.\d+"
    rf"|[^\W\d_]+(?:'[^\W\d_]+)*|[{''.join(_SIGNS)}]"
)
_MINUS = re.compile(r"^-(?=[\d.$£€₹])")
_MONEY = {"$": "dollar", "£": "pound", "€": "euro", "₹": "rupee"}
_PRICE = re.compile(r"(?P<whole>\d[\d,]*)(?:\.(?P<cents>\d\d?))?")
_SCALES = {"k": "thousand", "m": "million", "bn": "billion"}
_MOST_DIGITS, _MOST_READINGS, _LONGEST_INITIALS = 15, 8, 5


class _LazyEntries(Mapping[str, list[Entry]]):
    """The dictionary's entries, each parsed when asked for: all of them would take a second."""

    def __init__(self) -> None:
        lines = gzip.decompress(DICTIONARY_FILE.read_bytes()).decode().splitlines()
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
    """Return the ways to say in plain words one that the dictionary lacks, such as R2-D2 or $5.

    There are none if it holds a letter or a symbol that has no English reading.
    """
    rest = _MINUS.sub("", typed)
    ways = [_SIGNS["\u2212"]] if rest != typed else []
    money = _MONEY.get(rest[:1]) or _MONEY.get(rest[-1:])
    if not all(map(_is_readable, rest := rest.strip("".join(_MONEY)))):
        return []
    if money and (price := _PRICE.fullmatch(rest)):
        whole, cents = price["whole"], int((price["cents"] or "0").ljust(2, "0"))
        ways += [_read(whole), [money + "s" * (whole != "1")], *[_read(str(cents))] * bool(cents)]
    elif money:
        amount = re.sub(r"(?<=\d)(?:k|m|bn)$", lambda own: f" {_SCALES[own[0]]}", rest.lower())
        ways += [*map(_read, _PARTS.findall(amount)), [f"{money}s"]]
    elif decade := re.fullmatch(r"(\d{1,3}0)'?s", rest):
        ways.append([re.sub("y$", "ie", way) + "s" for way in _read(decade[1])])
    else:
        ways += map(_read, _PARTS.findall(rest))
    joined = (" ".join(parts) for parts in islice(product(*ways), _MOST_READINGS))
    return [words for text in joined if (words := re.findall(r"[^\s,-]+", text))]


def _is_readable(character: str) -> bool:
    if character.isalpha():
        return unicodedata.name(character, "").startswith("LATIN")
    is_silent = unicodedata.category(character)[0] in "PZM"
    return is_silent or character.isdecimal() or character in _SIGNS


def _read(part: str) -> list[str]:
    if part[0] == ".":
        return [f"{zero} point {_digit_by_digit(part)}" for zero in ("", "zero")]
    if part[0].isdecimal():
        return _read_number(part.replace(",", ""))
    letters = " ".join(f"{letter}." for letter in part)
    if part.isupper() and len(part) <= _LONGEST_INITIALS and part not in dictionary():
        return [letters, part]
    return _SIGNS.get(part) or [letters if len(part) == 1 else part]


def _read_number(digits: str) -> list[str]:
    whole, point, fraction = digits.partition(".")
    if point:
        return [f"{way} point {_digit_by_digit(fraction)}" for way in _read_number(whole)[:2]]
    one_by_one = _digit_by_digit(digits)
    if len(digits) > _MOST_DIGITS or (digits[0] == "0" and digits.isdecimal() and digits != "0"):
        return [one_by_one, one_by_one.replace("zero", "oh")]
    # The verbose rules say "a hundred and one", and the others leave out the "and".
    if digits[-1].isalpha():
        return _spelt_out(digits[:-2], "ordinal-verbose", "ordinal")
    years = ["numbering-year"] if len(digits) == 4 else []
    ways = _spelt_out(digits, "cardinal-verbose", "cardinal", *years)
    return [*ways, one_by_one] if len(digits) > 2 else ways


def _digit_by_digit(text: str) -> str:
    return " ".join(_spelt_out(digit, "cardinal")[0] for digit in text if digit.isdecimal())


def _spelt_out(digits: str, *rule_sets: str) -> list[str]:
    """Return the distinct readings of a whole number by these of CLDR's English rule sets."""
    number, rules = int(digits), _number_rules()
    ways = ("".join(rules.iter_format_number(number, f"spellout-{own}")) for own in rule_sets)
    return list(dict.fromkeys(ways))


@cache
def _number_rules() -> RbnfEngine:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language("en")
