"""The search's inner loop: passing tokens along arcs, frame by frame.

A *token* is the best path so far into a node. Before it stands there, it is an *offer* in a *cell*.
Without histories, a node's cell has its number. With them, a node has a token for each history,
and cells form a hash table.
"""

from typing import Any, NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.hmm.graph import GROUP_BITS, NONE, Graph
from kanosa.hmm.histories import Histories, follow
from kanosa.hmm.pruning import Pruning, cutoff
from kanosa.hmm.trail import JOIN, add_step
from kanosa.jit import borrowing_kernel, inlined

FRAME, WAITING, LIVE, STEPS, CELLS_LEFT, JOINS_LEFT = range(6)

_HISTORY_STRIDE, _PROBE_STRIDE = 0x9E3779B1, 0x61C9  # Odd, so that they visit every cell.


class Tokens(NamedTuple):
    # By cell: the best offer made to it, the label of its arc, and its latest step.
    offer: Floats
    offer_label: Integers
    offer_step: Integers
    waiting: Integers
    """The cells of emitting nodes that hold an offer, and wait for the next frame."""
    stirred: Array
    """For each group of nodes, whether any may hold an offer."""
    # The tokens that stand after the latest frame, as a list.
    node: Integers
    score: Floats
    step: Integers
    counts: Integers

    @classmethod
    def empty(cls, nodes: int, cells: int) -> "Tokens":
        return cls(
            offer=np.empty(cells),
            offer_label=np.zeros(cells, np.int32),
            offer_step=np.zeros(cells, np.int32),
            waiting=np.empty(cells + 1, np.uint32),
            stirred=np.ones((nodes >> GROUP_BITS) + 1, np.bool_),
            node=np.empty(cells, np.uint32),
            score=np.empty(cells),
            step=np.empty(cells, np.int32),
            counts=np.array([NONE, 0, 0, 0, 0, 0]),
        )


class Table(NamedTuple):
    """What a search needs besides, to tell histories apart and to remember paths that lost."""

    histories: Histories
    lattice_beam: float
    key: Integers
    """By cell: the history in the upper 32 bits, and the node in the lower."""
    first_cell: Integers
    next_cell: Integers
    """With `first_cell`, by node: a linked list of each null node's cells."""
    cell: Integers
    history: Integers
    """With `cell`, by token."""

    @classmethod
    def empty(cls, histories: Histories, lattice_beam: float, nodes: int, cells: int) -> "Table":
        key, first_cell = np.zeros(cells, np.int64), np.full(nodes, NONE, np.int32)
        by_cell = (np.empty(cells, np.int32) for _ in range(3))
        return cls(histories, float(lattice_beam), key, first_cell, *by_cell)


@borrowing_kernel
def advance(
    graph: Graph,
    tokens: Tokens,
    table: Table | None,
    trail: Array,
    scores: Floats,
    pruning: Pruning,
) -> int:
    """Take frames until they, or the room in the trail, run out; return how many were taken."""
    counts, cells = tokens.counts, len(tokens.offer)
    for row in range(-1 if counts[FRAME] == NONE else 0, len(scores)):
        if row >= 0 and counts[STEPS] + 2 * cells > len(trail):
            return row
        counts[CELLS_LEFT], counts[JOINS_LEFT] = cells // 2, cells // 4
        if row < 0:
            _start(graph, tokens, table)
            best = bar = -np.inf
        else:
            best = _take_frame(graph, tokens, table, trail, scores[row])
            bar = cutoff(tokens.score[: counts[LIVE]], best, pruning)
        if table is None:
            _pass_on(graph, tokens, trail, bar)
        else:
            # However tight the cap, the best token must be able to pay for an arc.
            least_offer = min(bar, best - pruning.beam / 2)
            _pass_on_with_histories(graph, tokens, table, trail, bar, least_offer)
    return len(scores)


@inlined
def _start(graph: Graph, tokens: Tokens, table: Table | None) -> None:
    counts, start = tokens.counts, len(graph.column)
    for index in range(len(tokens.offer)):
        tokens.offer[index] = -np.inf
    counts[FRAME] = counts[WAITING] = counts[LIVE] = counts[STEPS] = 0
    cell = np.uintp(start)
    if table is not None:
        cell = _claim(graph, tokens, table, np.uint32(start), table.histories.start)
    tokens.offer[cell], tokens.offer_label[cell], tokens.offer_step[cell] = 0.0, NONE, NONE
    tokens.stirred[start >> GROUP_BITS] = True


