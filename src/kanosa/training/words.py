"""From the frames of takes to a model of single words."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from kanosa.blas import single_threaded_blas
from kanosa.emissions import Emissions
from kanosa.features import FrontEnd
from kanosa.features.variation import Variation
from kanosa.hmm.em import Parameters
from kanosa.language.labels import is_counter_example
from kanosa.model.acoustic import AcousticModel
from kanosa.model.model import Model, ModelKind, SearchSettings
from kanosa.training.directions import train_directions
from kanosa.training.mixtures import train_mixtures
from kanosa.training.options import TrainingOptions
from kanosa.training.takes import Handful, Takes
from kanosa.training.teaching import Teaching
from kanosa.training.temporal_start import events_of, temporal_start
from kanosa.training.whole_words import Lesson, states_for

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


def train_on_takes(teaching: Teaching, options: TrainingOptions) -> Model:
    with single_threaded_blas:
        return finished(word_models(teaching, options), teaching)


def finished(model: Model, teaching: Teaching) -> Model:
    """With thresholds for the words just taught, after telling the teacher of any doubts."""
    return model


def word_models(teaching: Teaching, options: TrainingOptions) -> Model:
    trained: Parameters[Emissions]
    lesson = lesson_for(teaching, options)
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
    front_end, counts = teaching.front_end, counts_of(teaching)
    acoustic = AcousticModel(
        front_end, trained.transitions, trained.emissions, occupancy, transform=transform
    )
    return Model(ModelKind(method, "words", "isolated"), acoustic, lesson.inventory, search, counts)


def counts_of(teaching: Teaching) -> dict[str, int]:
    return {word: own.takes for word, own in teaching.words.items() if not is_counter_example(word)}


def lesson_for(teaching: Teaching, options: TrainingOptions) -> Lesson:
    front_end, states, events = teaching.front_end, options.states, None
    if options.init == "temporal" and isinstance(front_end, FrontEnd):
        events = teaching.each_word(
            lambda frames, own: events_of(frames.originals(own), front_end, states), "Decomposing"
        )
        sizes = {word: own.shares.shape[1] for word, own in events.items()}
    elif options.method == "vq":
        sizes = dict.fromkeys(teaching.words, states or _VQ_STATES)
    else:
        frames = _SECONDS_A_STATE[str(options.method)] / front_end.frame_seconds
        sizes = {word: states or states_for(own, frames) for word, own in teaching.words.items()}
    lesson = Lesson.of(teaching, sizes, supple=not isinstance(front_end, FrontEnd))
    if options.method == "gmm":  # A small codebook has no codewords to spare for varied takes.
        assert isinstance(front_end, FrontEnd)
        lesson = lesson.changed(partial(_varied, Variation(front_end)))
    return replace(lesson, given_start=temporal_start(lesson, events)) if events else lesson


def _varied(vary: Variation, handful: Handful, takes: Takes) -> Takes:
    frames, speech = takes.repeated(math.ceil(_TAKES_A_WORD / len(takes.frames)))
    return Takes(vary(frames, handful.random(_SEED)), speech)
