"""The search's inner loop: passing tokens along arcs, frame by frame.

A *token* is the best path so far into a node. Before it stands there, it is an *candidate* in a *bucket*.
Without automaton, a node's bucket has its number. With them, a node has a token for each history,
and buckets form a hash table.
"""

from typing import Any, NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.hmm.backoff import BackoffAutomaton, follow
from kanosa.hmm.backpointers import JOIN, add_backpointer
from kanosa.hmm.graph import GROUP_BITS, NONE, Graph
from kanosa.hmm.pruning import Pruning, cutoff
from kanosa.jit import borrowing_kernel, inlined

FRAME, WAITING, LIVE, STEPS, BUCKETS_LEFT, JOINS_LEFT = range(6)

_HISTORY_STRIDE, _PROBE_STRIDE = 0x9E3779B1, 0x61C9  # Odd, so that they visit every bucket.


class Tokens(NamedTuple):
    # By bucket: the best candidate made to it, the label of its arc, and its latest step.
    candidate: Floats
    candidate_label: Integers
    candidate_pointer: Integers
    waiting: Integers
    """The buckets of emitting nodes that hold an candidate, and wait for the next frame."""
    active_groups: Array
    """For each group of nodes, whether any may hold an candidate."""
    # The tokens that stand after the latest frame, as a list.
    node: Integers
    score: Floats
    step: Integers
    counts: Integers

    @classmethod
    def empty(cls, nodes: int, buckets: int) -> "Tokens":
        return cls(
            candidate=np.empty(buckets),
            candidate_label=np.zeros(buckets, np.int32),
            candidate_pointer=np.zeros(buckets, np.int32),
            waiting=np.empty(buckets + 1, np.uint32),
            active_groups=np.ones((nodes >> GROUP_BITS) + 1, np.bool_),
            node=np.empty(buckets, np.uint32),
            score=np.empty(buckets),
            step=np.empty(buckets, np.int32),
            counts=np.array([NONE, 0, 0, 0, 0, 0]),
        )


class Table(NamedTuple):
    """What a search needs besides, to tell automaton apart and to remember paths that lost."""

    automaton: BackoffAutomaton
    lattice_beam: float
    key: Integers
    """By bucket: the history in the upper 32 bits, and the node in the lower."""
    first_bucket: Integers
    next_bucket: Integers
    """With `first_bucket`, by node: a linked list of each null node's buckets."""
    bucket: Integers
    history: Integers
    """With `bucket`, by token."""

    @classmethod
    def empty(
        cls, automaton: BackoffAutomaton, lattice_beam: float, nodes: int, buckets: int
    ) -> "Table":
        key, first_bucket = np.zeros(buckets, np.int64), np.full(nodes, NONE, np.int32)
        by_cell = (np.empty(buckets, np.int32) for _ in range(3))
        return cls(automaton, float(lattice_beam), key, first_bucket, *by_cell)


@borrowing_kernel
def advance(
    graph: Graph,
    tokens: Tokens,
    table: Table | None,
    backpointers: Array,
    scores: Floats,
    pruning: Pruning,
) -> int:
    """Take frames until they, or the room in the backpointers, run out; return how many were taken."""
    counts, buckets = tokens.counts, len(tokens.candidate)
    for row in range(-1 if counts[FRAME] == NONE else 0, len(scores)):
        if row >= 0 and counts[STEPS] + 2 * buckets > len(backpointers):
            return row
        counts[BUCKETS_LEFT], counts[JOINS_LEFT] = buckets // 2, buckets // 4
        if row < 0:
            _start(graph, tokens, table)
            best = bar = -np.inf
        else:
            best = _take_frame(graph, tokens, table, backpointers, scores[row])
            bar = cutoff(tokens.score[: counts[LIVE]], best, pruning)
        if table is None:
            _pass_on(graph, tokens, backpointers, bar)
        else:
            # However tight the cap, the best token must be able to pay for an arc.
            least_candidate = min(bar, best - pruning.beam / 2)
            _pass_on_with_automaton(graph, tokens, table, backpointers, bar, least_candidate)
    return len(scores)


@inlined
def _start(graph: Graph, tokens: Tokens, table: Table | None) -> None:
    counts, start = tokens.counts, len(graph.column)
    for index in range(len(tokens.candidate)):
        tokens.candidate[index] = -np.inf
    counts[FRAME] = counts[WAITING] = counts[LIVE] = counts[STEPS] = 0
    bucket = np.uintp(start)
    if table is not None:
        bucket = _claim(graph, tokens, table, np.uint32(start), table.automaton.start)
    tokens.candidate[bucket], tokens.candidate_label[bucket], tokens.candidate_pointer[bucket] = (
        0.0,
        NONE,
        NONE,
    )
    tokens.active_groups[start >> GROUP_BITS] = True


