"""Running Kanosa's decoders up to the point where they would judge, to collect trials."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kanosa.adaptation.vtln import Vtln
from kanosa.api.expecting import SearchOptions, configured
from kanosa.audio.pieces import cut_up
from kanosa.audio.sound import Sound
from kanosa.confidence.verification import Verifier
from kanosa.decoding.choosing import choice_exposure
from kanosa.decoding.continuous import ContinuousDecoder
from kanosa.decoding.frame_streams import frame_stream
from kanosa.decoding.keyword_lexicon import KeywordLexicon, TypedPhrase
from kanosa.decoding.keywords import KeywordGraph
from kanosa.decoding.vocabulary import SearchNetwork, Vocabulary
from kanosa.features.speech import Speech, analyse
from kanosa.language.network import WordNetwork
from kanosa.language.word_errors import paired
from kanosa.model.model import Model
from recipes.calibration.trials import PRIORS, RUNNING_SPEECH, Trial

Draft = Callable[[Model], Model]
"""Gives a model the garbage model that its trials are to be collected with."""

_OPTIONS = 4
_MOST_ABSENT = 12


class Sought(NamedTuple):
    """A keyword, and how it stands to what was said."""

    text: str
    kind: str


class Listener:
    """One model, which hears the recordings of one corpus. `language` is theirs, if foreign."""

    def __init__(self, model: Model, source: str, language: str | None = None) -> None:
        self._plain, self._source, self._language = model, source, language
        self._model = configured(model, SearchOptions(rules=""))
        self._verifier, self._vtln = Verifier(self._model), Vtln(self._model)
        self._lexicon, self._vocabulary = KeywordLexicon(model), Vocabulary(self._model, language)
        self._by_ngram: ContinuousDecoder | None = None

    def speech(self, sound: Sound) -> Speech | None:
        """Return the frames of a whole utterance at its own warp, or None if it is silent."""
        acoustic = self._warped(sound).acoustic
        pieces = [piece for own, _ in cut_up([sound], acoustic.front_end.rate) for piece in own]
        return (
            Speech.joined(analyse(pieces, acoustic.front_end, acoustic.frames)) if pieces else None
        )

    def sentence(
        self,
        speech: Speech | None,
        network: WordNetwork | None,
        said: Sequence[str],
        kind: str,
        condition: str,
    ) -> Iterator[Trial]:
        """Decode by a network, or by the model's n-gram, and yield the sentence and its words."""
        if not speech:
            return
        if network:
            model, spelt = self._vocabulary.for_network(network)
            expected = SearchNetwork(spelt, is_foreign=self._vocabulary.borrows)
            decoder = ContinuousDecoder(model, expected, verifier=self._verifier)
        else:
            assert self._plain.ngram
            decoder = self._by_ngram = self._by_ngram or ContinuousDecoder(
                *Vocabulary(self._plain).for_ngram(self._plain.ngram)
            )
        scored = decoder.scored(speech)
        hypothesis = decoder.ranked(
            decoder.graph_decoder.search(decoder.scorer, scored.frames), scored
        )
        if not (hypothesis and (features := decoder.verified(hypothesis, scored).features)):
            yield Trial("utterance", self._source, kind, False, None, 0, condition)
            return
        heard = hypothesis.sentences[0]
        is_right = kind == "expected" and heard == list(said)
        text = " ".join(heard)
        yield Trial(
            "utterance", self._source, kind, is_right, features.sentence[0], 0, condition, text=text
        )
        pairs = [(truth, word) for truth, word in paired(said, heard) if word]
        for (truth, word), row in (
            zip(pairs, features.words, strict=True) if kind in PRIORS["word"] else ()
        ):
            yield Trial("word", self._source, kind, truth == word, row, 0, condition)

    def keywords(
        self, sound: Sound, sought: Sequence[Sought], condition: str, is_talk: bool = False
    ) -> Iterator[Trial]:
        """Yield each keyword's best place, as `spot` finds it and as `choose` does.

        If the sound `is_talk`, its length counts towards the rate of false alarms.
        """
        model, verifier = self._warped(sound), self._verifier
        keywords = [
            self._lexicon.pronounce(TypedPhrase(each.text, self._language)) for each in sought
        ]
        graph = KeywordGraph(model, keywords)
        streamed = frame_stream(model, sound.rate).feed(sound.samples, last=True)
        steps = [step.speech for step in streamed if step.speech]
        if not (steps and (whole := self.speech(sound))):
            return
        scores = graph.scores(model, verifier, *Speech.joined(steps))
        found = {each.keyword: each for each in graph.candidates(scores)}
        for number, (_, kind) in enumerate(sought):
            trial = Trial("hit", self._source, kind, kind == "expected", None, 0, condition)
            if kind == "something else":
                if not is_talk:
                    continue
                trial = trial._replace(kind=RUNNING_SPEECH, hours=sound.seconds / 3600)
            if candidate := found.get(number):
                (features,) = graph.features(verifier, scores, candidate)
                trial = trial._replace(features=features, gain=candidate.gain)
            yield trial

        scores, absent = graph.scores(model, verifier, *whole), 0
        seconds = len(whole.frames) * model.acoustic.front_end.frame_seconds
        for candidate in graph.candidates(scores):
            kind = sought[candidate.keyword].kind
            absent += kind == "something else"
            if kind in PRIORS["choice"] and (kind != "something else" or absent <= _MOST_ABSENT):
                exposure = choice_exposure(_OPTIONS, seconds)
                (features,) = graph.features(verifier, scores, candidate, exposure)
                yield Trial(
                    "choice", self._source, kind, kind == "expected", features, 0, condition
                )

    def _warped(self, sound: Sound) -> Model:
        samples = sound.resampled(self._model.acoustic.front_end.rate).samples
        factor = self._vtln.factor(self._vtln.log_likelihoods(samples))
        return self._vtln.model_at(factor) if factor else self._model
