"""The inner loop of the Viterbi search: token passing (Young, Russell and Thornton, 1989).

A *token* is the best path so far into a node: a score and a back-pointer. In each frame:

1. Each emitting node's *candidate*, the best token that was passed to it, adds the frame's score.
2. Tokens that fall below the pruning threshold are dropped.
3. The rest are passed along their arcs, and on through null nodes, to become the next candidates.

Candidates are recombined in *buckets*. Without a language model, a node's bucket has the node's
number. With one, a node has a token for each history, and the buckets form a hash table.
"""

from typing import Any, NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.hmm.backoff import BackoffAutomaton, follow
from kanosa.hmm.backpointers import JOIN, add_backpointer
from kanosa.hmm.graph import GROUP_BITS, NONE, Graph
from kanosa.hmm.pruning import Pruning, cutoff
from kanosa.jit import borrowing_kernel, inlined

# Indices of `Tokens.counts`: the frames taken, or NONE between sequences; the numbers of waiting
# buckets, live tokens and back-pointers; and what this frame may still use of buckets and joins.
FRAME, WAITING, LIVE, POINTERS, BUCKETS_LEFT, JOINS_LEFT = range(6)

_HISTORY_STRIDE, _PROBE_STRIDE = 0x9E3779B1, 0x61C9  # Odd, so that they visit every bucket.


class Tokens(NamedTuple):
    """The working arrays of a search, which last from one block of frames to the next."""

    # By bucket: its best candidate's score, the label of its arc, and its back-pointer.
    candidate: Floats
    candidate_label: Integers
    candidate_pointer: Integers
    waiting: Integers
    """The buckets of emitting nodes that hold a candidate, and wait for the next frame."""
    active_groups: Array
    """For each group of nodes, whether any may hold a candidate."""
    # The tokens that stand after the latest frame, as a list.
    node: Integers
    score: Floats
    pointer: Integers
    counts: Integers

    @classmethod
    def empty(cls, nodes: int, buckets: int) -> Tokens:
        """Allocate the arrays for a search that has not yet started."""
        return cls(
            candidate=np.empty(buckets),
            candidate_label=np.zeros(buckets, np.int32),
            candidate_pointer=np.zeros(buckets, np.int32),
            waiting=np.empty(buckets + 1, np.uint32),
            active_groups=np.ones((nodes >> GROUP_BITS) + 1, np.bool_),
            node=np.empty(buckets, np.uint32),
            score=np.empty(buckets),
            pointer=np.empty(buckets, np.int32),
            counts=np.array([NONE, 0, 0, 0, 0, 0]),
        )


class HistoryTable(NamedTuple):
    """What a search also needs to keep language model histories apart, and to make a lattice."""

    automaton: BackoffAutomaton
    lattice_beam: float
    key: Integers
    """Each bucket's history, in the upper 32 bits, and its node, in the lower."""
    first_bucket: Integers
    next_bucket: Integers
    """It links the buckets of a null node into a list, which starts at its `first_bucket`."""
    bucket: Integers
    history: Integers
    """Each live token's history. `bucket` says where those of null nodes came from."""

    @classmethod
    def empty(
        cls, automaton: BackoffAutomaton, lattice_beam: float, nodes: int, buckets: int
    ) -> HistoryTable:
        """Allocate a hash table of so many buckets, which must be a power of 2."""
        key, first_bucket = np.zeros(buckets, np.int64), np.full(nodes, NONE, np.int32)
        by_bucket = (np.empty(buckets, np.int32) for _ in range(3))
        return cls(automaton, float(lattice_beam), key, first_bucket, *by_bucket)