@inlined
def _take_frame(
    graph: Graph, tokens: Tokens, table: Table | None, backpointers: Array, scores: Floats
) -> float:
    """Turn the waiting offers into the live tokens, and return the best of their scores."""
    counts, best = tokens.counts, -np.inf
    frame, steps = counts[FRAME], counts[STEPS]
    for slot in range(counts[WAITING]):
        node = bucket = tokens.waiting[slot]
        if table is not None:
            node, table.history[slot] = np.uint32(table.key[bucket]), table.key[bucket] >> 32
        steps = _accept(tokens, backpointers, bucket, node, slot, frame, steps)
        score = tokens.candidate[bucket] + scores[graph.column[node]]
        tokens.score[slot], tokens.candidate[bucket], best = score, -np.inf, max(best, score)
    counts[FRAME], counts[LIVE], counts[STEPS] = frame + 1, counts[WAITING], steps
    counts[WAITING] = 0
    return best


@inlined
def _accept(
    tokens: Tokens, backpointers: Array, bucket: int, node: int, slot: int, frame: int, steps: int
) -> int:
    """Make a bucket's candidate the token in `slot`, and return the new length of the backpointers."""
    label, step = tokens.candidate_label[bucket], tokens.candidate_pointer[bucket]
    if label != NONE:
        add_backpointer(backpointers, steps, label, step, frame, tokens.candidate[bucket])
        step, steps = steps, steps + 1
    at = np.uintp(slot)
    tokens.node[at], tokens.score[at], tokens.step[at] = node, tokens.candidate[bucket], step
    return steps


@inlined
def null_nodes(graph: Graph, group: int) -> range:
    first, stop = max(group << GROUP_BITS, len(graph.column)), (group + 1) << GROUP_BITS
    return range(np.uintp(first), np.uintp(min(stop, len(graph.final))))


@inlined
def _pass_on(graph: Graph, tokens: Tokens, backpointers: Array, bar: float) -> None:
    """Null nodes go in order, so that each comes to life only when all its offers are in."""
    counts = tokens.counts
    frame, waiting, live, steps = counts[FRAME], 0, counts[LIVE], counts[STEPS]
    if graph.dense and live:
        waiting = _spread_dense(graph, tokens, bar)
    else:
        for slot in range(live):
            if tokens.score[slot] > bar:
                waiting = _spread(graph, tokens, slot, waiting)
    for group in range(len(graph.column) >> GROUP_BITS, len(tokens.active_groups)):
        if tokens.active_groups[group]:
            for node in null_nodes(graph, group):
                if tokens.candidate[node] > -np.inf:
                    steps = _accept(tokens, backpointers, node, node, live, frame, steps)
                    tokens.candidate[node] = -np.inf
                    waiting, live = _spread(graph, tokens, live, waiting), live + 1
            tokens.active_groups[group] = False
    counts[WAITING], counts[LIVE], counts[STEPS] = waiting, live, steps


@inlined
def _spread(graph: Graph, tokens: Tokens, slot: int, waiting: int) -> int:
    """Offer a token along its node's arcs, and return the new number of waiting nodes."""
    at = np.uintp(slot)
    node, score, step = tokens.node[at], tokens.score[at], tokens.step[at]
    for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
        target, arriving = graph.target[arc], score + graph.weight[arc]
        # To spare a branch, the target is listed either way, but counted only if it is new.
        tokens.waiting[np.uintp(waiting)], held = target, tokens.candidate[target]
        tokens.active_groups[np.uintp(target >> GROUP_BITS)] = True
        waiting += (held == -np.inf) & (arriving > held) & (target < len(graph.column))
        _propose(tokens, target, arriving, graph.label[arc], step)
    return waiting


@inlined
def _propose(tokens: Tokens, bucket: int, score: float, label: int, step: int) -> None:
    """Which candidate wins is too random to predict, so a mask picks the winner, and no branch."""
    held = tokens.candidate[bucket]
    held_label = tokens.candidate_label[bucket]
    held_step = tokens.candidate_pointer[bucket]
    better = -np.int32(score > held)
    tokens.candidate[bucket] = max(held, score)
    tokens.candidate_label[bucket] = held_label ^ ((held_label ^ label) & better)
    tokens.candidate_pointer[bucket] = held_step ^ ((held_step ^ step) & better)


@inlined
def _spread_dense(graph: Graph, tokens: Tokens, bar: float) -> int:
    """Offer every token to every node, in a loop that vectorises."""
    size = len(graph.column)
    candidate, winner = (
        tokens.candidate,
        tokens.candidate_pointer,
    )  # First the winning slot, and then its step.
    for node in range(size):
        tokens.waiting[node], winner[node] = node, 0
    for slot in range(tokens.counts[LIVE]):
        score, weights = tokens.score[slot], graph.weight[tokens.node[slot] * size :]
        for node in range(size if score > bar else 0):
            arriving, held, holder = score + weights[node], candidate[node], winner[node]
            candidate[node], winner[node] = max(arriving, held), slot if arriving > held else holder
    for node in range(size):
        at = np.uintp(winner[node])
        tokens.candidate_label[node] = graph.label[np.uintp(tokens.node[at] * size + node)]
        tokens.candidate_pointer[node] = tokens.step[at]
    return size


