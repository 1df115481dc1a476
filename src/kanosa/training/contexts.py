"""From paths through transcripts to tied triphones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.emissions import Accumulator, Gaussians, Posteriors
from kanosa.model.inventory import LONG_PAUSE, SHORT_PAUSE, Inventory
from kanosa.model.model import Model
from kanosa.model.tying import Context, Place, Tying
from kanosa.training.cache import new_token
from kanosa.training.course import Course, Labels, frames_of, labelled
from kanosa.training.first_models import untied_units
from kanosa.training.shards import Shard
from kanosa.training.stays import Traced
from kanosa.training.trees import Evidence, Limits, found_questions, grow_trees

_LEAST_FRAMES_A_LEAF = 100
_LEAST_GAIN = 100.0


class _InContext(NamedTuple):
    """Numbers each state of each phone by its context too."""

    traced: Traced
    untied: Inventory
    cross_word: bool

    @property
    def shape(self) -> tuple[int, ...]:
        units = len(self.untied.units)
        return sum(len(unit.states) for unit in self.untied.units.values()), units, units, 4

    def of(self, shard: Shard) -> tuple[Integers, Integers]:
        """For each stay: its number, and its duration."""
        stays = self.traced.stays(shard)
        left, right, places = stays.contexts
        if not self.cross_word:
            silence = self.untied.numbers[LONG_PAUSE]
            left[places & Place.FIRST > 0] = right[places & Place.LAST > 0] = silence
        own = self.untied.states(stays.units, stays.contexts)
        roots = own.values[own.offsets[:-1] + stays.positions]
        return np.asarray(
            np.ravel_multi_index((roots, left, right, places), self.shape)
        ), stays.durations

    def parts(self, numbers: Integers) -> tuple[Integers, Context]:
        roots, *contexts = np.unravel_index(numbers, self.shape)
        return roots, Context(*contexts)


class _Retied(NamedTuple):
    """The same paths, in the states of new trees."""

    old: _InContext
    tying: Tying
    token: str

    def of(self, shard: Shard) -> tuple[Array, Integers]:
        numbers, durations = self.old.of(shard)
        kinds, kind = np.unique(numbers, return_inverse=True)
        states = self.tying.states(*self.old.parts(kinds))
        return self.old.traced.fitting(shard), states[kind].repeat(durations)


def _evidence(
    course: Course, stays: _InContext, transform: Floats | None, flat: Gaussians
) -> Evidence:
    seen = reduce(np.union1d, course.each(lambda shard: np.unique(stays.of(shard)[0])))

    def collect(shard: Shard) -> Accumulator:
        numbers, durations = stays.of(shard)
        kinds, kind = np.unique(numbers, return_inverse=True)
        frames = labelled(frames_of(shard, transform), stays.traced.fitting(shard)).values
        posteriors = Posteriors.from_alignment(kind.repeat(durations))
        own = repeated(flat, max(len(kinds), 1)).accumulate(frames, posteriors)
        return Accumulator(seen.searchsorted(kinds[own.rows]), own.sums)

    sums = course.summed(collect, (len(seen), flat.statistics_shape[1]))
    return Evidence(*stays.parts(seen), sums[:, : 1 + 2 * flat.dimension])


def tied(
    model: Model,
    course: Course,
    traced: Traced,
    flat: Gaussians,
    leaves: int,
    questions: Sequence[Sequence[int]] | None,
    cross_word: bool,
) -> tuple[Model, Labels]:
    """A model whose states are all `flat`, and the paths in those states."""
    sizes = {name: len(unit.states) for name, unit in model.inventory.units.items()}
    untied = Inventory(untied_units(sizes), {})
    evidence = _evidence(
        course, stays := _InContext(traced, untied, cross_word), model.acoustic.transform, flat
    )

    root_count = 1 + max(max(unit.states) for unit in untied.units.values())
    questions = questions or found_questions(_phone_means(evidence, root_count, untied, flat))
    limits = Limits(leaves, _LEAST_FRAMES_A_LEAF, _LEAST_GAIN, flat.floor)
    nodes, asked = grow_trees(evidence, root_count, len(untied.units), questions, limits)
    tying = Tying(
        nodes, asked, cross_word, untied.numbers[LONG_PAUSE], (untied.numbers[SHORT_PAUSE],)
    )
    emissions = repeated(flat, (len(tying.nodes) + root_count) // 2)
    inventory = Inventory(untied.units, model.inventory.lexicon, tying)
    return replace(
        model, inventory=inventory, acoustic=replace(model.acoustic, emissions=emissions)
    ), _Retied(stays, tying, new_token())


def repeated(flat: Gaussians, states: int) -> Gaussians:
    means, variances = (each[:1].repeat(states, axis=0) for each in (flat.means, flat.covariances))
    return Gaussians(means, variances, floor=flat.floor)


def _phone_means(evidence: Evidence, roots: int, untied: Inventory, flat: Gaussians) -> Floats:
    sums = np.zeros((roots, 1 + flat.dimension))
    np.add.at(sums, evidence.roots, evidence.sums[:, : 1 + flat.dimension])
    means = sums[:, 1:] / np.maximum(sums[:, :1], 1) / np.sqrt(flat.covariances[0])
    thirds = [
        [states[0], states[len(states) // 2], states[-1]] for states, _ in untied.units.values()
    ]
    chosen: Floats = means[thirds]
    return chosen
