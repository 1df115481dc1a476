"""The `gmm` recipe for isolated words: Gaussian mixtures, grown by splitting."""

import math
from dataclasses import dataclass

import numpy as np

from kanosa.arrays import Integers, Ragged
from kanosa.features import FrontEnd
from kanosa.features.variation import Variation
from kanosa.model.model import Model, SearchSettings
from kanosa.training.cache import unique_key
from kanosa.training.dataset import Dataset
from kanosa.training.feature_store import FeatureStore, ShardFeatures
from kanosa.training.recipes.words import WordRecipe
from kanosa.training.shards import Shard
from kanosa.training.smoothing import average_variance, smoothed_variances
from kanosa.training.stages import Stage
from kanosa.training.trainer import Trainer, gaussians_of, state_occupancy

NOISY_SILENCE_GAUSSIANS = 32
"""With augmentation. One Gaussian for quiet and noisy pauses would lose the noisy to the words."""


@dataclass(frozen=True, kw_only=True)
class GmmWordRecipe(WordRecipe):
    """Mixtures of diagonal Gaussians over cepstra, estimated by Baum-Welch."""

    method = "gmm"
    search = SearchSettings(
        lm_weight=20, word_penalty=60, beam=400, confidence_scale=0.02, strictness=0.6
    )

    gaussians: int | None = None
    """The size of every mixture. Without it, a state's follows from its number of frames."""
    least_takes: int = 20
    """A word with fewer is filled up with perturbed copies, which stand in for other voices."""
    passes_a_size: int = 4
    """The Baum-Welch passes at each size of mixture, in which a Gaussian's halves move apart."""
    frames_a_gaussian: int = 50
    """With fewer frames, a Gaussian learns the takes and not the word."""
    most_gaussians_a_state: int = 16
    """The time that recognition takes grows with the size of the mixtures."""
    small_model_words: int = 50
    """A vocabulary up to this size must fit a small device. A larger one grows in proportion."""
    small_model_gaussians: int = 5_600
    """So many keep that vocabulary's file under 2 MB."""
    variance_smoothing: float = 0.55
    """How far variances are drawn to their average. It is far, as a few takes fix them poorly."""

    def stages(self, dataset: Dataset) -> list[Stage]:
        """Return the stages: single Gaussians, and then mixtures."""
        return [
            Stage("Finding the states", self.find_states),
            Stage("Training 1 Gaussian a state", self.train_single_gaussians),
            Stage("Growing the mixtures", self.grow_mixtures),
        ]

    def perturbed(self, features: FeatureStore) -> FeatureStore:
        """Give each take a random vocal tract length and microphone, and fill up small words."""
        assert isinstance(features.front_end, FrontEnd)
        vary, least_takes = Variation(features.front_end), self.least_takes

        def perturb(shard: Shard, takes: ShardFeatures) -> ShardFeatures:
            repeats = math.ceil(least_takes / len(takes.frames))
            frames = vary(Ragged.joined([takes.frames] * repeats), shard.generator())
            return ShardFeatures(frames, np.tile(takes.speech, (repeats, 1)))

        return features.mapped(perturb, unique_key())

    def train_single_gaussians(self, trainer: Trainer, model: Model) -> Model:
        """Run Baum-Welch, whose occupancy then sets the sizes of the mixtures."""
        return trainer.reestimate(model, self.passes_a_size)

    def grow_mixtures(self, trainer: Trainer, model: Model) -> Model:
        """Double the mixtures up to their sizes, with Baum-Welch at each, and smooth them."""

        def reestimate(model: Model) -> Model:
            stage = f"Training {gaussians_of(model).sizes.max()} Gaussians a state"
            return trainer.reestimate(model, self.passes_a_size, stage=stage)

        model = trainer.grow_mixtures(model, self._mixture_sizes(model), reestimate)
        return model.with_acoustic(emissions=smoothed_variances(model, self.variance_smoothing))

    def train_to_join(self, old: Model, dataset: Dataset) -> Model:
        """Train new words, and draw their variances to the old model's average, not their own."""
        new = super().train_to_join(old, dataset)
        gaussians, shift = gaussians_of(new), average_variance(old) - average_variance(new)
        variances = gaussians.covariances + self.variance_smoothing * shift
        return new.with_acoustic(emissions=gaussians.replace(covariances=variances))

    def _mixture_sizes(self, model: Model) -> Integers:
        frames, unit_sizes = state_occupancy(model), model.acoustic.transitions.sizes
        if self.gaussians:
            return np.full(len(frames), self.gaussians)
        most_a_word = self.small_model_gaussians // min(len(unit_sizes), self.small_model_words)
        most_a_state = most_a_word // np.repeat(unit_sizes, unit_sizes)
        most = np.clip(most_a_state, 1, self.most_gaussians_a_state)
        sizes: Integers = np.clip(frames // self.frames_a_gaussian, 1, most).astype(np.int64)
        return sizes
