"""The flat arrays of nodes and arcs to which every task compiles."""

from collections.abc import Sequence
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, offsets_of
from kanosa.errors import KanosaError
from kanosa.hmm.transitions import Transitions

NONE = -1
"""In place of a label, a cell or a state."""

_LEAST_DENSE_WEIGHT = np.log(1e-100)


class Graph(NamedTuple):
    """Emitting nodes come first. Null nodes follow, from the start, and arcs among them go forward.

    A path takes one frame on entering an emitting node, and none on entering a null node.
    """

    states: Integers
    """The distinct emission states in use: column k of a score matrix belongs to `states[k]`."""
    column: Integers
    """For each emitting node, its column in a score matrix."""
    first_arc: Integers
    """Node n's arcs are `first_arc[n]:first_arc[n + 1]`, sorted by target."""
    target: Integers
    weight: Floats
    """An arc's log probability: its `fixed_weight` plus that of its `cell`."""
    fixed_weight: Floats
    cell: Integers
    """The trainable transition that an arc stands for, or NONE."""
    label: Integers
    """What the search reports when a path takes an arc, or NONE."""
    final: Floats
    """For each node, the log probability of ending there."""
    dense: bool
    """The start leads straight to emitting nodes, and their arcs form a full matrix."""

    def weighted_by(self, transitions: Transitions) -> "Graph":
        weight = self.fixed_weight + transitions.weights[self.cell]
        return self._replace(weight=weight, dense=self._is_dense(weight))

    def _is_dense(self, weight: Floats) -> bool:
        size = len(self.column)
        if self.first_arc[size] != size * size:
            return False
        entries = self.target[size * size : self.first_arc[size + 1]].tolist()
        return bool(
            (self.target[: size * size].reshape(size, size) == np.arange(size)).all()
            and weight[: size * size].min() > _LEAST_DENSE_WEIGHT
            and len(set(entries) & set(range(size))) == len(entries)
        )


class GraphBuilder:
    """Collects nodes and arcs in any order. Node 0 is the start, and no arc may enter it."""

    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions
        self._states = [NONE]
        self._arcs: list[tuple[int, int, float, int, int]] = []
        self._cells_of = cache(self._possible_cells)

    def add_node(self, state: int = NONE) -> int:
        self._states.append(state)
        return len(self._states) - 1

    def add_arc(self, source: int, target: int, weight: float = 0.0, label: int = NONE) -> None:
        self._arcs.append((source, target, weight, NONE, label))

    def add_model(
        self,
        matrix: int,
        states: Sequence[int],
        between: tuple[int, int],
        weight: float = 0.0,
        label: int = NONE,
    ) -> list[int]:
        """Lay a model between two null nodes, with `weight` going in and `label` coming out."""
        nodes = [between[0], *map(self.add_node, states), between[1]]
        last = len(nodes) - 1
        self._arcs += [
            (nodes[i], nodes[j], weight if i == 0 else 0.0, cell, label if j == last else NONE)
            for i, j, cell in self._cells_of(matrix)
        ]
        return nodes[1:-1]

    def _possible_cells(self, matrix: int) -> list[tuple[int, int, int]]:
        first, stop = self._transitions.first_cells[matrix : matrix + 2].tolist()
        width = self._transitions.sizes[matrix] + 2
        possible = np.flatnonzero(self._transitions.probabilities[first:stop]).tolist()
        return [(*divmod(cell, width), first + cell) for cell in possible]

    def build(self, finals: dict[int, float]) -> Graph:
        """`finals` maps the nodes where a path may end to the log probability of doing so."""
        node_states = np.array(self._states)
        emitting = np.flatnonzero(node_states != NONE)
        renumbered = np.argsort([*emitting.tolist(), *self._null_nodes_in_order()])
        sources, targets, weights, cells, labels = map(np.array, zip(*self._arcs, strict=True))
        sources, targets = renumbered[sources], renumbered[targets]
        order = np.lexsort((targets, sources))

        final = np.full(len(node_states), -np.inf)
        final[renumbered[list(finals)]] = list(finals.values())
        states, column = np.unique(node_states[emitting], return_inverse=True)
        # Unsigned indices spare the kernels a test for negative ones at every step.
        return Graph(
            states=states,
            column=column.astype(np.uint32),
            first_arc=offsets_of(np.bincount(sources, minlength=len(final))).astype(np.uint32),
            target=targets[order].astype(np.uint32),
            weight=weights[order],
            fixed_weight=weights[order],
            cell=cells[order],
            label=labels[order].astype(np.int32),
            final=final,
            dense=False,
        ).weighted_by(self._transitions)

    def _null_nodes_in_order(self) -> list[int]:
        nulls = [node for node, state in enumerate(self._states) if state == NONE]
        earlier = {node: [0] if node else [] for node in nulls}
        for source, target, *_ in self._arcs:
            if source in earlier and target in earlier:
                earlier[target].append(source)
        try:
            return list(TopologicalSorter(earlier).static_order())
        except CycleError as error:
            raise KanosaError("the network has a loop that can match nothing") from error
