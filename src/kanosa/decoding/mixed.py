"""Recognising typed and taught words in one search."""

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged
from kanosa.confidence.verification import probability
from kanosa.decoding.continuous import ContinuousDecoder, ScoredSpeech, SentenceHypothesis
from kanosa.decoding.isolated import IsolatedWordDecoder, n_best_probabilities
from kanosa.decoding.mixed_model import mixed_model, whole_word_frames
from kanosa.decoding.results import Result
from kanosa.decoding.vocabulary import SearchNetwork
from kanosa.features.speech import Speech
from kanosa.model.model import Model

_PHONES_SHARE = 0.25
_LEAST_DOUBT = 1e-3  # So that neither opinion can outweigh the other without limit.


class MixedDecoder(ContinuousDecoder):
    """Searches a network in which typed words are phones, and taught words are whole-word HMMs.

    The hybrid's calibration was fitted on phones, and passes almost any whole word. So each taught
    word of the best sentence is verified by its own model too, against all the other taught words,
    and by its pronunciations, whose errors are different ones.
    """

    def __init__(self, model: Model, network: SearchNetwork) -> None:
        words = model.whole_words
        assert words
        super().__init__(mixed_model(model, words), network)
        self._taught = IsolatedWordDecoder(words, words.inventory.words)
        self._phones = ContinuousDecoder(model, network)  # It only verifies.

    def with_probabilities(
        self, hypothesis: SentenceHypothesis | None, scored: ScoredSpeech
    ) -> Result:
        """Give a hypothesis its probabilities, lowered by any doubt of its taught words."""
        if hypothesis and hypothesis.features and hypothesis.shares is not None:
            words, spans = hypothesis.sentences[0], hypothesis.features.spans
            if (is_taught := np.array([word in self._taught.model.takes for word in words])).any():
                by_sound = self._by_whole_words(words, spans, scored.speech)
                own = _pooled(by_sound, self._by_phones(hypothesis, scored))
                hypothesis = hypothesis._replace(shares=hypothesis.shares * own**is_taught)
        return super().with_probabilities(hypothesis, scored)

    def _by_phones(self, hypothesis: SentenceHypothesis, scored: ScoredSpeech) -> Floats:
        """Return the probability of each word, when the taught ones too are spelt in phones."""
        phones, width = self._phones, self._phones.model.acoustic.emissions.dimension
        speech = scored.speech._replace(frames=scored.speech.frames[:, :width])
        own = ScoredSpeech(
            speech, scored.garbage, phones.verifier.amid_pauses(speech.frames, scored.garbage)
        )
        result = phones.with_probabilities(
            phones.verified(hypothesis._replace(features=None), own), own
        )
        if len(result.words) == 1:  # A word in a sentence is judged more leniently than a result.
            return np.array([result.confidence])
        return np.array([word.confidence for word in result.words] or [0.0])

    def _by_whole_words(self, words: list[str], spans: Integers, speech: Speech) -> Floats:
        """Return the probability of each taught word, heard with the pauses round it; else 1."""
        taught, probabilities = self._taught, np.ones(len(words))
        frames = whole_word_frames(speech.frames, taught.model)
        starts, stops = np.append(0, spans[:-1, 1]), np.append(spans[1:, 0], len(frames))
        for place, word in enumerate(words):
            if word in taught.model.takes:
                rows = slice(starts[place], stops[place])
                heard = taught.hypotheses(Ragged.of([frames[rows]]), speech.levels[rows])
                # The calibrator of lone words would hold the sound of its neighbours against it.
                best = (
                    taught.verifier.probabilities("utterance", heard.features)
                    if len(words) > 1
                    else taught.verifier.utterance_probabilities(words, heard.features)
                )
                scaled = taught.model.search.confidence_scale * heard.n_best.scores
                each = n_best_probabilities(best, scaled)[0]
                probabilities[place] = each[np.array(heard.n_best.words[0]) == word].sum()
        return probabilities


def _pooled(by_sound: Floats, by_phones: Floats) -> Floats:
    """Return the probabilities whose log odds are a weighted mean of those of the two opinions."""

    def log_odds(probabilities: Floats) -> Floats:
        unsure = probabilities.clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
        return np.asarray(np.log(unsure / (1 - unsure)))

    return probability(
        (1 - _PHONES_SHARE) * log_odds(by_sound) + _PHONES_SHARE * log_odds(by_phones)
    )
