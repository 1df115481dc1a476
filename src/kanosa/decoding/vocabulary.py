"""From words as a user typed them to a model's own, and the search network that they make."""

import difflib
import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from kanosa.decoding.results import MOST_ALTERNATIVES
from kanosa.errors import refuse_all, require
from kanosa.language.labels import folded, is_counter_example, word_key, words_of
from kanosa.language.lexicon import Pronunciation
from kanosa.language.network import SILENCE, WordNetwork, word_loop
from kanosa.language.ngram import END, NEVER, START, NGram
from kanosa.language.opposites import opposites_of
from kanosa.model.model import Model
from kanosa.notices import MOST_SHOWN, warn

MOST_WORDS = 200_000

_EDGES = dict.fromkeys(("!enter", "sent-start", "!sent_start"), START)
_EDGES |= dict.fromkeys(("!exit", "sent-end", "!sent_end"), END)
_PAUSE_WORDS = {START, END, *_EDGES, "<sil>", "<silence>", "sil", "sp", "!sil"}
_UNKNOWN_WORDS = {"<unk>", "[unk]", "!!unk", "<eps>"}
_NO_LANGUAGE = "say which language the words are in, as with --language mr"
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SearchNetwork:
    """The word sequences that a continuous decoder may hear, and how they are weighted."""

    words: WordNetwork
    ngram: NGram | None = None
    ngram_numbers: Mapping[object, int] = field(default_factory=dict)
    """Each word's number in the n-gram."""
    is_grammar: bool = False
    is_foreign: bool = False
    """Whether its words are of another language than the model's, and only borrow its phones."""
    opposites: Callable[[str], tuple[Pronunciation, ...]] | None = None
    """Gives the ways to say the opposites of a word, which compete with it."""
    alternatives: int = MOST_ALTERNATIVES
    most_active: int = 5_000

    def history_after(self, words: Sequence[str]) -> int:
        """Return the number of the n-gram history that these words leave."""
        assert self.ngram
        recent = (
            self._by_key.get(word_key(word), word) for word in words[-len(self.ngram.orders) :]
        )
        return self.ngram.history_after(list(recent))

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {word_key(word): word for word in (self.ngram.words if self.ngram else ())}


