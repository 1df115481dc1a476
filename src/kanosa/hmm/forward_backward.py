"""The forward-backward algorithm on a graph, with a beam, a block of frames at a time.

`kanosa.hmm.reference` has the textbook form. Here the *trellis* is a list of the nodes that survive
pruning after 0 frames, after 1, and so on, each such group being a *row*. An arc into an emitting
node leads to the next row, and an epsilon arc, into a null node, stays in its own.
"""

from typing import Any, NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Emissions, Posteriors
from kanosa.hmm import dense
from kanosa.hmm.backpointers import grow
from kanosa.hmm.blocks import blocks_with_ends
from kanosa.hmm.graph import GROUP_BITS, NONE, Graph
from kanosa.hmm.pruning import EXACT, Pruning, cutoff
from kanosa.hmm.tokens import null_nodes
from kanosa.jit import borrowing_kernel, inlined, kernel
from kanosa.vector_math import exp, log

_ENTRY = np.dtype([("node", "u4"), ("row", "i4"), ("arrived", "f8"), ("total", "f8")])
"""An entry of the trellis: `total` is log alpha, and `arrived` lacks the node's own score."""
_POSTERIOR = np.dtype([("frame", "i8"), ("state", "i8"), ("weight", "f8")])

# Indices of `counts`: the latest row, or NONE between sequences; the numbers of waiting nodes and
# of trellis entries; and the frames and posteriors of the sequences that are finished.
_ROW, _WAITING, _ENTRIES, _FRAMES, _POSTERIORS = range(5)


class Occupancy(NamedTuple):
    """The outcome of an E-step: how much some sequences use each state and each arc."""

    log_likelihoods: Floats
    """One for each sequence. It is -inf if no path fits the sequence, which then adds nothing."""
    posteriors: Posteriors
    arc_counts: Floats
    """How often each arc is expected to be taken."""


class _ForwardSweep(NamedTuple):
    """The working arrays of the forward pass, which last from one block of frames to the next."""

    candidate: Floats
    """For each node, the log of the probability that has arrived since it was last entered."""
    waiting: Integers
    """The emitting nodes that have a candidate, and wait for the next frame."""
    scored: Floats
    """For each waiting node, its candidate plus its emission's score."""
    active_groups: Array
    counts: Integers

    @classmethod
    def empty(cls, nodes: int) -> _ForwardSweep:
        active_groups = np.zeros((nodes >> GROUP_BITS) + 1, np.bool_)
        counts = np.array([NONE, 0, 0, 0, 0])
        return cls(
            np.empty(nodes), np.empty(nodes + 1, np.uint32), np.empty(nodes), active_groups, counts
        )


def forward_backward(
    graph: Graph, emissions: Emissions, sequences: Ragged, pruning: Pruning = EXACT
) -> Occupancy:
    """Return the state posteriors, arc counts and log likelihoods of sequences of frames.

    With alpha and beta the forward and backward probabilities and P a sequence's likelihood
    (Rabiner, 1989):

        gamma_t(j) = alpha_t(j) beta_t(j) / P
        count(i -> j) = sum_t alpha_t(i) a_ij b_j(x_{t+1}) beta_{t+1}(j) / P

    Only the paths that survive `pruning` in the forward pass count, but a fully connected graph is
    never pruned. Frames are numbered through all the sequences, end to end.
    """
    if graph.dense and sequences.lengths.all():
        scores = emissions.log_scores(sequences.values, graph.states)
        totals, weights, arc_counts = dense.forward_backward(graph, scores, sequences.offsets)
        return Occupancy(totals, Posteriors.from_matrix(graph.states, weights), arc_counts)

    sweep, pruning = _ForwardSweep.empty(len(graph.final)), pruning.checked()
    trellis, posteriors = np.empty(1 << 14, _ENTRY), np.empty(2 * len(sequences.values), _POSTERIOR)
    totals, arc_counts, done = np.empty(len(sequences)), np.zeros(len(graph.target)), 0

    def frontier() -> Integers:
        started, start = sweep.counts[_ROW] != NONE, np.array([len(graph.column)], np.uint32)
        return sweep.waiting[: sweep.counts[_WAITING]] if started else start

    for scores, ends in blocks_with_ends(graph, emissions, sequences, frontier):
        trellis, posteriors = _feed(
            graph, sweep, trellis, scores, ends, pruning, totals[done:], posteriors, arc_counts
        )
        done += len(ends)
    posteriors = posteriors[: sweep.counts[_POSTERIORS]]
    return Occupancy(
        totals, Posteriors(*(posteriors[name] for name in _POSTERIOR.names or ())), arc_counts
    )


