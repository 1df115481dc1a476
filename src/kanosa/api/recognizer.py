"""The object that `train` and `load` return."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kanosa.adaptation.vtln import Vtln
from kanosa.api.expecting import SearchOptions, configured, decoder_for
from kanosa.audio.sound import Sound
from kanosa.confidence.defaults import calibrated
from kanosa.confidence.verification import Verifier
from kanosa.corpus import Corpus, Recording, read_corpus
from kanosa.corpus.analysis import Source
from kanosa.corpus.reading import Inputs, read_perhaps_labelled
from kanosa.decoding.choosing import ChoiceDecoder
from kanosa.decoding.corpus_alignment import align_all
from kanosa.decoding.interface import Outcome, UtteranceDecoder
from kanosa.decoding.keyword_lexicon import KeywordLexicon, Keywords
from kanosa.decoding.results import MOST_ALTERNATIVES, Alignment, Hit, Result
from kanosa.decoding.spotting import KeywordSpotter
from kanosa.decoding.stream import SpotStream, Stream
from kanosa.errors import KanosaError, require
from kanosa.files import PathLike
from kanosa.language.annotations import spoken_texts
from kanosa.model.model import Model
from kanosa.model.storage import save_model
from kanosa.outputs import MODEL, require_replaceable
from kanosa.training.options import TrainingOptions
from kanosa.workers import Progress, Workers, chunks

if TYPE_CHECKING:
    from kanosa.training.language_adaptation import LanguageAdaptation
    from kanosa.training.personalising import Adaptation

Audio = PathLike | tuple[ArrayLike, int] | Recording
"""A file, or samples with their rate."""


_QUICK_ONES_A_TASK, _SLOW_ONES_A_TASK = 64, 4
_NOT_IN_TURN = "recordings in turn cannot be adapted to, or warped by speaker"


class Recognizer:
    """A trained model, and what it expects to hear. One may serve many threads at once."""

    def __init__(self, model: Model) -> None:
        model.require_usable()
        self.model, self._options, self._is_lenient = calibrated(model), SearchOptions(), False
        self.adaptation: Adaptation | LanguageAdaptation | None = None
        """What `adapt` did to make this one."""

    def __getstate__(self) -> dict[str, Any]:
        """Send the decoder to a cluster too, so that workers need none of the files behind it."""
        options = replace(self._options, words=None, grammar=None, lm=None)
        return {
            "model": self.model,
            "decoder": self.decoder,
            "_options": options,
            "_is_lenient": self._is_lenient,
        }

    @cached_property
    def decoder(self) -> UtteranceDecoder:
        """The decoder for what it expects, which is compiled when it is first needed."""
        return decoder_for(self.model, self._options)

    @cached_property
    def keyword_lexicon(self) -> KeywordLexicon:
        """What pronounces its keywords."""
        return KeywordLexicon(self.model)

    @cached_property
    def _verifier(self) -> Verifier:
        return Verifier(self.model)

    @property
    def strictness(self) -> float:
        """The least confidence that it accepts."""
        refuses = self.decoder.can_refuse and not self._is_lenient
        return self.decoder.model.search.strictness if refuses else 0.0

    @property
    def words(self) -> list[str]:
        """The words that the model was trained on."""
        return list(self.model.takes)

    @property
    def takes(self) -> Mapping[str, int]:
        """How often each word was said in training."""
        return self.model.takes

    @property
    def rate(self) -> int:
        """Audio at any other rate is resampled to this one."""
        return self.model.acoustic.front_end.rate

    def save(self, path: PathLike) -> None:
        """Write the whole model or, if that fails, leave the old file, which must be a model."""
        require_replaceable(Path(path), MODEL)
        save_model(self.model, Path(path))

    def expecting(
        self,
        *,
        words: PathLike | Iterable[str] | None = None,
        grammar: PathLike | None = None,
        rules: str | None = None,
        lm: PathLike | None = None,
        language: str | None = None,
        strictness: float | None = None,
        alternatives: int = MOST_ALTERNATIVES,
        vtln: str | None = None,
        warp: str | float = "utterance",
        adapt: bool = False,
        lm_weight: float | None = None,
        word_penalty: float | None = None,
        beam: float | None = None,
    ) -> Recognizer:
        """Return a recogniser that shares this model, and listens for something else.

        Give at most one of `words` (a list, or a file of them), `grammar` (a file), `rules` (the
        text of a grammar) and `lm` (an ARPA file). What is left at None is as the model has it.
        `SearchOptions` explains each option.
        """
        other = Recognizer(self.model)
        other._options = options = SearchOptions(
            words=words,
            grammar=grammar,
            rules=rules,
            lm=lm,
            language=language,
            strictness=strictness,
            alternatives=alternatives,
            vtln=vtln,
            warp=warp,
            adapt=adapt,
            lm_weight=lm_weight,
            word_penalty=word_penalty,
            beam=beam,
        )
        # Any fault in the options should show now. A stored n-gram has none, and takes time; and
        # a model with no words of its own may be meant for keywords, which need no decoder here.
        has_no_list = self.model.ngram or not self.model.inventory.words
        if has_no_list and all(each is None for each in (*options.networks, lm)):
            Vtln(configured(self.model, options))
        else:
            _ = other.decoder
        if adapt:
            from kanosa.adaptation.methods import require_adaptable

            require_adaptable(self.model)
        return other

    def lenient(self) -> Recognizer:
        """Return the same recogniser, but one that refuses nothing."""
        _ = self.decoder  # So that the two share it.
        other = copy.copy(self)
        other._is_lenient = True
        return other

    def add(
        self,
        corpus: Corpus | None = None,
        *,
        others: Inputs = (),
        noise: Inputs = (),
        augment: int | None = None,
        language: str | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Recognizer:
        """Return a new recogniser that has learnt from these takes too.

        A model of whole words takes `others`, `noise` and `augment`, as `train` does. A model of
        phones takes only `language`, by which the words are spelt. A hybrid over the encoder, such
        as "en", also trains a whole-word model of each, which word lists and grammars then use.
        """
        # Recognition need not wait for these.
        from kanosa.training.incremental import with_whole_words, with_words
        from kanosa.training.learning_by_ear import with_heard_words

        recordings, workers = read_corpus(corpus) if corpus else [], Workers(jobs, progress)
        if self.model.kind.has_phones:
            is_plain = recordings and not (others or noise or augment)
            require(is_plain, "a model of phones takes a corpus, and perhaps a language")
            model = with_heard_words(self.model, recordings, language, workers)
            if model.takes_whole_words:
                model = with_whole_words(model, recordings, workers)
            return Recognizer(model)
        require(language is None, "language: cannot be changed in adding words")
        options = TrainingOptions(others=others, noise=noise, augment=augment)
        return Recognizer(with_words(self.model, recordings, options, workers))

    def adapt(
        self,
        corpus: Corpus,
        *,
        method: str | None = None,
        language: str | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Recognizer:
        """Return a new recogniser for the speaker of these recordings, which need no text.

        The model `any` learns a `language` instead, from transcribed sentences by several speakers.
        """
        from kanosa.training.language_adaptation import language_adapted
        from kanosa.training.personalising import personal_model

        recordings, workers = read_perhaps_labelled(corpus), Workers(jobs, progress)
        language = language or self._options.language
        if self.model.is_universal:
            require(method is None, "this model learns a language, and has no other method")
            model, taught = language_adapted(self.model, recordings, language, workers)
            other = Recognizer(model)
            other.adaptation = taught
            return other
        # Only the phones are adapted, and not any whole words beside them.
        decoder = self.decoder
        if self.model.whole_words or language != self._options.language:
            phones = replace(self.model, whole_words=None)
            decoder = decoder_for(phones, replace(self._options, language=language))
        model, adaptation = personal_model(decoder, recordings, method, workers)
        model = replace(model, whole_words=self.model.whole_words)
        settings = self.model.search._replace(vtln=model.search.vtln)
        other = Recognizer(replace(model, inventory=self.model.inventory, search=settings))
        other.adaptation = adaptation
        return other

    def remove(self, *words: str) -> Recognizer:
        """Return a new recogniser without these words."""
        from kanosa.training.incremental import without_words

        require(all(isinstance(word, str) for word in words), 'give each word: remove("a", "b")')
        return Recognizer(without_words(self.model, words))

    def recognize(self, audio: Audio, after: str | None = None) -> Result:
        """Return the words in a file or in `(samples, rate)`, or raise KanosaError.

        With `after`, the recording goes on from those words, and need not end its sentence.
        """
        if self._options.adapt:
            require(after is None, _NOT_IN_TURN)
            return _only(self._by_speaker([audio], Workers(1)))
        work = partial(self._recognize_some, after=after)
        return _only(next(Workers(1).map(work, [[audio]])))

    def recognize_all(
        self,
        inputs: Iterable[Audio],
        jobs: int | None = None,
        progress: Progress | None = None,
        cluster: str | None = None,
    ) -> Iterator[Result | KanosaError]:
        """Yield for each input in order its result, or the error that `recognize` would raise."""
        require(not isinstance(inputs, str | os.PathLike), "give a list, or use recognize for one")
        workers = Workers(jobs, progress, cluster)
        if self._options.adapt or self._options.warp == "speaker":
            return iter(self._by_speaker(list(inputs), workers))
        is_quick = self.decoder.expects_one_word and self.model.acoustic.front_end.kind != "encoder"
        size = _QUICK_ONES_A_TASK if is_quick else _SLOW_ONES_A_TASK
        groups = chunks(list(inputs), size)
        return chain.from_iterable(workers.spread(self._recognize_some, groups, "Recognising"))

    def recognize_in_turn(self, inputs: Iterable[Audio]) -> Iterator[Result | KanosaError]:
        """Recognise all the inputs, each going on from the words heard in those before it."""
        require(not self._options.adapt and self._options.warp != "speaker", _NOT_IN_TURN)
        heard: list[str] = []
        for audio in inputs:
            try:
                result = self.recognize(audio, after=" ".join(heard[-10:]))
                heard += [word.word for word in result.words if result.text]
                yield result
            except KanosaError as error:
                yield error

    def stream(
        self, rate: int | None = None, after: str | None = None, pause: float | None = None
    ) -> Stream:
        """Return a stream for samples that come in chunks, by default at the model's rate.

        An utterance ends after `pause` seconds of quiet; with `math.inf`, only at `finish`.
        """
        self.model.acoustic.front_end.prepare()
        require(not self._options.adapt, "adapt is for recordings; for live use, run kanosa adapt")
        rate = self.rate if rate is None else rate
        pause = self.decoder.pause_seconds if pause is None else pause
        return Stream(self.decoder.after(after), rate, pause, self.strictness)

    def spot(
        self,
        audio: Audio,
        keywords: Keywords,
        language: str | None = None,
        false_alarms: float | None = None,
    ) -> list[Hit]:
        """Return where the words or phrases were said in free speech, in order of time."""
        return _only(self.spot_all([audio], keywords, language, false_alarms, jobs=1))

    def spot_all(
        self,
        inputs: Iterable[Audio],
        keywords: Keywords,
        language: str | None = None,
        false_alarms: float | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[list[Hit] | KanosaError]:
        """Yield for each input in order its hits, or the error that `spot` would raise."""
        spotter = self.spotter(keywords, language, false_alarms)

        def hits(audio: Audio) -> list[Hit] | KanosaError:
            try:
                source = source_of(audio)
                blocks = iter([source]) if isinstance(source, Sound) else source.blocks()
                first = next(blocks)
                stream = SpotStream(spotter, first.rate, self.spotter)
                return list(stream.hits(block.samples for block in chain([first], blocks)))
            except KanosaError as error:
                return error

        return Workers(jobs, progress).map(hits, list(inputs), "Spotting")

    def spot_stream(
        self,
        keywords: Keywords,
        rate: int | None = None,
        language: str | None = None,
        false_alarms: float | None = None,
    ) -> SpotStream:
        """Return a stream that spots in chunks of samples, by default at the model's rate."""
        spotter_for = partial(self.spotter, false_alarms=false_alarms)
        return SpotStream(spotter_for(keywords, language), rate or self.rate, spotter_for)

    def spotter(
        self, keywords: Keywords, language: str | None = None, false_alarms: float | None = None
    ) -> KeywordSpotter:
        """Compile the decoder that `spot` uses."""
        self.model.acoustic.front_end.prepare()
        pronounced = self.keyword_lexicon.keywords(keywords, language or self._options.language)
        model, warp = configured(self.model, self._options), self._options.fixed_warp
        return KeywordSpotter(model, pronounced, false_alarms, warp, self._verifier)

    def choose(self, audio: Audio, options: Keywords, language: str | None = None) -> Result:
        """Return which one of the options was said, in any sentence. Its `text` may be None."""
        chooser, sources = self.chooser(options, language), [source_of(audio)]
        result = _only(next(Workers(1).map(chooser.decode, [sources])))
        return result.judged(0 if self._is_lenient else chooser.model.search.strictness)

    def chooser(self, options: Keywords, language: str | None = None) -> ChoiceDecoder:
        """Compile the decoder that `choose` uses."""
        self.model.acoustic.front_end.prepare()
        language, lexicon = language or self._options.language, self.keyword_lexicon
        model, warp = configured(self.model, self._options), self._options.fixed_warp
        keywords = lexicon.keywords(options, language)
        return ChoiceDecoder(model, lexicon, keywords, language, warp, self._verifier)

    def align(
        self,
        audio: Audio,
        text: str,
        *,
        language: str | None = None,
        lexicon: PathLike | None = None,
    ) -> Alignment:
        """Return when each word of the text, and each phone, was said, and how well they fit.

        Words are said as the file `lexicon` has them, or else as `language` spells them.
        """
        texts = spoken_texts([text])
        return _only(self._aligned([source_of(audio)], texts, Workers(1), language, lexicon))

    def align_all(
        self,
        recordings: Sequence[Recording],
        jobs: int | None = None,
        progress: Progress | None = None,
        cluster: str | None = None,
        *,
        language: str | None = None,
        lexicon: PathLike | None = None,
        verbatim: bool = False,
    ) -> Iterator[Alignment | KanosaError]:
        """Yield for each recording in order the alignment of its text, or why there is none.

        With `verbatim`, names such as ANN: and marks such as (laughs) are taken for words too.
        """
        written = [recording.text for recording in recordings]
        texts = written if verbatim else spoken_texts(written)
        return self._aligned(recordings, texts, Workers(jobs, progress, cluster), language, lexicon)

    def _aligned(
        self,
        sources: Sequence[Source],
        texts: Sequence[str],
        workers: Workers,
        language: str | None,
        lexicon: PathLike | None,
    ) -> Iterator[Alignment | KanosaError]:
        language, path = language or self._options.language, Path(lexicon) if lexicon else None
        return align_all(self.model, sources, texts, workers, language, path)

    def warm_up(self, keywords: Keywords | None = None) -> None:
        """Load the compiled code now, so that the first recording is as quick as the rest."""
        tone = np.sin(np.arange(self.rate // (1 if keywords else 4))), self.rate
        _ = self.choose(tone, keywords) if keywords else self._recognize_some([tone])

    def _recognize_some(self, given: Sequence[Audio], after: str | None = None) -> list[Outcome]:
        return self._accounted(given, self.decoder.after(after).decode)

    def _by_speaker(self, given: Sequence[Audio], workers: Workers) -> list[Outcome]:
        from kanosa.decoding.multipass import decode_by_speaker  # Most have no use for it.

        adapt = self._options.adapt
        return self._accounted(
            given, partial(decode_by_speaker, self.decoder, adapt=adapt, workers=workers)
        )

    def _accounted(
        self, given: Sequence[Audio], decode: Callable[[Sequence[Source]], list[Outcome]]
    ) -> list[Outcome]:
        """Decode those inputs that are audio, and return a judged outcome for every one."""
        self.model.acoustic.front_end.prepare()
        inputs = list(map(_source_or_error, given))
        found = iter(decode([each for each in inputs if not isinstance(each, KanosaError)]))
        outcomes = (each if isinstance(each, KanosaError) else next(found) for each in inputs)
        return [o.judged(self.strictness) if isinstance(o, Result) else o for o in outcomes]


def source_of(audio: Audio) -> Source:
    """Return what decoders take, for any form of audio that users may give."""
    if isinstance(audio, str | os.PathLike):
        return Recording(Path(audio))
    if isinstance(audio, Recording):
        return audio
    require(isinstance(audio, tuple) and len(audio) == 2, "give a file, or (samples, rate)")
    return Sound.of(*audio)


def _source_or_error(audio: Audio) -> Source | KanosaError:
    try:
        return source_of(audio)
    except KanosaError as error:
        return error


def _only[Found](outcomes: Iterable[Found | KanosaError]) -> Found:
    (outcome,) = outcomes
    if isinstance(outcome, KanosaError):
        raise outcome
    return outcome
