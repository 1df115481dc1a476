"""From recordings and their transcripts to a model of phones, or of connected words."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from kanosa.corpus import Recording
from kanosa.errors import refuse_all, require
from kanosa.language.g2p import GraphemeToPhoneme
from kanosa.language.lexicon_files import read_lexicon
from kanosa.language.smoothing import estimate
from kanosa.language.texts import transcripts_of
from kanosa.model.inventory import Variants
from kanosa.model.model import Model, ModelKind
from kanosa.training.augmentation import AugmentationSource
from kanosa.training.cache import Cache
from kanosa.training.dataset import Dataset
from kanosa.training.feature_store import FeatureStore
from kanosa.training.front_ends import front_end_for
from kanosa.training.options import TrainingOptions
from kanosa.training.questions import read_questions
from kanosa.training.recipes.sentences import SentenceRecipe
from kanosa.training.shards import TrainingUtterance, sentence_tasks
from kanosa.training.stages import Stage, run_recipe
from kanosa.training.trainer import Trainer
from kanosa.workers import Workers


def sentence_recipe(options: TrainingOptions) -> SentenceRecipe:
    """Return the recipe with the user's choices in it. Noise alone asks for one altered copy."""
    assert options.method and options.units and options.speech
    return SentenceRecipe(
        kind=ModelKind(options.method, options.units, options.speech),
        init=options.init,
        context=options.context,
        states=options.states,
        gaussians=options.gaussians,
        tied_states=options.tied_states,
        speaker_adaptive=bool(options.speaker_adaptive),
        copies=options.augment or (1 if options.noise else 0),
    )


def read_sentences(
    utterances: Sequence[TrainingUtterance], options: TrainingOptions, workers: Workers
) -> Dataset:
    """Read transcribed recordings. Their features go to disk, where a later run can find them."""
    recipe = sentence_recipe(options)
    # They are sorted so that the order of a manifest's rows cannot change the model.
    utterances = sorted(utterances, key=_speaker_and_place)
    voices = [utterance.recording for utterance in utterances] if recipe.copies else []

    def store_at(rate: int) -> FeatureStore:
        front_end = front_end_for(options, rate)
        augmentation = AugmentationSource.of(
            voices, front_end.rate, options.noise, {"decibels": recipe.copy_decibels}
        )
        return FeatureStore.of(front_end, augmentation, Cache())

    return Dataset.read(sentence_tasks(utterances, recipe.copies), store_at, workers, "Reading")


def train_sentences(
    recordings: Sequence[Recording],
    options: TrainingOptions,
    workers: Workers,
    checkpoint: Path | None = None,
    warps: Mapping[Recording, float] | None = None,
    then: Sequence[Stage] = (),
) -> Model:
    """Train Gaussians and an n-gram, and `then` run any more stages. `warps` are for VTLN."""
    transcripts, g2p, lexicon = transcripts_of(each.text for each in recordings), None, None
    if options.units == "phones":
        g2p, lexicon = _pronunciations(transcripts, options)
        transcripts = [[word for word in words if word in lexicon] for words in transcripts]
    require(any(transcripts), "the transcripts hold no words")

    factors = [(warps or {}).get(recording, 1.0) for recording in recordings]
    utterances = list(map(TrainingUtterance, recordings, transcripts, factors, strict=True))
    recipe = sentence_recipe(options)
    trainer, model = recipe.prepare(read_sentences(utterances, options, workers), lexicon)
    if options.questions:
        questions = read_questions(Path(options.questions), model.inventory.numbers)
        recipe = replace(recipe, questions=questions)
    language = Stage("Estimating the language model", partial(_with_language_model, g2p))
    model = run_recipe(recipe, trainer, model, checkpoint, [language, *then])
    return replace(model, g2p=g2p)  # A checkpoint's may be of a lexicon with other unused words.


def _speaker_and_place(utterance: TrainingUtterance) -> tuple[str, str, float, Sequence[str]]:
    recording = utterance.recording
    return recording.speaker, str(recording.audio), recording.start, utterance.words


def _pronunciations(
    transcripts: Sequence[Sequence[str]], options: TrainingOptions
) -> tuple[GraphemeToPhoneme, Variants]:
    """Return the options' G2P, and the lexicon of the transcripts' words that have any sound."""
    if options.lexicon:
        g2p = GraphemeToPhoneme.of(read_lexicon(Path(options.lexicon)))
    else:
        g2p = GraphemeToPhoneme(language=options.language)
    words = sorted({word for words in transcripts for word in words})
    said = g2p(words)
    g2p.pack_up()
    advice = "has no pronunciation; spell it out in letters, or add it to a lexicon"
    refuse_all([f"{word}: {advice}" for word in words if word not in said], "words cannot be used")
    sounding = {word: tuple(each for each in said[word] if each.units) for word in words}
    return g2p, {word: variants for word, variants in sounding.items() if variants}


def _with_language_model(g2p: GraphemeToPhoneme | None, trainer: Trainer, model: Model) -> Model:
    """Add all that recognition needs beside the acoustic model."""
    trainer.dataset.features.cache.clear()  # The frames are done with, and an n-gram needs room.
    transcripts = [utterance.words for utterance in trainer.dataset.utterances]
    has_sentences = model.kind.speech == "connected" or max(map(len, transcripts)) > 1
    search = model.search._replace(vtln="feature" if model.kind.method == "gmm" else "off")
    ngram = estimate(transcripts) if has_sentences else None
    return replace(model, ngram=ngram, g2p=g2p, search=search)
