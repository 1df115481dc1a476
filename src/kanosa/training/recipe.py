"""Choosing a recipe for a corpus."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kanosa.adaptation.vtln import Vtln
from kanosa.arrays import Floats
from kanosa.audio.pieces import cut_up
from kanosa.corpus import Recording
from kanosa.corpus.sentences import holds_sentences, words_are_rare
from kanosa.errors import require
from kanosa.model.model import Model
from kanosa.training.counter_examples import read_counter_examples
from kanosa.training.front_ends import front_end_for
from kanosa.training.hybrid import require_trainer, train_hybrid
from kanosa.training.options import TrainingOptions
from kanosa.training.sentences import train_sentences
from kanosa.training.teaching import read_takes
from kanosa.training.words import train_on_takes
from kanosa.workers import Workers

_LEAST_SPEAKERS = 10
_FOR_THE_TEACHER: dict[str, Any] = {"method": "gmm", "features": None, "epochs": None}


def train_model(
    recordings: Sequence[Recording],
    options: TrainingOptions,
    workers: Workers,
    checkpoint: Path | None = None,
) -> Model:
    options = settled(options, recordings)
    require(options.uses_encoder or not options.weights, "weights go with the encoder")
    is_classic = options.method == "gmm" and not options.is_for_single_words
    require(
        is_classic or not (options.warp_training or options.speaker_adaptive),
        "warped and speaker-adaptive training are for gmm models of phones or sentences",
    )
    if options.is_for_single_words:
        is_plain = options.method != "encoder" or options.init == "segmental"
        require(is_plain, f"init {options.init} goes with the method gmm or vq")
    else:
        require(options.init != "temporal", "init temporal is for single words")
    if options.method == "hybrid":
        require(not options.is_for_single_words, "a hybrid needs phones, or connected speech")
        require(not options.others, "others are for models of single words")
        require_trainer()
    if options.uses_encoder:
        front_end_for(options, 16_000).prepare()
    if options.method == "hybrid":
        plain = replace(options, **_FOR_THE_TEACHER)
        teacher = train_sentences(recordings, plain, workers, checkpoint)
        return train_hybrid(teacher, recordings, options, workers)
    if options.is_for_single_words:
        recordings = [*recordings, *read_counter_examples(options.others, recordings)]
        teaching = read_takes(recordings, partial(front_end_for, options), options, workers)
        return train_on_takes(teaching, options)
    require(
        not (options.others or options.noise or options.augment),
        "others, noise and augment are for models of single words, not of phones or sentences",
    )
    require(
        not options.speaker_adaptive or all(recording.speaker for recording in recordings),
        "speaker-adaptive training needs a speaker for every recording",
    )
    if not options.warp_training:
        return train_sentences(recordings, options, workers, checkpoint)
    first = replace(options, speaker_adaptive=False)
    warps = _warps_of(recordings, train_sentences(recordings, first, workers), workers)
    return train_sentences(recordings, options, workers, checkpoint, warps)


def _warps_of(
    recordings: Sequence[Recording], model: Model, workers: Workers
) -> dict[Recording, float]:
    """Each speaker's; or, without one, each recording's."""
    warps = Vtln(model)

    def evidence(recording: Recording) -> Floats:
        pieces = (
            piece
            for own, _ in cut_up(recording.blocks(), model.acoustic.front_end.rate)
            for piece in own
        )
        return warps.log_likelihoods(next(pieces).samples)

    totals = defaultdict[object, Floats](lambda: np.zeros(1))
    for recording, own in zip(
        recordings, workers.map(evidence, recordings, "Warping"), strict=True
    ):
        totals[recording.speaker or recording] = totals[recording.speaker or recording] + own
    return {
        recording: warps.factor(totals[recording.speaker or recording]) for recording in recordings
    }


def settled(options: TrainingOptions, recordings: Sequence[Recording]) -> TrainingOptions:
    """With the kind of speech, the units and the method chosen."""
    speech = options.speech or ("connected" if holds_sentences(recordings) else "isolated")
    is_hybrid = options.method == "hybrid" or options.features or options.epochs
    has_rare_words = speech == "connected" and words_are_rare(recordings)
    needs_phones = options.phone_options or has_rare_words or is_hybrid
    units = options.units or ("phones" if needs_phones else "words")
    for_gmm = options.gaussians or options.warp_training or options.speaker_adaptive
    implied = (
        "vq" if options.codewords else "gmm" if for_gmm or options.init != "segmental" else None
    )
    method = (
        "hybrid"
        if is_hybrid
        else options.method or implied or ("gmm" if units == "phones" else "encoder")
    )
    context = options.context or ("cross-word" if units == "phones" else None)
    options = replace(options, speech=speech, units=units, method=method, context=context)  # type: ignore[arg-type]
    if options.speaker_adaptive is None and method == "gmm" and not options.is_for_single_words:
        speakers = {recording.speaker for recording in recordings}
        has_many = all(speakers) and _LEAST_SPEAKERS <= len(speakers) <= len(recordings) / 3
        return replace(options, speaker_adaptive=has_many)
    return options
