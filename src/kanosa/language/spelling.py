"""Rule-based G2P, from the spelling alone: by espeak-ng, by epitran, or with letters for phones."""

import re
import shutil
import subprocess
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from kanosa.errors import KanosaError, require
from kanosa.language.labels import folded

Phones = tuple[str, ...]

_EPITRAN_CODE = re.compile(r"[a-z]{3}-[A-Z][a-z]{3}(?:-\w+)*")
_ESPEAK_CODE = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]+)*")
_NOT_PHONES = re.compile(r"\([\w-]+\)|[ˈˌ\u200d-]")
_VIRAMA = 9  # Its combining class.


def spelt(words: Sequence[str], language: str | None) -> list[Phones]:
    """Return the phones of each word, or its letters if there is no language.

    A code such as mr is espeak-ng's, and one such as mar-Deva is epitran's.
    """
    if language is None:
        return list(map(_as_letters, words))
    if _EPITRAN_CODE.fullmatch(language):
        return [
            tuple(filter(_is_pronounced, _epitran(language).trans_list(word))) for word in words
        ]
    require(
        _ESPEAK_CODE.fullmatch(language),
        f"{language} is no language code; give espeak-ng's, as mr, or epitran's, as mar-Deva",
    )
    return _by_espeak([" ".join(re.findall(r"[^\s.,;:!?\[\]<>]+", w)) for w in words], language)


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
    require(
        shutil.which("espeak-ng"),
        f"the language {language} needs the program espeak-ng; install it, or train with a lexicon",
    )
    command = ["espeak-ng", "-q", "-b", "1", "--ipa", "--sep= ", "-v", language]
    text = "".join(f"{word}\n" for word in words)
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    require(not done.returncode, f"espeak-ng does not know {language}; see espeak-ng --voices")
    lines = _NOT_PHONES.sub("", done.stdout).splitlines()
    if len(words) == 1:
        return [tuple(" ".join(lines).split())]
    if len(lines) == len(words):
        return [tuple(line.split()) for line in lines]
    half = len(words) // 2  # Some word gave several lines, or none.
    return _by_espeak(words[:half], language) + _by_espeak(words[half:], language)
