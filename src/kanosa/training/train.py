"""The way into training: it completes and checks the options, and runs their recipe."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kanosa.corpus import Recording
from kanosa.corpus.sentences import holds_sentences, words_are_rare
from kanosa.errors import require
from kanosa.model.model import Model
from kanosa.training.counter_examples import read_counter_examples
from kanosa.training.front_ends import front_end_for
from kanosa.training.hybrid import require_pytorch, train_hybrid
from kanosa.training.isolated_words import read_words, train_words
from kanosa.training.options import Method, TrainingOptions, Units
from kanosa.training.sentences import train_sentences
from kanosa.training.stages import Stage
from kanosa.training.vtln import estimate_warps
from kanosa.workers import Workers

# Speaker-adaptive training pays only with many voices, each with enough speech for a transform.
_LEAST_SPEAKERS, _LEAST_RECORDINGS_A_SPEAKER = 10, 3


def train_model(
    recordings: Sequence[Recording],
    options: TrainingOptions,
    workers: Workers,
    checkpoint: Path | None = None,
) -> Model:
    """Train a model of any kind. A run that was interrupted goes on from its `checkpoint` file."""
    options = completed(options, recordings)
    _check(options, recordings)
    if options.uses_encoder:
        front_end_for(options, 16_000).prepare()

    if options.is_for_single_words:
        takes = [*recordings, *read_counter_examples(options.others, recordings)]
        return train_words(read_words(takes, options, workers), options, checkpoint)

    unaltered = replace(options, augment=None, noise=())
    if options.method == "hybrid":
        # The Gaussians only align the recordings as they are. The copies are for the network.
        aligning = replace(unaltered, method="gmm", features=None, epochs=None)
        network = Stage(
            "Training the network",
            lambda _, model: train_hybrid(model, recordings, options, workers),
        )
        return train_sentences(recordings, aligning, workers, checkpoint, then=[network])

    warps = None
    if options.warp_training:
        unwarped = train_sentences(recordings, replace(unaltered, speaker_adaptive=False), workers)
        warps = estimate_warps(recordings, unwarped, workers)
    return train_sentences(recordings, options, workers, checkpoint, warps)


def completed(options: TrainingOptions, recordings: Sequence[Recording]) -> TrainingOptions:
    """Choose the kind of speech, the units, the method and the context, where the user has not."""
    speech = options.speech or ("connected" if holds_sentences(recordings) else "isolated")
    is_hybrid = options.method == "hybrid" or options.features or options.epochs
    has_rare_words = speech == "connected" and words_are_rare(recordings)
    needs_phones = options.phone_options or has_rare_words or is_hybrid
    units: Units = options.units or ("phones" if needs_phones else "words")
    method: Method = "hybrid" if is_hybrid else options.method or _implied_method(options, units)
    context = options.context or ("cross-word" if units == "phones" else None)
    options = replace(options, speech=speech, units=units, method=method, context=context)
    if options.speaker_adaptive is None and method == "gmm" and not options.is_for_single_words:
        speakers = {recording.speaker for recording in recordings}
        most = len(recordings) / _LEAST_RECORDINGS_A_SPEAKER
        has_many = all(speakers) and _LEAST_SPEAKERS <= len(speakers) <= most
        return replace(options, speaker_adaptive=has_many)
    return options


def _implied_method(options: TrainingOptions, units: Units) -> Method:
    if options.codewords:
        return "vq"
    has_gmm_options = options.gaussians or options.warp_training or options.speaker_adaptive
    needs_gmm = has_gmm_options or options.init != "segmental" or units == "phones"
    return "gmm" if needs_gmm else "encoder"


def _check(options: TrainingOptions, recordings: Sequence[Recording]) -> None:
    """Refuse the options that do not go with the recipe that was chosen."""
    require(options.uses_encoder or not options.weights, "weights go with the encoder")
    require(
        options.uses_encoder or not options.encoder,
        "an encoder's size goes with the method encoder or hybrid",
    )
    is_sentence_gmm = options.method == "gmm" and not options.is_for_single_words
    require(
        is_sentence_gmm or not (options.warp_training or options.speaker_adaptive),
        "warped and speaker-adaptive training are for gmm models of phones or sentences",
    )
    if options.is_for_single_words:
        can_start = options.method != "encoder" or options.init == "segmental"
        require(can_start, f"init {options.init} goes with the method gmm or vq")
        require(options.method != "hybrid", "a hybrid needs phones, or connected speech")
    else:
        require(options.init != "temporal", "init temporal is for single words")
        require(
            not options.others, "others are for models of single words, not of phones or sentences"
        )
    require(
        not options.speaker_adaptive or all(recording.speaker for recording in recordings),
        "speaker-adaptive training needs a speaker for every recording",
    )
    if options.method == "hybrid":
        require_pytorch()