def forward(graph: Graph, scores: Floats) -> tuple[Floats, float]:
    """Return log alpha, shaped (frames + 1, nodes), and the sequence's log likelihood.

    `scores` is (frames, len(graph.states)). Row t is for after t frames, and nothing is pruned:

        alpha_t(j) = b_j(x_t) sum_i alpha_{t-1}(i) a_ij    for an emitting node
        alpha_t(j) = sum_i alpha_t(i) a_ij                 for a null node
    """
    sweep = _ForwardSweep.empty(len(graph.final))
    trellis = _forward(graph, sweep, np.empty(0, _ENTRY), scores, EXACT.checked())
    trellis = trellis[: sweep.counts[_ENTRIES]]
    alpha = np.full((len(scores) + 1, len(graph.final)), -np.inf)
    alpha[trellis["row"], trellis["node"]] = trellis["total"]
    return alpha, float(np.logaddexp.reduce(alpha[-1] + graph.final))


def log_likelihood(graph: Graph, scores: Floats) -> float:
    """Return the log of the sum over all paths, for (frames, len(graph.states)) log scores."""
    if graph.dense and len(scores):
        return dense.forward(graph, dense.transition_matrix(graph), scores)[1]
    return forward(graph, scores)[1]


@kernel
def _feed(
    graph: Graph,
    sweep: _ForwardSweep,
    trellis: Array,
    scores: Floats,
    ends: Integers,
    pruning: Pruning,
    totals: Floats,
    posteriors: Array,
    arc_counts: Floats,
) -> tuple[Array, Array]:
    """Run the forward pass through a block, and the backward pass wherever a sequence ends."""
    counts, start, one = sweep.counts, 0, scores.dtype.type(1)
    for index in range(len(ends) + 1):
        stop = ends[index] if index < len(ends) else len(scores)
        trellis, start = _forward(graph, sweep, trellis, scores[start:stop], pruning), stop
        if index < len(ends):
            own, latest = trellis[: counts[_ENTRIES]], np.zeros((2, len(graph.final)), np.uint32)
            totals[index], likely = _backward(graph, own, counts[_ROW], latest, arc_counts, one)
            posteriors = grow(posteriors, counts[_POSTERIORS] + likely)
            _list_posteriors(graph, own if likely else own[:0], counts, posteriors)
            counts[_FRAMES], counts[_ROW] = counts[_FRAMES] + counts[_ROW], NONE
    return trellis, posteriors


@kernel
def _forward(
    graph: Graph, sweep: _ForwardSweep, trellis: Array, scores: Floats, pruning: Pruning
) -> Array:
    """Take the frames, and return the trellis, which may have grown."""
    if sweep.counts[_ROW] == NONE:
        sweep.counts[_ENTRIES] = 0
    taken = 0
    while True:
        trellis = grow(trellis, sweep.counts[_ENTRIES] + 2 * len(graph.final))
        taken += _advance(graph, sweep, trellis, scores[taken:], pruning)
        if taken == len(scores):
            return trellis


@borrowing_kernel
def _advance(
    graph: Graph, sweep: _ForwardSweep, trellis: Array, scores: Floats, pruning: Pruning
) -> int:
    """Add rows until the frames, or the room in the trellis, run out; return the frames taken."""
    counts, candidate, one = sweep.counts, sweep.candidate, scores.dtype.type(1)
    for frame in range(-1 if counts[_ROW] == NONE else 0, len(scores)):
        first = entries = counts[_ENTRIES]
        if entries + len(candidate) > len(trellis):
            return frame
        row, waiting = counts[_ROW] + 1, 0
        if frame < 0:
            for node in range(len(candidate)):
                candidate[node] = -np.inf
            candidate[len(graph.column)] = 0.0
            sweep.active_groups[len(graph.column) >> GROUP_BITS] = True
        else:
            entries = _take_frame(graph, sweep, trellis, scores[frame], row, pruning)
        for index in range(first, entries):
            waiting = _expand(graph, sweep, trellis[np.uintp(index)], waiting, one)
        for group in range(len(graph.column) >> GROUP_BITS, len(sweep.active_groups)):
            if sweep.active_groups[group]:
                for node in null_nodes(graph, group):
                    if candidate[node] > -np.inf:
                        entry, entries = trellis[np.uintp(entries)], entries + 1
                        entry["node"], entry["row"] = node, row
                        entry["arrived"] = entry["total"] = candidate[node]
                        candidate[node] = -np.inf
                        waiting = _expand(graph, sweep, entry, waiting, one)
                sweep.active_groups[group] = False
        counts[_ROW], counts[_WAITING], counts[_ENTRIES] = row, waiting, entries
    return len(scores)


