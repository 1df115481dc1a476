"""Weights that depend on the labels passed so far, as an n-gram's do, and so fit in no graph."""

from typing import Any, NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.hmm.graph import NONE
from kanosa.jit import inlined


class BackoffAutomaton(NamedTuple):
    """A back-off automaton over symbols. History 0 is the empty one: its arc k is for symbol k."""

    start: int
    first_arc: Integers
    """History h's arcs are `first_arc[h]:first_arc[h + 1]`, sorted by symbol."""
    symbol: Integers
    weight: Floats
    target: Integers
    backoff_weight: Floats
    backoff_target: Integers
    """Where to look for a symbol that has no arc: always a lower history."""
    final_symbol: int
    """Every path ends with it, unless it is NONE."""
    symbol_of: Integers
    """For each label of a graph, its symbol, or NONE if it leaves the history as it is."""
    look_ahead: Floats
    """For each label, the weight that the graph has given it in advance."""

    @classmethod
    def without_history(cls, labels: int) -> "BackoffAutomaton":
        """One history, which no label changes."""
        none, zero = np.full(labels, NONE, np.int32), np.zeros(1, np.int32)
        weights = np.zeros(1, np.float32)
        return cls(
            0, zero.repeat(2), zero, weights, zero, weights, zero, NONE, none, np.zeros(labels)
        )

    @classmethod
    def of_last_symbol(cls, symbol_of: Integers) -> "BackoffAutomaton":
        """No weights, and a history for each symbol."""
        count = int(symbol_of.max()) + 1
        symbols, weights = np.arange(count, dtype=np.int32), np.zeros(count + 1, np.float32)
        return cls.without_history(len(symbol_of))._replace(
            first_arc=np.int32(count) * (np.arange(count + 2) > 0),
            symbol=symbols,
            weight=weights[1:],
            target=symbols + 1,
            backoff_weight=weights,
            backoff_target=np.zeros(count + 1, np.int32),
            symbol_of=symbol_of.astype(np.int32),
        )


@inlined
def follow(automaton: BackoffAutomaton, history: Any, symbol: Any) -> tuple[float, Any]:
    """A symbol's weight, and the history after it."""
    weight = 0.0
    while history:
        arc, stop = automaton.first_arc[history], automaton.first_arc[history + 1]
        span = stop - arc
        while span > 1:
            half = span >> 1
            arc += half if automaton.symbol[arc + half] <= symbol else 0
            span -= half
        if arc < stop and automaton.symbol[arc] == symbol:
            return weight + automaton.weight[arc], automaton.target[arc]
        weight += automaton.backoff_weight[history]
        history = automaton.backoff_target[history]
    return weight + automaton.weight[symbol], automaton.target[symbol]
