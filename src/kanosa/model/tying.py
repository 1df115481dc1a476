"""State tying by phonetic decision trees (Young, Odell and Woodland, 1994).

The trees give a triphone's states in any context, whether training saw it or not.
"""

from dataclasses import dataclass
from enum import IntFlag
from operator import index
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Integers
from kanosa.errors import require

LEAF = -1


class Place(IntFlag):
    """The position of a unit in its word. ALONE is both FIRST and LAST."""

    INSIDE = 0
    FIRST = 1
    LAST = 2
    ALONE = 3


class Context(NamedTuple):
    """What a tree may ask about. Neighbours are given by their units' numbers."""

    left: Integers
    right: Integers
    place: Integers


@dataclass(frozen=True, eq=False)
class Tying:
    """The decision trees of all units, as one table of nodes."""

    nodes: Integers
    """A row is (context field, question, node if yes, node if no), or (LEAF, state, 0, 0)."""
    questions: Array
    """A (questions, values) table of the values of a field for which the answer is yes."""
    cross_word: bool
    """Whether contexts cross words. If not, the neighbour beyond a word is always `edge`."""
    edge: int
    """The unit that is the neighbour at an utterance's ends. It is the same in any context."""
    transparent: tuple[int, ...]
    """Units, such as a short pause, across which phones are still each other's context."""

    def check(self, units: int, states: int) -> None:
        """Refuse trees that have a loop, or that point beyond so many units and states."""
        field, question, *children = self.nodes.T
        leaf, number = field == LEAF, np.arange(len(field))
        require(
            self.nodes.dtype.kind == "i"
            and self.questions.dtype == bool
            and all(unit in range(units) for unit in map(index, (self.edge, *self.transparent)))
            and self.questions.shape[1] >= max(units, len(Place) * 2)
            and ((field >= LEAF) & (field < len(Context._fields)) & (question >= 0)).all()
            and (question < np.where(leaf, states, len(self.questions))).all()
            and all(
                (leaf | ((child > number) & (child < len(number)))).all() for child in children
            ),
            "the trees do not fit the units and states",
        )

    def states(self, roots: Integers, contexts: Context) -> Integers:
        """Return the tied state at which each context arrives from its root."""
        at, values = roots.copy(), np.column_stack(contexts)
        going = np.arange(len(at))
        while len(going := going[self.nodes[at[going], 0] != LEAF]):
            field, question, yes, no = self.nodes[at[going]].T
            at[going] = np.where(self.questions[question, values[going, field]], yes, no)
        states: Integers = self.nodes[at, 1]
        return states
