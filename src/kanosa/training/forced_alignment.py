"""The forced alignment of a dataset of sentences, kept in the cache as state segments."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from kanosa.arrays import Array, Integers, Ragged
from kanosa.emissions import Emissions
from kanosa.hmm.alignment import StateAlignment
from kanosa.hmm.em import Parameters
from kanosa.hmm.initial import AlignedFrames
from kanosa.model.compiling import Layout
from kanosa.model.container import Contents
from kanosa.model.inventory import LONG_PAUSE, SHORT_PAUSE, Inventory
from kanosa.model.model import Model
from kanosa.model.tying import Context
from kanosa.training.cache import unique_key
from kanosa.training.feature_store import FeatureStore, ShardFeatures
from kanosa.training.graphs import TrainingGraphs
from kanosa.training.shards import Shard
from kanosa.training.trainer import Trainer
from kanosa.training.word_priors import WordCounts, count_words


class StateSegments(NamedTuple):
    """The runs of frames in one state, of all the aligned sequences of a shard, end to end."""

    states: Integers
    durations: Integers
    units: Integers
    positions: Integers
    """Which of its unit's states each is."""
    left: Integers
    right: Integers
    place: Integers

    @property
    def contexts(self) -> Context:
        """The phones to the left and the right of each segment's, and its place in the word."""
        return Context(self.left, self.right, self.place)


class ForcedAlignment(NamedTuple):
    """One model's Viterbi alignment. A shard is aligned on its worker, when first asked for."""

    parameters: Parameters[Emissions]
    features: FeatureStore
    graphs: TrainingGraphs
    counts_words: bool
    """Whether `word_counts` will be asked for."""
    key: str

    @classmethod
    def by(cls, trainer: Trainer, model: Model, counts_words: bool = False) -> Self:
        """Prepare to align the trainer's dataset with a model."""
        features, graphs = trainer.features(model), trainer.graphs(model)
        return cls(model.acoustic.parameters, features, graphs, counts_words, unique_key())

    def aligned_frames(self, shard: Shard, features: ShardFeatures) -> AlignedFrames:
        """Act as an `Aligner`. The features need not be those that were aligned."""
        return AlignedFrames(self.aligned_only(shard, features.frames).values, self.states(shard))

    def is_aligned(self, shard: Shard) -> Array:
        """Tell for each sequence whether any path fits it."""
        return self._stored(shard).arrays["is_aligned"]

    def aligned_only(self, shard: Shard, frames: Ragged) -> Ragged:
        """Leave out the sequences that no path fits."""
        is_aligned = self.is_aligned(shard)
        return frames if is_aligned.all() else frames.picked(np.flatnonzero(is_aligned))

    def segments(self, shard: Shard) -> StateSegments:
        """Return the state segments of the aligned sequences."""
        return StateSegments(*self._stored(shard).arrays["segments"].astype(np.int64))

    def states(self, shard: Shard) -> Integers:
        """Return the state of each frame of the aligned sequences."""
        states, durations = self._stored(shard).arrays["segments"][:2].astype(np.int64)
        return np.repeat(states, durations)

    def word_counts(self, shard: Shard) -> WordCounts:
        """Return how the words were said in the utterances, leaving out their altered copies."""
        return WordCounts(**self._stored(shard).description)

    def _stored(self, shard: Shard) -> Contents:
        return self.features.cache.stored(f"{shard.key}-{self.key}", partial(self._align, shard))

    def _align(self, shard: Shard) -> Contents:
        compiled, inventory = self.graphs.of_sentences(shard), self.graphs.inventory
        paths = self.graphs.align(self.parameters, shard, self.features(shard).frames)
        is_aligned = np.array([path.log_likelihoods[0] > -np.inf for path in paths])
        segments = np.array(_segments(paths, compiled.layout, inventory), np.int32)
        counted = paths[: len(shard.utterances)] if self.counts_words else []
        counts = count_words(counted, compiled, inventory)
        return Contents(counts._asdict(), {"is_aligned": is_aligned, "segments": segments})


def _segments(
    paths: Sequence[StateAlignment], layout: Layout, inventory: Inventory
) -> StateSegments:
    # The graphs of different utterances share no origins, but a copy has its utterance's.
    sequences = np.arange(len(paths)).repeat([len(path.states) for path in paths])
    origins = np.concatenate([path.origins for path in paths])
    starts = np.flatnonzero(np.diff(origins, prepend=-1) | np.diff(sequences, prepend=-1))
    if not len(starts):
        return StateSegments(*[starts] * len(StateSegments._fields))
    states = np.concatenate([path.states for path in paths])[starts]
    durations = np.diff(starts, append=len(origins))
    models, units, places, positions = (field[origins[starts]] for field in layout)
    left, right = _neighbours(models, units, sequences[starts], inventory)
    return StateSegments(states, durations, units, positions, left, right, places)


def _neighbours(
    models: Integers, units: Integers, sequences: Integers, inventory: Inventory
) -> tuple[Integers, Integers]:
    """Return the phones to the left and the right of each segment's. A short pause is no phone."""
    silence, short_pause = inventory.numbers[LONG_PAUSE], inventory.numbers[SHORT_PAUSE]
    is_new_unit = (np.diff(models, prepend=-1) | np.diff(sequences, prepend=-1)) != 0
    begins_phone = is_new_unit & (units != short_pause)
    phones, phone_of_segment = units[begins_phone], begins_phone.cumsum() - 1
    is_joined = np.diff(sequences[begins_phone]) == 0
    left = np.append(silence, np.where(is_joined, phones[:-1], silence))[phone_of_segment]
    right = np.append(np.where(is_joined, phones[1:], silence), silence)[phone_of_segment]
    is_pause = np.isin(units, (silence, short_pause))
    left[is_pause] = right[is_pause] = silence
    return left, right
