"""A context-independent view of a triphone model: its states gathered by phone and position."""

from functools import cached_property

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Scorer
from kanosa.model.inventory import Inventory, Unit
from kanosa.model.tying import LEAF


class Monophones:
    """It scores like monophones: each position in each unit by the best of its tied states."""

    def __init__(self, inventory: Inventory, emissions: Scorer) -> None:
        self._inventory, self._emissions = inventory, emissions
        self._roots = sorted({root for unit in inventory.units.values() for root in unit.states})
        self.tied_states = Ragged.of([np.array(self._leaves(root)) for root in self._roots])

    def _leaves(self, node: int) -> list[int]:
        if not (tying := self._inventory.tying):
            return [node]
        leaves, waiting = [], [node]
        while waiting:
            field, state, *children = tying.nodes[waiting.pop()].tolist()
            leaves += [state] * (field == LEAF)
            waiting += children * (field != LEAF)
        return leaves

    @cached_property
    def units(self) -> dict[str, Unit]:
        """The units, with the monophone states that `log_scores` takes."""
        rank = {root: number for number, root in enumerate(self._roots)}
        return {
            name: Unit(tuple(rank[root] for root in roots), matrix)
            for name, (roots, matrix) in self._inventory.units.items()
        }

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """Return (frames, len(states)) scores, each the greatest of a tree's leaves."""
        tied = self.tied_states.picked(states)
        scores = self._emissions.log_scores(frames, tied.values)
        return np.maximum.reduceat(scores, tied.offsets[:-1], axis=1)

    @cached_property
    def of_units(self) -> list[Integers]:
        """For each unit, by number, all the model's states that it has in any context."""
        return [
            self.tied_states.picked(np.array(unit.states)).values for unit in self.units.values()
        ]
