"""From paths through transcripts to tied triphones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, distinct, offsets_of
from kanosa.emissions import Gaussians
from kanosa.hmm.em import Parameters
from kanosa.hmm.initial import statistics_of
from kanosa.model.inventory import LONG_PAUSE, SHORT_PAUSE, Inventory
from kanosa.model.model import Model
from kanosa.model.tying import Context, Place, Tying
from kanosa.training.course import Course, Traced
from kanosa.training.first_models import untied_units
from kanosa.training.trees import Evidence, Limits, found_questions, grow_trees

_LEAST_FRAMES_A_LEAF = 100
_LEAST_GAIN = 100.0


class Stays(NamedTuple):
    """Every stay of every traced utterance in a state, end to end."""

    units: Integers
    positions: Integers
    contexts: Context
    durations: Integers
    counts: list[int | None]
    """How many each utterance has."""

    @classmethod
    def of(cls, traced: Traced, inventory: Inventory, cross_word: bool) -> "Stays":
        traces = [trace for trace in traced.traces if trace]
        origins = np.concatenate([trace.origins for trace in traces])
        models, units, places, positions = (field[origins] for field in traced.layout)
        owners = np.arange(len(traces)).repeat([len(trace.origins) for trace in traces])

        silence = inventory.numbers[LONG_PAUSE]
        begins = (np.diff(models, prepend=-1) != 0) & (units != inventory.numbers[SHORT_PAUSE])
        phone, phones, joined = begins.cumsum() - 1, units[begins], np.diff(owners[begins]) == 0
        left = np.append(silence, np.where(joined, phones[:-1], silence))[phone]
        right = np.append(np.where(joined, phones[1:], silence), silence)[phone]
        if not cross_word:
            left[places & Place.FIRST > 0] = right[places & Place.LAST > 0] = silence
        pausing = np.isin(units, (silence, inventory.numbers[SHORT_PAUSE]))
        left[pausing] = right[pausing] = silence
        durations = np.concatenate([trace.durations for trace in traces])
        counts = [len(trace.origins) if trace else None for trace in traced.traces]
        return cls(units, positions, Context(left, right, places), durations, counts)

    def by_frame(self, values: Integers) -> list[Integers | None]:
        """For each utterance, each frame's value, given each stay's."""
        stops = offsets_of(self.durations)[np.cumsum([count or 0 for count in self.counts])]
        split = np.split(values.repeat(self.durations), stops[:-1])
        return [own if count else None for own, count in zip(split, self.counts, strict=True)]


def tied(
    model: Model,
    course: Course,
    stays: Stays,
    flat: Gaussians,
    leaves: int,
    questions: Sequence[Sequence[int]] | None,
    cross_word: bool,
) -> tuple[Model, Integers]:
    """A model whose states are all `flat`, and the state of each stay in it."""
    sizes = {name: len(unit.states) for name, unit in model.inventory.units.items()}
    untied = Inventory(untied_units(sizes), {})
    own = untied.states(stays.units, stays.contexts)
    roots = own.values[own.offsets[:-1] + stays.positions]
    firsts, kinds = distinct(roots, *stays.contexts)
    pieces = course.assigned(model.transform, stays.by_frame(kinds))
    sums = statistics_of(repeated(flat, len(firsts)), pieces, course.workers)
    contexts = Context(*(field[firsts] for field in stays.contexts))
    evidence = Evidence(roots[firsts], contexts, sums[:, : 1 + 2 * flat.dimension])

    root_count = 1 + max(max(unit.states) for unit in untied.units.values())
    questions = questions or found_questions(_phone_means(evidence, root_count, untied, flat))
    limits = Limits(leaves, _LEAST_FRAMES_A_LEAF, _LEAST_GAIN, flat.floor)
    nodes, asked = grow_trees(evidence, root_count, len(untied.units), questions, limits)
    tying = Tying(
        nodes, asked, cross_word, untied.numbers[LONG_PAUSE], (untied.numbers[SHORT_PAUSE],)
    )
    states = tying.states(evidence.roots, contexts)[kinds]
    emissions = repeated(flat, (len(tying.nodes) + root_count) // 2)
    inventory = Inventory(untied.units, model.inventory.lexicon, tying)
    parameters = Parameters(model.parameters.transitions, emissions)
    return replace(model, inventory=inventory, parameters=parameters), states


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
