"""Sums over all paths through a graph.

Row t of a trellis describes the nodes after t frames. So an arc into an emitting node leads to
the next row, and an arc into a null node stays in its own.
"""

from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.hmm import dense
from kanosa.hmm.graph import Graph
from kanosa.jit import inlined, kernel

_LOST_IN_ROUNDING = -37.0  # 1 + exp(x) == 1 in float64.
_NO_FLOW = 1e-13


class Occupancy(NamedTuple):
    log_likelihoods: Floats
    """One for each sequence: -inf if no path fits it, and then it adds nothing to the rest."""
    posteriors: Floats
    """Shaped like the scores: the probability that a frame belongs to each state."""
    arc_counts: Floats
    """How often each arc is expected to be taken."""


@inlined
def _log_add(a: float, b: float) -> float:
    top, gap = max(a, b), -abs(a - b)
    return top + np.log(1.0 + np.exp(gap)) if gap > _LOST_IN_ROUNDING else top


@kernel
def forward(graph: Graph, scores: Floats) -> tuple[Floats, float]:
    """The (frames + 1, nodes) trellis of log probabilities, and the sequence's log likelihood."""
    column, first_arc, targets, weights = graph.column, graph.first_arc, graph.target, graph.weight
    frames, emitting, nodes = len(scores), len(column), len(graph.final)
    alpha = np.full((frames + 2, nodes), -np.inf)
    alpha[0, emitting] = 0.0
    for t in range(frames + 1):
        for node in range(nodes):
            value = alpha[t, node]
            if value > -np.inf:
                for arc in range(first_arc[node], first_arc[node + 1]):
                    target = targets[arc]
                    row = np.uintp(t + (target < emitting))
                    alpha[row, target] = _log_add(alpha[row, target], value + weights[arc])
        for node in range(emitting if t < frames else 0):
            alpha[t + 1, node] += scores[t, column[node]]

    total = -np.inf
    for node in range(nodes):
        total = _log_add(total, alpha[frames, node] + graph.final[node])
    return alpha[:-1], total


@kernel
def _backward(
    graph: Graph,
    scores: Floats,
    alpha: Floats,
    total: float,
    posteriors: Floats,
    arc_counts: Floats,
) -> None:
    """Hand each node's posterior back along its arcs, in the shares that they brought forward.

    This equals the textbook product of alpha and beta, but does sums only for the few likely nodes.
    """
    column, first_arc, targets, weights = graph.column, graph.first_arc, graph.target, graph.weight
    frames, emitting, nodes = len(scores), len(column), len(graph.final)
    gamma = np.zeros((2, nodes))  # This row and the next, by turns.
    for t in range(frames, -1, -1):
        for step in range(nodes):
            node = np.uintp(nodes - 1 - step)
            value, outflow = alpha[t, node], 0.0
            if value > -np.inf:
                for arc in range(first_arc[node], first_arc[node + np.uintp(1)]):
                    target = targets[arc]
                    emits = target < emitting
                    inflow = gamma[(t + emits) & 1, target]
                    if inflow > _NO_FLOW:
                        score = scores[t, column[target]] if emits else 0.0
                        share = value + weights[arc] + score - alpha[t + emits, target]
                        flow = inflow * np.exp(share)
                        arc_counts[arc] += flow
                        outflow += flow
                if t == frames:
                    outflow += np.exp(value + graph.final[node] - total)
            gamma[t & 1, node] = outflow
        for emitter in range(emitting if t > 0 else 0):
            posteriors[t - 1, column[emitter]] += gamma[t & 1, emitter]


def log_likelihood(graph: Graph, scores: Floats) -> float:
    if graph.dense and len(scores):
        return dense.forward(graph, dense.transition_matrix(graph), scores)[1]
    return forward(graph, scores)[1]


@kernel
def forward_backward(graph: Graph, scores: Floats, offsets: Integers) -> Occupancy:
    """`scores` is (frames, graph.states), for sequences laid end to end at `offsets`."""
    totals = np.empty(len(offsets) - 1)
    posteriors = np.zeros(scores.shape, scores.dtype)
    arc_counts = np.zeros(len(graph.target))
    matrix = dense.transition_matrix(graph)
    for index in range(len(totals)):
        rows = slice(offsets[index], offsets[index + 1])
        if graph.dense and rows.stop > rows.start:
            trellis, totals[index] = dense.forward(graph, matrix, scores[rows])
            if totals[index] > -np.inf:
                dense.backward(graph, matrix, trellis, posteriors[rows], arc_counts)
        else:
            alpha, totals[index] = forward(graph, scores[rows])
            if totals[index] > -np.inf:
                _backward(graph, scores[rows], alpha, totals[index], posteriors[rows], arc_counts)
    return Occupancy(totals, posteriors, arc_counts)
