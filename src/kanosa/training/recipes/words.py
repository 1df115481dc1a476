"""What the three recipes for isolated words share: one left-to-right unit a word, and its start."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Literal

import numpy as np

from kanosa.emissions import Emissions
from kanosa.hmm import em
from kanosa.language.labels import is_counter_example
from kanosa.model.acoustic import AcousticModel
from kanosa.model.inventory import Inventory
from kanosa.model.model import Model, ModelKind, SearchSettings
from kanosa.training.dataset import Dataset
from kanosa.training.feature_store import FeatureStore, ShardFeatures
from kanosa.training.flat_start import equal_word_alignment
from kanosa.training.options import Init
from kanosa.training.shards import Shard
from kanosa.training.stages import Stage, run_recipe
from kanosa.training.temporal_start import decompose_words, with_temporal_start
from kanosa.training.topology import SILENCE_STATE, isolated_word_topology
from kanosa.training.trainer import Trainer, gaussians_of


@dataclass(frozen=True, kw_only=True)
class WordRecipe(ABC):
    """The settings and the first stage of a recipe for isolated words."""

    method: ClassVar[Literal["encoder", "gmm", "vq"]]
    """The name by which users choose the recipe, and which the model's file states."""
    search: ClassVar[SearchSettings]
    """How the model is searched by default. Each method's scores have their own scale."""

    init: Init = "segmental"
    """How the states start: by segmental k-means, all alike, or from a temporal decomposition."""
    states: int | None = None
    """The number of states in every word. Without it, a word's follows from its usual length."""
    seconds_a_state: float = 0.032
    """About three frames of cepstra, so that a quick take still has a frame for each state."""
    state_range: tuple[int, int] = (4, 28)
    """Fewer states would match any short sound, and more would make a long phrase costly."""
    skips: int = 0
    """How many states a path may jump over. With several frames to a state, none need be."""
    transition_floor: float = 1e-3
    """No transition becomes impossible because the few takes happened not to use it."""
    variance_floor: float = 0.25
    """As a share of the variance of all frames. It is high as a few takes show little variety."""
    silence_gaussians: int = 1
    """The size of the silence's first mixture. One Gaussian does for the pauses of one room."""
    segmental_passes: int = 3
    """The Viterbi passes that move the states' edges from those of the equal alignment."""
    flat_passes: int = 6
    """The Baum-Welch passes after a flat start, which has further to go."""

    copies: tuple[int, int] = (0, 0)
    """The altered copies of each take, for a word that has few takes and for one that has many."""
    many_takes: int = 10
    """From this many, a word's takes show enough variety of their own to need fewer copies."""
    takes_a_shard: int = 128
    """One take is too little work to pay for Python's share, so takes travel in groups."""
    pinned_bytes: int = 200_000_000
    """So much of the features stays in memory, so that a small corpus never touches the disk."""
    checkpoint_seconds: float = 5.0
    """Most vocabularies train in less, and so write no checkpoint."""

    @abstractmethod
    def stages(self, dataset: Dataset) -> list[Stage]:
        """Return the stages that lead from the initial model to the trained one."""

    def copies_for(self, takes: int) -> int:
        """Return how many altered copies to make of each take of a word that has so many."""
        for_few, for_many = self.copies
        return for_few if takes < self.many_takes else for_many

    def prepare(self, dataset: Dataset) -> tuple[Trainer, Model]:
        """Return the trainer for a dataset, and the initial model."""
        events = decompose_words(dataset, self.states) if self.init == "temporal" else {}
        sizes = {word: own.state_count for word, own in events.items()} or self._sizes(dataset)
        inventory, transitions = isolated_word_topology(sizes, self.skips, self.transition_floor)
        features = self.perturbed(stretched(dataset.features, inventory))
        trainer = Trainer(replace(dataset, features=features))

        emissions = self.untrained_emissions(trainer, sum(transitions.sizes))
        occupancy = np.zeros(emissions.statistics_shape[0], np.float32)
        acoustic = AcousticModel(dataset.front_end, transitions, emissions, occupancy)
        kind = ModelKind(self.method, "words", "isolated")
        model = Model(kind, acoustic, inventory, self.search, take_counts(dataset))
        if events:
            model = with_temporal_start(self.start_from_spans(trainer, model), events)
        return trainer, model

    def train_to_join(self, old: Model, dataset: Dataset) -> Model:
        """Train new words alone, so that their scores can be compared with an old model's."""
        return run_recipe(self, *self.prepare(dataset))

    def _sizes(self, dataset: Dataset) -> Mapping[str, int]:
        frames_a_state = self.seconds_a_state / dataset.front_end.frame_seconds
        least, most = self.state_range
        return {
            word: self.states or min(max(round(own.usual_length / frames_a_state), least), most)
            for word, own in dataset.words.items()
        }

    def perturbed(self, features: FeatureStore) -> FeatureStore:
        """Return the features to train on, which by default are those given."""
        return features

    def untrained_emissions(self, trainer: Trainer, states: int) -> Emissions:
        """Return the emissions of the initial model, which by default are flat Gaussians."""
        return trainer.flat_start(states, self.variance_floor)

    def start_from_spans(self, trainer: Trainer, model: Model) -> Model:
        """Make the first silence from all that lies outside the takes' speech spans.

        The states of each word are first estimated here too, from equal parts of those spans.
        """
        aligner = partial(equal_word_alignment, model.inventory)
        model = trainer.reestimate_aligned(model, aligner)
        if self.silence_gaussians == 1:
            return model
        sizes = gaussians_of(model).sizes.copy()
        sizes[SILENCE_STATE] = self.silence_gaussians
        reestimate = partial(trainer.reestimate_aligned, aligner=aligner, passes=2)
        return trainer.grow_mixtures(model, sizes, reestimate)

    def find_states(self, trainer: Trainer, model: Model) -> Model:
        """Find which frames belong to which state, by segmental k-means or from the flat start."""
        if self.init == "temporal":  # The decomposition has found them already.
            return model
        if self.init == "flat":
            return trainer.reestimate(model, self.flat_passes)
        model = self.start_from_spans(trainer, model)
        return trainer.reestimate(model, self.segmental_passes, em.VITERBI)


def take_counts(dataset: Dataset) -> dict[str, int]:
    """Return the number of takes of each word, leaving out the counter-examples."""
    return {word: own.takes for word, own in dataset.words.items() if not is_counter_example(word)}


def stretched(features: FeatureStore, inventory: Inventory) -> FeatureStore:
    """Repeat frames in each take that has fewer than its word has states, so that none is lost."""

    def stretch(shard: Shard, takes: ShardFeatures) -> ShardFeatures:
        assert shard.word is not None
        return takes.with_frames(takes.frames.stretched_to(len(inventory.units[shard.word].states)))

    return features.mapped(stretch)
