"""The best paths through a graph: Viterbi's algorithm with a beam, a block of frames at a time.

A *token* is the best path so far into a node. It remembers only the labelled arcs that it took,
as a chain of *steps* in the *trail*. Steps that no token leads back to are thrown away, so memory
does not grow with the length of a recording.
"""

from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Emissions
from kanosa.errors import require
from kanosa.hmm.graph import NONE, Graph
from kanosa.jit import borrowing_kernel, inlined, kernel

STEP = np.dtype([("label", "i4"), ("previous", "i4"), ("frame", "i8")])
"""A labelled arc, and how many frames lay behind the path when it took it."""

_BLOCK_SCORES = 1 << 19
_LEAST_BLOCK_FRAMES = 256
_FRAME, _WAITING, _LIVE, _STEPS = range(4)


class Paths(NamedTuple):
    """For each sequence, the best path into each of its `count` best final nodes, best first."""

    scores: Floats
    """(sequences, count) log probabilities; -inf where there are no more paths."""
    steps: Ragged
    """The steps of path k of sequence i are `steps[i * count + k]`."""


class _Tokens(NamedTuple):
    # By node: the best offer made to it, the arc that made it, and the offer's latest step.
    offer: Floats
    offer_arc: Integers
    offer_step: Integers
    waiting: Integers
    """The emitting nodes that hold an offer, and wait for the next frame."""
    # The tokens that stand after the latest frame, as a list.
    node: Integers
    score: Floats
    step: Integers
    counts: Integers
    """Frames taken, nodes waiting, tokens live, and steps in the trail."""


class Search:
    """Feed it the scores of one sequence after another, in blocks of any size."""

    def __init__(self, graph: Graph, beam: float = np.inf, count: int = 1) -> None:
        require(beam > 0, f"the beam must be positive, not {beam}")
        self._graph, self._beam, self._count = graph, float(beam), count
        nodes = len(graph.final)
        self._tokens = _Tokens(
            offer=np.full(nodes, -np.inf),
            offer_arc=np.zeros(nodes, np.uint32),
            offer_step=np.zeros(nodes, np.int32),
            waiting=np.zeros(nodes, np.uint32),
            node=np.zeros(nodes, np.uint32),
            score=np.zeros(nodes),
            step=np.zeros(nodes, np.int32),
            counts=np.array([NONE, 0, 0, 0]),
        )
        self._trail = np.empty(max(4 * nodes, 1 << 14), STEP)

    def feed(self, scores: Floats, ends: Integers) -> Paths:
        """Take (frames, graph.states) scores; return the paths of the sequences that end in them.

        `ends` holds, in order, the number of this block's frames that lie before each ending.
        """
        require(scores.shape[1] == len(self._graph.states), "the scores are not for this graph")
        self._trail, totals, steps, offsets = _search(
            self._graph, self._tokens, self._trail, scores, ends, self._beam, self._count
        )
        return Paths(totals, Ragged(steps, offsets))