@inlined
def _take_frame(
    graph: Graph, sweep: _ForwardSweep, trellis: Array, scores: Floats, row: int, pruning: Pruning
) -> int:
    """Enter the waiting nodes that stay within the beam, and return the trellis's new length."""
    scored, entries, best = sweep.scored[: sweep.counts[_WAITING]], sweep.counts[_ENTRIES], -np.inf
    for slot in range(len(scored)):
        scored[slot] = (
            sweep.candidate[sweep.waiting[slot]] + scores[graph.column[sweep.waiting[slot]]]
        )
        best = max(best, scored[slot])
    threshold = cutoff(scored, best, pruning)
    for slot in range(len(scored)):
        node, entry = sweep.waiting[slot], trellis[np.uintp(entries)]
        entry["node"], entry["row"], entry["total"] = node, row, scored[slot]
        entry["arrived"], sweep.candidate[node] = sweep.candidate[node], -np.inf
        entries += scored[slot] > threshold
    return int(entries)


@inlined
def _expand(graph: Graph, sweep: _ForwardSweep, entry: Any, waiting: int, one: Any) -> int:
    """Add an entry's probability to its arcs' targets, and return the number of waiting nodes."""
    node, total = entry["node"], entry["total"]
    for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
        target, arriving = graph.target[arc], total + graph.weight[arc]
        held = sweep.candidate[target]
        sweep.waiting[np.uintp(waiting)] = target
        sweep.active_groups[np.uintp(target >> GROUP_BITS)] = True
        waiting += (held == -np.inf) & (arriving > held) & (target < len(graph.column))
        sweep.candidate[target] = _log_add(held, arriving, one)
    return waiting


@inlined
def _negligible(one: Any) -> float:
    return 1e-6 if isinstance(one, np.float32) else 1e-13


@inlined
def _log_add(a: float, b: float, one: Any) -> float:
    """Return log(e^a + e^b), as precisely as the scores were given: `one` has their type."""
    top, gap = max(a, b), -abs(a - b)
    lost_in_rounding = -14.0 if isinstance(one, np.float32) else -37.0
    return top + log(one + exp(type(one)(gap))) if gap > lost_in_rounding else top


@borrowing_kernel
def _backward(
    graph: Graph, trellis: Array, rows: int, latest: Integers, arc_counts: Floats, one: Any
) -> tuple[float, int]:
    """Hand each node's posterior back along its arcs, in proportion to what they brought.

    This equals the textbook product of alpha and beta, but does sums only for the few likely nodes.
    Posteriors replace the totals. Returns the log likelihood, and how many are not negligible.
    """
    total, likely, negligible = -np.inf, 0, _negligible(one)
    for index in range(len(trellis) - 1, -1, -1):
        entry = trellis[index]
        if entry["row"] < rows:
            break
        total = _log_add(total, entry["total"] + graph.final[entry["node"]], 1.0)

    # `latest` holds each node's likely entry, or 0, for this row and the next by turns.
    for index in range(len(trellis) - 1 if total > -np.inf else -1, -1, -1):
        entry = trellis[np.uintp(index)]
        node, row, value = entry["node"], entry["row"], entry["total"]
        outflow = np.exp(value + graph.final[node] - total) if row == rows else 0.0
        for arc in range(graph.first_arc[node], graph.first_arc[node + np.uintp(1)]):
            target = graph.target[arc]
            later_row = row + (target < len(graph.column))
            found = latest[np.uintp(later_row & 1), target]
            if found and trellis[found]["row"] == later_row:
                log_fraction = min(value + graph.weight[arc] - trellis[found]["arrived"], 0.0)
                flow = (
                    trellis[found]["total"] * exp(type(one)(log_fraction))
                    if log_fraction > -np.inf
                    else 0.0
                )
                arc_counts[arc] += flow
                outflow += flow
        entry["total"] = outflow if outflow > negligible else 0.0
        latest[np.uintp(row & 1), node] = index if outflow > negligible else 0
        likely += outflow > negligible
    return total, likely


@borrowing_kernel
def _list_posteriors(graph: Graph, trellis: Array, counts: Integers, posteriors: Array) -> None:
    listed = counts[_POSTERIORS]
    for entry in trellis:
        if entry["total"] > 0 and entry["node"] < len(graph.column):
            posterior, listed = posteriors[listed], listed + 1
            posterior["frame"], posterior["weight"] = (
                counts[_FRAMES] + entry["row"] - 1,
                entry["total"],
            )
            posterior["state"] = graph.states[graph.column[entry["node"]]]
    counts[_POSTERIORS] = listed
