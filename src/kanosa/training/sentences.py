"""From recordings and their transcripts to a model of phones, or of connected words."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

import kanosa
from kanosa.arrays import Integers
from kanosa.blas import single_threaded_blas
from kanosa.corpus import Recording
from kanosa.corpus.analysis import at_lowest_rate
from kanosa.errors import require
from kanosa.features.splicing import delta_transform
from kanosa.language.g2p import GraphemeToPhoneme
from kanosa.language.lexicon import read_lexicon
from kanosa.language.smoothing import estimate
from kanosa.language.texts import transcripts_of
from kanosa.model.acoustic import AcousticModel
from kanosa.model.model import Model, ModelKind, SearchSettings
from kanosa.training.cache import forget_all, new_token
from kanosa.training.checkpoints import Stage, run_stages
from kanosa.training.contexts import repeated, tied
from kanosa.training.course import Course, Labels, gaussians_of, with_gaussians
from kanosa.training.first_models import FirstGuess, phone_units, pronounced, word_units
from kanosa.training.front_ends import front_end_for
from kanosa.training.learnt_transform import learnt_transform
from kanosa.training.mixtures import pooled
from kanosa.training.options import TrainingOptions
from kanosa.training.questions import read_questions
from kanosa.training.shards import Utterance
from kanosa.training.speaker_adaptive import with_canonical
from kanosa.training.stays import Traced
from kanosa.training.word_habits import with_habits
from kanosa.workers import Workers

SEARCH_SETTINGS = SearchSettings(
    lm_weight=14, word_penalty=20, beam=170, confidence_scale=0.07, grammar_penalty=70
)
_MONOPHONE_SETTINGS = SEARCH_SETTINGS._replace(
    lm_weight=10, word_penalty=8, beam=140, grammar_penalty=45
)

_DELTA_WINDOWS = (2, 2)
_ENCODER_SIZE = 128
_VARIANCE_FLOOR = 0.05
_POOLED_VARIANCE_SHARE = 0.2
_FIRST_FRAMES = 100_000  # Enough to find the phones.
_FIRST_PASSES = (6, 2, 2)  # With 1, 2 and 4 Gaussians a state.
_ROUNDS_AFTER_A_SPLIT = 2
_FRAMES_A_GAUSSIAN, _LEAST_FRAMES_A_GAUSSIAN = 55, 20
_LEAST_GAUSSIANS_A_STATE, _MOST_GAUSSIANS_A_STATE = 2, 64
_OCCUPANCY_POWER = 0.3
_PAUSE_STATES = 3  # They come first.
_PAUSE_CLAIM = 3  # To Gaussians: a pause must take in breaths and clicks too.
_LEAST_TRANSFORM_FRAMES = 30_000
_MOST_GAUSSIANS, _MOST_LEAVES = 40_000, 4_000  # More would no longer be a small model.
_LAST_PASSES = 1
_log = logging.getLogger(__name__)


def train_sentences(
    recordings: Sequence[Recording],
    options: TrainingOptions,
    workers: Workers,
    checkpoint: Path | None = None,
    warps: Mapping[Recording, float] | None = None,
) -> Model:
    transcripts, g2p, lexicon = transcripts_of(r.text for r in recordings), None, None
    if options.units == "phones":
        g2p = GraphemeToPhoneme(language=options.language)
        if options.lexicon:
            g2p = GraphemeToPhoneme.of(read_lexicon(Path(options.lexicon)))
        lexicon = pronounced(sorted({word for words in transcripts for word in words}), g2p)
        transcripts = [[word for word in words if word in lexicon] for words in transcripts]
    require(any(transcripts), "the transcripts hold no words")
    if g2p:
        g2p.pack_up()

    factors = ((warps or {}).get(recording, 1.0) for recording in recordings)
    course = _course_for(list(map(Utterance, recordings, transcripts, factors)), options, workers)
    front_end = course.front_end
    inventory, transitions = (
        phone_units(lexicon, options.states or 3) if lexicon else word_units(course, options.states)
    )
    takes = dict(sorted(Counter(word for words in transcripts for word in words).items()))
    if options.method == "encoder":  # Its directions come in the order of their worth.
        transform = np.eye(front_end.dimension, _ENCODER_SIZE, dtype=np.float32)
    else:
        transform = delta_transform(front_end.dimension, _DELTA_WINDOWS)
    with single_threaded_blas:
        recipe = _Recipe(course, options, inventory.numbers)
        flat = course.flat(transform, sum(transitions.sizes) - 1, _VARIANCE_FLOOR)
        occupancy = np.zeros(flat.state_count, np.float32)
        search = _MONOPHONE_SETTINGS if options.context == "none" else SEARCH_SETTINGS
        assert options.method and options.units and options.speech
        kind = ModelKind(options.method, options.units, options.speech)
        acoustic = AcousticModel(front_end, transitions, flat, occupancy, transform=transform)
        model = Model(kind, acoustic, inventory, search, takes)
        fingerprint = recipe.fingerprint(model) if checkpoint else ""
        model = run_stages(model, recipe.stages(), checkpoint, fingerprint, workers.progress)
    forget_all()
    ngram = (
        estimate(transcripts)
        if max(map(len, transcripts)) > 1 or options.speech == "connected"
        else None
    )
    search = model.search._replace(vtln="feature" if options.method == "gmm" else "off")
    return replace(model, ngram=ngram, g2p=g2p, search=search)


def _course_for(utterances: list[Utterance], options: TrainingOptions, workers: Workers) -> Course:
    # Sorted, so that the order of a manifest's rows cannot change the model.
    utterances.sort(
        key=lambda u: (u.recording.speaker, str(u.recording.audio), u.recording.start, u.words)
    )

    def analyse(rate: int) -> tuple[Course, list[int], list[str]]:
        course = Course(utterances, front_end_for(options, rate), workers)
        return course, course.summary.rates, course.summary.problems

    return at_lowest_rate(utterances[0].recording, analyse)


class _Recipe:
    def __init__(self, course: Course, options: TrainingOptions, phones: dict[str, int]) -> None:
        self._course, self._options = course, options
        self._frame_count = course.frame_count
        self._has_trees = options.units == "phones" and options.context != "none"
        self._questions = options.questions and read_questions(Path(options.questions), phones)

    def stages(self) -> list[Stage]:
        stages: list[Stage] = [("Finding the units", self._find_units)]
        stages.append(("Training on all recordings", partial(self._rebuild, transforming=False)))
        if self._frame_count >= _LEAST_TRANSFORM_FRAMES and self._options.method == "gmm":
            stages.append(("Learning a transform", partial(self._rebuild, transforming=True)))
        return [*stages, ("Growing the mixtures", self._finish)]

    def fingerprint(self, model: Model) -> str:
        settings = kanosa.__version__, self._options, self._questions, model.inventory.lexicon
        digest = hashlib.sha1(repr(settings).encode(errors="replace"))
        for shard in self._course.shards:
            digest.update(ascii((shard.key, [each.words for each in shard.utterances])).encode())
        return digest.hexdigest()

    def _find_units(self, model: Model) -> Model:
        """Rare words may lie in any utterance, so only phones can do with some of them."""
        course, is_phones = self._course, self._options.units == "phones"
        if is_phones and (stride := round(self._frame_count / _FIRST_FRAMES)) > 1:
            course = Course(course.utterances[::stride], course.front_end, course.workers)
        if self._options.init != "flat":
            model = course.fitted(model, FirstGuess(model.inventory, new_token()))
            if is_phones:
                model = _with_phones_alike(model)
        for doublings, passes in enumerate(_FIRST_PASSES):
            sizes = np.minimum(self._sizes(model, 1.0), 2**doublings)
            model = course.baum_welch(
                with_gaussians(model, gaussians_of(model).split(sizes)), passes
            )
        return model

    def _rebuild(self, model: Model, transforming: bool) -> Model:
        """Align with this model, and make a new one from nothing but that alignment."""
        course, traced = self._course, self._traced(model)
        labels: Labels = traced
        transform, inverse = model.acoustic.transform, None
        if transforming and transform is not None:
            width = len(transform) // model.acoustic.front_end.dimension
            transform, inverse = learnt_transform(
                course, traced, gaussians_of(model).state_count, width
            )
        flat = course.flat(transform, 1, _VARIANCE_FLOOR)
        emissions = repeated(flat, gaussians_of(model).state_count)
        model = model.with_acoustic(transform=transform, inverse=inverse, emissions=emissions)
        if self._has_trees:
            cross_word = self._options.context == "cross-word"
            leaves = self._options.tied_states or self._leaves(len(model.inventory.units))
            model, labels = tied(
                model, course, traced, flat, leaves, self._questions or None, cross_word
            )
        return self._grown(model, labels, share=1 / 3)

    def _leaves(self, phones: int) -> int:
        return max(min(round((self._frame_count / 190) ** 0.8), _MOST_LEAVES), 4 * phones)

    def _finish(self, model: Model) -> Model:
        course, traced = self._course, self._traced(model, is_last=True)
        model = course.baum_welch(self._grown(model, traced, 1.0), _LAST_PASSES)
        emissions = pooled(gaussians_of(model), model.acoustic.occupancy, _POOLED_VARIANCE_SHARE)
        model = with_gaussians(model, emissions)
        if self._options.speaker_adaptive:
            model = with_canonical(model, course, traced, _POOLED_VARIANCE_SHARE)
        return with_habits(model, course.each(lambda shard: traced.found(shard).description))

    def _traced(self, model: Model, is_last: bool = False) -> Traced:
        traced = Traced.by(model, self._course, is_last)
        fitting = np.concatenate(list(self._course.each(traced.fitting)))
        require(fitting.any(), "every recording is too short for its transcript; check the text")
        if is_last and (lost := list(compress(self._course.utterances, ~fitting))):
            heading = f"Too short for their transcripts, and so not trained on ({len(lost):,}):"
            _log.warning("\n  ".join([heading, *(each.recording.name for each in lost)]))
        return traced

    def _grown(self, model: Model, labels: Labels, share: float) -> Model:
        model = self._course.fitted(model, labels)
        sizes = self._sizes(model, share)
        while ((emissions := gaussians_of(model)).sizes < sizes).any():
            model = with_gaussians(model, emissions.split(sizes))
            model = self._course.fitted(model, labels, _ROUNDS_AFTER_A_SPLIT)
        return model

    def _sizes(self, model: Model, share: float) -> Integers:
        """For each state, that share of the Gaussians that it is to end with."""
        frames = np.add.reduceat(model.acoustic.occupancy, gaussians_of(model).offsets[:-1])
        if self._options.gaussians:
            return np.full(len(frames), max(round(share * self._options.gaussians), 1))
        affordable = min(self._frame_count / _FRAMES_A_GAUSSIAN, _MOST_GAUSSIANS)
        total = max(affordable, _LEAST_GAUSSIANS_A_STATE * len(frames))
        claims = (frames + 1) ** _OCCUPANCY_POWER
        claims[:_PAUSE_STATES] *= _PAUSE_CLAIM
        sizes = np.minimum(
            share * total * claims / claims.sum(), frames // _LEAST_FRAMES_A_GAUSSIAN
        )
        rounded: Integers = np.clip(sizes.round(), 1, _MOST_GAUSSIANS_A_STATE).astype(np.int64)
        return rounded


def _with_phones_alike(model: Model) -> Model:
    """Even runs tell speech from pauses, but put most phones in the wrong place."""
    emissions, phones = gaussians_of(model), slice(_PAUSE_STATES, None)
    means, variances = emissions.means.copy(), emissions.covariances.copy()
    weights = model.acoustic.occupancy[phones] + 1e-3
    mean = np.average(means[phones], 0, weights)
    variances[phones] = np.average(variances[phones] + (means[phones] - mean) ** 2, 0, weights)
    means[phones] = mean
    return with_gaussians(model, emissions.replace(means=means, covariances=variances))
