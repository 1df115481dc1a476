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
_SAMPLE_SIZE, _BISECTIONS = 64, 10
_FRAME, _WAITING, _LIVE, _STEPS = range(4)


class Pruning(NamedTuple):
    beam: float = np.inf
    """Tokens this far behind the best, in log units, go no further."""
    most_active: int = 2**62
    """Nor do any but about this many of the best."""


EXACT = Pruning()


class Paths(NamedTuple):
    """For each sequence, the best path into each of its `count` best final nodes, best first."""

    scores: Floats
    """(sequences, count) log probabilities; -inf where there are no more paths."""
    steps: Ragged
    """The steps of path k of sequence i are `steps[i * count + k]`."""


class _Tokens(NamedTuple):
    # By node: the best offer made to it, the label of its arc, and its latest step.
    offer: Floats
    offer_label: Integers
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

    def __init__(self, graph: Graph, pruning: Pruning = EXACT, count: int = 1) -> None:
        require(min(pruning) > 0, "the beam and the number of active nodes must be positive")
        self._graph, self._count = graph, count
        self._pruning = Pruning(float(pruning.beam), int(pruning.most_active))
        nodes = len(graph.final)
        self._tokens = _Tokens(
            offer=np.full(nodes, -np.inf),
            offer_label=np.zeros(nodes, np.int32),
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
            self._graph, self._tokens, self._trail, scores, ends, self._pruning, self._count
        )
        return Paths(totals, Ragged(steps, offsets))


def best_paths(
    graph: Graph, emissions: Emissions, sequences: Ragged, pruning: Pruning = EXACT, count: int = 1
) -> Paths:
    """Search many sequences, scoring a block of bounded size at a time."""
    search = Search(graph, pruning, count)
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
    pruning: Pruning,
    count: int,
) -> tuple[Array, Floats, Array, Integers]:
    totals = np.full((len(ends), count), -np.inf)
    steps, offsets = np.empty(256, STEP), np.zeros(totals.size + 1, np.int64)
    row = 0
    for index in range(len(ends) + 1):
        stop = ends[index] if index < len(ends) else len(scores)
        while True:
            row += _advance(graph, tokens, trail, scores[row:stop], pruning)
            if row == stop:
                break
            trail = _tidied(trail, tokens)
        if index < len(ends):
            steps = _finish(graph, tokens, trail, totals[index], steps, offsets[index * count :])
    return trail, totals, steps[: offsets[-1]], offsets


@borrowing_kernel
def _advance(graph: Graph, tokens: _Tokens, trail: Array, scores: Floats, pruning: Pruning) -> int:
    """Take frames until they, or the room in the trail, run out; return how many were taken."""
    counts = tokens.counts
    if counts[_FRAME] == NONE:
        for node in range(len(tokens.offer)):
            tokens.offer[node] = -np.inf
        counts[_FRAME] = counts[_WAITING] = counts[_LIVE] = counts[_STEPS] = 0
        start = len(graph.column)
        tokens.offer[start], tokens.offer_label[start], tokens.offer_step[start] = 0.0, NONE, NONE
        _pass_null_nodes(graph, tokens, trail)

    for row in range(len(scores)):
        if counts[_STEPS] + len(tokens.offer) > len(trail):
            return row
        best = _take_frame(graph, tokens, trail, scores[row])
        cutoff = _cutoff(tokens.score[: counts[_LIVE]], best, pruning)
        if graph.dense:
            _spread_dense(graph, tokens, cutoff)
        else:
            waiting = 0
            for slot in range(counts[_LIVE]):
                if tokens.score[slot] > cutoff:
                    waiting = _spread(graph, tokens, slot, waiting)
            counts[_WAITING] = waiting
        _pass_null_nodes(graph, tokens, trail)
    return len(scores)


@inlined
def _take_frame(graph: Graph, tokens: _Tokens, trail: Array, scores: Floats) -> float:
    """Turn the waiting offers into the live tokens, and return the best of their scores."""
    counts, best = tokens.counts, -np.inf
    frame, steps = counts[_FRAME], counts[_STEPS]
    for slot in range(counts[_WAITING]):
        node = tokens.waiting[slot]
        score = tokens.offer[node] + scores[graph.column[node]]
        steps = _accept(tokens, trail, node, score, slot, frame, steps)
        best = max(best, score)
    counts[_FRAME], counts[_LIVE], counts[_STEPS] = frame + 1, counts[_WAITING], steps
    return best


