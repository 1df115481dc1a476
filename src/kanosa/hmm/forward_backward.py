"""Sums over all paths through a graph.

Row t of a trellis describes the nodes after t frames. So an arc into an emitting node leads to
the next row, and an arc into a null node stays in its own.
"""

from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.hmm.graph import Graph
from kanosa.jit import inlined, kernel

_LOST_IN_ROUNDING = -37.0  # 1 + exp(x) == 1 in float64.
_LOST_IN_DENSE_STEP = -300.0  # Even beside a dense graph's least transition.
_NO_FLOW = 1e-20


class Occupancy(NamedTuple):
    log_likelihoods: Floats
    """One for each sequence: -inf if no path fits it, and then it adds nothing to the rest."""
    posteriors: Floats
    """Shaped like the scores: the probability that a frame belongs to each of the graph's states."""
    arc_counts: Floats
    """How often each arc is expected to be taken."""


@inlined
def _log_add(a: float, b: float) -> float:
    top, gap = max(a, b), -abs(a - b)
    return top + np.log(1.0 + np.exp(gap)) if gap > _LOST_IN_ROUNDING else top


@kernel
def _dense_matrix(graph: Graph) -> Floats:
    size = len(graph.column) if graph.dense else 0
    matrix = np.empty((size, size))
    for source in range(size):
        for target in range(size):
            matrix[source, target] = np.exp(graph.weight[source * size + target])
    return matrix


@inlined
def _dense_step(alpha: Floats, matrix: Floats, leaving: Floats, arriving: Floats) -> float:
    """Step as plain probabilities, scaled by the best node's; return the log of that scale."""
    top = -1e300
    for node in range(len(matrix)):
        top = max(top, alpha[node])
        arriving[node] = 0.0
    for source in range(len(matrix)):
        gap = alpha[source] - top
        leaving[source] = np.exp(gap) if gap > _LOST_IN_DENSE_STEP else 0.0
    for source in range(len(matrix)):
        mass = leaving[source]
        if mass > 0:
            for target in range(len(matrix)):
                arriving[target] += mass * matrix[source, target]
    return top


@kernel
def _forward(graph: Graph, matrix: Floats, scores: Floats) -> tuple[Floats, float]:
    column, first_arc, targets, weights = graph.column, graph.first_arc, graph.target, graph.weight
    frames, emitting, nodes = len(scores), len(column), len(graph.final)
    alpha = np.full((frames + 2, nodes), -np.inf)
    alpha[0, emitting] = 0.0
    leaving, arriving = np.empty(len(matrix)), np.empty(len(matrix))

    for t in range(frames + 1):
        here, ahead = alpha[t], alpha[t + 1]
        if graph.dense:
            scale = _dense_step(here, matrix, leaving, arriving)
            for node in range(emitting):
                ahead[node] = scale + np.log(arriving[node])
        for node in range(np.uintp(len(matrix)), np.uintp(nodes)):
            value = here[node]
            if value > -np.inf:
                for arc in range(first_arc[node], first_arc[node + np.uintp(1)]):
                    target = targets[arc]
                    row = np.uintp(t + (target < emitting))
                    alpha[row, target] = _log_add(alpha[row, target], value + weights[arc])
        if t < frames:
            for node in range(emitting):
                ahead[node] += scores[t, column[node]]

    total = -np.inf
    for node in range(nodes):
        total = _log_add(total, alpha[frames, node] + graph.final[node])
    return alpha[:-1], total


@inlined
def _dense_flow(
    matrix: Floats, leaving: Floats, arriving: Floats, ahead: Floats, here: Floats, counts: Floats
) -> None:
    size = len(matrix)
    for target in range(size):
        arriving[target] = ahead[target] / arriving[target] if ahead[target] > _NO_FLOW else 0.0
    for source in range(size):
        mass, outflow = leaving[source], 0.0
        if mass > 0:
            for target in range(size):
                flow = mass * matrix[source, target] * arriving[target]
                counts[source, target] += flow
                outflow += flow
        here[source] = outflow


@kernel
def _backward(
    graph: Graph,
    matrix: Floats,
    scores: Floats,
    alpha: Floats,
    total: float,
    posteriors: Floats,
    arc_counts: Floats,
) -> None:
    """Hand each node's posterior back along its arcs, in the shares that they brought forward.

    This equals the textbook product of alpha and beta, but touches only the few likely nodes.
    """
    column, first_arc, targets, weights = graph.column, graph.first_arc, graph.target, graph.weight
    frames, emitting, nodes = len(scores), len(column), len(graph.final)
    gamma = np.zeros((2, nodes))
    leaving, arriving = np.empty(len(matrix)), np.empty(len(matrix))
    dense_counts = arc_counts[: matrix.size].reshape(matrix.shape)

    for t in range(frames, -1, -1):
        here, ahead = gamma[t & 1], gamma[(t + 1) & 1]
        for step in range(nodes - len(matrix)):
            node = np.uintp(nodes - 1 - step)
            value, outflow = alpha[t, node], 0.0
            if value > -np.inf:
                for arc in range(first_arc[node], first_arc[node + np.uintp(1)]):
                    target = targets[arc]
                    emits = target < emitting
                    inflow = ahead[target] if emits else here[target]
                    if inflow > _NO_FLOW:
                        score = scores[t, column[target]] if emits else 0.0
                        share = value + weights[arc] + score - alpha[t + emits, target]
                        flow = inflow * np.exp(share)
                        arc_counts[arc] += flow
                        outflow += flow
                if t == frames:
                    outflow += np.exp(value + graph.final[node] - total)
            here[node] = outflow
        if graph.dense and t == frames:
            for node in range(emitting):
                here[node] = np.exp(alpha[t, node] + graph.final[node] - total)
        elif graph.dense:
            _dense_step(alpha[t], matrix, leaving, arriving)
            _dense_flow(matrix, leaving, arriving, ahead, here, dense_counts)
        if t > 0:
            for node in range(emitting):
                posteriors[t - 1, column[node]] += here[node]


@kernel
def forward(graph: Graph, scores: Floats) -> tuple[Floats, float]:
    """The (frames + 1, nodes) trellis of log probabilities, and the sequence's log likelihood."""
    return _forward(graph, _dense_matrix(graph), scores)


@kernel
def forward_backward(graph: Graph, scores: Floats, offsets: Integers) -> Occupancy:
    """`scores` is (frames, graph.states), for sequences laid end to end at `offsets`."""
    log_likelihoods = np.empty(len(offsets) - 1)
    posteriors = np.zeros(scores.shape, scores.dtype)
    arc_counts = np.zeros(len(graph.target))
    matrix = _dense_matrix(graph)
    for index in range(len(log_likelihoods)):
        start, stop = offsets[index], offsets[index + 1]
        alpha, total = _forward(graph, matrix, scores[start:stop])
        log_likelihoods[index] = total
        if total > -np.inf:
            rows = posteriors[start:stop]
            _backward(graph, matrix, scores[start:stop], alpha, total, rows, arc_counts)
    return Occupancy(log_likelihoods, posteriors, arc_counts)
