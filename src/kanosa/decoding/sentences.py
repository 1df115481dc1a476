"""Which words of a network or an n-gram running speech holds."""

import copy
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from kanosa.arrays import Floats
from kanosa.decoding.edges import in_seconds, settled
from kanosa.decoding.expectation import Expectation, Vocabulary
from kanosa.decoding.lattice import Lattice, Link, TimedLattice
from kanosa.decoding.results import Alternative, Result, Word
from kanosa.decoding.verifying import verifier_for
from kanosa.features.speech import Speech
from kanosa.hmm.backoff import BackoffAutomaton
from kanosa.hmm.graph import NONE
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.viterbi import ViterbiSearch
from kanosa.language.network import Tag
from kanosa.model.model import Model

MOST_RETRIED = 6_000
"""Frames. A stream keeps no more."""

_NO_PATH = "no sentence fits"
_LEAST_ACTIVE = 100
_LATTICE_BEAM = 5.3  # In scaled scores: paths 200 times less likely than the best.
_RETRY_FACTOR = 8
_DURATION_WEIGHT = 4.5


class SentenceSearch:
    """Holds nothing that changes, so threads can share it."""

    def __init__(self, model: Model, expected: Expectation) -> None:
        self.model, self._expected, settings = model, expected, model.search
        network = expected.network.weighted(settings.lm_weight, settings.word_penalty)
        (self._graph,), self._symbols, _ = model.compile([network.with_pauses()])
        if ngram := expected.ngram:
            symbols = np.array([expected.symbols.get(symbol, NONE) for symbol in self._symbols])
            advances = ngram.orders[0].log_probabilities[symbols]
            self._histories = ngram.histories(symbols, advances, settings.lm_weight)
        else:
            self._histories = BackoffAutomaton.without_history(len(self._symbols))
        # An n-gram expects anything, so nothing is out of place in it.
        self._verify = None if expected.ngram else verifier_for(model)

    def using(self, model: Model) -> "SentenceSearch":
        """The same search with other emissions, or another front end."""
        other = copy.copy(self)
        other.model, other._verify = model, self._verify and verifier_for(model)
        return other

    @property
    def words(self) -> list[str]:
        return self._expected.network.words

    @property
    def can_refuse(self) -> bool:
        return self._verify is not None

    def words_before(self, text: str | None) -> list[str] | None:
        return None if text is None else self._vocabulary.words_in(text)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.model)

    def start(self, after: Sequence[str] | None = None, widening: int = 1) -> ViterbiSearch:
        """`after` holds a sentence's earlier words, and says that it need not end here."""
        histories, expected, settings = self._histories, self._expected, self.model.search
        if after is not None and expected.ngram:
            histories = histories._replace(start=expected.history_after(after), final_symbol=NONE)
        pruning = Pruning(settings.beam * widening, expected.most_active * widening, _LEAST_ACTIVE)
        return ViterbiSearch(
            self._graph, pruning, 1, histories, _LATTICE_BEAM / settings.confidence_scale
        )

    def __call__(self, speech: Speech, after: Sequence[str] | None = None) -> Result:
        search = self.start(after)
        search.advance(self.model.acoustic.emissions, speech.frames)
        return self.finish(search, speech, after)

    def finish(self, search: ViterbiSearch, speech: Speech, after: Sequence[str] | None) -> Result:
        """A short recording whose paths to an end were all pruned is searched again, wider."""
        result = self.result(search, speech)
        if result.reason == _NO_PATH and len(speech.frames) == len(speech.times) <= MOST_RETRIED:
            search = self.start(after, _RETRY_FACTOR)
            search.advance(self.model.acoustic.emissions, speech.frames)
            result = self.result(search, speech)
        return result

    def result(self, search: ViterbiSearch, speech: Speech, finished: bool = True) -> Result:
        survivors = search.survivors(finished)
        tags: tuple[str, ...] | None = () if self._expected.is_grammar else None
        if not len(survivors.ends) and self._expected.ngram:  # It was cut off in a word.
            survivors = search.survivors(finished=False)
        if not len(survivors.ends):
            return Result(None, reason=_NO_PATH, tags=tags)

        lattice = self._with_durations(Lattice.of(survivors, self._symbols, len(speech.times)))
        found = list(islice(lattice.sentences(), self._expected.alternatives))
        scale, (top, best) = self.model.search.confidence_scale, found[0]
        shares = [math.exp(scale * (score - top)) for score, _ in found]
        period, spoken = self.model.acoustic.front_end.frame_seconds, _spoken(best)
        spans = np.array([(lattice.frames[a.source], lattice.frames[a.target]) for a in spoken])
        edges = in_seconds(settled(spans, speech.levels, not self.model.g2p), speech, period)
        genuine: Floats = np.ones(len(spoken))
        if self._verify and spoken and len(speech.frames) == len(speech.times) <= MOST_RETRIED:
            genuine = self._verify(speech.frames, _words(best), spans)
        confidences = (genuine * lattice.confidences(best, scale)).round(6).tolist()
        weakest = float(genuine.min(initial=1))
        guesses = [
            Alternative(" ".join(_words(path)), round(weakest * share / sum(shares), 6))
            for (_, path), share in zip(found, shares, strict=True)
        ]
        if tags is not None:
            tags = tuple(link.word.text for link in best if isinstance(link.word, Tag))
        times = np.append(speech.times, speech.times[-1] + period)[lattice.frames]
        return Result(
            text=guesses[0].text or None,
            confidence=guesses[0].confidence if spoken else 0.0,
            words=tuple(map(Word, _words(best), *edges, confidences)),
            alternatives=tuple(guess for guess in guesses if guess.text),
            reason=None if spoken else "no speech",
            tags=tags,
            lattice=TimedLattice(times.round(3).tolist(), lattice.links, scale),
        )

    def _with_durations(self, lattice: Lattice) -> Lattice:
        """An HMM hardly minds how long a word lasts, so it splits and merges words too readily."""
        frames, habits = lattice.frames, self.model.durations

        def rescored(link: Link) -> Link:
            source, target, word, score = link
            if not (isinstance(word, str) and (habit := habits.get(word))):
                return link
            oddness = (math.log(max(frames[target] - frames[source], 1)) - habit[0]) / habit[1]
            return Link(source, target, word, score + _DURATION_WEIGHT * (1 - min(oddness**2, 16)))

        return Lattice(frames, list(map(rescored, lattice.links))) if habits else lattice


def _words(path: Iterable[Link]) -> list[str]:
    return [link.word for link in path if isinstance(link.word, str)]


def _spoken(path: Iterable[Link]) -> list[Link]:
    return [link for link in path if isinstance(link.word, str)]
