"""A back-off language model as an automaton, which the search composes with a graph as it goes.

An n-gram's weights depend on the words passed so far, so a graph that held them would be huge.
"""

from typing import Any, NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.hmm.graph import NONE
from kanosa.jit import inlined


class BackoffAutomaton(NamedTuple):
    """A deterministic weighted automaton whose states are n-gram histories.

    A symbol w for which history h has no arc backs off (Katz, 1987) to a shorter history h':

        log P(w | h) = backoff_weight[h] + log P(w | h')

    History 0 is the empty one. It has every symbol, and its arc k is for symbol k.
    """

    start: int
    """The history with which every path begins."""
    first_arc: Integers
    """History h's arcs are `first_arc[h]:first_arc[h + 1]`, sorted by symbol."""
    symbol: Integers
    weight: Floats
    target: Integers
    """The history after each arc."""
    backoff_weight: Floats
    backoff_target: Integers
    """The history to which each history backs off, which always has a lower number."""
    final_symbol: int
    """The symbol with which every path ends, such as </s>, or NONE."""
    symbol_of: Integers
    """The symbol of each of a graph's labels, or NONE if it leaves the history as it is."""
    look_ahead: Floats
    """The language model look-ahead of each label, which the graph has charged in advance.

    The search takes it back when it adds the true weight.
    """

    @classmethod
    def without_history(cls, labels: int) -> BackoffAutomaton:
        """Return an automaton of one history, which none of so many labels changes."""
        none, zero = np.full(labels, NONE, np.int32), np.zeros(1, np.int32)
        weights = np.zeros(1, np.float32)
        return cls(
            0, zero.repeat(2), zero, weights, zero, weights, zero, NONE, none, np.zeros(labels)
        )

    @classmethod
    def of_last_symbol(cls, symbol_of: Integers) -> BackoffAutomaton:
        """Return an automaton with no weights, whose history is the latest symbol.

        It keeps paths apart that differ in their last word, so that a lattice has them all.
        """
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
    """Return a symbol's weight after a history, backing off as needed, and the new history."""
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
