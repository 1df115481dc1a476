"""Context expansion: from word networks to graphs, with each phone in every context it can meet.

A node of the unit network becomes one null node for each pair of a phone that can end there and a
phone that can start there, so that cross-word triphones meet only the neighbours they are for.
Without trees all phones look alike as contexts, so there is one pair.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Integers, Ragged, distinct, members, offsets_of, positions
from kanosa.errors import require
from kanosa.hmm.building import GraphBuilder, UnitCrossings
from kanosa.hmm.graph import NONE, Graph
from kanosa.hmm.transitions import Transitions
from kanosa.language.network import WordNetwork
from kanosa.model.inventory import Inventory
from kanosa.model.tying import Context, Place
from kanosa.model.unit_network import SymbolTable, UnitArcs, UnitNetworks, spell_out

MOST_UNITS = 3_000_000
_TOO_LARGE = (
    f"with its phones in all their contexts, the network passes the limit of {MOST_UNITS:,} units; "
    "make it smaller, or use an n-gram"
)


class Layout(NamedTuple):
    """What each emitting node of compiled graphs stands for, indexed by its `origin`."""

    model: Integers
    """The HMM instance, whose number is the same for the nodes of one unit in one place."""
    unit: Integers
    """The unit's number in the inventory."""
    place: Integers
    """The unit's `Place` in its word."""
    position: Integers
    """The node's index among its unit's states."""


class Compiled(NamedTuple):
    """One graph for each network, with the meaning of the labels and nodes of them all."""

    graphs: list[Graph]
    symbols: SymbolTable
    layout: Layout


def compile_networks(
    networks: Sequence[WordNetwork], inventory: Inventory, transitions: Transitions
) -> Compiled:
    """Compile word networks to graphs of HMM states.

    Words are spelt out as a lexical tree of units, each unit is expanded in its contexts, the
    decision trees give its tied states, and its transition matrix gives the arcs among them.
    """
    spelt = spell_out(networks, inventory)
    arcs, pairs = spelt.arcs, _ContextPairs(spelt, inventory)
    builder = GraphBuilder(transitions, len(networks))
    first = builder.add_nodes(NONE, spelt.network_of.repeat(pairs.counts))[0]
    arc, left, right, source, target = pairs.crossings()
    source, target = source + first, target + first

    epsilon = arcs.unit[arc] == NONE
    weight, label = arcs.weight[arc], arcs.label[arc]
    builder.add_arcs(source[epsilon], target[epsilon], weight[epsilon], label[epsilon])
    graph, start = pairs.after_silence(spelt.starts)
    builder.add_arcs(graph, start + first)

    spoken = np.flatnonzero(~epsilon)
    arc, left, right = arc[spoken], left[spoken], right[spoken]
    unit, contexts = arcs.unit[arc], Context(left, right, arcs.place[arc])
    seen, case = distinct(unit, *contexts)
    states = inventory.states(unit[seen], Context(*(field[seen] for field in contexts)))
    kind = _kinds(states)[case] if inventory.tying else np.zeros_like(case)
    # Contexts share a model where they have the same states, and where any way in fits any way out.
    both_vary = (pairs.right.counts[arcs.target[arc]] > 1) & (unit != pairs.silence)
    through = pairs.transparent[arc]
    firsts, model = distinct(arc, kind, left * (both_vary | through), right * through)
    states = states.picked(case[firsts])
    crossings = UnitCrossings(model, source[spoken], target[spoken], weight[spoken], label[spoken])
    nodes = builder.add_models(inventory.matrices[unit[firsts]], states, crossings)

    index, final = pairs.before_silence(spelt.finals)
    by_model = np.arange(len(firsts)), unit[firsts], contexts.place[firsts]
    by_node = *(each.repeat(states.lengths) for each in by_model), positions(states.lengths)
    layout = Layout(*(np.pad(each.astype(np.int32), (nodes[0], 0)) for each in by_node))
    return Compiled(builder.build(final + first, spelt.final_weights[index]), spelt.symbols, layout)


def _kinds(sequences: Ragged) -> Integers:
    """Number the sequences so that equal ones have the same number."""
    kinds, last = np.zeros_like(sequences.lengths), sequences.offsets[1:] - 1
    for position in range(sequences.lengths.max()):
        values = sequences.values[np.minimum(sequences.offsets[:-1] + position, last)]
        kinds = distinct(kinds, values).groups
    return kinds


