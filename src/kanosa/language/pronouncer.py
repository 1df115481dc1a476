"""Where a phone model finds how any word is said."""

import logging
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from kanosa.errors import KanosaError
from kanosa.language.lexicon import ANY_PHONE, Lexicon, Pronunciation
from kanosa.language.spelling import spelt

if TYPE_CHECKING:
    from kanosa.language.letter_to_sound import LetterToSound

_NOISE = re.compile(r"<.+>|\[.+\]")
_MOST_LEXICON_BYTES = 200_000_000
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Pronouncer:
    """By a lexicon, with guesses for what it lacks; without one, by the spelling."""

    packed_lexicon: bytes = b""
    """Unpacked only once a word is asked for."""
    language: str | None = None

    @classmethod
    def of(cls, lexicon: Lexicon) -> Self:
        pronouncer = cls(zlib.compress(lexicon.as_text().encode(), 4))
        vars(pronouncer)["lexicon"] = lexicon
        return pronouncer

    @cached_property
    def lexicon(self) -> Lexicon:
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

    def __call__(self, words: Sequence[str]) -> dict[str, tuple[Pronunciation, ...]]:
        """Leaves out the words in which it can find no sound."""
        found: dict[str, tuple[Pronunciation, ...]] = dict.fromkeys(
            filter(_NOISE.fullmatch, words), (Pronunciation((ANY_PHONE,)),)
        )
        found |= {word: self.lexicon[word] for word in words if word in self.lexicon}
        missing = [word for word in words if word not in found]
        if not missing:
            return found
        guesses = (
            map(self._guess, missing) if self.packed_lexicon else spelt(missing, self.language)
        )
        guessed = {word: units for word, units in zip(missing, guesses, strict=True) if units}
        if self.packed_lexicon and guessed:
            lines = (self._described(word, units) for word, units in sorted(guessed.items()))
            heading = f"Not in the lexicon, so guessed from the spelling ({len(guessed):,}):"
            _log.warning("\n  ".join([heading, *lines]))
        return found | {word: (Pronunciation(units),) for word, units in guessed.items()}

    def pack_up(self) -> None:
        """Give back the memory of all that can be unpacked again."""
        for name in ("lexicon", "_guess"):
            vars(self).pop(name, None)

    def _described(self, word: str, units: Sequence[str]) -> str:
        near = self.lexicon.near(word)
        return f"{word}\t{' '.join(units)}" + (f"\t# near: {', '.join(near)}" if near else "")
