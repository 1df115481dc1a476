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
    source: Integers
    target: Integers
    weight: Floats
    label: Integers
    transition_id: Integers


class UnitCrossings(NamedTuple):
    """Ways through models, from one null node to another. Several may share a model."""

    model: Integers
    source: Integers
    target: Integers
    weight: Floats
    """Paid on going in: the same for all that share a model and a source."""
    label: Integers
    """Reported on coming out: the same for all that share a model and a target."""


class GraphBuilder:
    """Collects nodes and arcs in any order. Node g is graph g's start, and no arc may enter it."""

    def __init__(self, transitions: Transitions, graphs: int = 1) -> None:
        self._transitions, self._graphs = transitions, graphs
        self._states: Integers = np.full(graphs, NONE)
        self._owners: Integers = np.arange(graphs)
        self._arcs: list[Arcs] = []

    def add_nodes(self, states: ArrayLike, graphs: ArrayLike = 0) -> Integers:
        """A state of NONE makes a null node."""
        first, (states, graphs) = len(self._states), np.broadcast_arrays(states, graphs)
        self._states = np.append(self._states, states)
        self._owners = np.append(self._owners, graphs)
        return np.arange(first, len(self._states))

    def add_arcs(
        self,
        sources: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike = 0.0,
        labels: ArrayLike = NONE,
        transition_ids: ArrayLike = NONE,
    ) -> None:
        columns = np.broadcast_arrays(sources, targets, weights, labels, transition_ids)
        self._arcs.append(Arcs(*map(np.ravel, columns)))

    def add_models(self, matrices: Integers, states: Ragged, ways: UnitCrossings) -> Integers:
        """Lay one model for each matrix and sequence of states; return their nodes, end to end."""
        owners = np.empty(len(matrices), np.int64)
        owners[ways.model] = self._owners[ways.source]
        nodes = self.add_nodes(states.values, owners.repeat(states.lengths))
        before = len(self._states) - len(nodes) + states.offsets[:-1] - 1  # A matrix's row 0.
        matrix, row, column, transition_id = self._transitions.possible()
        enters, leaves = row == 0, column > np.take(self._transitions.sizes, matrix)

        def each_transition(kind: Integers, models: Integers) -> tuple[Integers, Integers]:
            offsets = offsets_of(np.bincount(matrix[kind], minlength=matrix[-1] + 1))
            index, member = members(offsets, matrices[models])
            return index, np.flatnonzero(kind)[member]

        def once_for_each(ends: Integers, kind: Integers) -> tuple[Integers, Integers]:
            firsts = distinct(ways.model, ends).firsts
            index, at = each_transition(kind, ways.model[firsts])
            return firsts[index], at

        model, at = each_transition(~enters & ~leaves, np.arange(len(matrices)))
        self.add_arcs(
            before[model] + row[at], before[model] + column[at], transition_ids=transition_id[at]
        )
        way, at = once_for_each(ways.source, enters & ~leaves)
        inside = before[ways.model[way]] + column[at]
        self.add_arcs(ways.source[way], inside, ways.weight[way], transition_ids=transition_id[at])
        way, at = once_for_each(ways.target, leaves & ~enters)
        inside = before[ways.model[way]] + row[at]
        self.add_arcs(inside, ways.target[way], 0.0, ways.label[way], transition_id[at])
        way, at = each_transition(enters & leaves, ways.model)
        self.add_arcs(
            ways.source[way], ways.target[way], ways.weight[way], ways.label[way], transition_id[at]
        )
        return nodes

    def build(self, finals: ArrayLike, weights: ArrayLike = 0.0) -> list[Graph]:
        """Paths may end at the nodes `finals`, with the log probabilities `weights`."""
        final = np.full(len(self._states), -np.inf)
        final[np.asarray(finals, np.int64)] = weights
        arcs = Arcs(*map(np.concatenate, zip(*self._arcs, strict=True)))
        arcs, needless = self._short_cut(arcs, final)

        null = self._states == NONE
        among_nulls = null[arcs.source] & null[arcs.target]
        ranks = _ranks(len(null), arcs.source[among_nulls], arcs.target[among_nulls])
        require(ranks.min() >= 0, "the network has a loop that can match nothing")
        kept = np.flatnonzero(~needless)
        places = np.where(null, len(null) + ranks, np.arange(len(null)))
        nodes = kept[np.argsort((self._owners * 2 * len(null) + places)[kept], kind="stable")]
        return self._split(nodes, arcs, final[nodes])

    def _short_cut(self, arcs: Arcs, final: Floats) -> tuple[Arcs, Integers]:
        """Lead round the null nodes that only join one model to the next, and mark those."""
        size, null = len(final), self._states == NONE
        ins, outs = (np.bincount(ends, minlength=size) for ends in (arcs.target, arcs.source))
        needless = null & (ins == 1) & (outs == 1) & (final == -np.inf)
        plain = arcs.label == NONE
        certain = self._transitions.weights[arcs.transition_id] == 0
        needless[arcs.target[~plain]] = False
        needless[arcs.source[~(plain & certain) | null[arcs.target]]] = False

        leaving, entering = needless[arcs.source], np.flatnonzero(needless[arcs.target])
        way_out = np.empty(size, np.int64)
        way_out[arcs.source[leaving]] = np.flatnonzero(leaving)
        onward = way_out[arcs.target[entering]]
        arcs.target[entering] = arcs.target[onward]
        arcs.weight[entering] += arcs.weight[onward]
        kept = np.flatnonzero(~leaving)
        return Arcs._make(field[kept] for field in arcs), needless

    def _split(self, nodes: Integers, arcs: Arcs, final: Floats) -> list[Graph]:
        """Number the `nodes` in their order, and cut all arrays up by graph."""
        numbers = np.empty(len(self._states), np.int64)
        numbers[nodes] = np.arange(len(nodes))
        sources, targets = numbers[arcs.source], numbers[arcs.target]
        order = np.argsort(sources * len(nodes) + targets, kind="stable")
        owners, first_arc = self._owners[nodes], offsets_of(np.bincount(sources, None, len(nodes)))
        first_node = offsets_of(np.bincount(owners))
        # Unsigned indices spare the kernels a test for negative ones at every step.
        target = (targets - first_node[owners[targets]])[order].astype(np.uint32)
        fixed, transition_id, label = (
            arcs.weight[order],
            arcs.transition_id[order],
            arcs.label[order].astype("i4"),
        )

        origin = nodes[self._states[nodes] != NONE]
        used = distinct(self._owners[origin], self._states[origin])
        first_emitter, first_state = (
            offsets_of(np.bincount(self._owners[each], minlength=self._graphs))
            for each in (origin, origin[used.firsts])
        )
        states = self._states[origin[used.firsts]]
        column = (used.groups - first_state[self._owners[origin]]).astype(np.uint32)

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
def _ranks(count: int, sources: Integers, targets: Integers) -> Integers:
    """Kahn's order, in which all arcs go forward and ties keep the arcs' order; NONE in a loop."""
    blockers, first_arc = np.zeros(count, np.int64), np.full(count, NONE)
    next_arc, ranks, queue = np.empty_like(sources), np.full(count, NONE), np.empty_like(blockers)
    for arc in range(len(sources) - 1, -1, -1):
        blockers[targets[arc]] += 1
        next_arc[arc], first_arc[sources[arc]] = first_arc[sources[arc]], arc
    queued = 0
    for node in range(count):
        if blockers[node] == 0:
            queue[queued], queued = node, queued + 1
    for rank in range(count):
        if rank < queued:
            ranks[queue[rank]], arc = rank, first_arc[queue[rank]]
            while arc != NONE:
                blockers[targets[arc]] -= 1
                if blockers[targets[arc]] == 0:
                    queue[queued], queued = targets[arc], queued + 1
                arc = next_arc[arc]
    return ranks