class _ContextSets:
    """The set of phones that can lie on one side of each node."""

    def __init__(self, table: Array, sources: Integers, targets: Integers) -> None:
        """Spread the (nodes, phones) `table` from each source to its target, until it is closed."""
        order = sources.argsort()
        first_arc = offsets_of(np.bincount(sources, minlength=len(table)))
        nodes: Integers
        nodes, phones = table.nonzero()
        while len(nodes):
            index, arc = members(first_arc, nodes)
            nodes, phones = targets[order[arc]], phones[index]
            new = np.flatnonzero(~table[nodes, phones])
            new = new[distinct(nodes[new], phones[new]).firsts]
            nodes, phones = nodes[new], phones[new]
            table[nodes, phones] = True
        self.counts = table.sum(axis=1)
        self.offsets, self.phones = offsets_of(self.counts), table.nonzero()[1]
        self.ranks = table.cumsum(axis=1, dtype=np.int16) - 1

    def at(self, nodes: Integers) -> tuple[Integers, Integers]:
        """Return each phone at each of the nodes: the index in `nodes`, and the phone."""
        index, member = members(self.offsets, nodes)
        return index, self.phones[member]


class _ContextPairs:
    """A numbering of each node's pairs of a left and a right phone."""

    def __init__(self, networks: UnitNetworks, inventory: Inventory) -> None:
        arcs = self._arcs = networks.arcs
        self.silence = inventory.tying.edge if inventory.tying else 0
        self.transparent = np.isin(
            arcs.unit, [NONE, *(inventory.tying.transparent if inventory.tying else ())]
        )
        self._head, self._tail = (
            self._context_shown(arcs, inventory, p) for p in (Place.FIRST, Place.LAST)
        )

        shape = len(networks.network_of), len(inventory.units) if inventory.tying else 1
        left, right, solid = np.zeros(shape, bool), np.zeros(shape, bool), ~self.transparent
        left[networks.starts, self.silence] = right[networks.finals, self.silence] = True
        left[arcs.target[solid], self._tail[solid]] = True
        right[arcs.source[solid], self._head[solid]] = True
        sources, targets = arcs.source[self.transparent], arcs.target[self.transparent]
        self.left, self.right = (
            _ContextSets(left, sources, targets),
            _ContextSets(right, targets, sources),
        )
        self.counts = self.left.counts * self.right.counts
        crossings = self.left.counts[arcs.source] @ self.right.counts[arcs.target]
        require(max(crossings, self.counts.sum()) <= MOST_UNITS, _TOO_LARGE)
        self._first = offsets_of(self.counts)

    def _context_shown(self, arcs: UnitArcs, inventory: Inventory, edge: Place) -> Integers:
        """Return the context that each arc is to its neighbour, on the side of that word edge."""
        tying = inventory.tying
        hidden = not tying or (not tying.cross_word and arcs.place & edge > 0)
        return np.where(hidden, self.silence, arcs.unit)

    def _number(self, nodes: Integers, left: Integers | int, right: Integers | int) -> Integers:
        rank = self.left.ranks[nodes, left] * self.right.counts[nodes]
        numbers: Integers = self._first[nodes] + rank + self.right.ranks[nodes, right]
        return numbers

    def crossings(self) -> tuple[Integers, Integers, Integers, Integers, Integers]:
        """Return each arc in each context, its left and right phones, and the pairs it joins."""
        arc, left = self.left.at(self._arcs.source)
        index, right = self.right.at(self._arcs.target[arc])
        arc, left = arc[index], left[index]
        through = self.transparent[arc]
        source = self._number(
            self._arcs.source[arc], left, np.where(through, right, self._head[arc])
        )
        target = self._number(
            self._arcs.target[arc], np.where(through, left, self._tail[arc]), right
        )
        return arc, left, right, source, target

    def after_silence(self, nodes: Integers) -> tuple[Integers, Integers]:
        index, right = self.right.at(nodes)
        return index, self._number(nodes[index], self.silence, right)

    def before_silence(self, nodes: Integers) -> tuple[Integers, Integers]:
        index, left = self.left.at(nodes)
        return index, self._number(nodes[index], left, self.silence)