def best_paths(
    graph: Graph, emissions: Emissions, sequences: Ragged, beam: float = np.inf, count: int = 1
) -> Paths:
    """Search many sequences, scoring a block of bounded size at a time."""
    search = Search(graph, beam, count)
    block = max(_BLOCK_SCORES // len(graph.states), _LEAST_BLOCK_FRAMES)
    found, ends = [], sequences.offsets[1:]
    for start in range(0, max(len(sequences.values), 1), block):
        scores = emissions.log_scores(sequences.values[start : start + block], graph.states)
        ending = ends.searchsorted(start + block, side="right")
        found.append(search.feed(scores, ends[:ending] - start))
        ends = ends[ending:]
    if len(found) == 1:
        return found[0]
    totals, steps = zip(*found, strict=True)
    return Paths(np.concatenate(totals), Ragged.joined(steps))


@kernel
def _search(
    graph: Graph,
    tokens: _Tokens,
    trail: Array,
    scores: Floats,
    ends: Integers,
    beam: float,
    count: int,
) -> tuple[Array, Floats, Array, Integers]:
    totals = np.full((len(ends), count), -np.inf)
    steps, offsets = np.empty(256, STEP), np.zeros(totals.size + 1, np.int64)
    row = 0
    for index in range(len(ends) + 1):
        stop = ends[index] if index < len(ends) else len(scores)
        while (row := row + _advance(graph, tokens, trail, scores[row:stop], beam)) < stop:
            trail = _tidied(trail, tokens)
        if index < len(ends):
            steps = _finish(graph, tokens, trail, totals[index], steps, offsets[index * count :])
    return trail, totals, steps[: offsets[-1]], offsets


@borrowing_kernel
def _advance(graph: Graph, tokens: _Tokens, trail: Array, scores: Floats, beam: float) -> int:
    """Take frames until they, or the room in the trail, run out; return how many were taken."""
    counts = tokens.counts
    if counts[_FRAME] == NONE:
        for node in range(len(tokens.offer)):
            tokens.offer[node] = -np.inf
        counts[_FRAME], counts[_WAITING], counts[_LIVE], counts[_STEPS] = 0, 0, 1, 0
        tokens.node[0], tokens.score[0], tokens.step[0] = len(graph.column), 0.0, NONE
        _spread(graph, tokens, 0)
        _pass_null_nodes(graph, tokens, trail)

    for row in range(len(scores)):
        if counts[_STEPS] + len(tokens.offer) > len(trail):
            return row
        _take_frame(graph, tokens, trail, scores[row], beam)
        if graph.dense:
            _spread_dense(graph, tokens)
        else:
            _spread(graph, tokens, 0)
        _pass_null_nodes(graph, tokens, trail)
    return len(scores)


@inlined
def _take_frame(graph: Graph, tokens: _Tokens, trail: Array, scores: Floats, beam: float) -> None:
    """Score the waiting nodes; those within the beam become the live tokens."""
    waiting, counts, best = tokens.waiting[: tokens.counts[_WAITING]], tokens.counts, -np.inf
    for node in waiting:
        tokens.offer[node] += scores[graph.column[node]]
        best = max(best, tokens.offer[node])
    counts[_LIVE] = 0
    for node in waiting:
        if tokens.offer[node] > best - beam:
            _accept_offer(graph, tokens, trail, node)
        tokens.offer[node] = -np.inf
    counts[_FRAME], counts[_WAITING] = counts[_FRAME] + 1, 0


@inlined
def _pass_null_nodes(graph: Graph, tokens: _Tokens, trail: Array) -> None:
    """In order, so that each comes to life only when all offers to it have been made."""
    for node in range(np.uintp(len(graph.column)), np.uintp(len(tokens.offer))):
        if tokens.offer[node] > -np.inf:
            _accept_offer(graph, tokens, trail, node)
            tokens.offer[node] = -np.inf
            _spread(graph, tokens, tokens.counts[_LIVE] - 1)


@inlined
def _accept_offer(graph: Graph, tokens: _Tokens, trail: Array, node: int) -> None:
    counts, step = tokens.counts, tokens.offer_step[node]
    label = graph.label[tokens.offer_arc[node]]
    if label != NONE:
        note = trail[np.uintp(counts[_STEPS])]
        note["label"], note["previous"], note["frame"] = label, step, counts[_FRAME]
        step = counts[_STEPS]
        counts[_STEPS] += 1
    slot = np.uintp(counts[_LIVE])
    tokens.node[slot], tokens.score[slot], tokens.step[slot] = node, tokens.offer[node], step
    counts[_LIVE] += 1


@inlined
def _spread(graph: Graph, tokens: _Tokens, first_slot: int) -> None:
    """Offer the live tokens, from `first_slot` on, along their arcs."""
    offer, waiting = tokens.offer, tokens.counts[_WAITING]
    for slot in range(np.uintp(first_slot), np.uintp(tokens.counts[_LIVE])):
        node, score, step = tokens.node[slot], tokens.score[slot], tokens.step[slot]
        for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
            target, candidate = graph.target[arc], score + graph.weight[arc]
            if candidate > offer[target]:
                if offer[target] == -np.inf and target < len(graph.column):
                    tokens.waiting[np.uintp(waiting)] = target
                    waiting += 1
                offer[target] = candidate
                tokens.offer_arc[target], tokens.offer_step[target] = arc, step
    tokens.counts[_WAITING] = waiting


@inlined
def _spread_dense(graph: Graph, tokens: _Tokens) -> None:
    """Offer every token to every node, with no branch in the inner loop."""
    offer, offer_arc, offer_step = tokens.offer, tokens.offer_arc, tokens.offer_step
    size = tokens.counts[_WAITING] = len(graph.column)
    for target in range(size):
        tokens.waiting[target] = target
    for slot in range(tokens.counts[_LIVE]):
        score, step, first = tokens.score[slot], tokens.step[slot], tokens.node[slot] * size
        for target in range(size):
            arc = np.uintp(first + target)
            candidate, held = score + graph.weight[arc], offer[target]
            held_arc, held_step = offer_arc[target], offer_step[target]
            better = candidate > held
            offer[target] = candidate if better else held
            offer_arc[target] = np.uint32(arc) if better else held_arc
            offer_step[target] = step if better else held_step


@kernel
def _finish(
    graph: Graph, tokens: _Tokens, trail: Array, totals: Floats, steps: Array, offsets: Integers
) -> Array:
    """End a sequence: append its best paths to `steps`, which is returned as it may have grown."""
    endings = np.empty(tokens.counts[_LIVE])
    for slot in range(len(endings)):
        endings[slot] = tokens.score[slot] + graph.final[tokens.node[slot]]
    for rank in range(len(totals)):
        winner, length = NONE, 0
        for slot in range(len(endings)):
            if endings[slot] > totals[rank]:
                winner, totals[rank] = slot, endings[slot]
        last = NONE
        if winner != NONE:
            last, endings[winner] = tokens.step[winner], -np.inf
        step = last
        while step != NONE:
            step, length = trail[step]["previous"], length + 1
        offsets[rank + 1] = offsets[rank] + length
        steps = _grown(steps, offsets[rank + 1])
        for position in range(offsets[rank + 1] - 1, offsets[rank] - 1, -1):
            steps[position] = trail[last]
            last = trail[last]["previous"]
    tokens.counts[_FRAME] = NONE
    return steps


@kernel
def _tidied(trail: Array, tokens: _Tokens) -> Array:
    """Drop the steps that no token leads back to, and leave room for many frames."""
    counts = tokens.counts
    # One slot more, so that NONE, as the index -1, maps to NONE.
    moved = np.full(counts[_STEPS] + 1, NONE, np.int32)
    for slot in range(counts[_LIVE]):
        step = tokens.step[slot]
        while step != NONE and moved[step] == NONE:
            moved[step], step = 0, trail[step]["previous"]
    kept = 0
    for step in range(counts[_STEPS]):
        if moved[step] != NONE:
            trail[kept] = trail[step]
            trail[kept]["previous"] = moved[trail[kept]["previous"]]
            moved[step], kept = kept, kept + 1
    for slot in range(counts[_LIVE]):
        tokens.step[slot] = moved[tokens.step[slot]]
    for node in tokens.waiting[: counts[_WAITING]]:
        if tokens.offer[node] > -np.inf:
            tokens.offer_step[node] = moved[tokens.offer_step[node]]
    counts[_STEPS] = kept
    return _grown(trail, 2 * (kept + len(tokens.offer)))


@kernel
def _grown(steps: Array, needed: int) -> Array:
    if needed <= len(steps):
        return steps
    larger = np.empty(2 * needed, STEP)
    for index in range(len(steps)):
        larger[index] = steps[index]
    return larger
