"""Listening for keywords in free speech: what is listened for, and with which voice in mind."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from kanosa.api.voices import Settling, Warping
from kanosa.audio.pieces import cut_up
from kanosa.audio.sound import Sound
from kanosa.blas import single_threaded_blas
from kanosa.corpus import Recording
from kanosa.corpus.analysis import Source, unheard
from kanosa.decoding.background import Background
from kanosa.decoding.choosing import chosen
from kanosa.decoding.ear import Ear
from kanosa.decoding.expectation import Vocabulary
from kanosa.decoding.keyword_odds import kind_of, odds_for
from kanosa.decoding.keywords import KeywordSearch
from kanosa.decoding.results import Result
from kanosa.errors import KanosaError, refuse_all, require
from kanosa.features.speech import Speech, analyse
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE
from kanosa.model.model import Model

MOST_KEYWORDS, _MOST_LETTERS = 1000, 100
_LONGEST_ANSWER = 120


class Typed(NamedTuple):
    text: str
    language: str | None = None


Phrase = str | Typed | Path | Sound
"""A path or a sound is a recording of it."""
Options = Iterable[str] | Mapping[str, Iterable[Phrase]]
"""Phrases; or names, each with the phrases that stand for it."""
Spelling = tuple[tuple[Pronunciation, ...], ...]
"""The ways to say each word of a phrase."""


class Ears:
    """All that spotting needs of a model, whatever the keywords. Threads can share it."""

    def __init__(self, model: Model, warp: str | float = "utterance") -> None:
        self.model, self.warping, self.odds = model, Warping(model, warp), odds_for(kind_of(model))
        self.at = cache(lambda factor: Background(self.warping.model_at(factor)))
        self._vocabulary = lru_cache(32)(lambda language: Vocabulary(model, language))
        self._typed, self._recorded = lru_cache(20_000)(self._read), lru_cache(1000)(self._heard)

    def spelling(self, phrase: Phrase) -> Spelling:
        if isinstance(phrase, Sound):
            return (tuple(self._ear(phrase)),)
        if isinstance(phrase, os.PathLike):
            require(
                self.model.g2p,
                "a recording as a keyword needs a model of phones, such as en",
            )
            require((path := Path(phrase)).is_file(), f"{path}: there is no such recording")
            return self._recorded(path, path.stat().st_mtime_ns)
        return self._typed(*(phrase if isinstance(phrase, Typed) else Typed(phrase)))

    def _read(self, text: str, language: str | None) -> Spelling:
        is_text = isinstance(text, str) and len(text) <= _MOST_LETTERS
        require(is_text, f"a keyword must be text, of at most {_MOST_LETTERS} letters")
        vocabulary = self._vocabulary(language)
        require(words := vocabulary.words_in(text), f'"{text}": holds no word')
        model, spellings = vocabulary.extended(words)
        refuse_all(
            [vocabulary.fault(w) for w in words if w not in spellings], "words cannot be used"
        )
        return tuple(model.inventory.lexicon[spellings[word]] for word in words)

    def _heard(self, path: Path, _changed: int) -> Spelling:
        return (tuple(self._ear(Recording(path))),)

    @cached_property
    def _ear(self) -> Ear:
        return Ear(self.model)


class Keywords:
    def __init__(self, ears: Ears, options: Options, language: str | None = None) -> None:
        require(not isinstance(options, str), 'give a list of keywords, such as ["dragon"]')
        named = (
            options.items() if isinstance(options, Mapping) else ((each, each) for each in options)
        )
        given = [
            (name, p)
            for name, own in named
            for p in ([own] if isinstance(own, str | Path) else own)
        ]
        require(0 < len(given) <= MOST_KEYWORDS, f"give from 1 to {MOST_KEYWORDS:,} keywords")
        spellings, faults = [], []
        for _, phrase in given:
            try:
                spellings.append(
                    ears.spelling(Typed(phrase, language) if isinstance(phrase, str) else phrase)
                )
            except KanosaError as error:
                faults.append(str(error))
        refuse_all(list(dict.fromkeys(faults)), "keywords cannot be used")

        self.ears, self.names, inventory = ears, [name for name, _ in given], ears.model.inventory
        words = {
            word: f"({n})"
            for n, word in enumerate(dict.fromkeys(w for own in spellings for w in own))
        }
        lexicon = {SILENCE: inventory.lexicon[SILENCE]} | {
            name: word for word, name in words.items()
        }
        phrases = [[words[word] for word in own] for own in spellings]
        self._search = KeywordSearch(ears.at(None), replace(inventory, lexicon=lexicon), phrases)

        def states(unit: str) -> str:
            return chr(inventory.numbers[unit]) * len(inventory.units[unit].states)

        sounds = [
            "".join(states(unit) for word in own for unit in word[0].units) for own in spellings
        ]
        self.sequels = [max(len(b) - b.find(a) - len(a) for b in sounds if a in b) for a in sounds]
        """For each, the most states by which another keyword goes on from it."""
        self.most_states = max(map(len, sounds))

    def at(self, factor: float | None) -> KeywordSearch:
        return self._search.using(self.ears.at(factor))


class Voice:
    """One speaker, who is known better with each answer."""

    def __init__(self, ears: Ears) -> None:
        self._ears, self._warp = ears, Settling(ears.warping)

    def choose(self, keywords: Keywords, source: Source) -> Result:
        self._ears.model.acoustic.front_end.prepare()
        sounds, pieces = [source] if isinstance(source, Sound) else source.blocks(), []
        for own, cutter in cut_up(sounds, self._ears.model.acoustic.front_end.rate):
            pieces += own
            if cutter.seconds > _LONGEST_ANSWER:
                return Result(None, reason="too long")
        if not pieces:
            return Result(None, reason=unheard(cutter.seconds).reason)
        with single_threaded_blas:
            search = keywords.at(factor := self._warp.hearing(pieces[0].samples))
            model = search.background.model
            speech = Speech.joined(analyse(pieces, model.acoustic.front_end, model.acoustic.frames))
            return chosen(search, self._ears.odds, speech, keywords.names)._replace(warp=factor)
