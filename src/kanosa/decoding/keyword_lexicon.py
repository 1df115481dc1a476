"""From keywords as users give them, typed or recorded, to their pronunciations."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from kanosa.corpus import Recording
from kanosa.decoding.phone_recognition import PhoneRecognizer
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.decoding.word_lists import warn_of_homophones
from kanosa.errors import KanosaError, refuse_all, require
from kanosa.language.labels import folded
from kanosa.language.lexicon import Pronunciation
from kanosa.model.model import Model

MOST_KEYWORDS, _MOST_LETTERS = 1000, 100
_MOST_LONGER_WORDS = 8


class TypedPhrase(NamedTuple):
    """A keyword as text, with its language if that is not the model's."""

    text: str
    language: str | None = None


Phrase = str | TypedPhrase | Path
"""A keyword as text, or a recording of one."""
Keywords = Iterable[str] | Mapping[str, Iterable[Phrase]]
"""A list of phrases; or names, each with the phrases that stand for it."""


class PronouncedKeyword(NamedTuple):
    """One phrase to search for."""

    name: str | None
    """What it is reported as. One without a name only competes with the others."""
    words: tuple[tuple[Pronunciation, ...], ...]
    """The ways to say each of its words."""
    takes: int = 0
    """The fewest recordings that any of its words was taught from."""
    is_foreign: bool = False
    """Whether it only borrows the phones of the model's language."""


