"""Choosing a recipe for a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from kanosa.corpus import Recording
from kanosa.corpus.sentences import holds_sentences, words_are_rare
from kanosa.errors import require
from kanosa.model.model import Model
from kanosa.training.counter_examples import read_counter_examples
from kanosa.training.front_ends import front_end_for
from kanosa.training.options import TrainingOptions
from kanosa.training.sentences import train_sentences
from kanosa.training.takes import read_takes
from kanosa.training.words import train_on_takes
from kanosa.workers import Workers


def train_model(
    recordings: Sequence[Recording],
    options: TrainingOptions,
    workers: Workers,
    checkpoint: Path | None = None,
) -> Model:
    options = settled(options, recordings)
    if options.method == "encoder":
        front_end_for(options, 16_000).prepare()
    if options.is_for_single_words:
        recordings = [*recordings, *read_counter_examples(options.others, recordings)]
        analysed = read_takes(recordings, partial(front_end_for, options), options, workers)
        return train_on_takes(*analysed, options, workers)
    require(
        not (options.others or options.noise or options.augment),
        "others, noise and augment are for models of single words, not of phones or sentences",
    )
    return train_sentences(recordings, options, workers, checkpoint)


def settled(options: TrainingOptions, recordings: Sequence[Recording]) -> TrainingOptions:
    """With the kind of speech, the units and the method chosen."""
    speech = options.speech or ("connected" if holds_sentences(recordings) else "isolated")
    needs_phones = options.phone_options or (speech == "connected" and words_are_rare(recordings))
    units = options.units or ("phones" if needs_phones else "words")
    implied = "vq" if options.codewords else "gmm" if options.gaussians else None
    method = options.method or implied or ("gmm" if units == "phones" else "encoder")
    context = options.context or ("cross-word" if units == "phones" else None)
    return replace(options, speech=speech, units=units, method=method, context=context)  # type: ignore[arg-type]
