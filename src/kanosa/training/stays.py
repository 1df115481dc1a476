"""The best path through each transcript, as *stays* in states."""

from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.decoding.tracing import Trace, trace
from kanosa.emissions import Emissions
from kanosa.hmm.em import Parameters
from kanosa.model.compiling import Layout
from kanosa.model.container import Contents
from kanosa.model.inventory import LONG_PAUSE, SHORT_PAUSE, Inventory
from kanosa.model.model import Model
from kanosa.model.tying import Context
from kanosa.training.cache import new_token, stored
from kanosa.training.course import BEAM, Course, Graphs, frames_of
from kanosa.training.shards import Shard
from kanosa.training.word_habits import habits_in


class Stays(NamedTuple):
    """Every stay of every traced utterance of a shard, end to end."""

    states: Integers
    durations: Integers
    units: Integers
    positions: Integers
    left: Integers
    right: Integers
    place: Integers

    @property
    def contexts(self) -> Context:
        return Context(self.left, self.right, self.place)


class Traced(NamedTuple):
    """As `Labels`, it gives each frame the state of the best path."""

    parameters: Parameters[Emissions]
    transform: Floats | None
    graphs: Graphs
    notes_habits: bool
    token: str

    @classmethod
    def by(cls, model: Model, course: Course, notes_habits: bool = False) -> "Traced":
        return cls(
            model.acoustic.parameters,
            model.acoustic.transform,
            course.graphs(model),
            notes_habits,
            new_token(),
        )

    def of(self, shard: Shard) -> tuple[Array, Integers]:
        stays = self.stays(shard)
        return self.fitting(shard), stays.states.repeat(stays.durations)

    def fitting(self, shard: Shard) -> Array:
        """Which utterances have a path."""
        return self.found(shard).arrays["fitting"]

    def stays(self, shard: Shard) -> Stays:
        return Stays(*self.found(shard).arrays["stays"].astype(np.int64))

    def found(self, shard: Shard) -> Contents:
        return stored(f"{shard.key}-{self.token}", lambda: self._traced(shard))

    def _traced(self, shard: Shard) -> Contents:
        (graphs, symbols, layout), inventory = self.graphs.of(shard), self.graphs.inventory
        traces = [
            trace(
                graph.weighted_by(self.parameters.transitions), self.parameters.emissions, own, BEAM
            )
            for graph, own in zip(graphs, frames_of(shard, self.transform), strict=True)
        ]
        paths = list(filter(None, traces))
        stays = _stays(paths, layout, inventory) if paths else np.empty((len(Stays._fields), 0))
        arrays = {"fitting": np.array(list(map(bool, traces))), "stays": np.array(stays, np.int32)}
        return Contents(
            habits_in(paths if self.notes_habits else [], layout, symbols, inventory), arrays
        )


def _stays(traces: list[Trace], layout: Layout, inventory: Inventory) -> Stays:
    origins = np.concatenate([path.origins for path in traces])
    models, units, places, positions = (field[origins] for field in layout)
    owners = np.arange(len(traces)).repeat([len(path.origins) for path in traces])

    silence = inventory.numbers[LONG_PAUSE]
    begins = (np.diff(models, prepend=-1) != 0) & (units != inventory.numbers[SHORT_PAUSE])
    phone, phones, joined = begins.cumsum() - 1, units[begins], np.diff(owners[begins]) == 0
    left = np.append(silence, np.where(joined, phones[:-1], silence))[phone]
    right = np.append(np.where(joined, phones[1:], silence), silence)[phone]
    pausing = np.isin(units, (silence, inventory.numbers[SHORT_PAUSE]))
    left[pausing] = right[pausing] = silence
    states = np.concatenate([path.states for path in traces])
    durations = np.concatenate([path.durations for path in traces])
    return Stays(states, durations, units, positions, left, right, places)