@borrowing_kernel
def advance(
    graph: Graph,
    tokens: Tokens,
    table: HistoryTable | None,
    backpointers: Array,
    scores: Floats,
    pruning: Pruning,
) -> int:
    """Take frames until they, or the room for back-pointers, run out; return how many.

    `scores` is (frames, len(graph.states)). Each frame is one step of the Viterbi recursion:

        delta_t(j) = max_i [delta_{t-1}(i) + log a_ij] + log b_j(x_t)
    """
    counts, buckets = tokens.counts, len(tokens.candidate)
    for row in range(-1 if counts[FRAME] == NONE else 0, len(scores)):
        if row >= 0 and counts[POINTERS] + 2 * buckets > len(backpointers):
            return row
        counts[BUCKETS_LEFT], counts[JOINS_LEFT] = buckets // 2, buckets // 4
        if row < 0:
            _start(graph, tokens, table)
            best = threshold = -np.inf
        else:
            best = _take_frame(graph, tokens, table, backpointers, scores[row])
            threshold = cutoff(tokens.score[: counts[LIVE]], best, pruning)
        if table is None:
            _propagate(graph, tokens, backpointers, threshold)
        else:
            # However tight the cap, the best token must be able to pay for an arc.
            least_candidate = min(threshold, best - pruning.beam / 2)
            _propagate_with_history(graph, tokens, table, backpointers, threshold, least_candidate)
    return len(scores)


@inlined
def _start(graph: Graph, tokens: Tokens, table: HistoryTable | None) -> None:
    counts, start = tokens.counts, len(graph.column)
    for index in range(len(tokens.candidate)):
        tokens.candidate[index] = -np.inf
    counts[FRAME] = counts[WAITING] = counts[LIVE] = counts[POINTERS] = 0
    bucket = np.uintp(start)
    if table is not None:
        bucket = _find_bucket(graph, tokens, table, np.uint32(start), table.automaton.start)
    tokens.candidate[bucket] = 0.0
    tokens.candidate_label[bucket] = tokens.candidate_pointer[bucket] = NONE
    tokens.active_groups[start >> GROUP_BITS] = True


@inlined
def _take_frame(
    graph: Graph, tokens: Tokens, table: HistoryTable | None, backpointers: Array, scores: Floats
) -> float:
    """Turn the waiting candidates into the live tokens, and return the best of their scores."""
    counts, best = tokens.counts, -np.inf
    frame, used = counts[FRAME], counts[POINTERS]
    for slot in range(counts[WAITING]):
        node = bucket = tokens.waiting[slot]
        if table is not None:
            node, table.history[slot] = np.uint32(table.key[bucket]), table.key[bucket] >> 32
        used = _accept(tokens, backpointers, bucket, node, slot, frame, used)
        score = tokens.candidate[bucket] + scores[graph.column[node]]
        tokens.score[slot], tokens.candidate[bucket], best = score, -np.inf, max(best, score)
    counts[FRAME], counts[LIVE], counts[POINTERS] = frame + 1, counts[WAITING], used
    counts[WAITING] = 0
    return best


@inlined
def _accept(
    tokens: Tokens, backpointers: Array, bucket: int, node: int, slot: int, frame: int, used: int
) -> int:
    """Make a bucket's candidate the token in `slot`; return how many back-pointers are in use."""
    label, pointer = tokens.candidate_label[bucket], tokens.candidate_pointer[bucket]
    if label != NONE:
        add_backpointer(backpointers, used, label, pointer, frame, tokens.candidate[bucket])
        pointer, used = used, used + 1
    at = np.uintp(slot)
    tokens.node[at], tokens.score[at], tokens.pointer[at] = node, tokens.candidate[bucket], pointer
    return used


@inlined
def null_nodes(graph: Graph, group: int) -> range:
    """Return the null nodes in a group, in their topological order."""
    first, stop = max(group << GROUP_BITS, len(graph.column)), (group + 1) << GROUP_BITS
    return range(np.uintp(first), np.uintp(min(stop, len(graph.final))))


