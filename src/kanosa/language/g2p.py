"""Where a phone model finds how any word is said."""

import logging
import re
import zlib
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from kanosa.errors import KanosaError, require
from kanosa.language import borrowing, english
from kanosa.language.lexicon import ANY_PHONE, Lexicon, Pronunciation, joined
from kanosa.language.spelling import spelt

if TYPE_CHECKING:
    from kanosa.language.letter_to_sound import LetterToSound

_NOISE = re.compile(r"<.+>|\[.+\]")
_MOST_LEXICON_BYTES = 200_000_000
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class GraphemeToPhoneme:
    """By a lexicon, with guesses for what it lacks; without one, by the spelling."""

    packed_lexicon: bytes = b""
    """Unpacked only once a word is asked for."""
    language: str | None = None
    is_english: bool = False
    """Its lexicon is CMU's dictionary, and it reads numerals."""
    borrows: bool = False
    """The sounds of the language must be said in English phones."""

    @classmethod
    def of(cls, lexicon: Lexicon) -> Self:
        g2p = cls(zlib.compress(lexicon.as_text().encode(), 4))
        vars(g2p)["lexicon"] = lexicon
        return g2p

    @cached_property
    def lexicon(self) -> Lexicon:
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
    def _guess(self) -> "LetterToSound":
        from kanosa.language.letter_to_sound import LetterToSound

        return LetterToSound(self.lexicon)

    def speaking(self, language: str | None, phones: Collection[str]) -> "GraphemeToPhoneme":
        """For words of another language than the model's, which has those phones."""
        has_english_phones = len(borrowing.PHONES.intersection(phones)) > 30
        if not language or (has_english_phones and language.lower().split("-")[0] == "en"):
            return self
        require(
            has_english_phones or self.language,
            "a language needs a model of English phones, such as en, or one trained with one",
        )
        return GraphemeToPhoneme(language=language, borrows=has_english_phones)

    def __call__(self, words: Sequence[str]) -> dict[str, tuple[Pronunciation, ...]]:
        """Leaves out the words in which it can find no sound."""
        found: dict[str, tuple[Pronunciation, ...]] = dict.fromkeys(
            filter(_NOISE.fullmatch, words), (Pronunciation((ANY_PHONE,)),)
        )
        found |= {word: self.lexicon[word] for word in words if word in self.lexicon}
        missing = [word for word in words if word not in found]
        if self.is_english:
            ways = {word: english.readings(word) for word in missing}
            plain = self._guessed({part for own in ways.values() for way in own for part in way})
            for word, own in ways.items():
                said = (
                    joined(plain.get(part) or self.lexicon[part] for part in way) for way in own
                )
                found[word] = tuple(dict.fromkeys(variant for each in said for variant in each))
        elif self.packed_lexicon:
            found |= self._guessed(missing)
        elif missing:
            for word, units in zip(missing, spelt(missing, self.language), strict=True):
                found[word] = (
                    borrowing.borrowed(units) if self.borrows else joined([[Pronunciation(units)]])
                )
        return {word: variants for word, variants in found.items() if variants}

    def _guessed(self, words: Collection[str]) -> dict[str, tuple[Pronunciation, ...]]:
        guesses = {word: self._guess(word) for word in sorted(words) if word not in self.lexicon}
        if guessed := {word: units for word, units in guesses.items() if units}:
            lines = (self._described(word, units) for word, units in guessed.items())
            heading = f"Not in the lexicon, so guessed from the spelling ({len(guessed):,}):"
            _log.warning("\n  ".join([heading, *lines]))
        return {word: (Pronunciation(units),) for word, units in guessed.items()}

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), astuple(self)

    def pack_up(self) -> None:
        """Give back the memory of all that can be unpacked again."""
        for name in ("lexicon", "_guess"):
            vars(self).pop(name, None)

    def _described(self, word: str, units: Sequence[str]) -> str:
        near = self.lexicon.near(word)
        return f"{word}\t{' '.join(units)}" + (f"\t# near: {', '.join(near)}" if near else "")
