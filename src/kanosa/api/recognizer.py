"""The object that `train` and `load` return."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from kanosa.api.aligning import align_all
from kanosa.api.expecting import SearchOptions, search_for, set_up
from kanosa.api.hearing import Outcome
from kanosa.api.spot_streams import SpotStream
from kanosa.api.spotting import Ears, Keywords, Options, Voice
from kanosa.api.streams import Stream
from kanosa.api.utterances import SentenceUtterance, Utterance, WordUtterance
from kanosa.api.voices import Settling, Voices, Warping, by_speaker
from kanosa.audio.sound import Sound
from kanosa.corpus import Corpus, Recording, read_corpus
from kanosa.corpus.analysis import Source
from kanosa.corpus.reading import read_perhaps_labelled
from kanosa.decoding.isolated import WordSearch
from kanosa.decoding.results import Alignment, Hit, Result
from kanosa.decoding.seconded import Seconded
from kanosa.decoding.sentences import SentenceSearch
from kanosa.errors import KanosaError, require
from kanosa.files import PathLike
from kanosa.model.model import Model
from kanosa.model.storage import save_model
from kanosa.training.options import TrainingOptions
from kanosa.workers import Progress, Workers, chunks

if TYPE_CHECKING:
    from kanosa.api.adapting import Adaptation

Audio = PathLike | tuple[ArrayLike, int] | Recording
"""A file, or samples with their rate."""

Found = TypeVar("Found")

_QUICK_ONES_A_TASK, _SLOW_ONES_A_TASK = 64, 4
_NOT_IN_TURN = "recordings in turn cannot be adapted to, or warped by speaker"
_PAUSE_AFTER_A_WORD, _PAUSE_AFTER_A_SENTENCE = 0.5, 0.8


class Recognizer:
    """A trained model, and what it expects to hear. One may serve many threads at once."""

    def __init__(self, model: Model) -> None:
        model.require_usable()
        self.model, self._options, self._is_lenient = model, SearchOptions(), False
        self.adaptation: Adaptation | None = None
        """What `adapt` did to make this one."""

    def __getstate__(self) -> dict[str, Any]:
        """For a cluster: with its search, so that workers need none of the files behind that."""
        options = replace(self._options, words=None, grammar=None, lm=None)
        return {
            "model": self.model,
            "search": self.search,
            "_options": options,
            "_is_lenient": self._is_lenient,
        }

    @cached_property
    def search(self) -> WordSearch | SentenceSearch:
        return search_for(self.model, self._options)

    @cached_property
    def _voices(self) -> Voices:
        return Voices(self.search, self._options.warp)

    @cached_property
    def ears(self) -> Ears:
        return Ears(set_up(self.model, self._options), self._options.warp)

    @property
    def strictness(self) -> float:
        """The least confidence that it accepts."""
        refuses = self.search.can_refuse and not self._is_lenient
        return self.search.model.search.strictness if refuses else 0.0

    @property
    def words(self) -> list[str]:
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
        """Write the whole model or, if that fails, leave the old file."""
        save_model(self.model, Path(path))

    def expecting(self, **options: Any) -> "Recognizer":
        """A recogniser that shares this model, and listens for something else.

        Options: words, grammar, rules or lm; and language, strictness, vtln, warp, adapt,
        lm_weight, word_penalty, beam and alternatives.
        """
        other = Recognizer(self.model)
        other._options = SearchOptions(**options)
        is_given = any(each is not None for each in (*other._options.networks, other._options.lm))
        # So that any fault in the options shows now. A stored n-gram has none, and takes time.
        _ = (
            other._voices
            if is_given or not self.model.ngram
            else Warping(set_up(self.model, other._options))
        )
        if other._options.adapt:
            from kanosa.adaptation.methods import require_adaptable

            require_adaptable(self.model)
        return other

    def lenient(self) -> "Recognizer":
        """The same, but it refuses nothing."""
        _ = self._voices  # So that the two share them.
        other = copy.copy(self)
        other._is_lenient = True
        return other

    def add(
        self,
        corpus: Corpus | None = None,
        *,
        jobs: int | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> "Recognizer":
        """A new recogniser, with these takes too. Options: others, noise and augment.

        A model of phones takes only `language`, by which the words are spelt.
        """
        # Recognition need not wait for these.
        from kanosa.training.incremental import with_words
        from kanosa.training.learning_by_ear import with_heard_words

        if self.model.g2p:
            given = [name for name, value in options.items() if value and name != "language"]
            require(
                corpus and not given, "a model of phones takes a corpus, and perhaps a language"
            )
            assert corpus
            workers, language = Workers(jobs, progress), options.get("language")
            return Recognizer(with_heard_words(self.model, read_corpus(corpus), language, workers))

        fixed = {name for name, value in options.items() if value is not None} - {
            "others",
            "noise",
            "augment",
        }
        require(not fixed, f"{', '.join(fixed)}: cannot be changed in adding words")
        recordings, workers = read_corpus(corpus) if corpus else [], Workers(jobs, progress)
        return Recognizer(with_words(self.model, recordings, TrainingOptions(**options), workers))

    def adapt(
        self,
        corpus: Corpus,
        *,
        method: str | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> "Recognizer":
        """A new recogniser, for the speaker of these recordings. They need no text."""
        from kanosa.api.adapting import personal_model

        recordings, workers = read_perhaps_labelled(corpus), Workers(jobs, progress)
        model, adaptation = personal_model(self._voices, recordings, method, workers)
        settings = self.model.search._replace(vtln=model.search.vtln)
        other = Recognizer(replace(model, inventory=self.model.inventory, search=settings))
        other.adaptation = adaptation
        return other

    def remove(self, *words: str) -> "Recognizer":
        """A new recogniser, without these words."""
        from kanosa.training.incremental import without_words

        require(all(isinstance(word, str) for word in words), 'give each word: remove("a", "b")')
        return Recognizer(without_words(self.model, words))

    def recognize(self, audio: Audio, after: str | None = None) -> Result:
        """The words in a file or in `(samples, rate)`. Raises KanosaError if it cannot be read.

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
        """For each input in order, its result, or the error that `recognize` would raise."""
        require(not isinstance(inputs, str | os.PathLike), "give a list, or use recognize for one")
        workers = Workers(jobs, progress, cluster)
        if self._options.adapt or self._options.warp == "speaker":
            return iter(self._by_speaker(list(inputs), workers))
        is_quick = (
            isinstance(self.search, WordSearch) and self.model.acoustic.front_end.kind != "encoder"
        )
        size = _QUICK_ONES_A_TASK if is_quick else _SLOW_ONES_A_TASK
        groups = chunks(list(inputs), size)
        return chain.from_iterable(workers.spread(self._recognize_some, groups, "Recognising"))

    def recognize_in_turn(self, inputs: Iterable[Audio]) -> Iterator[Result | KanosaError]:
        """As `recognize_all`, but each input goes on from the words heard in those before it."""
        require(not self._options.adapt and self._options.warp != "speaker", _NOT_IN_TURN)
        heard: list[str] = []
        for audio in inputs:
            try:
                result = self.recognize(audio, after=" ".join(heard[-10:]))
                heard += [word.word for word in result.words]
                yield result
            except KanosaError as error:
                yield error

    def stream(
        self, rate: int | None = None, after: str | None = None, pause: float | None = None
    ) -> Stream:
        """For samples that come in chunks, by default at the model's rate.

        An utterance ends after `pause` seconds of quiet; with `math.inf`, only at `finish`.
        """
        given, search = self.rate if rate is None else rate, self.search
        self.model.acoustic.front_end.prepare()

        require(not self._options.adapt, "adapt is for recordings; for live use, run kanosa adapt")
        warp = Settling(self._voices)

        def begin() -> Utterance:
            if isinstance(search, WordSearch | Seconded):
                return WordUtterance(int(given), self._voices, warp)
            return SentenceUtterance(int(given), self._voices, warp, search.words_before(after))

        usual = _PAUSE_AFTER_A_WORD if isinstance(search, WordSearch) else _PAUSE_AFTER_A_SENTENCE
        return Stream(given, usual if pause is None else pause, begin, self.strictness)

    def spot(
        self,
        audio: Audio,
        keywords: Options,
        language: str | None = None,
        false_alarms: float | None = None,
    ) -> list[Hit]:
        """Where the words or phrases were said in free speech, in order of time."""
        return _only(self.spot_all([audio], keywords, language, false_alarms, jobs=1))

    def spot_all(
        self,
        inputs: Iterable[Audio],
        keywords: Options,
        language: str | None = None,
        false_alarms: float | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[list[Hit] | KanosaError]:
        """For each input in order, its hits, or the error that `spot` would raise."""
        begin = partial(SpotStream, self._keywords(keywords, language), false_alarms=false_alarms)
        begin(self.rate)  # So that a fault in the options is not blamed on a recording.

        def hits(audio: Audio) -> list[Hit] | KanosaError:
            try:
                source = source_of(audio)
                blocks = iter([source]) if isinstance(source, Sound) else source.blocks()
                first = next(blocks)
                return list(
                    begin(first.rate).hits(block.samples for block in chain([first], blocks))
                )
            except KanosaError as error:
                return error

        return Workers(jobs, progress).map(hits, list(inputs), "Spotting")

    def spot_stream(
        self,
        keywords: Options,
        rate: int | None = None,
        language: str | None = None,
        false_alarms: float | None = None,
    ) -> SpotStream:
        """For samples that come in chunks, by default at the model's rate."""
        return SpotStream(self._keywords(keywords, language), rate or self.rate, false_alarms)

    def choose(self, audio: Audio, options: Options, language: str | None = None) -> Result:
        """Which of the options was said, in any sentence. Its `text` may be None."""
        found = Voice(self.ears).choose(self._keywords(options, language), source_of(audio))
        return found.judged(self.ears.model.search.strictness * (not self._is_lenient))

    def _keywords(self, options: Options, language: str | None) -> Keywords:
        return Keywords(self.ears, options, language or self._options.language)

    def align(self, audio: Audio, text: str) -> Alignment:
        """When each word of the text, and each phone, was said."""
        return _only(align_all(self.model, [source_of(audio)], [text], Workers(1)))

    def align_all(
        self,
        recordings: Sequence[Recording],
        jobs: int | None = None,
        progress: Progress | None = None,
        cluster: str | None = None,
    ) -> Iterator[Alignment | KanosaError]:
        """For each recording in order, the alignment of its text, or why there is none."""
        texts = [recording.text for recording in recordings]
        return align_all(self.model, recordings, texts, Workers(jobs, progress, cluster))

    def warm_up(self, keywords: Options | None = None) -> None:
        """Load the compiled code now, so that the first recording is as quick as the rest."""
        tone = np.sin(np.arange(self.rate // (1 if keywords else 4))), self.rate
        _ = self.choose(tone, keywords) if keywords else self._recognize_some([tone])

    def _recognize_some(self, given: Sequence[Audio], after: str | None = None) -> list[Outcome]:
        return self._accounted(given, partial(self._voices.each_alone, after=after))

    def _as_one_speaker(self, sources: Sequence[Source]) -> list[Outcome]:
        return self._voices.as_one_speaker(sources, self._options.adapt)

    def _by_speaker(self, given: Sequence[Audio], workers: Workers) -> list[Outcome]:
        def hear(sources: Sequence[Source]) -> list[Outcome]:
            groups = by_speaker(sources)
            work = self._as_one_speaker
            found = workers.spread(work, [[sources[i] for i in own] for own in groups], "Speakers")
            placed = dict(zip(chain(*groups), chain.from_iterable(found), strict=True))
            return [placed[index] for index in range(len(sources))]

        return self._accounted(given, hear)

    def _accounted(
        self, given: Sequence[Audio], hear: Callable[[Sequence[Source]], list[Outcome]]
    ) -> list[Outcome]:
        self.model.acoustic.front_end.prepare()
        inputs = list(map(_source_or_error, given))
        found = iter(hear([each for each in inputs if not isinstance(each, KanosaError)]))
        outcomes = (each if isinstance(each, KanosaError) else next(found) for each in inputs)
        return [o.judged(self.strictness) if isinstance(o, Result) else o for o in outcomes]


def source_of(audio: Audio) -> Source:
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


def _only(outcomes: Iterable[Found | KanosaError]) -> Found:
    (outcome,) = outcomes
    if isinstance(outcome, KanosaError):
        raise outcome
    return outcome