@inlined
def _take_frame(
    graph: Graph, tokens: Tokens, table: Table | None, trail: Array, scores: Floats
) -> float:
    """Turn the waiting offers into the live tokens, and return the best of their scores."""
    counts, best = tokens.counts, -np.inf
    frame, steps = counts[FRAME], counts[STEPS]
    for slot in range(counts[WAITING]):
        node = cell = tokens.waiting[slot]
        if table is not None:
            node, table.history[slot] = np.uint32(table.key[cell]), table.key[cell] >> 32
        steps = _accept(tokens, trail, cell, node, slot, frame, steps)
        score = tokens.offer[cell] + scores[graph.column[node]]
        tokens.score[slot], tokens.offer[cell], best = score, -np.inf, max(best, score)
    counts[FRAME], counts[LIVE], counts[STEPS] = frame + 1, counts[WAITING], steps
    counts[WAITING] = 0
    return best


@inlined
def _accept(
    tokens: Tokens, trail: Array, cell: int, node: int, slot: int, frame: int, steps: int
) -> int:
    """Make a cell's offer the token in `slot`, and return the new length of the trail."""
    label, step = tokens.offer_label[cell], tokens.offer_step[cell]
    if label != NONE:
        add_step(trail, steps, label, step, frame, tokens.offer[cell])
        step, steps = steps, steps + 1
    at = np.uintp(slot)
    tokens.node[at], tokens.score[at], tokens.step[at] = node, tokens.offer[cell], step
    return steps


@inlined
def null_nodes(graph: Graph, group: int) -> range:
    first, stop = max(group << GROUP_BITS, len(graph.column)), (group + 1) << GROUP_BITS
    return range(np.uintp(first), np.uintp(min(stop, len(graph.final))))


@inlined
def _pass_on(graph: Graph, tokens: Tokens, trail: Array, bar: float) -> None:
    """Null nodes go in order, so that each comes to life only when all its offers are in."""
    counts = tokens.counts
    frame, waiting, live, steps = counts[FRAME], 0, counts[LIVE], counts[STEPS]
    if graph.dense and live:
        waiting = _spread_dense(graph, tokens, bar)
    else:
        for slot in range(live):
            if tokens.score[slot] > bar:
                waiting = _spread(graph, tokens, slot, waiting)
    for group in range(len(graph.column) >> GROUP_BITS, len(tokens.stirred)):
        if tokens.stirred[group]:
            for node in null_nodes(graph, group):
                if tokens.offer[node] > -np.inf:
                    steps = _accept(tokens, trail, node, node, live, frame, steps)
                    tokens.offer[node] = -np.inf
                    waiting, live = _spread(graph, tokens, live, waiting), live + 1
            tokens.stirred[group] = False
    counts[WAITING], counts[LIVE], counts[STEPS] = waiting, live, steps


@inlined
def _spread(graph: Graph, tokens: Tokens, slot: int, waiting: int) -> int:
    """Offer a token along its node's arcs, and return the new number of waiting nodes."""
    at = np.uintp(slot)
    node, score, step = tokens.node[at], tokens.score[at], tokens.step[at]
    for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
        target, candidate = graph.target[arc], score + graph.weight[arc]
        # To spare a branch, the target is listed either way, but counted only if it is new.
        tokens.waiting[np.uintp(waiting)], held = target, tokens.offer[target]
        tokens.stirred[np.uintp(target >> GROUP_BITS)] = True
        waiting += (held == -np.inf) & (candidate > held) & (target < len(graph.column))
        _offer(tokens, target, candidate, graph.label[arc], step)
    return waiting


@inlined
def _offer(tokens: Tokens, cell: int, score: float, label: int, step: int) -> None:
    """Which offer wins is too random to predict, so a mask picks the winner, and no branch."""
    held = tokens.offer[cell]
    held_label = tokens.offer_label[cell]
    held_step = tokens.offer_step[cell]
    better = -np.int32(score > held)
    tokens.offer[cell] = max(held, score)
    tokens.offer_label[cell] = held_label ^ ((held_label ^ label) & better)
    tokens.offer_step[cell] = held_step ^ ((held_step ^ step) & better)


@inlined
def _spread_dense(graph: Graph, tokens: Tokens, bar: float) -> int:
    """Offer every token to every node, in a loop that vectorises."""
    size = len(graph.column)
    offer, winner = tokens.offer, tokens.offer_step  # First the winning slot, and then its step.
    for node in range(size):
        tokens.waiting[node], winner[node] = node, 0
    for slot in range(tokens.counts[LIVE]):
        score, weights = tokens.score[slot], graph.weight[tokens.node[slot] * size :]
        for node in range(size if score > bar else 0):
            candidate, held, holder = score + weights[node], offer[node], winner[node]
            offer[node], winner[node] = max(candidate, held), slot if candidate > held else holder
    for node in range(size):
        at = np.uintp(winner[node])
        tokens.offer_label[node] = graph.label[np.uintp(tokens.node[at] * size + node)]
        tokens.offer_step[node] = tokens.step[at]
    return size


