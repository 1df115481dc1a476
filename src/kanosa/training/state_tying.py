"""State tying: from a forced alignment to a model of tied triphones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions import Accumulator, Gaussians
from kanosa.hmm.initial import AlignedFrames
from kanosa.model.inventory import LONG_PAUSE, SHORT_PAUSE, Inventory
from kanosa.model.model import Model
from kanosa.model.tying import Context, Place, Tying
from kanosa.training.cache import unique_key
from kanosa.training.decision_trees import (
    TreeLimits,
    TreeStatistics,
    clustered_questions,
    grow_trees,
)
from kanosa.training.feature_store import ShardFeatures
from kanosa.training.forced_alignment import ForcedAlignment
from kanosa.training.shards import Shard
from kanosa.training.topology import untied_units
from kanosa.training.trainer import Aligner, Trainer, gaussians_of


class _TriphoneStates(NamedTuple):
    """Numbers each state of each phone by its context too, along an alignment."""

    alignment: ForcedAlignment
    monophones: Inventory
    cross_word: bool

    @property
    def root_count(self) -> int:
        """The number of trees, which is that of the monophones' states."""
        return 1 + max(max(unit.states) for unit in self.monophones.units.values())

    @property
    def _shape(self) -> tuple[int, ...]:
        phones = len(self.monophones.units)
        return self.root_count, phones, phones, len(Place.__members__)

    def of(self, shard: Shard) -> tuple[Integers, Integers]:
        """Return the sorted numbers that occur in a shard, and each frame's index among them."""
        segments = self.alignment.segments(shard)
        left, right, places = segments.contexts
        if not self.cross_word:
            silence = self.monophones.numbers[LONG_PAUSE]
            left[places & Place.FIRST > 0] = right[places & Place.LAST > 0] = silence
        states = self.monophones.states(segments.units, segments.contexts)
        roots = states.values[states.offsets[:-1] + segments.positions]
        numbers = np.ravel_multi_index((roots, left, right, places), self._shape)
        seen, indices = np.unique(numbers, return_inverse=True)
        return seen, indices.repeat(segments.durations)

    def parts(self, numbers: Integers) -> tuple[Integers, Context]:
        """Return the monophone state and the context that each number stands for."""
        roots, *contexts = np.unravel_index(numbers, self._shape)
        return roots, Context(*contexts)


def tie_states(
    trainer: Trainer,
    model: Model,
    alignment: ForcedAlignment,
    limits: TreeLimits,
    questions: Sequence[Sequence[int]] | None,
    cross_word: bool,
) -> tuple[Model, Aligner]:
    """Grow decision trees for a model whose Gaussians are flat, and give it their leaves as states.

    The new states are flat too. The aligner that is returned gives the same paths in those states.
    Without `questions`, which are sets of phones, they are found by clustering.
    """
    sizes = {name: len(unit.states) for name, unit in model.inventory.units.items()}
    monophones, flat = Inventory(untied_units(sizes), {}), gaussians_of(model)
    triphones = _TriphoneStates(alignment, monophones, cross_word)
    statistics = _tree_statistics(trainer, model, triphones)

    questions = questions or clustered_questions(_phone_means(statistics, triphones, flat))
    nodes, asked = grow_trees(statistics, triphones.root_count, len(sizes), questions, limits)
    silence, short_pause = monophones.numbers[LONG_PAUSE], monophones.numbers[SHORT_PAUSE]
    tying = Tying(nodes, asked, cross_word, silence, (short_pause,))

    leaves = (len(nodes) + triphones.root_count) // 2
    tied = replace(
        model,
        inventory=Inventory(monophones.units, model.inventory.lexicon, tying),
        acoustic=replace(model.acoustic, emissions=_repeated(flat, leaves)),
    )
    return tied, partial(_in_tied_states, triphones, tying, unique_key())


def _tree_statistics(trainer: Trainer, model: Model, triphones: _TriphoneStates) -> TreeStatistics:
    features, flat = trainer.features(model), gaussians_of(model)
    seen = reduce(np.union1d, trainer.dataset.map(lambda shard: triphones.of(shard)[0]))

    def accumulate(shard: Shard) -> Accumulator:
        numbers, indices = triphones.of(shard)
        frames = triphones.alignment.aligned_only(shard, features(shard).frames).values
        own = AlignedFrames(frames, indices).statistics(_repeated(flat, max(len(numbers), 1)))
        return own.with_rows(seen.searchsorted(numbers[own.rows]))

    sums = trainer.dataset.accumulate(accumulate, (len(seen), flat.statistics_shape[1]))
    return TreeStatistics(*triphones.parts(seen), sums[:, : 1 + 2 * flat.dimension])


def _in_tied_states(
    triphones: _TriphoneStates, tying: Tying, key: str, shard: Shard, features: ShardFeatures
) -> AlignedFrames:
    def tied_states() -> Integers:
        numbers, indices = triphones.of(shard)
        return tying.states(*triphones.parts(numbers))[indices]

    alignment = triphones.alignment
    states = alignment.features.cache.kept((key, shard.key), tied_states)
    return AlignedFrames(alignment.aligned_only(shard, features.frames).values, states)


def _repeated(flat: Gaussians, states: int) -> Gaussians:
    return flat.selected(np.zeros(states, np.int64))


def _phone_means(statistics: TreeStatistics, triphones: _TriphoneStates, flat: Gaussians) -> Floats:
    """Return the (phones, 3, dimension) means of each phone's first, middle and last states."""
    sums = np.zeros((triphones.root_count, 1 + flat.dimension))
    np.add.at(sums, statistics.roots, statistics.sums[:, : 1 + flat.dimension])
    means = sums[:, 1:] / np.maximum(sums[:, :1], 1) / np.sqrt(flat.covariances[0])
    units = triphones.monophones.units.values()
    thirds = [[states[0], states[len(states) // 2], states[-1]] for states, _ in units]
    chosen: Floats = means[thirds]
    return chosen
