"""Grapheme-to-phoneme conversion (G2P): where a phone model finds how any word is said."""

import logging
import re
import zlib
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from kanosa.errors import KanosaError, require
from kanosa.language import borrowing, english, ipa
from kanosa.language.lexicon import ANY_PHONE, Lexicon, Pronunciation, joined
from kanosa.language.spelling import is_espeak_code, spelt
from kanosa.language.variants import variants_of
from kanosa.notices import warn

if TYPE_CHECKING:
    from kanosa.language.letter_to_sound import LetterToSound

_NOISE = re.compile(r"<.+>|\[.+\]")
_MOST_LEXICON_BYTES = 200_000_000
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class GraphemeToPhoneme:
    """It pronounces words by a lexicon, and guesses those that the lexicon lacks.

    Without a lexicon it goes by the spelling rules of `language`, or takes letters for phones.
    """

    packed_lexicon: bytes = b""
    """The lexicon's text, compressed by zlib. It is unpacked only once a word is asked for."""
    language: str | None = None
    is_english: bool = False
    """Whether the lexicon is CMU's dictionary, and numerals are read aloud."""
    borrows: bool = False
    """Whether the sounds of the language must be mapped to English phones."""
    is_universal: bool = False
    """Whether the model's phones are the units of `ipa`, in which any language can be spelt."""

    @classmethod
    def of(cls, lexicon: Lexicon) -> Self:
        """Return the G2P for a lexicon, which it packs for the model file."""
        g2p = cls(zlib.compress(lexicon.as_text().encode(), 4))
        vars(g2p)["lexicon"] = lexicon
        return g2p

    @cached_property
    def lexicon(self) -> Lexicon:
        """The lexicon, which is unpacked on first use, and is empty if there is none."""
        if self.is_english:
            return english.dictionary()
        if not self.packed_lexicon:
            return Lexicon([])
        try:
            text = zlib.decompressobj().decompress(self.packed_lexicon, _MOST_LEXICON_BYTES)
            return Lexicon.from_text(text.decode())
        except (zlib.error, ValueError) as error:
            raise KanosaError("the model's lexicon is damaged; train it again") from error

    @cached_property
    def _letter_to_sound(self) -> LetterToSound:
        from kanosa.language.letter_to_sound import LetterToSound

        return LetterToSound(self.lexicon)

    def speaking(self, language: str | None, phones: Collection[str]) -> GraphemeToPhoneme:
        """Return the G2P for words of another language, for a model that has these phones."""
        if self.is_universal:
            return replace(self, language=language) if language else self
        has_english_phones = borrowing.has_english_phones(phones)
        if not language or (has_english_phones and language.lower().split("-")[0] == "en"):
            return self
        require(
            has_english_phones or self.language,
            "a language needs a model of English phones, such as en, or one trained with one",
        )
        return GraphemeToPhoneme(language=language, borrows=has_english_phones)

    def __call__(self, words: Sequence[str]) -> dict[str, tuple[Pronunciation, ...]]:
        """Return each word's pronunciations, leaving out words in which no sound is found."""
        found: dict[str, tuple[Pronunciation, ...]] = dict.fromkeys(
            filter(_NOISE.fullmatch, words), (Pronunciation((ANY_PHONE,)),)
        )
        found |= {word: self.lexicon[word] for word in words if word in self.lexicon}
        missing = [word for word in words if word not in found]
        if self.is_english:
            ways = {word: english.readings(word) for word in missing}
            plain = self._guess_missing(
                {part for own in ways.values() for way in own for part in way}
            )
            for word, own in ways.items():
                pronunciations = (
                    joined(plain.get(part) or self.lexicon[part] for part in way) for way in own
                )
                found[word] = tuple(
                    dict.fromkeys(variant for each in pronunciations for variant in each)
                )
        elif self.packed_lexicon:
            found |= self._guess_missing(missing)
        elif missing and self.is_universal:
            found |= zip(missing, self._in_ipa(missing), strict=True)
        elif missing:
            for word, units in zip(missing, spelt(missing, self.language), strict=True):
                found[word] = (
                    borrowing.borrowed(units) if self.borrows else joined([[Pronunciation(units)]])
                )
        return {word: variants for word, variants in found.items() if variants}

    def _in_ipa(self, words: Sequence[str]) -> list[tuple[Pronunciation, ...]]:
        if not self.language:
            return [()] * len(words)
        habits = self.language if is_espeak_code(self.language) else None
        spellings = (ipa.as_units(phones, habits) for phones in spelt(words, self.language))
        return [variants_of(units, self.language) for units in spellings]

    def _guess_missing(self, words: Collection[str]) -> dict[str, tuple[Pronunciation, ...]]:
        guesses = {
            word: self._letter_to_sound(word) for word in sorted(words) if word not in self.lexicon
        }
        guessed = {word: units for word, units in guesses.items() if units}
        lines = (self._describe(word, units) for word, units in guessed.items())
        warn(_log, "Not in the lexicon, so guessed from the spelling", lines)
        return {word: (Pronunciation(units),) for word, units in guessed.items()}

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), astuple(self)

    def pack_up(self) -> None:
        """Give back the memory of all that can be unpacked again."""
        for name in ("lexicon", "_letter_to_sound"):
            vars(self).pop(name, None)

    def _describe(self, word: str, units: Sequence[str]) -> str:
        near = self.lexicon.near(word)
        return f"{word}\t{' '.join(units)}" + (f"\t# near: {', '.join(near)}" if near else "")
