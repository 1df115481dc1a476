"""Continuous speech recognition: which sentence of a grammar or an n-gram a recording holds."""

import copy
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from kanosa.adaptation.vtln import OnlineWarpEstimate
from kanosa.arrays import Floats, Integers, Ragged
from kanosa.confidence.features import Circumstances
from kanosa.confidence.garbage import FillerScorer
from kanosa.confidence.verification import Verifier
from kanosa.corpus.analysis import Source, analyse_recordings
from kanosa.decoding.edges import in_seconds, settled
from kanosa.decoding.incremental import IncrementalSession
from kanosa.decoding.interface import Outcome, Session, UtteranceDecoder
from kanosa.decoding.isolated import n_best_probabilities
from kanosa.decoding.lattice import Lattice, Link, TimedLattice
from kanosa.decoding.results import Alternative, Result, Word
from kanosa.decoding.transcripts import SentenceFeatures, sentence_features, word_spans
from kanosa.decoding.vocabulary import SearchNetwork, Vocabulary
from kanosa.emissions import Scorer
from kanosa.errors import KanosaError
from kanosa.features.speech import Speech
from kanosa.hmm.alignment import StateAlignment, align, widening_beams
from kanosa.hmm.backoff import BackoffAutomaton
from kanosa.hmm.graph import NONE
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.viterbi import GraphDecoder, ViterbiSearch
from kanosa.language.network import SILENCE, Tag, one_word_of, transcript
from kanosa.model.compiling import compile_networks
from kanosa.model.model import Model

_LEAST_ACTIVE = 100
_LATTICE_BEAM = 5.3  # In scaled scores: paths 200 times less likely than the best.
_WIDENINGS = (1, 8)
_DURATION_WEIGHT = 4.5
_MOST_PARAPHRASES = 20
_OPPOSITE = "<opposite>"


class ScoredSpeech(NamedTuple):
    """Speech with the garbage model's scores of its frames."""

    speech: Speech
    garbage: Floats
    frames: Floats
    """The frames as the search reads them, each with the filler's score after it."""


class SentenceHypothesis(NamedTuple):
    """An N-best list of sentences, the best first."""

    sentences: list[list[str]]
    log_scores: Floats
    """Their path scores times the model's confidence scale, so that differences are log odds."""
    lattice: Lattice | None = None
    path: Sequence[Link] = ()
    """The links of the best sentence in the lattice."""
    features: SentenceFeatures | None = None
    """Those of the best sentence, once it has been verified. None if it holds no word."""
    shares: Floats | None = None
    """For each of its words, the share of the probability left by checks such as opposites."""
    posteriors: Floats | None = None
    """For each of its words, the share of the lattice's paths that hold it."""


