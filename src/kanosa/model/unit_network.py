"""Word networks spelt out as units: a lexical tree, or prefix tree, with unigram look-ahead.

Words that leave a node share their first units, and words that enter one share their last.
"""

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
"""The word or tag that each label stands for."""


class UnitArcs(NamedTuple):
    """A table of arcs, each of which goes through one unit, at a `Place` in its word."""

    source: Integers
    target: Integers
    weight: Floats
    label: Integers
    unit: Integers
    """It is NONE on an epsilon arc, which takes no time."""
    place: Integers


class UnitNetworks(NamedTuple):
    """Several networks, with their nodes numbered as one."""

    arcs: UnitArcs
    network_of: Integers
    """The network that each node belongs to."""
    starts: Integers
    finals: Integers
    final_weights: Floats
    symbols: SymbolTable


def spell_out(networks: Sequence[WordNetwork], inventory: Inventory) -> UnitNetworks:
    """Replace each word's arc by the units of its pronunciations, weighted by their priors."""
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

    tree = _LexicalTree(np.arange(len(networks)).repeat(sizes))
    epsilon = np.bincount(arc, minlength=len(label)) == 0
    tree.add(source[epsilon], target[epsilon], weight[epsilon], label[epsilon])
    tree.add_words(source[arc], target[arc], totals, label[arc], spellings.picked(variant))
    arcs = UnitArcs(*map(np.concatenate, zip(*tree.arcs, strict=True)))
    return UnitNetworks(arcs, tree.network_of, starts, finals, final_weights, symbols)


class _LexicalTree:
    def __init__(self, network_of: Integers) -> None:
        self.network_of = network_of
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
        self.network_of = np.append(self.network_of, self.network_of[nodes])
        return np.arange(len(self.network_of) - len(nodes), len(self.network_of))

    def add_words(
        self, at: Integers, target: Integers, remaining: Floats, label: Integers, spellings: Ragged
    ) -> None:
        """Add pronunciations from the nodes `at` to `target`, with these `remaining` weights.

        Weights are pushed towards the root as look-ahead: each branch is charged the weight of its
        likeliest word, so that pruning can act before a word is known.
        """
        lengths, first = spellings.lengths, spellings.offsets[:-1]
        for depth in range(lengths.max() - 1):
            going = np.flatnonzero(lengths > depth + 1)
            unit = spellings.values[first[going] + depth]
            firsts, branch = distinct(at[going], unit)
            best = np.full(len(firsts), -np.inf)
            np.maximum.at(best, branch, remaining[going])
            parents = at[going[firsts]]
            nodes = self._nodes_beside(parents)
            self.add(
                parents, nodes, best, NONE, unit[firsts], Place.INSIDE if depth else Place.FIRST
            )
            at[going], remaining[going] = nodes[branch], remaining[going] - best[branch]

        # A last unit fans out for every sound that may follow: too much to repeat for each word.
        unit = spellings.values[first + lengths - 1]
        place = np.where(lengths == 1, Place.ALONE, Place.LAST)
        firsts, ending = distinct(target, unit, place)
        is_shared = np.bincount(ending, label != label[firsts][ending]) > 0
        own, shared = ~is_shared[ending], firsts[is_shared]
        self.add(at[own], target[own], remaining[own], label[own], unit[own], place[own])
        nodes = self._nodes_beside(target[shared])
        self.add(
            at[~own], nodes[is_shared.cumsum()[ending[~own]] - 1], remaining[~own], label[~own]
        )
        self.add(nodes, target[shared], 0.0, WORD_END, unit[shared], place[shared])
