"""Phonetically rich prompts: which sentences of a text to read aloud, and in what order."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from kanosa.errors import require
from kanosa.language.ipa import as_units
from kanosa.language.labels import folded, normalised, words_of
from kanosa.language.spelling import foreign_words, spelt
from kanosa.language.texts import punctuated_sentences

# At an ordinary pace, these take from about one second to about seven.
_LEAST_UNITS, _MOST_UNITS = 12, 80
_MOST_LETTERS = 3 * _MOST_UNITS
_MOST_SENTENCES = 5_000  # They are hours of speech, and more would only make the user wait.
_WITHIN_WORDS = "'-\u200c\u200d"

_AMBIGUOUS = "with digits, symbols or abbreviations"
_UNPRONOUNCED = "with words that are not in the language"
_TOO_LONG, _TOO_SHORT, _REPEATED, _SPARE = "too long", "too short", "repeated", "not needed"


@dataclass(frozen=True)
class Prompt:
    """A sentence to read aloud, with its pronunciation in the units of `kanosa.language.ipa`."""

    text: str
    units: tuple[str, ...]

    @cached_property
    def sounds(self) -> tuple[tuple[str, ...], ...]:
        """Its different units, each as a tuple of one, and its different diphones."""
        return tuple(dict.fromkeys(chain(zip(self.units), pairwise(self.units))))


class Coverage(NamedTuple):
    """How many of a text's different units and diphones have been read."""

    units: int
    all_units: int
    diphones: int
    all_diphones: int

    def __str__(self) -> str:
        return (
            f"{self.units:,} of the text's {self.all_units:,} sounds, "
            f"and {self.diphones:,} of its {self.all_diphones:,} pairs of sounds"
        )


@dataclass(frozen=True)
class PromptPool:
    """The sentences of a text that are short, and that can be read in only one way."""

    language: str
    prompts: Mapping[str, Prompt]
    """They are listed by their `sentence_key`."""
    left_out: Mapping[str, int]
    """The number of other sentences, for each reason."""

    @classmethod
    def of(cls, lines: Iterable[str], language: str) -> PromptPool:
        """Split a text into sentences, and pronounce them. It is an error if none can be used."""
        left_out, plain = Counter[str](), dict[str, str]()
        for text in map(normalised, punctuated_sentences(lines)):
            key = sentence_key(text)
            if fault := _REPEATED if key in plain else _spelling_fault(text):
                left_out[fault] += 1
            else:
                plain[key] = text
        keys, count = list(plain), min(len(plain), _MOST_SENTENCES)
        # An even sample is the same on every run, so that a stopped session finds it again.
        sample = {key: words_of(plain[key]) for key in _evenly_spaced(keys, count)}
        left_out[_SPARE] = len(keys) - count
        pronunciations = _pronunciations(chain.from_iterable(sample.values()), language)
        prompts = {}
        for key, words in sample.items():
            units = tuple(unit for word in words for unit in pronunciations[word])
            if not all(pronunciations[word] for word in words):
                left_out[_UNPRONOUNCED] += 1
            elif _LEAST_UNITS <= len(units) <= _MOST_UNITS:
                prompts[key] = Prompt(plain[key], units)
            else:
                left_out[_TOO_LONG if len(units) > _MOST_UNITS else _TOO_SHORT] += 1
        pool = cls(language, prompts, +left_out)
        advice = f"give plain text in {language}, with sentences of about 3 to 15 words"
        require(prompts, f"has no sentence to read aloud{pool._reasons(' ({})')}; {advice}")
        return pool

    def __str__(self) -> str:
        return f"Sentences to choose from: {len(self.prompts):,}.{self._reasons(' Left out: {}.')}"

    def best(
        self, own: Collection[str], others: Collection[str], skipped: Collection[str] = ()
    ) -> Prompt | None:
        """Return the next sentence for a speaker, or None if they have read or skipped them all.

        `own` and `others` are the transcripts by this speaker and by the rest. Among the sentences
        that the fewest people have read, the choice is greedy for set cover (van Santen and
        Buchsbaum, 1997). A unit or diphone is worth 1 / (1 + n)^2 if n recorded sentences hold
        it, once for the corpus and once for this speaker, and the sentence with the most worth
        for its length wins.
        """
        readers = Counter(map(sentence_key, others))
        unread = self.prompts.keys() - map(sentence_key, chain(own, skipped))
        fewest = min((readers[key] for key in unread), default=0)
        rivals = [p for key, p in self.prompts.items() if key in unread and readers[key] == fewest]
        counts = self._counts(own), self._counts([*own, *others])
        worth = {sound: sum((1 + n[sound]) ** -2.0 for n in counts) for sound in self._sounds}

        def gain(prompt: Prompt) -> float:
            return sum(map(worth.__getitem__, prompt.sounds)) / len(prompt.units)

        return max(rivals, key=gain, default=None)

    def coverage(self, transcripts: Iterable[str]) -> Coverage:
        """Count the sounds in those of the transcripts that are sentences of the pool."""
        read, whole = (Counter(map(len, own)) for own in (self._counts(transcripts), self._sounds))
        return Coverage(read[1], whole[1], read[2], whole[2])

    @cached_property
    def _sounds(self) -> set[tuple[str, ...]]:
        return {sound for prompt in self.prompts.values() for sound in prompt.sounds}

    def _counts(self, transcripts: Iterable[str]) -> Counter[tuple[str, ...]]:
        found = filter(None, (self.prompts.get(sentence_key(text)) for text in transcripts))
        return Counter(sound for prompt in found for sound in prompt.sounds)

    def _reasons(self, pattern: str) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        return pattern.format(reasons) if reasons else ""


def sentence_key(text: str) -> str:
    """Return what is the same for two sentences that differ only in capitals and punctuation."""
    return " ".join(map(folded, words_of(text)))


def _spelling_fault(text: str) -> str | None:
    """Return why a sentence is no prompt. People may read 1984 or NATO in several ways."""
    if len(text) > _MOST_LETTERS:
        return _TOO_LONG
    words = words_of(text)
    has_acronym = not text.isupper() and any(len(word) > 1 and word.isupper() for word in words)
    characters = set("".join(words)) - set(_WITHIN_WORDS)
    is_plain = all(unicodedata.category(character)[0] in "LM" for character in characters)
    return _AMBIGUOUS if has_acronym or not is_plain else None


def _evenly_spaced(keys: Sequence[str], count: int) -> list[str]:
    return [keys[number * len(keys) // count] for number in range(count)]


def _pronunciations(words: Iterable[str], language: str) -> dict[str, tuple[str, ...]]:
    """Return each word's units, which are none if it is foreign or cannot be pronounced."""
    distinct = list(dict.fromkeys(words))
    # In a text that is all in capitals, eSpeak NG would spell out words such as US and IT.
    typed = [word.lower() if word.isupper() else word for word in distinct]
    found = zip(distinct, typed, spelt(typed, language), strict=True)
    foreign = foreign_words(typed, language)
    return {word: () if own in foreign else as_units(said, language) for word, own, said in found}
