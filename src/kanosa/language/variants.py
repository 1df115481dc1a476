# ruff: noqa: RUF001  It is written in the phonetic alphabet.
"""Pronunciation variants: what people say, and what a word's spelling does not tell eSpeak NG."""

from collections.abc import Iterator, Sequence

from kanosa.language.ipa import VOWELS, letter_of
from kanosa.language.lexicon import Pronunciation, joined

_SECOND_CHOICE, _UNMARKED = -4.0, -15.0  # In the units of a model's scores.
_ELUSIVE = "ʔʕ"  # They may be no more than a change in the vowel beside them.

_SCHWA_DELETING = ("as", "bpy", "gu", "hi", "kok", "mr", "ne", "pa", "sd", "ur")
"""Indo-Aryan languages, whose scripts imply a schwa after a consonant, said or not."""

# Each unit, with what may be said instead.
_INDO_ARYAN = "pʰ:f ɖ:ɽ ɽ:ɖ v:ʋ ʋ:v"
_MARATHI = "tʃ:ts tʃʰ:tsʰ dʒ:dz dʒʰ:dzʰ z:dz,dʒ"  # One letter has two sounds, by the word.
_ALSO = {"mr": _MARATHI, "kok": _MARATHI, "ne": _MARATHI}

_NASAL = "\u0303"
_HOMORGANIC = {"m": "pb", "n": "td", "ɳ": "ʈɖ", "ŋ": "kɡ"}


def variants_of(units: Sequence[str], language: str) -> tuple[Pronunciation, ...]:
    """Return the ways to say a word of a language, with eSpeak NG's own way first."""
    code = language.lower().split("-")[0]
    is_indo_aryan = code in _SCHWA_DELETING
    rules = f"{_INDO_ARYAN} {_ALSO.get(code, '')}" * is_indo_aryan
    entries = (entry.split(":") for entry in rules.split())
    table = {unit: [(other,) for other in others.split(",")] for unit, others in entries}

    def ways(place: int) -> Iterator[Pronunciation]:
        yield Pronunciation((unit := units[place],))
        others = [*table.get(unit, ()), *_by_context(units, place)] if is_indo_aryan else []
        for other in [()] if unit in _ELUSIVE else others:
            yield Pronunciation(other, _SECOND_CHOICE)
        if unit != letter_of(unit):  # Length and the like are weak, or little known to the model.
            yield Pronunciation((letter_of(unit),), _UNMARKED)

    return joined(list(ways(place)) for place in range(len(units)))


def _by_context(units: Sequence[str], place: int) -> Iterator[tuple[str, ...]]:
    unit, after = units[place], "".join(units[place + 1 : place + 2])[:1]
    if unit == "ə" and any(letter_of(earlier) in VOWELS for earlier in units[:place]):
        yield ()  # Schwa deletion, which never takes a word's first vowel.
    if unit.endswith(_NASAL) and after:
        # Before a stop, the dot of a nasal vowel is mostly said as the nasal of that stop's place.
        nasals = (nasal for nasal, stops in _HOMORGANIC.items() if after in stops)
        yield from ((letter_of(unit), nasal) for nasal in nasals)
