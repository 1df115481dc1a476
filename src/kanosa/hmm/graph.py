"""The flat arrays of nodes and arcs to which every task compiles."""

from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.hmm.transitions import Transitions

NONE = -1
"""It stands for no label, no transition id or no state."""

GROUP_BITS = 4
"""Algorithms note which groups of 16 nodes are active, and skip the others' null nodes."""

_LEAST_DENSE_WEIGHT = np.log(1e-100)


class Graph(NamedTuple):
    """An HMM as a weighted graph, with its arcs in compressed sparse rows.

    A path takes one frame on entering an emitting node, and none on entering a null node: an arc
    into one is an epsilon arc. Emitting nodes come first. Null nodes follow, beginning with the
    start, and arcs among them go forward.
    """

    states: Integers
    """The distinct emission states in use: column k of a score matrix belongs to `states[k]`."""
    column: Integers
    """For each emitting node, its column in a score matrix."""
    origin: Integers
    """For each emitting node, the number that its builder gave it."""
    first_arc: Integers
    """Node n's arcs are `first_arc[n]:first_arc[n + 1]`, sorted by target."""
    target: Integers
    weight: Floats
    """Each arc's log probability: its `fixed_weight` plus that of its `transition_id`."""
    fixed_weight: Floats
    """The part of each arc's weight that training leaves alone, such as a grammar's."""
    transition_id: Integers
    """The trainable transition that an arc stands for, or NONE."""
    label: Integers
    """What the search reports when a path takes an arc, or NONE."""
    final: Floats
    """For each node, the log probability of ending there."""
    dense: bool
    """Whether the start leads straight to emitting nodes, whose arcs form a full matrix."""

    def weighted_by(self, transitions: Transitions) -> Graph:
        """Return the same graph with other transition probabilities."""
        weight = self.fixed_weight + transitions.weights[self.transition_id]
        return self._replace(weight=weight, dense=self._is_dense(weight))

    def _is_dense(self, weight: Floats) -> bool:
        size = len(self.column)
        if not size or self.first_arc[size] != size * size:
            return False
        entries = self.target[size * size : self.first_arc[size + 1]].tolist()
        return bool(
            (self.target[: size * size].reshape(size, size) == np.arange(size)).all()
            and weight[: size * size].min() > _LEAST_DENSE_WEIGHT
            and len(set(entries) & set(range(size))) == len(entries)
        )