class Vocabulary:
    """Finds a model's spelling of words as they were typed, and gives phone models new ones."""

    def __init__(self, model: Model, language: str | None = None) -> None:
        self.model = model
        require(
            model.kind.has_phones or not language, "a language needs a model of phones, such as en"
        )
        self._g2p = model.g2p and model.g2p.speaking(language, model.inventory.units)
        words = model.inventory.words
        self._spellings = set(words)
        self._folded = {folded(word): word for word in words}
        self._keyed = {word_key(word): word for word in words}
        self._longest_phrase = 1 + max((word.count(" ") for word in words), default=0)
        self._opposites: dict[str, tuple[Pronunciation, ...]] = {}

    @property
    def borrows(self) -> bool:
        """Whether new words are of a language that is foreign to the model."""
        return bool(self._g2p and self._g2p.borrows)

    @property
    def _lacks_language(self) -> bool:
        return bool(self._g2p and self._g2p.is_universal and not self._g2p.language)

    def known(self, word: str) -> str | None:
        """Return the model's spelling of a word, or None if its lexicon lacks the word."""
        if (
            word in self.model.inventory.lexicon
            and word != SILENCE
            and not is_counter_example(word)
        ):
            return word
        return self._keyed.get(word_key(word)) or self._folded.get(folded(word))

    def words_in(self, text: str) -> list[str]:
        """Split a text into words, without punctuation and the names of pauses."""
        return [word for word in self.grouped(text.split()) if not self.is_pause(word)]

    def grouped(self, typed: Sequence[str]) -> list[str]:
        """Take the punctuation off typed words, and join those of a phrase taught whole."""
        words: list[str] = []
        start = 0
        while start < len(typed):
            for stop in range(min(start + self._longest_phrase, len(typed)), start, -1):
                phrase = " ".join(typed[start:stop])
                bare = words_of(phrase)
                # Punctuation stays only where it is part of the model's own spelling.
                whole = phrase if phrase in self._spellings or not bare else " ".join(bare)
                if self.known(whole):
                    bare = [whole]
                    break
            words += bare
            start = stop
        return words

    def is_pause(self, word: str, in_grammar: bool = False) -> bool:
        """Tell whether a word only names a pause, as sil does.

        SILENCE in capitals is one too in a grammar, as in HTK's, or where it cannot be a word.
        """
        is_silence = word == "SILENCE" and (in_grammar or not self._g2p)
        return (is_silence or folded(word) in _PAUSE_WORDS) and not self.known(word)

    def extended(self, words: Iterable[str]) -> tuple[Model, dict[str, str]]:
        """Return a model that has the words, and its spelling of each that it can say."""
        known = {word: self.known(word) for word in words}
        require(len(known) <= MOST_WORDS, f"passes the limit of {MOST_WORDS:,} words")
        spellings, model = {word: own for word, own in known.items() if own}, self.model
        if self._g2p and (new := [word for word in known if word not in spellings]):
            said = self._g2p(new).items()
            added = {word: own for word, own in said if all(units for units, _ in own)}
            model = replace(model, inventory=model.inventory.with_words(added))
            spellings |= {word: word for word in added}
        return model, spellings

    def opposites(self, word: str) -> tuple[Pronunciation, ...]:
        """Return the ways to say a word's opposites, if the model has phones to say them with."""
        if word not in self._opposites:  # A cached method could not be sent to a cluster.
            self._opposites[word] = self._pronounce_opposites(word)
        return self._opposites[word]

    def _pronounce_opposites(self, word: str) -> tuple[Pronunciation, ...]:
        g2p = self._g2p
        if not (g2p and self.model.kind.has_phones):
            return ()
        words = opposites_of(folded(word), g2p.lexicon if g2p.is_english else ())
        if g2p.packed_lexicon:  # A guess from the spelling could be too like the word itself.
            words = [each for each in words if self.known(each) or each in g2p.lexicon]
        model, spellings = self.extended(words)
        return tuple(way for own in spellings.values() for way in model.inventory.lexicon[own])

    def fault(self, word: str) -> str:
        """Say why the model cannot hear a word, and what to do about it."""
        if self._lacks_language:
            return f"{word}: {_NO_LANGUAGE}"
        if self.model.kind.has_phones:
            return (
                f"{word}: has no pronunciation; say which language it is in, or spell it otherwise"
            )
        return self.untaught(word)

    def untaught(self, word: str) -> str:
        """Say that the model was not taught a word, and name any that are spelt much like it."""
        near = difflib.get_close_matches(folded(word), self._folded, 3)
        hint = f"; near: {', '.join(self._folded[key] for key in near)}" if near else ""
        return f"{word}: is not a word that the model was taught{hint}"

    def for_network(self, network: WordNetwork) -> tuple[Model, WordNetwork]:
        """Return a model that can say all of a network's words, and the network in its spelling."""
        model, spellings = self.extended(words := network.words)
        missing = [word for word in words if word not in spellings]
        require(not (missing and self._lacks_language), _NO_LANGUAGE)
        # Looking for near spellings takes time, and a long list has some other cause.
        refuse_all([*map(self.fault, missing[:100]), *missing[100:]], "words cannot be used")
        return model, network.respelt(spellings)

    def for_ngram(self, ngram: NGram) -> tuple[Model, SearchNetwork]:
        """Return a model for an n-gram's words, and a loop of them. It may lack some words."""
        if not {START, END} & set(ngram.words):
            ngram = replace(ngram, words=[_EDGES.get(word.lower(), word) for word in ngram.words])
        weights = dict(zip(ngram.words, ngram.orders[0].log_probabilities.tolist(), strict=True))
        words = [
            word
            for word, weight in weights.items()
            if weight > NEVER + 1 and not self.is_pause(word) and folded(word) not in _UNKNOWN_WORDS
        ]
        model, spellings = self.extended(words)
        require(spellings or not self._lacks_language, _NO_LANGUAGE)
        require(spellings, "the n-gram and the model have no word in common")
        missing = (word for word in words if word not in spellings)
        warn(_log, "The model cannot say these words of the n-gram", missing, MOST_SHOWN)

        symbols: dict[object, int] = {}
        loop: dict[str, float] = {}
        for word, spelling in spellings.items():
            if weights[word] > loop.get(spelling, -math.inf):  # The likelier of yes and Yes.
                symbols[spelling], loop[spelling] = ngram.numbers[word], weights[word]
        return model, SearchNetwork(word_loop(loop), ngram, symbols)
