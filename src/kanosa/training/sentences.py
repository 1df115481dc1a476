"""From recordings and their transcripts to a model of phones, or of connected words."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import kanosa
from kanosa.arrays import Floats, Integers
from kanosa.corpus import Recording
from kanosa.emissions import Gaussians
from kanosa.errors import require
from kanosa.features.splicing import delta_transform
from kanosa.hmm.em import Parameters
from kanosa.hmm.initial import flat_gaussians
from kanosa.language.lexicon import read_lexicon
from kanosa.language.pronouncer import Pronouncer
from kanosa.language.smoothing import estimate
from kanosa.language.texts import transcripts_of
from kanosa.model.model import Model, SearchSettings
from kanosa.training.checkpoints import Stage, run_stages
from kanosa.training.contexts import Stays, repeated, tied
from kanosa.training.course import Course, Traced, gaussians_of, with_gaussians
from kanosa.training.discriminant import decorrelating_transform, discriminants
from kanosa.training.first_models import first_guess, phone_units, pronounced, word_units
from kanosa.training.mixtures import pooled
from kanosa.training.options import TrainingOptions
from kanosa.training.questions import read_questions
from kanosa.training.speaker_adaptive import with_canonical
from kanosa.training.utterances import read_utterances
from kanosa.training.word_habits import with_learnt_durations, with_learnt_variants
from kanosa.workers import Workers, single_threaded_blas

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
_LEAST_TRANSFORM_FRAMES, _TRANSFORMED_SIZE = 30_000, 39
_INVERSE_STRIDE = 20
_LAST_PASSES = 1
_log = logging.getLogger(__name__)


def train_sentences(
    recordings: Sequence[Recording],
    options: TrainingOptions,
    workers: Workers,
    checkpoint: Path | None = None,
    warps: Mapping[Recording, float] | None = None,
) -> Model:
    transcripts, pronouncer, lexicon = transcripts_of(r.text for r in recordings), None, None
    if options.units == "phones":
        pronouncer = Pronouncer(language=options.language)
        if options.lexicon:
            pronouncer = Pronouncer.of(read_lexicon(Path(options.lexicon)))
        lexicon = pronounced(sorted({word for words in transcripts for word in words}), pronouncer)
        transcripts = [[word for word in words if word in lexicon] for words in transcripts]
    require(any(transcripts), "the transcripts hold no words")

    front_end, utterances = read_utterances(recordings, transcripts, options, workers, warps)
    inventory, transitions = (
        phone_units(lexicon, options.states or 3)
        if lexicon
        else word_units(utterances, options.states, front_end.frame_seconds)
    )
    takes = dict(sorted(Counter(word for words in transcripts for word in words).items()))
    if options.method == "encoder":  # Its directions come in the order of their worth.
        transform = np.eye(front_end.dimension, _ENCODER_SIZE, dtype=np.float32)
    else:
        transform = delta_transform(front_end.dimension, _DELTA_WINDOWS)
    with single_threaded_blas:
        recipe = _Recipe(Course(utterances, workers), options, inventory.numbers)
        flat = recipe.flat(transform, sum(transitions.sizes) - 1)
        parameters = Parameters(transitions, flat)
        occupancy = np.zeros(flat.state_count, np.float32)
        search = _MONOPHONE_SETTINGS if options.context == "none" else SEARCH_SETTINGS
        model = Model(
            str(options.method),
            front_end,
            transform,
            inventory,
            parameters,
            search,
            occupancy,
            takes,
        )
        fingerprint = recipe.fingerprint(model) if checkpoint else ""
        model = run_stages(model, recipe.stages(), checkpoint, fingerprint, workers.progress)
    ngram = (
        estimate(transcripts)
        if max(map(len, transcripts)) > 1 or options.speech == "connected"
        else None
    )
    search = model.search._replace(vtln="feature" if options.method == "gmm" else "off")
    return replace(model, ngram=ngram, pronouncer=pronouncer, search=search)


class _Recipe:
    def __init__(self, course: Course, options: TrainingOptions, phones: dict[str, int]) -> None:
        self._course, self._options = course, options
        self._frame_count = sum(len(utterance.speech.frames) for utterance in course.utterances)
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
        for utterance in self._course.utterances:
            digest.update(repr(utterance.words).encode(errors="replace"))
            digest.update(utterance.speech.frames.data)
        return digest.hexdigest()

    def flat(self, transform: Floats | None, states: int) -> Gaussians:
        stride = 1 + self._frame_count // 20_000
        sample = np.concatenate([frames[::stride] for frames in self._course.frames(transform)])
        return flat_gaussians(sample, states, _VARIANCE_FLOOR)

    def _find_units(self, model: Model) -> Model:
        """Rare words may lie in any utterance, so only phones can do with some of them."""
        course, is_phones = self._course, self._options.units == "phones"
        if is_phones and (stride := round(self._frame_count / _FIRST_FRAMES)) > 1:
            course = Course(course.utterances[::stride], course.workers)
        if self._options.init != "flat":
            guesses = [first_guess(utterance, model.inventory) for utterance in course.utterances]
            model = course.fitted(model, course.assigned(model.transform, guesses))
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
        owners, transform, inverse = traced.owners(), model.transform, None
        if transforming:
            transform, inverse = self._transform(model, owners)
        flat = self.flat(transform, 1)
        emissions = repeated(flat, gaussians_of(model).state_count)
        parameters = Parameters(model.parameters.transitions, emissions)
        model = replace(model, transform=transform, inverse=inverse, parameters=parameters)
        if self._has_trees:
            cross_word = self._options.context == "cross-word"
            stays = Stays.of(traced, model.inventory, cross_word)
            leaves = self._options.tied_states or self._leaves(len(model.inventory.units))
            model, states = tied(
                model, course, stays, flat, leaves, self._questions or None, cross_word
            )
            owners = stays.by_frame(states)
        return self._grown(model, owners, share=1 / 3)

    def _leaves(self, phones: int) -> int:
        return max(round((self._frame_count / 190) ** 0.8), 4 * phones)

    def _transform(self, model: Model, owners: Sequence[Integers | None]) -> tuple[Floats, Floats]:
        """And its inverse, by least squares."""
        assert model.transform is not None
        width = len(model.transform) // model.front_end.dimension
        by_state = partial(self._course.by_state, owners, width)
        directions = discriminants(by_state(), 1e-4)[0][:, :_TRANSFORMED_SIZE].astype(np.float32)
        rotation = decorrelating_transform(frames @ directions for frames in by_state())
        transform = np.ascontiguousarray(directions @ rotation, np.float32)
        sample = np.concatenate([frames[::_INVERSE_STRIDE] for frames in by_state()])
        return transform, np.linalg.lstsq(sample @ transform, sample)[0]

    def _finish(self, model: Model) -> Model:
        traced = self._traced(model)
        pairs = zip(self._course.utterances, traced.traces, strict=True)
        if lost := [utterance.recording.name for utterance, trace in pairs if not trace]:
            heading = f"Too short for their transcripts, and so not trained on ({len(lost):,}):"
            _log.warning("\n  ".join([heading, *lost]))
        model = self._course.baum_welch(self._grown(model, traced.owners(), 1.0), _LAST_PASSES)
        emissions = pooled(gaussians_of(model), model.occupancy, _POOLED_VARIANCE_SHARE)
        model = with_learnt_variants(with_gaussians(model, emissions), traced)
        if self._options.speaker_adaptive:
            model = with_canonical(model, self._course, traced.owners(), _POOLED_VARIANCE_SHARE)
        return with_learnt_durations(model, traced)

    def _traced(self, model: Model) -> Traced:
        traced = self._course.traced(model)
        require(
            any(traced.traces), "every recording is too short for its transcript; check the text"
        )
        return traced

    def _grown(self, model: Model, owners: Sequence[Integers | None], share: float) -> Model:
        pieces = self._course.assigned(model.transform, owners)
        model = self._course.fitted(model, pieces)
        sizes = self._sizes(model, share)
        while ((emissions := gaussians_of(model)).sizes < sizes).any():
            model = with_gaussians(model, emissions.split(sizes))
            model = self._course.fitted(model, pieces, _ROUNDS_AFTER_A_SPLIT)
        return model

    def _sizes(self, model: Model, share: float) -> Integers:
        """For each state, that share of the Gaussians that it is to end with."""
        frames = np.add.reduceat(model.occupancy, gaussians_of(model).offsets[:-1])
        if self._options.gaussians:
            return np.full(len(frames), max(round(share * self._options.gaussians), 1))
        total = max(self._frame_count / _FRAMES_A_GAUSSIAN, _LEAST_GAUSSIANS_A_STATE * len(frames))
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
    weights = model.occupancy[phones] + 1e-3
    mean = np.average(means[phones], 0, weights)
    variances[phones] = np.average(variances[phones] + (means[phones] - mean) ** 2, 0, weights)
    means[phones] = mean
    return with_gaussians(model, emissions.replace(means=means, covariances=variances))
