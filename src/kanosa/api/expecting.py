"""From what a user says may be heard to the decoder for it."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from kanosa.adaptation.vtln import LEAST_FACTOR, MOST_FACTOR
from kanosa.decoding.combination import CombinedDecoder
from kanosa.decoding.continuous import ContinuousDecoder
from kanosa.decoding.interface import UtteranceDecoder
from kanosa.decoding.isolated import IsolatedWordDecoder
from kanosa.decoding.mixed import MixedDecoder
from kanosa.decoding.results import MOST_ALTERNATIVES
from kanosa.decoding.vocabulary import SearchNetwork, Vocabulary
from kanosa.decoding.word_lists import distinct_phrases, warn_of_homophones
from kanosa.errors import naming, require
from kanosa.features import Encoder
from kanosa.files import PathLike, read_text
from kanosa.language.arpa import read_arpa
from kanosa.language.network import one_of
from kanosa.model.model import Model

_MOST_ALTERNATIVES = 1000
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SearchOptions:
    """The options of `Recognizer.expecting`. What is left at None is as the model has it."""

    words: PathLike | Iterable[str] | None = None
    """One of these words or phrases: a list, or a file with one on each line."""
    grammar: PathLike | None = None
    """A file in HTK's notation or JSGF."""
    rules: str | None = None
    """The text of such a grammar."""
    lm: PathLike | None = None
    """An ARPA n-gram."""
    language: str | None = None
    """Of their words, if it is not the model's."""
    lm_weight: float | None = None
    word_penalty: float | None = None
    beam: float | None = None
    strictness: float | None = None
    vtln: str | None = None
    warp: str | float = "utterance"
    """Whose warp factor is chosen, the utterance's or the speaker's; or the factor itself."""
    adapt: bool = False
    """To each speaker, in further passes."""
    alternatives: int = MOST_ALTERNATIVES

    @property
    def networks(self) -> tuple[object, ...]:
        """The options that say which sentences may be heard, without weighing them."""
        return self.words, self.grammar, self.rules

    @property
    def fixed_warp(self) -> float | None:
        """The warp factor, if the user chose one."""
        return None if isinstance(self.warp, str) else float(self.warp)

    def __post_init__(self) -> None:
        given = [each for each in (*self.networks, self.lm) if each is not None]
        require(len(given) <= 1, "give only one of a word list, a grammar and a language model")
        is_factor = not isinstance(self.warp, str) and LEAST_FACTOR <= self.warp <= MOST_FACTOR
        require(
            is_factor or self.warp in ("utterance", "speaker"),
            f"warp must be utterance, speaker, or a factor from {LEAST_FACTOR} to {MOST_FACTOR}",
        )
        require(
            self.vtln != "off" or self.warp == "utterance", "a warp needs vtln feature or model"
        )
        require(
            self.alternatives in range(1, _MOST_ALTERNATIVES + 1),
            f"alternatives must be a whole number from 1 to {_MOST_ALTERNATIVES:,}",
        )


def configured(model: Model, options: SearchOptions) -> Model:
    """Return the model with the options in its search settings."""
    changes = {name: getattr(options, name, None) for name in model.search._fields}
    if options.warp != "utterance" and not options.vtln and model.search.vtln == "off":
        changes["vtln"] = "feature"
    has_ngram = options.lm or (model.ngram and all(g is None for g in options.networks))
    if not has_ngram and options.word_penalty is None:
        changes["word_penalty"] = model.search.grammar_penalty
    if changes := {name: value for name, value in changes.items() if value is not None}:
        return replace(model, search=model.search._replace(**changes))
    return model


def decoder_for(model: Model, options: SearchOptions) -> UtteranceDecoder:
    """Compile the decoder for what the options, or else the model itself, expect."""
    model = configured(model, options)
    vocabulary = Vocabulary(model, options.language)

    def continuous(model: Model, network: SearchNetwork) -> ContinuousDecoder:
        if uses_whole_words(model, network.words.words) and not network.ngram:
            return MixedDecoder(model, completed(network))
        return ContinuousDecoder(model, completed(network), options.fixed_warp)

    def uses_whole_words(model: Model, words: Iterable[str]) -> bool:
        # Adaptation in further passes knows only the phones.
        taught = model.whole_words.takes if model.whole_words and not options.adapt else {}
        return any(word in taught for word in words)

    def completed(network: SearchNetwork) -> SearchNetwork:
        return replace(
            network,
            alternatives=options.alternatives,
            is_foreign=vocabulary.borrows,
            opposites=None if network.ngram else vocabulary.opposites,
        )

    if options.lm is not None:
        ngram = read_arpa(Path(options.lm))
        with naming(options.lm):
            return continuous(*vocabulary.for_ngram(ngram))
    if options.grammar is not None or options.rules is not None:
        from kanosa.language.grammar import grammar_network  # Its parser is slow to import.
        from kanosa.language.grammar_syntax import read_grammar

        text = read_grammar(Path(options.grammar)) if options.grammar is not None else options.rules
        with naming(options.grammar or "the grammar"):
            extended, network = vocabulary.for_network(grammar_network(str(text), vocabulary))
            return continuous(extended, SearchNetwork(network, is_grammar=True))
    if options.words is None and model.ngram:
        if vocabulary.borrows:
            _log.warning(
                "It expects English sentences: give the other language's words or grammar."
            )
        return continuous(*Vocabulary(model).for_ngram(model.ngram))

    phrases, listed = [[word] for word in model.inventory.words], options.words
    require(
        phrases or listed is not None,
        "this model has no words of its own; say what to expect, with --words, --grammar or --lm",
    )
    if listed is not None:
        lines = (
            read_text(Path(listed)).split("\n") if isinstance(listed, str | os.PathLike) else listed
        )
        phrases = distinct_phrases(lines, vocabulary)
    with naming(listed if isinstance(listed, str | os.PathLike) else "the word list"):
        require(phrases, "holds no words; write one word or phrase on each line")
        extended, network = vocabulary.for_network(one_of(phrases))
        if model.kind.is_isolated_words and len(network.arcs) == len(phrases):
            return IsolatedWordDecoder(
                model, network.words, options.alternatives, options.fixed_warp
            )
        if listed is not None:
            lexicon, known = extended.inventory.lexicon, vocabulary.known
            warn_of_homophones({" ".join(p): [lexicon[known(w) or w] for w in p] for p in phrases})
        if not uses_whole_words(model, network.words) and (
            whole_words := _by_whole_sound(model, phrases, vocabulary, options.language)
        ):
            return CombinedDecoder(extended, completed(SearchNetwork(network)), whole_words)
        return continuous(extended, SearchNetwork(network))


def _by_whole_sound(
    model: Model, phrases: list[list[str]], vocabulary: Vocabulary, language: str | None
) -> IsolatedWordDecoder | None:
    """Return a decoder of synthetic takes, for a language whose phones the model only borrows."""
    if not (language and vocabulary.borrows and isinstance(model.acoustic.front_end, Encoder)):
        return None
    from kanosa.training.synthetic_words import synthetic_words  # Others need not wait for it.

    texts = list(dict.fromkeys(" ".join(vocabulary.known(w) or w for w in own) for own in phrases))
    words = synthetic_words(texts, language, model.acoustic.front_end)
    return IsolatedWordDecoder(words, texts, len(texts)) if words else None
