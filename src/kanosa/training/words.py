"""From the frames of takes to a model of single words."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kanosa.emissions import Emissions
from kanosa.features import Analyser, FrontEnd
from kanosa.features.variation import Variation
from kanosa.hmm.em import Parameters
from kanosa.language.labels import is_decoy
from kanosa.model.model import Model, SearchSettings
from kanosa.training.directions import train_directions
from kanosa.training.mixtures import train_mixtures
from kanosa.training.options import TrainingOptions
from kanosa.training.review import review
from kanosa.training.takes import Takes, Taught
from kanosa.training.temporal_start import events_of, temporal_start
from kanosa.training.thresholds import rehearsed, with_background, with_thresholds
from kanosa.training.whole_words import Lesson, states_for
from kanosa.workers import Workers, single_threaded_blas

_SEED = 0
_TAKES_A_WORD = 20  # With gmm, a word with fewer is filled up with varied copies.
_VQ_STATES = 5
_SECONDS_A_STATE = {"encoder": 0.055, "gmm": 0.032}
_SEARCH_SETTINGS = {
    "encoder": SearchSettings(
        lm_weight=8, word_penalty=20, beam=200, confidence_scale=0.15, strictness=0.8
    ),
    "gmm": SearchSettings(
        lm_weight=20, word_penalty=60, beam=400, confidence_scale=0.02, strictness=0.6
    ),
    "vq": SearchSettings(
        lm_weight=5, word_penalty=35, beam=150, confidence_scale=0.1, strictness=0.6
    ),
}


def train_on_takes(
    front_end: Analyser, taught: Mapping[str, Taught], options: TrainingOptions, workers: Workers
) -> Model:
    with single_threaded_blas:
        return finished(word_models(front_end, taught, options, workers), taught, workers)


def finished(model: Model, taught: Mapping[str, Taught], workers: Workers) -> Model:
    """With thresholds for the words just taught, after telling the teacher of any doubts."""
    model = with_background(model)
    rehearsal = rehearsed(model, taught, workers)
    review(model, taught, rehearsal, workers)
    return with_thresholds(model, taught, rehearsal)


def word_models(
    front_end: Analyser, taught: Mapping[str, Taught], options: TrainingOptions, workers: Workers
) -> Model:
    trained: Parameters[Emissions]
    lesson = lesson_for(front_end, taught, options, workers)
    method = options.method
    transform = None
    if method == "encoder":
        trained, occupancy = train_directions(lesson)
    elif method == "gmm":
        trained, occupancy = train_mixtures(lesson, options)
    else:
        from kanosa.training.codebooks import train_codebook  # SciPy's distances load slowly.

        transform, trained, occupancy = train_codebook(
            lesson, options, np.random.default_rng(_SEED)
        )
    assert method
    occupancy, search = occupancy.astype(np.float32), _SEARCH_SETTINGS[method]
    counts = counts_of(taught)
    return Model(method, front_end, transform, lesson.inventory, trained, search, occupancy, counts)


def counts_of(taught: Mapping[str, Taught]) -> dict[str, int]:
    return {word: len(own.recordings) for word, own in taught.items() if not is_decoy(word)}


def lesson_for(
    front_end: Analyser, taught: Mapping[str, Taught], options: TrainingOptions, workers: Workers
) -> Lesson:
    takes = {word: own.with_copies for word, own in taught.items()}
    if options.init == "temporal" and isinstance(front_end, FrontEnd):
        found = workers.map(
            lambda own: events_of(own.takes, front_end, options.states),
            list(taught.values()),
            "Decomposing",
        )
        events = dict(zip(taught, found, strict=True))
        takes = _varied(takes, front_end, workers) if options.method == "gmm" else takes
        lesson = Lesson.of(
            takes, {word: own.shares.shape[1] for word, own in events.items()}, workers
        )
        return replace(lesson, given_start=temporal_start(lesson, events))
    if options.method == "vq":  # A small codebook has no codewords to spare for varied takes.
        return Lesson.of(takes, dict.fromkeys(takes, options.states or _VQ_STATES), workers)
    frames = _SECONDS_A_STATE[str(options.method)] / front_end.frame_seconds
    sizes = {word: options.states or states_for(own.takes, frames) for word, own in taught.items()}
    if isinstance(front_end, FrontEnd):
        return Lesson.of(_varied(takes, front_end, workers), sizes, workers)
    return Lesson.of(takes, sizes, workers, supple=True)


def _varied(takes: Mapping[str, Takes], front_end: FrontEnd, workers: Workers) -> dict[str, Takes]:
    vary = Variation(front_end)

    def varied(word: str) -> Takes:
        copies = Takes.joined([takes[word]] * math.ceil(_TAKES_A_WORD / len(takes[word].frames)))
        random = np.random.default_rng([_SEED, *word.encode(errors="surrogateescape")])
        return Takes(vary(copies.frames, random), copies.speech)

    return dict(zip(takes, workers.map(varied, list(takes)), strict=True))