@inlined
def _propagate(graph: Graph, tokens: Tokens, backpointers: Array, threshold: float) -> None:
    """Pass on the tokens that beat the threshold, and follow the epsilon arcs.

    Null nodes go in order, so that each gets its token only when all its candidates are in.
    """
    counts = tokens.counts
    frame, waiting, live, used = counts[FRAME], 0, counts[LIVE], counts[POINTERS]
    if graph.dense and live:
        waiting = _expand_dense(graph, tokens, threshold)
    else:
        for slot in range(live):
            if tokens.score[slot] > threshold:
                waiting = _expand(graph, tokens, slot, waiting)
    for group in range(len(graph.column) >> GROUP_BITS, len(tokens.active_groups)):
        if tokens.active_groups[group]:
            for node in null_nodes(graph, group):
                if tokens.candidate[node] > -np.inf:
                    used = _accept(tokens, backpointers, node, node, live, frame, used)
                    tokens.candidate[node] = -np.inf
                    waiting, live = _expand(graph, tokens, live, waiting), live + 1
            tokens.active_groups[group] = False
    counts[WAITING], counts[LIVE], counts[POINTERS] = waiting, live, used


@inlined
def _expand(graph: Graph, tokens: Tokens, slot: int, waiting: int) -> int:
    """Pass a token along its node's arcs, and return the new number of waiting nodes."""
    at = np.uintp(slot)
    node, score, pointer = tokens.node[at], tokens.score[at], tokens.pointer[at]
    for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
        target, arriving = graph.target[arc], score + graph.weight[arc]
        # To spare a branch, the target is listed either way, but counted only if it is new.
        tokens.waiting[np.uintp(waiting)], held = target, tokens.candidate[target]
        tokens.active_groups[np.uintp(target >> GROUP_BITS)] = True
        waiting += (held == -np.inf) & (arriving > held) & (target < len(graph.column))
        _recombine(tokens, target, arriving, graph.label[arc], pointer)
    return waiting


@inlined
def _recombine(tokens: Tokens, bucket: int, score: float, label: int, pointer: int) -> None:
    """Keep the better of a bucket's candidate and a new one.

    Which wins is too random to predict, so a mask picks the winner, and no branch.
    """
    held = tokens.candidate[bucket]
    held_label = tokens.candidate_label[bucket]
    held_pointer = tokens.candidate_pointer[bucket]
    better = -np.int32(score > held)
    tokens.candidate[bucket] = max(held, score)
    tokens.candidate_label[bucket] = held_label ^ ((held_label ^ label) & better)
    tokens.candidate_pointer[bucket] = held_pointer ^ ((held_pointer ^ pointer) & better)


@inlined
def _expand_dense(graph: Graph, tokens: Tokens, threshold: float) -> int:
    """Pass every token to every node, in a loop that vectorises."""
    size = len(graph.column)
    # `winner` holds first the winning slot, and then that token's back-pointer.
    candidate, winner = tokens.candidate, tokens.candidate_pointer
    for node in range(size):
        tokens.waiting[node], winner[node] = node, 0
    for slot in range(tokens.counts[LIVE]):
        score, weights = tokens.score[slot], graph.weight[tokens.node[slot] * size :]
        for node in range(size if score > threshold else 0):
            arriving, held, holder = score + weights[node], candidate[node], winner[node]
            candidate[node], winner[node] = max(arriving, held), slot if arriving > held else holder
    for node in range(size):
        at = np.uintp(winner[node])
        tokens.candidate_label[node] = graph.label[np.uintp(tokens.node[at] * size + node)]
        tokens.candidate_pointer[node] = tokens.pointer[at]
    return size