@inlined
def _cutoff(scores: Floats, best: float, pruning: Pruning) -> float:
    """The score that a token must beat to go on."""
    if len(scores) <= pruning.most_active:
        return best - pruning.beam
    # Bisect on a sample. Its stride is odd, so as not to fall in step with the graph's layout.
    sample, low, high = scores[:: len(scores) // _SAMPLE_SIZE | 1], best, best
    for score in sample:
        low = min(low, score) if score > -np.inf else low
    for _ in range(_BISECTIONS):
        middle, above = (low + high) / 2, 0
        for score in sample:
            above += score > middle
        crowded = above * len(scores) > pruning.most_active * len(sample)
        low, high = (middle, high) if crowded else (low, middle)
    return max(low - 1e-6, best - pruning.beam)


@inlined
def _pass_null_nodes(graph: Graph, tokens: _Tokens, trail: Array) -> None:
    """In order, so that each comes to life only when all offers to it have been made."""
    counts = tokens.counts
    frame, waiting, live, steps = counts[_FRAME], counts[_WAITING], counts[_LIVE], counts[_STEPS]
    for node in range(np.uintp(len(graph.column)), np.uintp(len(tokens.offer))):
        if tokens.offer[node] > -np.inf:
            steps = _accept(tokens, trail, node, tokens.offer[node], live, frame, steps)
            waiting, live = _spread(graph, tokens, live, waiting), live + 1
    counts[_WAITING], counts[_LIVE], counts[_STEPS] = waiting, live, steps


@inlined
def _accept(
    tokens: _Tokens, trail: Array, node: int, score: float, slot: int, frame: int, steps: int
) -> int:
    """Make a node's offer the token in `slot`, and return the new length of the trail."""
    label, step = tokens.offer_label[node], tokens.offer_step[node]
    if label != NONE:
        note = trail[np.uintp(steps)]
        note["label"], note["previous"], note["frame"] = label, step, frame
        step, steps = steps, steps + 1
    at = np.uintp(slot)
    tokens.node[at], tokens.score[at], tokens.step[at] = node, score, step
    tokens.offer[node] = -np.inf
    return steps


@inlined
def _spread(graph: Graph, tokens: _Tokens, slot: int, waiting: int) -> int:
    """Offer a token along its node's arcs, and return the new number of waiting nodes."""
    at, offer, labels, steps = np.uintp(slot), tokens.offer, tokens.offer_label, tokens.offer_step
    node, score, step = tokens.node[at], tokens.score[at], tokens.step[at]
    for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
        target, candidate = graph.target[arc], score + graph.weight[arc]
        # Which offer wins is too random to predict, so there is no branch: the target is listed
        # either way but counted only if new, and a mask picks the winner's label and step.
        tokens.waiting[np.uintp(waiting)] = target
        held, held_label, held_step = offer[target], labels[target], steps[target]
        waiting += (held == -np.inf) & (candidate > held) & (target < len(graph.column))
        better = -np.int32(candidate > held)
        offer[target] = max(held, candidate)
        labels[target] = held_label ^ ((held_label ^ graph.label[arc]) & better)
        steps[target] = held_step ^ ((held_step ^ step) & better)
    return waiting


@inlined
def _spread_dense(graph: Graph, tokens: _Tokens, cutoff: float) -> None:
    """Offer every token to every node, in a loop that vectorises."""
    size = tokens.counts[_WAITING] = len(graph.column)
    offer, winner = tokens.offer, tokens.offer_step  # First the winning slot, and then its step.
    for node in range(size):
        tokens.waiting[node], winner[node] = node, 0
    for slot in range(tokens.counts[_LIVE]):
        score, weights = tokens.score[slot], graph.weight[tokens.node[slot] * size :]
        for node in range(size if score > cutoff else 0):
            candidate, held, holder = score + weights[node], offer[node], winner[node]
            offer[node], winner[node] = max(candidate, held), slot if candidate > held else holder
    for node in range(size):
        at = np.uintp(winner[node])
        tokens.offer_label[node] = graph.label[np.uintp(tokens.node[at] * size + node)]
        tokens.offer_step[node] = tokens.step[at]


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
