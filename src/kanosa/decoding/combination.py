"""System combination: one of a list of phrases, by its phones and by a model of its whole sound.

English phones miss what tells another language's words apart; synthetic takes keep much of it.
"""

from collections.abc import Sequence

import numpy as np

from kanosa.adaptation.vtln import OnlineWarpEstimate
from kanosa.audio.sound import Sound
from kanosa.corpus.analysis import Source, analyse_recordings
from kanosa.decoding.continuous import ContinuousDecoder, ScoredSpeech, SentenceHypothesis
from kanosa.decoding.interface import Outcome, Session, UtteranceDecoder
from kanosa.decoding.isolated import IsolatedWordDecoder
from kanosa.decoding.results import Result
from kanosa.decoding.vocabulary import SearchNetwork
from kanosa.errors import KanosaError
from kanosa.model.model import Model

_WHOLE_WORD_WEIGHT = 0.1
_UNHEARD_SHARE = 1e-3  # Of a phrase that the lattice of the phones lacks.


class CombinedDecoder(ContinuousDecoder):
    """Ranks the phrases by both systems, and then verifies the winner by its phones."""

    def __init__(
        self, model: Model, network: SearchNetwork, whole_words: IsolatedWordDecoder
    ) -> None:
        super().__init__(model, network)
        self._whole_words = whole_words

    def start(self, rate: int, voice: OnlineWarpEstimate | None = None) -> Session[Result]:
        """Begin an utterance, which whole-word models need all at once."""
        return UtteranceDecoder.start(self, rate, voice)

    def decode_unwarped(self, sources: Sequence[Source]) -> list[Outcome]:
        """Decode each recording by both systems."""
        outcomes: list[Outcome] = []
        for source in sources:
            try:
                sound = source if isinstance(source, Sound) else source.read()
                outcomes.append(self.with_probabilities(*self.combined_hypothesis(sound)))
            except KanosaError as error:
                outcomes.append(error)
        return outcomes

    def combined_hypothesis(self, sound: Sound) -> tuple[SentenceHypothesis | None, ScoredSpeech]:
        """Add the log of each phrase's posterior by the phones to its weighted whole-word score."""
        whole_words, acoustic = self._whole_words, self.model.acoustic
        ranked = whole_words.n_best(whole_words.analyse([whole_words.opening_of(sound)])[0])
        (analysed,) = analyse_recordings([sound], acoustic.front_end, acoustic.frames)
        if isinstance(analysed, KanosaError):
            raise analysed
        scored = self.scored(analysed.speech)
        first = self.ranked(self.graph_decoder.search(self.scorer, scored.frames), scored)
        texts = [text for text in ranked.words[0] if text]
        if not (first and texts):
            return None, scored
        total = np.logaddexp.reduce(first.log_scores)
        posteriors = dict(
            zip(map(" ".join, first.sentences), np.exp(first.log_scores - total), strict=True)
        )
        by_phones = np.log([posteriors.get(text, 0) + _UNHEARD_SHARE for text in texts])
        scores = by_phones + _WHOLE_WORD_WEIGHT * ranked.scores[0, : len(texts)]
        order = np.argsort(-scores, kind="stable")
        sentences = [texts[index].split() for index in order]
        return self.verified(SentenceHypothesis(sentences, scores[order]), scored), scored
