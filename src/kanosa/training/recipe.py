"""Choosing a recipe for a corpus, and the one for single words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kanosa.corpus import Recording
from kanosa.corpus.sentences import holds_sentences, words_are_rare
from kanosa.emissions import Emissions
from kanosa.features import FrontEnd
from kanosa.features.variation import Variation
from kanosa.hmm.em import Parameters
from kanosa.model.model import Model, SearchSettings
from kanosa.training.mixtures import train_mixtures
from kanosa.training.options import TrainingOptions
from kanosa.training.sentences import train_sentences
from kanosa.training.takes import Takes, read_takes
from kanosa.training.whole_words import Lesson, states_for
from kanosa.workers import Workers, single_threaded_blas

_SEED = 0
_TAKES_A_WORD = 20  # A word with fewer is filled up with varied copies.
_VQ_STATES = 5
SEARCH_SETTINGS = {
    "gmm": SearchSettings(lm_weight=20, word_penalty=60, beam=400, confidence_scale=0.02),
    "vq": SearchSettings(lm_weight=5, word_penalty=35, beam=150, confidence_scale=0.1),
}


def train_model(
    recordings: Sequence[Recording],
    options: TrainingOptions,
    workers: Workers,
    checkpoint: Path | None = None,
) -> Model:
    speech = options.speech or ("connected" if holds_sentences(recordings) else "isolated")
    needs_phones = options.phone_options or (speech == "connected" and words_are_rare(recordings))
    options = replace(
        options, speech=speech, units=options.units or ("phones" if needs_phones else "words")
    )
    if options.units == "words" and speech == "isolated":
        return train_on_takes(*read_takes(recordings, workers), options, workers)
    if options.units == "phones":
        options = replace(options, context=options.context or "cross-word")
    return train_sentences(recordings, options, workers, checkpoint)


def train_on_takes(
    front_end: FrontEnd, takes: Mapping[str, Takes], options: TrainingOptions, workers: Workers
) -> Model:
    trained: Parameters[Emissions]
    with single_threaded_blas:
        if options.method == "gmm":
            sizes = {word: options.states or states_for(own) for word, own in takes.items()}
            lesson = Lesson.of(_varied(takes, front_end, workers), sizes, workers)
            transform, (trained, occupancy) = None, train_mixtures(lesson, options)
        else:
            from kanosa.training.codebooks import train_codebook  # SciPy's distances load slowly.

            # Takes are not varied here: a small codebook has no codewords to spare for that.
            lesson = Lesson.of(takes, dict.fromkeys(takes, options.states or _VQ_STATES), workers)
            random = np.random.default_rng(_SEED)
            transform, trained, occupancy = train_codebook(lesson, options, random)
    counts = {word: len(own.frames) for word, own in takes.items()}
    occupancy = occupancy.astype(np.float32)
    search = SEARCH_SETTINGS[options.method]
    return Model(
        options.method, front_end, transform, lesson.inventory, trained, search, occupancy, counts
    )


def _varied(takes: Mapping[str, Takes], front_end: FrontEnd, workers: Workers) -> dict[str, Takes]:
    vary = Variation(front_end)

    def varied(word: str) -> Takes:
        copies = Takes.joined([takes[word]] * math.ceil(_TAKES_A_WORD / len(takes[word].frames)))
        random = np.random.default_rng([_SEED, *word.encode(errors="surrogateescape")])
        return Takes(vary(copies.frames, random), copies.speech)

    return dict(zip(takes, workers.map(varied, list(takes)), strict=True))
