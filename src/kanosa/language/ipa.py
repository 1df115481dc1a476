# ruff: noqa: RUF001, RUF002  It is written in the phonetic alphabet.
"""The units of the model `any`, and how transcriptions in the IPA are read as those units."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

_LONG, _NASAL = "ː", "\u0303"

VOWELS = tuple("iyɨɯuɪʊeøoəɛœʌɔæɐaɑɚ")
_AFFRICATES = ("ts", "dz", "tʃ", "dʒ", "ʈʂ", "tɕ", "dʑ")
_STOPS = (*"pbtdʈɖkɡ", *_AFFRICATES)
LETTERS = (*VOWELS, *_STOPS, *"cɟqʔmnɳɲŋrɾɽβfvθðszʃʒʂʐɕʑçxɣχʁħʕhʋɹɻjwɥlɭʎɬ")
"""The plain sounds. An affricate counts as one letter."""

_MARKED = {
    "ʰ": _STOPS,
    "ˤ": "tdsð",
    "ʲ": "pbtdkɡmnrfvszl",
    _NASAL: "iueoəɛʌɔɐaɑ",
    _LONG: (*"iyɨueøoəɛœɔæaɑ", *"pbtdʈɖkɡmnɳslɭ", "tʃ", "dʒ"),
}
"""Each mark, with the letters that it can make another unit of. A unit has the first that fits."""

UNITS = (*LETTERS, *(letter + mark for mark, own in _MARKED.items() for letter in own))
"""Every unit. Together they tell apart most of the words of most languages."""

# Sounds that few languages tell from a unit, and other ways to write one. A 0 is no sound.
_ALIASES = """
    ʉ:y ʏ:y ᵻ:ɪ ɘ:ə ɜ:ə ɵ:ø ɞ:œ ɶ:œ ɤ:ʌ ɒ:ɔ ɝ:ɚ ε:ɛ A:ɑ g:ɡ ɓ:b ɗ:d ʄ:ɟ ɠ:ɡ ɢ:q ʡ:ʔ ?:ʔ ɱ:m ɴ:ŋ
    ʙ:b ʀ:ʁ ɺ:ɾ ⱱ:v ɸ:f ʝ:j ɦ:h ʜ:ħ ʢ:ʕ ɧ:x ɰ:ɣ ʍ:w ɫ:l ʟ:l ɮ:ʒ ʦ:ts ʣ:dz ʧ:tʃ ʤ:dʒ ʨ:tɕ ʥ:dʑ
    ɖʐ:dʒ tʂ:ʈʂ ʘ:p ǀ:t ǃ:ʈ ǂ:c ǁ:k ʱ:ʰ ˁ:ˤ \u0324:ʰ \u0361:0 \u035c:0
"""

# Where eSpeak NG's symbols are not the IPA's for what people say.
_INDIAN = "as bn bpy gu hi kn kok ml mr ne or pa sd si ta te ur"
_ESPEAK_HABITS = {
    **dict.fromkeys(_INDIAN.split(), "c:tʃ ɟ:dʒ r.:ɽ"),
    **dict.fromkeys(("cmn", "zh", "yue"), "ts.:ʈʂ s.:ʂ i.:ɨ h:ʰ nɡ:ŋ ɜ:0"),
    **dict.fromkeys(("th", "vi"), "ɜ:0"),  # It writes the third tone so.
    "ar": "t̪:tˤ s̪:sˤ",
    "pt": "æ:ɐ y:i",
    "ru": "ɭ:l y:ɨ ɵ:o ʌ:ɐ ʑ:ʒ",
}

_SOUND = re.compile(f"({'|'.join(sorted(LETTERS, key=len, reverse=True))})")


def as_units(phones: Sequence[str], espeak_language: str | None = None) -> tuple[str, ...]:
    """Return the units for some phones in the IPA, or for eSpeak NG's phones of a language.

    A diphthong is two units, and a doubled consonant is one long one. Tones, stress and any
    mark that makes no unit are passed over.

    >>> as_units(["ˈt̪ʰ", "aɪ", "k", "k", "ɔ̃"])
    ('tʰ', 'a', 'ɪ', 'kː', 'ɔ̃')
    """
    habits = _ESPEAK_HABITS.get((espeak_language or "").lower().split("-")[0], "")
    sounds: list[list[str]] = []
    for phone in phones:
        # The cedilla of ç is part of its letter.
        plain = unicodedata.normalize("NFD", phone).replace("c\u0327", "ç")
        marks, *rest = _SOUND.split(_replaced(_replaced(plain, habits), _ALIASES))
        if sounds:  # eSpeak NG sometimes sets a mark apart.
            sounds[-1][1] += marks
        sounds += ([letter, own] for letter, own in zip(rest[::2], rest[1::2], strict=True))
    units = []
    for (letter, marks), after in pairwise([*sounds, ["", ""]]):
        if letter == after[0]:
            after[1] += marks + _LONG
        else:
            fitting = (
                mark for mark, own in _MARKED.items() if mark in marks and letter in tuple(own)
            )
            units.append(letter + next(fitting, ""))
    return tuple(units)


def letter_of(unit: str) -> str:
    """Return a unit without its mark."""
    return unit.rstrip("".join(_MARKED))


def _replaced(text: str, table: str) -> str:
    for entry in table.split():
        old, _, new = entry.rpartition(":")
        text = text.replace(old, new.strip("0"))
    return text