class KeywordLexicon:
    """Pronounces keywords for one model, and remembers them. Threads can share it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._vocabulary = lru_cache(32)(lambda language: Vocabulary(model, language))
        self._typed = lru_cache(20_000)(self._pronounce_text)
        self._near_misses = lru_cache(20_000)(
            lambda phrase: self._opposed_to(phrase) + self._ending_in(phrase)
        )
        self._recorded = lru_cache(1000)(self._pronounce_file)

    def pronounce(self, phrase: Phrase) -> PronouncedKeyword:
        """Return a phrase as a keyword with no name, or raise KanosaError if it cannot be said."""
        if isinstance(phrase, os.PathLike):
            advice = "a recording as a keyword needs a model of phones, such as en"
            require(self._model.kind.has_phones, advice)
            require((path := Path(phrase)).is_file(), f"{path}: there is no such recording")
            return self._recorded(path, path.stat().st_mtime_ns)
        return self._typed(*(phrase if isinstance(phrase, TypedPhrase) else TypedPhrase(phrase)))

    def keywords(self, given: Keywords, language: str | None = None) -> list[PronouncedKeyword]:
        """Pronounce all that a user gave, and name all that cannot be said in one error.

        Rivals with no name are added: a taught model's other words and its counter-examples, the
        opposites of a typed keyword, and the longer words of which it is only the tail.
        """
        groups = _by_name(given).items()
        phrases = [
            (name, TypedPhrase(phrase, language) if isinstance(phrase, str) else phrase)
            for name, own in groups
            for phrase in own
        ]
        require(0 < len(phrases) <= MOST_KEYWORDS, f"give from 1 to {MOST_KEYWORDS:,} keywords")
        self._spell_together([phrase for _, phrase in phrases])
        keywords, faults = [], []
        for name, phrase in phrases:
            try:
                keywords.append(self.pronounce(phrase)._replace(name=name))
            except KanosaError as error:
                faults.append(str(error))
        refuse_all(list(dict.fromkeys(faults)), "keywords cannot be used")
        warn_of_homophones({str(keyword.name): keyword.words for keyword in keywords})
        typed = [phrase for _, phrase in phrases if isinstance(phrase, TypedPhrase)]
        near = [each for phrase in typed for each in self._near_misses(phrase)][:MOST_KEYWORDS]
        used = {keyword.words for keyword in keywords}
        inflected = map(self._with_plural, keywords, (own for _, own in phrases), strict=True)
        return [*inflected, *self._rivals_of(keywords)] + [k for k in near if k.words not in used]

    def _spell_together(self, phrases: Iterable[Phrase]) -> None:
        """Have espeak-ng spell the words of each language in one run, which it then remembers."""
        texts = defaultdict[str | None, list[str]](list)
        for phrase in phrases:
            if isinstance(phrase, TypedPhrase) and isinstance(phrase.text, str):
                texts[phrase.language].append(phrase.text[:_MOST_LETTERS])
        for language, own in texts.items():
            with suppress(KanosaError):  # Each keyword's own fault is named later.
                if (vocabulary := self._vocabulary(language)).borrows or self._model.is_universal:
                    vocabulary.extended(word for text in own for word in vocabulary.words_in(text))

    def _with_plural(self, keyword: PronouncedKeyword, phrase: Phrase) -> PronouncedKeyword:
        """Let the last word of a typed English keyword end in s, if the dictionary has that."""
        g2p = self._model.g2p
        if not (isinstance(phrase, TypedPhrase) and g2p and g2p.is_english) or keyword.is_foreign:
            return keyword
        last = self._vocabulary(phrase.language).words_in(phrase.text)[-1]
        if (plural := f"{last}s") not in g2p.lexicon:
            return keyword
        *others, ways = keyword.words
        return keyword._replace(
            words=(*others, ways + self._typed(plural, phrase.language).words[0])
        )

    def _rivals_of(self, keywords: Iterable[PronouncedKeyword]) -> list[PronouncedKeyword]:
        inventory, used = self._model.inventory, {w for keyword in keywords for w in keyword.words}
        others = (
            *inventory.counter_examples,
            *inventory.words,
        ) * self._model.kind.is_isolated_words
        return [
            PronouncedKeyword(None, (inventory.lexicon[word],), self._model.takes.get(word, 1))
            for word in others[:MOST_KEYWORDS]
            if inventory.lexicon[word] not in used
        ]

    def _opposed_to(self, phrase: TypedPhrase) -> list[PronouncedKeyword]:
        """Return the phrase with each word in turn replaced by its opposites, if it has any."""
        vocabulary, keyword = self._vocabulary(phrase.language), self.pronounce(phrase)
        return [
            keyword._replace(words=(*keyword.words[:place], ways, *keyword.words[place + 1 :]))
            for place, word in enumerate(vocabulary.words_in(phrase.text))
            if (ways := vocabulary.opposites(word))
        ]

    def _ending_in(self, phrase: TypedPhrase) -> list[PronouncedKeyword]:
        """Return the phrase with each known word that ends in its first, as "clock" in "lock"."""
        vocabulary = self._vocabulary(phrase.language)
        if not self._model.kind.has_phones or vocabulary.borrows:
            return []
        keyword, tail = self.pronounce(phrase), folded(vocabulary.words_in(phrase.text)[0])
        words = [word for word in self._common_words if word.endswith(tail)]
        longest, rivals = max(len(units) for units, _ in keyword.words[0]), []
        for word in list(dict.fromkeys(words))[:_MOST_LONGER_WORDS]:
            with suppress(KanosaError):
                ways = self._typed(word, phrase.language).words[0]
                # "Write" ends in "rite", but sounds no longer.
                if ways := tuple(way for way in ways if len(way.units) > longest):
                    rivals.append(keyword._replace(words=(ways, *keyword.words[1:])))
        return rivals

    @cached_property
    def _common_words(self) -> list[str]:
        """The words of the model's training text. A dictionary's rare ones would steal hits."""
        model = self._model
        words = model.ngram.words if model.ngram else model.inventory.words
        return sorted((folded(word) for word in words if "<" not in word), key=len)

    def _pronounce_text(self, text: str, language: str | None) -> PronouncedKeyword:
        is_text = isinstance(text, str) and len(text) <= _MOST_LETTERS
        require(is_text, f"a keyword must be text, of at most {_MOST_LETTERS} letters")
        vocabulary = self._vocabulary(language)
        require(words := vocabulary.words_in(text), f'"{text}": holds no word')
        model, spellings = vocabulary.extended(words)
        faults = [vocabulary.fault(word) for word in words if word not in spellings]
        refuse_all(faults, "words cannot be used")
        pronunciations = tuple(model.inventory.lexicon[spellings[word]] for word in words)
        takes = min(model.takes.get(spellings[word], 0) for word in words)
        return PronouncedKeyword(None, pronunciations, takes, vocabulary.borrows)

    def _pronounce_file(self, path: Path, _changed: int) -> PronouncedKeyword:
        return PronouncedKeyword(None, (tuple(self._phone_recognizer(Recording(path))),))

    @cached_property
    def _phone_recognizer(self) -> PhoneRecognizer:
        return PhoneRecognizer(self._model)


def _by_name(given: Keywords) -> dict[str, list[Phrase]]:
    """Return the phrases of each name. In a list, one that differs only in capitals counts once."""
    advice = 'give a list of keywords as text, such as ["dragon"]'
    require(isinstance(given, Iterable) and not isinstance(given, str), advice)
    if isinstance(given, Mapping):
        named: dict[str, list[Phrase]] = {
            name: [own] if isinstance(own, str | Path) else list(own) for name, own in given.items()
        }
        refuse_all(
            [f"{n}: has no phrase" for n, own in named.items() if not own], "names are empty"
        )
        return named
    firsts: dict[str, str] = {}
    for text in given:
        require(isinstance(text, str), advice)
        firsts.setdefault(folded(text), text)
    return {text: [text] for text in firsts.values()}
