"""From takes of isolated words to a model: reading them, and running the recipe for the method."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kanosa.confidence.defaults import calibrated
from kanosa.corpus import Recording
from kanosa.features import FeatureExtractor
from kanosa.model.model import Model
from kanosa.training.augmentation import AugmentationSource
from kanosa.training.cache import Cache
from kanosa.training.dataset import Dataset
from kanosa.training.feature_store import FeatureStore
from kanosa.training.front_ends import front_end_for
from kanosa.training.options import TrainingOptions
from kanosa.training.recipes.encoder_words import EncoderWordRecipe
from kanosa.training.recipes.gmm_words import NOISY_SILENCE_GAUSSIANS, GmmWordRecipe
from kanosa.training.recipes.vq_words import VqWordRecipe
from kanosa.training.recipes.words import WordRecipe
from kanosa.training.review import review
from kanosa.training.shards import word_tasks
from kanosa.training.stages import Stage, run_recipe
from kanosa.workers import Workers


def word_recipe(options: TrainingOptions) -> WordRecipe:
    """Return the recipe for the options' method, with the user's choices in it."""
    recipe: WordRecipe
    if options.method == "encoder":
        recipe = EncoderWordRecipe()
    elif options.method == "vq":
        recipe = VqWordRecipe(codewords=options.codewords or VqWordRecipe.codewords)
    else:
        recipe = GmmWordRecipe(gaussians=options.gaussians)
        if (options.augment or options.noise) and options.init == "segmental":
            recipe = replace(recipe, silence_gaussians=NOISY_SILENCE_GAUSSIANS)
    if options.augment is not None:
        recipe = replace(recipe, copies=(options.augment, options.augment))
    elif options.noise:
        recipe = replace(recipe, copies=EncoderWordRecipe.copies)
    return replace(recipe, init=options.init, states=options.states)


def read_words(
    takes: Sequence[Recording],
    options: TrainingOptions,
    workers: Workers,
    front_end: FeatureExtractor | None = None,
) -> Dataset:
    """Read isolated takes, by default with the front end that suits the options and their rate."""
    recipe = word_recipe(options)
    # They are sorted so that the order of a manifest's rows cannot change the model.
    takes = sorted(takes, key=lambda take: (take.text, str(take.audio), take.start))
    voices = takes if any(recipe.copies) else []

    def store_at(rate: int) -> FeatureStore:
        own = front_end or front_end_for(options, rate)
        augmentation = AugmentationSource.of(voices, own.rate, options.noise)
        return FeatureStore.of(own, augmentation, Cache(recipe.pinned_bytes))

    tasks = word_tasks(takes, recipe.takes_a_shard, recipe.copies_for)
    return Dataset.read(tasks, store_at, workers, "Listening")


def train_word_models(dataset: Dataset, options: TrainingOptions) -> Model:
    """Train the HMMs of the words and the silence alone, with no review and no calibration."""
    recipe = word_recipe(options)
    return run_recipe(recipe, *recipe.prepare(dataset))


def train_words(
    dataset: Dataset, options: TrainingOptions, checkpoint: Path | None = None
) -> Model:
    """Train a whole recogniser of isolated words, which can also refuse what it was not taught."""
    recipe = word_recipe(options)
    rejection = Stage("Checking the words", lambda _, model: with_rejection(model, dataset))
    return run_recipe(recipe, *recipe.prepare(dataset), checkpoint, then=[rejection])


def with_rejection(model: Model, dataset: Dataset) -> Model:
    """Give the model its calibration, and warn of takes or words that are doubtful."""
    review(model := calibrated(model), dataset)
    return model
