"""Making graphs from whole arrays of nodes and arcs, and many graphs in one go."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kanosa.arrays import Floats, Integers, Ragged, distinct, members, offsets_of
from kanosa.errors import require
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.transitions import Transitions
from kanosa.jit import kernel


class Arcs(NamedTuple):
    """A table of arcs, whose columns mean what those of a `Graph` do."""

    source: Integers
    target: Integers
    weight: Floats
    label: Integers
    transition_id: Integers


class UnitCrossings(NamedTuple):
    """The ways through units' HMMs, each from one null node to another."""

    model: Integers
    """The HMM that each goes through. Several may share one."""
    source: Integers
    target: Integers
    weight: Floats
    """It is added on entry, and is the same for all that share a model and a source."""
    label: Integers
    """It is reported on exit, and is the same for all that share a model and a target."""


class GraphBuilder:
    """It collects the nodes and arcs of one or more graphs, in any order.

    Node g exists from the outset. It is graph g's start, and no arc may enter it.
    """

    def __init__(self, transitions: Transitions, graphs: int = 1) -> None:
        self._transitions, self._graphs = transitions, graphs
        self._states: Integers = np.full(graphs, NONE)
        self._graph_of_node: Integers = np.arange(graphs)
        self._arcs: list[Arcs] = []

    def add_nodes(self, states: ArrayLike, graphs: ArrayLike = 0) -> Integers:
        """Add a node for each state, or a null node for NONE, and return their numbers."""
        first, (states, graphs) = len(self._states), np.broadcast_arrays(states, graphs)
        self._states = np.append(self._states, states)
        self._graph_of_node = np.append(self._graph_of_node, graphs)
        return np.arange(first, len(self._states))

    def add_arcs(
        self,
        sources: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike = 0.0,
        labels: ArrayLike = NONE,
        transition_ids: ArrayLike = NONE,
    ) -> None:
        """Add arcs, whose fixed weights are log probabilities. The arguments broadcast."""
        columns = np.broadcast_arrays(sources, targets, weights, labels, transition_ids)
        self._arcs.append(Arcs(*map(np.ravel, columns)))

    def add_models(self, matrices: Integers, states: Ragged, crossings: UnitCrossings) -> Integers:
        """Add one HMM for each matrix and sequence of states; return their nodes, end to end."""
        graph_of = np.empty(len(matrices), np.int64)
        graph_of[crossings.model] = self._graph_of_node[crossings.source]
        nodes = self.add_nodes(states.values, graph_of.repeat(states.lengths))
        before = len(self._states) - len(nodes) + states.offsets[:-1] - 1  # A matrix's row 0.
        matrix, row, column, transition_id = self._transitions.possible()
        enters, leaves = row == 0, column > np.take(self._transitions.sizes, matrix)

        def each_transition(kind: Integers, models: Integers) -> tuple[Integers, Integers]:
            offsets = offsets_of(np.bincount(matrix[kind], minlength=matrix[-1] + 1))
            index, member = members(offsets, matrices[models])
            return index, np.flatnonzero(kind)[member]

        def once_for_each(ends: Integers, kind: Integers) -> tuple[Integers, Integers]:
            firsts = distinct(crossings.model, ends).firsts
            index, at = each_transition(kind, crossings.model[firsts])
            return firsts[index], at

        model, at = each_transition(~enters & ~leaves, np.arange(len(matrices)))
        self.add_arcs(
            before[model] + row[at], before[model] + column[at], transition_ids=transition_id[at]
        )
        crossing, at = once_for_each(crossings.source, enters & ~leaves)
        inside = before[crossings.model[crossing]] + column[at]
        self.add_arcs(
            crossings.source[crossing],
            inside,
            crossings.weight[crossing],
            transition_ids=transition_id[at],
        )
        crossing, at = once_for_each(crossings.target, leaves & ~enters)
        inside = before[crossings.model[crossing]] + row[at]
        self.add_arcs(
            inside, crossings.target[crossing], 0.0, crossings.label[crossing], transition_id[at]
        )
        crossing, at = each_transition(enters & leaves, crossings.model)
        self.add_arcs(
            crossings.source[crossing],
            crossings.target[crossing],
            crossings.weight[crossing],
            crossings.label[crossing],
            transition_id[at],
        )
        return nodes

    def build(self, finals: ArrayLike, weights: ArrayLike = 0.0) -> list[Graph]:
        """Return the graphs, whose paths may end at `finals` with log probabilities `weights`.

        Null nodes are sorted topologically, so a loop of epsilon arcs is refused.
        """
        final = np.full(len(self._states), -np.inf)
        final[np.asarray(finals, np.int64)] = weights
        arcs = Arcs(*map(np.concatenate, zip(*self._arcs, strict=True)))
        arcs, redundant = self._remove_epsilons(arcs, final)

        null = self._states == NONE
        among_nulls = null[arcs.source] & null[arcs.target]
        ranks = _topological_ranks(len(null), arcs.source[among_nulls], arcs.target[among_nulls])
        require(ranks.min() >= 0, "the network has a loop that can match nothing")
        kept = np.flatnonzero(~redundant)
        places = np.where(null, len(null) + ranks, np.arange(len(null)))
        nodes = kept[
            np.argsort((self._graph_of_node * 2 * len(null) + places)[kept], kind="stable")
        ]
        return self._split(nodes, arcs, final[nodes])

    def _remove_epsilons(self, arcs: Arcs, final: Floats) -> tuple[Arcs, Integers]:
        """Bypass the null nodes that only join one model to the next.

        Returns the remaining arcs, and a mask of the nodes that are now redundant.
        """
        size, null = len(final), self._states == NONE
        ins, outs = (np.bincount(ends, minlength=size) for ends in (arcs.target, arcs.source))
        redundant = null & (ins == 1) & (outs == 1) & (final == -np.inf)
        plain = arcs.label == NONE
        certain = self._transitions.weights[arcs.transition_id] == 0
        redundant[arcs.target[~plain]] = False
        redundant[arcs.source[~(plain & certain) | null[arcs.target]]] = False

        leaving, entering = redundant[arcs.source], np.flatnonzero(redundant[arcs.target])
        way_out = np.empty(size, np.int64)
        way_out[arcs.source[leaving]] = np.flatnonzero(leaving)
        onward = way_out[arcs.target[entering]]
        arcs.target[entering] = arcs.target[onward]
        arcs.weight[entering] += arcs.weight[onward]
        kept = np.flatnonzero(~leaving)
        return Arcs._make(field[kept] for field in arcs), redundant

    def _split(self, nodes: Integers, arcs: Arcs, final: Floats) -> list[Graph]:
        """Number the `nodes` in their order, and cut all arrays up by graph."""
        numbers = np.empty(len(self._states), np.int64)
        numbers[nodes] = np.arange(len(nodes))
        sources, targets = numbers[arcs.source], numbers[arcs.target]
        order = np.argsort(sources * len(nodes) + targets, kind="stable")
        graph_of, first_arc = (
            self._graph_of_node[nodes],
            offsets_of(np.bincount(sources, None, len(nodes))),
        )
        first_node = offsets_of(np.bincount(graph_of))
        # Unsigned indices spare the kernels a test for negative ones at every step.
        target = (targets - first_node[graph_of[targets]])[order].astype(np.uint32)
        fixed, transition_id, label = (
            arcs.weight[order],
            arcs.transition_id[order],
            arcs.label[order].astype("i4"),
        )

        origin = nodes[self._states[nodes] != NONE]
        used = distinct(self._graph_of_node[origin], self._states[origin])
        first_emitter, first_state = (
            offsets_of(np.bincount(self._graph_of_node[each], minlength=self._graphs))
            for each in (origin, origin[used.firsts])
        )
        states = self._states[origin[used.firsts]]
        column = (used.groups - first_state[self._graph_of_node[origin]]).astype(np.uint32)

        def graph(index: int) -> Graph:
            start, stop = first_node[index : index + 2].tolist()
            own_arcs = slice(first_arc[start], first_arc[stop])
            emitters = slice(*first_emitter[index : index + 2])
            return Graph(
                states=states[first_state[index] : first_state[index + 1]],
                column=column[emitters],
                origin=origin[emitters],
                first_arc=(first_arc[start : stop + 1] - own_arcs.start).astype(np.uint32),
                target=target[own_arcs],
                weight=fixed[own_arcs],
                fixed_weight=fixed[own_arcs],
                transition_id=transition_id[own_arcs],
                label=label[own_arcs],
                final=final[start:stop],
                dense=False,
            ).weighted_by(self._transitions)

        return list(map(graph, range(self._graphs)))


@kernel
def _topological_ranks(count: int, sources: Integers, targets: Integers) -> Integers:
    """Return each node's rank in an order in which all arcs go forward (Kahn, 1962).

    Ties keep the order of the arcs. A node in or after a loop gets NONE.
    """
    in_degree, first_arc = np.zeros(count, np.int64), np.full(count, NONE)
    next_arc, ranks, queue = np.empty_like(sources), np.full(count, NONE), np.empty_like(in_degree)
    for arc in range(len(sources) - 1, -1, -1):
        in_degree[targets[arc]] += 1
        next_arc[arc], first_arc[sources[arc]] = first_arc[sources[arc]], arc
    queued = 0
    for node in range(count):
        if in_degree[node] == 0:
            queue[queued], queued = node, queued + 1
    for rank in range(count):
        if rank < queued:
            ranks[queue[rank]], arc = rank, first_arc[queue[rank]]
            while arc != NONE:
                in_degree[targets[arc]] -= 1
                if in_degree[targets[arc]] == 0:
                    queue[queued], queued = targets[arc], queued + 1
                arc = next_arc[arc]
    return ranks
