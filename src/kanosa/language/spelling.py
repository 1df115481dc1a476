"""Rule-based G2P, from the spelling alone: by espeak-ng, by epitran, or with letters for phones."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

from kanosa.audio import espeak
from kanosa.errors import KanosaError, require
from kanosa.language.labels import folded
from kanosa.language.orthography import with_whole_letters

Phones = tuple[str, ...]

_EPITRAN_CODE = re.compile(r"[a-z]{3}-[A-Z][a-z]{3}(?:-\w+)*")
_ESPEAK_CODE = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]+)*")
_NOT_PHONES = re.compile(r"\([\w-]+\)|[ˈˌ\u200d-]")
_NOT_READ = re.compile(r"[.,:](?!\d)|[\0;!?\[\]<>]")
_LONE_POINT = re.compile(r"(?<!\w)\.")
_LATIN_LETTER = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff]")
_IDEOGRAPH = re.compile("[\u3400-\u9fff\U00020000-\U000323af]")
_MOST_PHONES_A_LETTER = 6  # A Chinese character has up to four.
_CANDRA_A = "\u0972", "\u090d"  # Marathi's letter, which both programs lack, and Hindi's.
_VIRAMA = 9  # Its combining class.


def spelt(words: Sequence[str], language: str | None) -> list[Phones]:
    """Return the phones of each word, or its letters if there is no language.

    A code such as mr is espeak-ng's, and one such as mar-Deva is epitran's.
    """
    if language is None:
        return list(map(_as_letters, words))
    words = list(map(_as_known_letters, words))
    if not is_espeak_code(language):
        return [
            tuple(filter(_is_pronounced, _epitran(language).trans_list(word))) for word in words
        ]
    require(
        _ESPEAK_CODE.fullmatch(language),
        f"{language} is no language code; give espeak-ng's, as mr, or epitran's, as mar-Deva",
    )
    return _by_espeak(words, language)


def is_espeak_code(language: str) -> bool:
    """Tell whether a language's code is espeak-ng's, and not epitran's."""
    return not _EPITRAN_CODE.fullmatch(language)


def foreign_words(words: Sequence[str], language: str) -> set[str]:
    """Return the words that espeak-ng reads by another language's rules, as it does TV in Hindi."""
    if not is_espeak_code(language):
        return set()
    said = espeak.phonemes([_as_known_letters(word) for word in words], language)
    return {word for word, phones in zip(words, said, strict=True) if "(" in phones}


def _as_known_letters(word: str) -> str:
    return with_whole_letters(word).replace(*_CANDRA_A)


def _is_pronounced(symbol: str) -> bool:
    return any(unicodedata.category(character)[0] in "LMN" for character in symbol)


def _as_letters(word: str) -> Phones:
    """Return a word's letters. An Indian vowel sign counts as its letter, and a virama as none."""
    units: list[str] = []
    for letter in filter(_is_pronounced, folded(word)):
        name = unicodedata.name(letter, "")
        if name.startswith("HANGUL SYLLABLE"):
            units += unicodedata.normalize("NFD", letter)
        elif unicodedata.combining(letter) != _VIRAMA:
            with suppress(KeyError):
                letter = unicodedata.lookup(name.replace("VOWEL SIGN", "LETTER"))
            units.append(letter)
    return tuple(units)


@cache
def _epitran(code: str) -> Any:
    try:
        import epitran
    except ImportError:
        raise KanosaError(
            f'{code} needs epitran; in the clone, run: pip install ".[epitran]"'
        ) from None
    try:
        return epitran.Epitran(code)
    except epitran.exceptions.DatafileError, OSError:
        raise KanosaError(f"epitran does not know {code}; see its list of languages") from None


def _by_espeak(words: Sequence[str], language: str) -> list[Phones]:
    """Return each word's phones, or none where espeak-ng only describes letters that it lacks.

    It reads a Latin word amid another script as English, which suits loans such as TV. But it
    says "Chinese letter" for one that it cannot read, in English or in the language itself.
    """
    texts = [_LONE_POINT.sub("0.", _NOT_READ.sub(" ", word)) for word in words]
    # An ideograph is tried alone as well, since within a word it would just be dropped.
    probes = [[_LATIN_LETTER.sub("", text), *_IDEOGRAPH.findall(text)] for text in texts]
    asked = list(dict.fromkeys(chain(texts, *probes)))
    said = dict(zip(asked, espeak.phonemes(asked, language), strict=True))

    def is_described(text: str) -> bool:
        if "(en)" in said[text] and any(map(str.isalnum, text)):
            return True
        # A lone letter of the language itself is rightly read by its name, however long.
        is_word = len(letters := text.strip()) > 1 or bool(_IDEOGRAPH.match(letters))
        is_letters = all(unicodedata.category(each)[0] in "LMZ" for each in letters)
        is_long = len(_phones(said[text])) > _MOST_PHONES_A_LETTER * len(letters)
        return is_word and is_letters and is_long

    pairs = zip(texts, probes, strict=True)
    return [() if any(map(is_described, own)) else _phones(said[text]) for text, own in pairs]


def _phones(transcription: str) -> Phones:
    return tuple(_NOT_PHONES.sub("", transcription).split())
