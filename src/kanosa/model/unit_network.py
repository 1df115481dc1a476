"""Word networks spelt out as units, with words sharing their beginnings and their last units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged, distinct, members, offsets_of
from kanosa.hmm.graph import NONE
from kanosa.language.network import Tag, WordNetwork
from kanosa.model.inventory import Inventory
from kanosa.model.tying import Place

WORD_END = 0
"""A word's label lies at its end, unless it shares its last unit. Then this label follows there."""

SymbolTable = Sequence[str | Tag | None]
"""What each label stands for."""


class UnitArcs(NamedTuple):
    source: Integers
    target: Integers
    weight: Floats
    label: Integers
    unit: Integers
    """NONE for an arc that takes no time."""
    place: Integers


class UnitNetworks(NamedTuple):
    """Several networks, with their nodes numbered as one."""

    arcs: UnitArcs
    owners: Integers
    """For each node, its network."""
    starts: Integers
    finals: Integers
    final_weights: Floats
    symbols: SymbolTable


def spell_out(networks: Sequence[WordNetwork], inventory: Inventory) -> UnitNetworks:
    rows = [arc for network in networks for arc in network.arcs]
    sources, targets, words, weights = zip(*rows, strict=True)
    symbols = list(dict.fromkeys([None, *words]))
    numbers = {symbol: number for number, symbol in enumerate(symbols)} | {None: NONE}
    label, weight = np.array([numbers[word] for word in words]), np.array(weights, float)
    source, target = np.array(sources), np.array(targets)

    counts = np.array([len(network.arcs) for network in networks])
    sizes = np.maximum.reduceat(np.maximum(source, target), offsets_of(counts)[:-1]) + 1
    starts = offsets_of(sizes)[:-1]
    source, target = source + starts.repeat(counts), target + starts.repeat(counts)
    ends = [
        (s + n, w) for s, own in zip(starts, networks, strict=True) for n, w in own.finals.items()
    ]
    finals, final_weights = map(np.array, zip(*ends, strict=True))

    variants = [inventory.lexicon[symbol] if isinstance(symbol, str) else () for symbol in symbols]
    listed = [variant for own in variants for variant in own]
    units = [inventory.numbers[name] for variant in listed for name in variant.units]
    spellings = Ragged(np.array(units), offsets_of([len(variant.units) for variant in listed]))
    arc, variant = members(offsets_of(list(map(len, variants))), np.maximum(label, 0))
    totals = weight[arc] + np.array([variant.log_probability for variant in listed])[variant]

    tree = _Tree(np.arange(len(networks)).repeat(sizes))
    silent = np.bincount(arc, minlength=len(label)) == 0
    tree.add(source[silent], target[silent], weight[silent], label[silent])
    tree.add_words(source[arc], target[arc], totals, label[arc], spellings.picked(variant))
    arcs = UnitArcs(*map(np.concatenate, zip(*tree.arcs, strict=True)))
    return UnitNetworks(arcs, tree.owners, starts, finals, final_weights, symbols)


class _Tree:
    def __init__(self, owners: Integers) -> None:
        self.owners = owners
        self.arcs: list[Sequence[Integers | Floats]] = []

    def add(
        self,
        source: Integers,
        target: Integers,
        weight: Floats | float,
        label: Integers | int,
        unit: Integers | int = NONE,
        place: Integers | int = Place.INSIDE,
    ) -> None:
        self.arcs.append(np.broadcast_arrays(source, target, weight, label, unit, place))

    def _nodes_beside(self, nodes: Integers) -> Integers:
        self.owners = np.append(self.owners, self.owners[nodes])
        return np.arange(len(self.owners) - len(nodes), len(self.owners))

    def add_words(
        self, at: Integers, target: Integers, owed: Floats, label: Integers, spellings: Ragged
    ) -> None:
        """A branch costs at once what its best word would, so that a beam can drop it early."""
        lengths, first = spellings.lengths, spellings.offsets[:-1]
        for depth in range(lengths.max() - 1):
            going = np.flatnonzero(lengths > depth + 1)
            unit = spellings.values[first[going] + depth]
            firsts, branch = distinct(at[going], unit)
            best = np.full(len(firsts), -np.inf)
            np.maximum.at(best, branch, owed[going])
            parents = at[going[firsts]]
            nodes = self._nodes_beside(parents)
            self.add(
                parents, nodes, best, NONE, unit[firsts], Place.INSIDE if depth else Place.FIRST
            )
            at[going], owed[going] = nodes[branch], owed[going] - best[branch]

        # A last unit fans out for every sound that may follow: too much to repeat for each word.
        unit = spellings.values[first + lengths - 1]
        place = np.where(lengths == 1, Place.ALONE, Place.LAST)
        firsts, ending = distinct(target, unit, place)
        is_shared = np.bincount(ending, label != label[firsts][ending]) > 0
        own, shared = ~is_shared[ending], firsts[is_shared]
        self.add(at[own], target[own], owed[own], label[own], unit[own], place[own])
        nodes = self._nodes_beside(target[shared])
        self.add(at[~own], nodes[is_shared.cumsum()[ending[~own]] - 1], owed[~own], label[~own])
        self.add(nodes, target[shared], 0.0, WORD_END, unit[shared], place[shared])