@inlined
def _propagate_with_history(
    graph: Graph,
    tokens: Tokens,
    table: HistoryTable,
    backpointers: Array,
    threshold: float,
    least_candidate: float,
) -> None:
    """Do as `_propagate` does, where a node may have a token for each history."""
    counts = tokens.counts
    emitters = live = counts[LIVE]
    for slot in range(emitters):
        if tokens.score[slot] > threshold:
            _expand_with_history(graph, tokens, table, backpointers, slot, least_candidate)
    for group in range(len(graph.column) >> GROUP_BITS, len(tokens.active_groups)):
        if tokens.active_groups[group]:
            for node in null_nodes(graph, group):
                bucket, table.first_bucket[node] = table.first_bucket[node], NONE
                while bucket != NONE:
                    used = _accept(
                        tokens, backpointers, bucket, node, live, counts[FRAME], counts[POINTERS]
                    )
                    table.bucket[live], table.history[live] = bucket, table.key[bucket] >> 32
                    counts[POINTERS] = used
                    _expand_with_history(graph, tokens, table, backpointers, live, least_candidate)
                    bucket, live = table.next_bucket[bucket], live + 1
            tokens.active_groups[group] = False
    for slot in range(emitters, live):  # Only now: a gap would hide the buckets probed beyond it.
        tokens.candidate[table.bucket[slot]] = -np.inf
    counts[LIVE] = live


@inlined
def _expand_with_history(
    graph: Graph,
    tokens: Tokens,
    table: HistoryTable,
    backpointers: Array,
    slot: int,
    least_candidate: float,
) -> None:
    """Pass a token along its arcs. At a word's end, the n-gram's weight replaces the look-ahead."""
    at, automaton = np.uintp(slot), table.automaton
    node, score, pointer = tokens.node[at], tokens.score[at], tokens.pointer[at]
    for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
        target, arriving = graph.target[arc], score + graph.weight[arc]
        label, history = graph.label[arc], np.int64(table.history[at])
        if label != NONE and automaton.symbol_of[label] != NONE:
            weight, history = follow(automaton, history, automaton.symbol_of[label])
            arriving += weight - automaton.look_ahead[label]
        if arriving <= least_candidate or tokens.counts[BUCKETS_LEFT] <= 0:
            continue
        bucket = _find_bucket(graph, tokens, table, target, history)
        if (
            target >= len(graph.column)
            and abs(arriving - tokens.candidate[bucket]) < table.lattice_beam
        ):
            _recombine_for_lattice(tokens, backpointers, bucket, arriving, label, pointer)
        else:
            _recombine(tokens, bucket, arriving, label, pointer)


@inlined
def _find_bucket(graph: Graph, tokens: Tokens, table: HistoryTable, node: Any, history: Any) -> Any:
    """Return the bucket of a node and a history. An empty one is listed, and must be filled."""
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
def _recombine_for_lattice(
    tokens: Tokens, backpointers: Array, bucket: int, score: float, label: int, pointer: int
) -> None:
    """Keep the better of two candidates, and record the other as its rival."""
    counts = tokens.counts
    ahead = score, label, pointer
    behind = (
        tokens.candidate[bucket],
        tokens.candidate_label[bucket],
        tokens.candidate_pointer[bucket],
    )
    if ahead[0] <= behind[0]:
        ahead, behind = behind, ahead
    tokens.candidate[bucket] = ahead[0]
    tokens.candidate_label[bucket] = ahead[1]
    tokens.candidate_pointer[bucket] = ahead[2]
    if counts[JOINS_LEFT] and (ahead[1] != behind[1] or ahead[2] != behind[2]):
        winner = _latest_pointer(backpointers, counts, ahead)
        loser = _latest_pointer(backpointers, counts, behind)
        add_backpointer(
            backpointers, counts[POINTERS], JOIN, winner, counts[FRAME], ahead[0] - behind[0]
        )
        backpointers[counts[POINTERS]]["rival"] = loser
        tokens.candidate_label[bucket], tokens.candidate_pointer[bucket] = NONE, counts[POINTERS]
        counts[POINTERS] += 1
        counts[JOINS_LEFT] -= 1


@inlined
def _latest_pointer(
    backpointers: Array, counts: Integers, candidate: tuple[float, int, int]
) -> int:
    """Return a candidate's back-pointer, after recording the label of the arc that it came by."""
    score, label, pointer = candidate
    if label == NONE:
        return pointer
    add_backpointer(backpointers, counts[POINTERS], label, pointer, counts[FRAME], score)
    counts[POINTERS] += 1
    return int(counts[POINTERS] - 1)