@inlined
def _pass_on_with_automaton(
    graph: Graph,
    tokens: Tokens,
    table: Table,
    backpointers: Array,
    bar: float,
    least_candidate: float,
) -> None:
    counts = tokens.counts
    emitters = live = counts[LIVE]
    for slot in range(emitters):
        if tokens.score[slot] > bar:
            _spread_with_history(graph, tokens, table, backpointers, slot, least_candidate)
    for group in range(len(graph.column) >> GROUP_BITS, len(tokens.active_groups)):
        if tokens.active_groups[group]:
            for node in null_nodes(graph, group):
                bucket, table.first_bucket[node] = table.first_bucket[node], NONE
                while bucket != NONE:
                    steps = _accept(
                        tokens, backpointers, bucket, node, live, counts[FRAME], counts[STEPS]
                    )
                    table.bucket[live], table.history[live] = bucket, table.key[bucket] >> 32
                    counts[STEPS] = steps
                    _spread_with_history(graph, tokens, table, backpointers, live, least_candidate)
                    bucket, live = table.next_bucket[bucket], live + 1
            tokens.active_groups[group] = False
    for slot in range(emitters, live):  # Only now: a gap would hide the buckets probed beyond it.
        tokens.candidate[table.bucket[slot]] = -np.inf
    counts[LIVE] = live


@inlined
def _spread_with_history(
    graph: Graph,
    tokens: Tokens,
    table: Table,
    backpointers: Array,
    slot: int,
    least_candidate: float,
) -> None:
    at, automaton = np.uintp(slot), table.automaton
    node, score, step = tokens.node[at], tokens.score[at], tokens.step[at]
    for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
        target, arriving = graph.target[arc], score + graph.weight[arc]
        label, history = graph.label[arc], np.int64(table.history[at])
        if label != NONE and automaton.symbol_of[label] != NONE:
            weight, history = follow(automaton, history, automaton.symbol_of[label])
            arriving += weight - automaton.look_ahead[label]
        if arriving <= least_candidate or tokens.counts[BUCKETS_LEFT] <= 0:
            continue
        bucket = _claim(graph, tokens, table, target, history)
        if (
            target >= len(graph.column)
            and abs(arriving - tokens.candidate[bucket]) < table.lattice_beam
        ):
            _join(tokens, backpointers, bucket, arriving, label, step)
        else:
            _propose(tokens, bucket, arriving, label, step)


@inlined
def _claim(graph: Graph, tokens: Tokens, table: Table, node: Any, history: Any) -> Any:
    """The bucket for a node and a history. If it was empty, it is listed, and must get an candidate."""
    key, mask = history << 32 | node, len(tokens.candidate) - 1
    bucket = np.uintp((node + history * _HISTORY_STRIDE) & mask)
    while (tokens.candidate[bucket] > -np.inf) & (table.key[bucket] != key):
        bucket = np.uintp((np.int64(bucket) + _PROBE_STRIDE) & mask)
    counts, empty = tokens.counts, tokens.candidate[bucket] == -np.inf
    table.key[bucket] = key
    counts[BUCKETS_LEFT] -= empty
    if node < len(graph.column):
        tokens.waiting[np.uintp(counts[WAITING])] = bucket
        counts[WAITING] += empty
    elif empty:
        table.next_bucket[bucket], table.first_bucket[node] = table.first_bucket[node], bucket
        tokens.active_groups[node >> GROUP_BITS] = True
    return bucket


@inlined
def _join(
    tokens: Tokens, backpointers: Array, bucket: int, score: float, label: int, step: int
) -> None:
    """Let the better of two offers have the bucket, and remember the other."""
    counts = tokens.counts
    ahead = score, label, step
    behind = (
        tokens.candidate[bucket],
        tokens.candidate_label[bucket],
        tokens.candidate_pointer[bucket],
    )
    if ahead[0] <= behind[0]:
        ahead, behind = behind, ahead
    tokens.candidate[bucket], tokens.candidate_label[bucket], tokens.candidate_pointer[bucket] = (
        ahead
    )
    if counts[JOINS_LEFT] and (ahead[1] != behind[1] or ahead[2] != behind[2]):
        winner, loser = _noted(backpointers, counts, ahead), _noted(backpointers, counts, behind)
        add_backpointer(
            backpointers, counts[STEPS], JOIN, winner, counts[FRAME], ahead[0] - behind[0]
        )
        backpointers[counts[STEPS]]["rival"] = loser
        tokens.candidate_label[bucket], tokens.candidate_pointer[bucket] = NONE, counts[STEPS]
        counts[STEPS] += 1
        counts[JOINS_LEFT] -= 1


@inlined
def _noted(backpointers: Array, counts: Integers, candidate: tuple[float, int, int]) -> int:
    """An candidate's latest step, counting the arc that it came by."""
    score, label, step = candidate
    if label == NONE:
        return step
    add_backpointer(backpointers, counts[STEPS], label, step, counts[FRAME], score)
    counts[STEPS] += 1
    return int(counts[STEPS] - 1)
