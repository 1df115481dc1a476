"""Spellings that look alike on the screen, though Unicode's normal forms keep them apart."""

import re
import unicodedata

APOSTROPHES = str.maketrans("\u2018\u2019\u02bc\u00b4`", "'''''")

# Keyboards let a vowel be built from two signs, as it is drawn. Each entry is that, and the vowel.
_BUILT_VOWELS = """
    ाे:ो  ेा:ो  ाै:ौ  ैा:ौ  ाॅ:ॉ  ॅा:ॉ  अा:आ  अो:ओ  अौ:औ  अॉ:ऑ  अॅ:ॲ  आे:ओ  आै:औ  आॅ:ऑ  एे:ऐ  एॅ:ऍ  ॅं:ँ
    ાે:ો  ાૈ:ૌ  ાૅ:ૉ  અા:આ  અે:એ  અૈ:ઐ  અો:ઓ  અૌ:ઔ  অা:আ  ਅਾ:ਆ  ਅੈ:ਐ  ਅੌ:ਔ
    เเ:แ
"""
# Older text writes these consonants with a virama and a zero-width joiner.
_JOINED_CONSONANTS = "र्:ऱ्  ত্:ৎ  ണ്:ൺ  ന്:ൻ  ര്:ർ  ല്:ൽ  ള്:ൾ  ക്:ൿ"
# Letters and signs that one keyboard has in place of another's. The last two only stretch a word.
_LOOK_ALIKES = str.maketrans(
    "\u2010\u2212\u02bb\u064a\u0643\u015f\u0163\u015e\u0162",
    "--'\u06cc\u06a9\u0219\u021b\u0218\u021a",
    "\u0640\u180a",
)
_COLON_FOR_VISARGA = re.compile("(?<=[\u0900-\u0963]):(?=[\u0900-\u0963])")

_JOINER, _NON_JOINER = "\u200d", "\u200c"
_VOWELS = dict(entry.split(":") for entry in _BUILT_VOWELS.split())
_CONSONANTS = {
    old + _JOINER: new for old, new in (entry.split(":") for entry in _JOINED_CONSONANTS.split())
}
_VOWEL = re.compile("|".join(_VOWELS))
# Any other joiner changes only how letters are drawn. So does one that ends a Devanagari word.
_FINAL_RA = f"र्{_JOINER}(?!\\w)"
_CONSONANT_OR_JOINER = re.compile(
    f"(?!{_FINAL_RA})(?:{'|'.join(_CONSONANTS)})|[{_JOINER}{_NON_JOINER}]"
)


def standard_spelling(text: str) -> str:
    """Return one spelling for all the ways to type the same letters.

    The Marathi for "valleys" stays apart from that for "sea": its joiner becomes part of a letter.
    """
    if text.isascii() and "`" not in text:
        return text
    text = unicodedata.normalize("NFKC", text.translate(APOSTROPHES)).translate(_LOOK_ALIKES)
    text = _CONSONANT_OR_JOINER.sub(lambda found: _CONSONANTS.get(found[0], ""), text)
    return with_whole_letters(text)


def with_whole_letters(text: str) -> str:
    """Return a text in which each letter that was built from look-alike parts is itself."""
    text, count = _COLON_FOR_VISARGA.sub("\u0903", text), 1
    while count:  # One vowel may have been built from three signs.
        text, count = _VOWEL.subn(lambda found: _VOWELS[found[0]], text)
    return unicodedata.normalize("NFC", text)