class ContinuousDecoder(UtteranceDecoder):
    """Searches a word network, makes a lattice, and verifies the lattice's best sentence."""

    def __init__(
        self,
        model: Model,
        network: SearchNetwork,
        warp: float | None = None,
        verifier: Verifier | None = None,
    ) -> None:
        super().__init__(model, warp, verifier)
        self._network, self.words, settings = network, network.words.words, model.search
        self.can_refuse = not network.ngram
        weighted = network.words.weighted(settings.lm_weight, settings.word_penalty)
        (graph,), self._symbols, _ = model.compile([weighted.with_pauses()])
        if ngram := network.ngram:
            numbers = np.array([network.ngram_numbers.get(word, NONE) for word in self._symbols])
            look_ahead = ngram.orders[0].log_probabilities[numbers]
            automaton = ngram.histories(numbers, look_ahead, settings.lm_weight)
        else:
            automaton = BackoffAutomaton.without_history(len(self._symbols))
        beams = [
            Pruning(settings.beam * factor, network.most_active * factor, _LEAST_ACTIVE)
            for factor in _WIDENINGS
        ]
        lattice_beam = _LATTICE_BEAM / settings.confidence_scale
        self.graph_decoder = GraphDecoder(graph, beams, 1, automaton, lattice_beam)

    @property
    def scorer(self) -> Scorer:
        """What the search scores by. An n-gram expects anything, so its pauses take no filler."""
        return (FillerScorer.in_pauses if self.can_refuse else FillerScorer.in_garbage_word)(
            self.model
        )

    def start(self, rate: int, voice: OnlineWarpEstimate | None = None) -> Session[Result]:
        """Begin an utterance, whose search advances as the samples come."""
        return IncrementalSession(self, rate, voice or OnlineWarpEstimate(self.vtln))

    def after(self, text: str | None) -> Self:
        """Start the n-gram from the history of these words, and let the sentence go on."""
        if text is None or not (self._network.ngram and self.graph_decoder.automaton):
            return self
        history = self._network.history_after(self._vocabulary.words_in(text))
        automaton = self.graph_decoder.automaton._replace(start=history, final_symbol=NONE)
        other = copy.copy(self)
        other.graph_decoder, other._warped = replace(self.graph_decoder, automaton=automaton), {}
        return other

    def decode_unwarped(self, sources: Sequence[Source]) -> list[Outcome]:
        """Analyse the recordings, and decode each."""
        acoustic = self.model.acoustic
        return [
            each if isinstance(each, KanosaError) else self.decode_speech(each.speech)
            for each in analyse_recordings(sources, acoustic.front_end, acoustic.frames)
        ]

    def decode_speech(self, speech: Speech) -> Result:
        """Decode the frames of one utterance."""
        scored = self.scored(speech)
        return self.result(self.graph_decoder.search(self.scorer, scored.frames), scored)

    def scored(self, speech: Speech) -> ScoredSpeech:
        """Score the frames by the garbage model."""
        garbage = self.verifier.garbage.scores(speech.frames)
        return ScoredSpeech(speech, garbage, self.verifier.amid_pauses(speech.frames, garbage))

    def result(self, search: ViterbiSearch, scored: ScoredSpeech, finished: bool = True) -> Result:
        """Rank, verify and judge the sentences of a search that has taken these frames."""
        hypothesis = self.ranked(search, scored, finished)
        return self.with_probabilities(hypothesis and self.verified(hypothesis, scored), scored)

    def ranked(
        self, search: ViterbiSearch, scored: ScoredSpeech, finished: bool = True
    ) -> SentenceHypothesis | None:
        """Make the search's lattice, and list its best sentences. None if no path survives."""
        survivors = search.survivors(finished)
        if not len(survivors.ends) and self._network.ngram:  # It was cut off in a word.
            survivors = search.survivors(finished=False)
        if not len(survivors.ends):
            return None
        lattice = self._with_durations(Lattice.of(survivors, self._symbols, len(scored.frames)))
        n_best = islice(lattice.sentences(), max(self._network.alternatives, 2))
        scores, paths = zip(*n_best, strict=True)
        log_scores = self.model.search.confidence_scale * np.array(scores)
        return SentenceHypothesis(list(map(_words, paths)), log_scores, lattice, paths[0])

    def verified(self, hypothesis: SentenceHypothesis, scored: ScoredSpeech) -> SentenceHypothesis:
        """Align the best sentence state by state, which the search does not, and describe it."""
        model, scale = self.model, self.model.search.confidence_scale
        if not (words := hypothesis.sentences[0]):
            return hypothesis
        (graph,), symbols, layout = model.compile([transcript(words)])
        beams = widening_beams(model.search.beam)
        if not (alignment := align(graph, FillerScorer.in_pauses(model), scored.frames, beams)):
            return hypothesis
        frames = self.verifier.frame_evidence(
            alignment, layout, scored.garbage, scored.speech.levels
        )
        spans = word_spans(alignment, alignment.labels != symbols.index(SILENCE))

        leads = scale * self._leads_over_unexpected(scored.frames, spans, frames.scores)
        margin = min([*leads, _lead_over_rival(hypothesis, scale)])
        margins: Floats = np.full(len(words), margin)
        posteriors = None
        if hypothesis.lattice:
            posteriors = np.array(hypothesis.lattice.confidences(hypothesis.path, scale))
            unsure = posteriors.clip(1e-6, 1 - 1e-6)
            margins = np.minimum(np.log(unsure / (1 - unsure)), leads)
        takes = [model.takes.get(word, 0) for word in words]
        choices = len(model.inventory.words if self._unexpected else self.words)
        about = Circumstances(margin, choices, min(takes), self._network.is_foreign)
        each = [about._replace(margin=own, takes=n) for own, n in zip(margins, takes, strict=True)]
        features = sentence_features(self.verifier, frames, spans, about, each)
        shares = self._shares_beside_opposites(words, scored.frames, alignment)
        return hypothesis._replace(features=features, shares=shares, posteriors=posteriors)

    def with_probabilities(
        self, hypothesis: SentenceHypothesis | None, scored: ScoredSpeech
    ) -> Result:
        """Give a verified hypothesis its probabilities and its times in seconds."""
        tags = _tags(hypothesis.path if hypothesis else ()) if self._network.is_grammar else None
        if not hypothesis:
            return Result(None, reason="no sentence fits", tags=tags)
        sentences, log_scores, lattice, _, features, kept, posteriors = hypothesis
        speech, period = scored.speech, self.model.acoustic.front_end.frame_seconds
        scale = self.model.search.confidence_scale

        confidence: Floats = np.zeros(1)
        words = tuple[Word, ...]()
        if features and kept is not None:
            text = " ".join(sentences[0])
            confidence = self.verifier.utterance_probabilities([text], features.sentence)
            # Each word is right if the whole sentence is.
            each = np.maximum(self.verifier.probabilities("word", features.words), confidence)
            if posteriors is not None:  # No word is surer than the paths that hold it.
                each = np.minimum(each, posteriors)
            confidence, each = confidence * kept.prod(), each * kept
            spans = settled(features.spans, speech.levels, not self.model.kind.has_phones)
            edges = in_seconds(spans, speech, period)
            words = tuple(map(Word, sentences[0], *edges, each.round(6).tolist(), strict=True))
        shares = n_best_probabilities(confidence, log_scores[None])[0].round(6).tolist()
        guesses = list(map(Alternative, map(" ".join, sentences), shares, strict=True))
        timed = None
        if lattice:
            times = np.append(speech.times, speech.times[-1] + period)[lattice.frames].round(3)
            timed = TimedLattice(times.tolist(), lattice.links, scale)
        return Result(
            text=guesses[0].text or None,
            confidence=guesses[0].confidence,
            words=words,
            alternatives=tuple(each for each in guesses[: self._network.alternatives] if each.text),
            reason=None if sentences[0] else "no speech",
            tags=tags,
            lattice=timed,
        )

    def _shares_beside_opposites(
        self, words: Sequence[str], frames: Floats, own: StateAlignment
    ) -> Floats:
        """Align the sentence again with each word's opposites in its place, where it has any.

        A word keeps all its probability unless an opposite fits better.
        """
        model, shares = self.model, np.ones(len(words))
        for place, word in enumerate(words):
            if ways := self._network.opposites and self._network.opposites(word):
                lexicon = {each: model.inventory.lexicon[each] for each in (SILENCE, *words)}
                inventory = replace(model.inventory, lexicon=lexicon | {_OPPOSITE: ways})
                network = transcript([*words[:place], _OPPOSITE, *words[place + 1 :]])
                (graph,), _, _ = compile_networks([network], inventory, model.acoustic.transitions)
                beams = widening_beams(model.search.beam)
                if rival := align(graph, FillerScorer.in_pauses(model), frames, beams):
                    lead = float(own.log_likelihoods[0] - rival.log_likelihoods[0])
                    shares[place] = math.exp(min(model.search.confidence_scale * lead, 0))
        return shares

    def _leads_over_unexpected(self, frames: Floats, spans: Integers, scores: Floats) -> Floats:
        """Return by how much each word beats the unexpected taught words and counter-examples."""
        if not (rivals := self._unexpected):
            return np.full(len(spans), np.inf)
        own = Ragged.of([frames[start:stop] for start, stop in spans])
        best = rivals.best_paths(FillerScorer.in_pauses(self.model), own).scores[:, 0]
        leads: Floats = np.array([scores[start:stop].sum() for start, stop in spans]) - best
        return leads

    @cached_property
    def _unexpected(self) -> GraphDecoder | None:
        inventory, expected = self.model.inventory, set(self.words)
        rivals = [w for w in (*inventory.words, *inventory.counter_examples) if w not in expected]
        if not (rivals and self.model.kind.is_isolated_words):
            return None
        return GraphDecoder(self.model.compile([one_word_of([], rivals)]).graphs[0])

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.model)

    def _with_durations(self, lattice: Lattice) -> Lattice:
        """Rescore words by their length. An HMM hardly minds it, and so splits and merges words."""
        frames, durations = lattice.frames, self.model.durations

        def rescored(link: Link) -> Link:
            source, target, word, score = link
            if not (isinstance(word, str) and (usual := durations.get(word))):
                return link
            oddness = (math.log(max(frames[target] - frames[source], 1)) - usual[0]) / usual[1]
            return Link(source, target, word, score + _DURATION_WEIGHT * (1 - min(oddness**2, 16)))

        return Lattice(frames, list(map(rescored, lattice.links))) if durations else lattice


def _lead_over_rival(hypothesis: SentenceHypothesis, scale: float) -> float:
    """Return the log odds of the best sentence against the next that means something else.

    In a grammar with tags, "get me" is no rival to "give me" if both lead to the same tags.
    """
    best, *others = hypothesis.log_scores.tolist()
    if hypothesis.lattice and (tags := _tags(hypothesis.path)):
        n_best = islice(hypothesis.lattice.sentences(), _MOST_PARAPHRASES)
        others = [scale * score for score, path in n_best if _tags(path) != tags]
    return float(best - max(others, default=-math.inf))


def _tags(path: Iterable[Link]) -> tuple[str, ...]:
    return tuple(link.word.text for link in path if isinstance(link.word, Tag))


def _words(path: Iterable[Link]) -> list[str]:
    return [link.word for link in path if isinstance(link.word, str)]