@inlined
def _pass_on_with_histories(
    graph: Graph, tokens: Tokens, table: Table, trail: Array, bar: float, least_offer: float
) -> None:
    counts = tokens.counts
    emitters = live = counts[LIVE]
    for slot in range(emitters):
        if tokens.score[slot] > bar:
            _spread_with_history(graph, tokens, table, trail, slot, least_offer)
    for group in range(len(graph.column) >> GROUP_BITS, len(tokens.stirred)):
        if tokens.stirred[group]:
            for node in null_nodes(graph, group):
                cell, table.first_cell[node] = table.first_cell[node], NONE
                while cell != NONE:
                    steps = _accept(tokens, trail, cell, node, live, counts[FRAME], counts[STEPS])
                    table.cell[live], table.history[live] = cell, table.key[cell] >> 32
                    counts[STEPS] = steps
                    _spread_with_history(graph, tokens, table, trail, live, least_offer)
                    cell, live = table.next_cell[cell], live + 1
            tokens.stirred[group] = False
    for slot in range(emitters, live):  # Only now: a gap would hide the cells probed beyond it.
        tokens.offer[table.cell[slot]] = -np.inf
    counts[LIVE] = live


@inlined
def _spread_with_history(
    graph: Graph, tokens: Tokens, table: Table, trail: Array, slot: int, least_offer: float
) -> None:
    at, histories = np.uintp(slot), table.histories
    node, score, step = tokens.node[at], tokens.score[at], tokens.step[at]
    for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
        target, candidate = graph.target[arc], score + graph.weight[arc]
        label, history = graph.label[arc], np.int64(table.history[at])
        if label != NONE and histories.symbol_of[label] != NONE:
            weight, history = follow(histories, history, histories.symbol_of[label])
            candidate += weight - histories.paid[label]
        if candidate <= least_offer or tokens.counts[CELLS_LEFT] <= 0:
            continue
        cell = _claim(graph, tokens, table, target, history)
        if target >= len(graph.column) and abs(candidate - tokens.offer[cell]) < table.lattice_beam:
            _join(tokens, trail, cell, candidate, label, step)
        else:
            _offer(tokens, cell, candidate, label, step)


@inlined
def _claim(graph: Graph, tokens: Tokens, table: Table, node: Any, history: Any) -> Any:
    """The cell for a node and a history. If it was empty, it is listed, and must get an offer."""
    key, mask = history << 32 | node, len(tokens.offer) - 1
    cell = np.uintp((node + history * _HISTORY_STRIDE) & mask)
    while (tokens.offer[cell] > -np.inf) & (table.key[cell] != key):
        cell = np.uintp((np.int64(cell) + _PROBE_STRIDE) & mask)
    counts, empty = tokens.counts, tokens.offer[cell] == -np.inf
    table.key[cell] = key
    counts[CELLS_LEFT] -= empty
    if node < len(graph.column):
        tokens.waiting[np.uintp(counts[WAITING])] = cell
        counts[WAITING] += empty
    elif empty:
        table.next_cell[cell], table.first_cell[node] = table.first_cell[node], cell
        tokens.stirred[node >> GROUP_BITS] = True
    return cell


@inlined
def _join(tokens: Tokens, trail: Array, cell: int, score: float, label: int, step: int) -> None:
    """Let the better of two offers have the cell, and remember the other."""
    counts = tokens.counts
    ahead = score, label, step
    behind = tokens.offer[cell], tokens.offer_label[cell], tokens.offer_step[cell]
    if ahead[0] <= behind[0]:
        ahead, behind = behind, ahead
    tokens.offer[cell], tokens.offer_label[cell], tokens.offer_step[cell] = ahead
    if counts[JOINS_LEFT] and (ahead[1] != behind[1] or ahead[2] != behind[2]):
        winner, loser = _noted(trail, counts, ahead), _noted(trail, counts, behind)
        add_step(trail, counts[STEPS], JOIN, winner, counts[FRAME], ahead[0] - behind[0])
        trail[counts[STEPS]]["rival"] = loser
        tokens.offer_label[cell], tokens.offer_step[cell] = NONE, counts[STEPS]
        counts[STEPS] += 1
        counts[JOINS_LEFT] -= 1


@inlined
def _noted(trail: Array, counts: Integers, offer: tuple[float, int, int]) -> int:
    """An offer's latest step, counting the arc that it came by."""
    score, label, step = offer
    if label == NONE:
        return step
    add_step(trail, counts[STEPS], label, step, counts[FRAME], score)
    counts[STEPS] += 1
    return int(counts[STEPS] - 1)
