"""The steps of forward-backward for a fully connected graph, as vectors of plain probabilities.

Every node is one likely-enough arc away from the best node, so what rescaling rounds away can
never matter later. In a sparse graph it could, and there the sums stay in logarithms.
"""

import numpy as np

from kanosa.arrays import Floats
from kanosa.hmm.graph import Graph
from kanosa.jit import borrowing_kernel, inlined, kernel

_NEGLIGIBLE_GAP = -300.0  # Even beside a dense graph's least transition.


@kernel
def transition_matrix(graph: Graph) -> Floats:
    size = len(graph.column) if graph.dense else 0
    matrix = np.empty((size, size))
    for source in range(size):
        for target in range(size):
            matrix[source, target] = np.exp(graph.weight[source * size + target])
    return matrix


@kernel
def forward(graph: Graph, matrix: Floats, scores: Floats) -> tuple[Floats, float]:
    """The log likelihood, after a (2, frames, nodes) trellis: each node's probability given the
    frames before, and given this frame too."""
    frames, size = len(scores), len(matrix)
    trellis, logs = np.empty((2, frames, size)), np.empty(size)
    start = np.full(size, -np.inf)
    for arc in range(graph.first_arc[size], graph.first_arc[size + 1]):
        start[graph.target[arc]] = graph.weight[arc]
    return trellis, _fill(graph, matrix, scores, start, logs, trellis[0], trellis[1])


@borrowing_kernel
def _fill(
    graph: Graph,
    matrix: Floats,
    scores: Floats,
    start: Floats,
    logs: Floats,
    before: Floats,
    after: Floats,
) -> float:
    frames, size, total = len(scores), len(matrix), 0.0
    for t in range(frames):
        top = -np.inf
        for node in range(size):
            # Starting and ending may be impossible, so they join the scores while still in logs.
            edges = (start[node] if t == 0 else 0.0) + (
                graph.final[node] if t == frames - 1 else 0.0
            )
            logs[node] = scores[t, graph.column[node]] + edges
            top = max(top, logs[node])
            before[t, node] = 1.0 if t == 0 else 0.0
        if top == -np.inf:
            return top
        if t > 0:
            _step(after[t - 1], matrix, before[t])
        mass = 0.0
        for node in range(size):
            gap = logs[node] - top
            after[t, node] = before[t, node] * np.exp(gap) if gap > _NEGLIGIBLE_GAP else 0.0
            mass += after[t, node]
        for node in range(size):
            after[t, node] /= mass
        total += top + np.log(mass)
    return total


@inlined
def _step(leaving: Floats, matrix: Floats, arriving: Floats) -> None:
    for source in range(len(matrix)):
        mass = leaving[source]
        for target in range(len(matrix)):
            arriving[target] += mass * matrix[source, target]


@kernel
def backward(
    graph: Graph, matrix: Floats, trellis: Floats, posteriors: Floats, arc_counts: Floats
) -> None:
    """Add to the posteriors and counts. It uses up the trellis."""
    size, gains, beliefs = len(matrix), trellis[0], trellis[1]
    gamma = beliefs[-1].copy()
    for t in range(len(posteriors) - 1, -1, -1):
        for node in range(size):
            posteriors[t, graph.column[node]] += gamma[node]
            gains[t, node] = gamma[node] / gains[t, node]  # What hindsight makes of the forecast.
        for source in range(size if t > 0 else 0):
            onward = 0.0
            for target in range(size):
                onward += matrix[source, target] * gains[t, target]
            gamma[source] = beliefs[t - 1, source] * onward

    for arc in range(graph.first_arc[size], graph.first_arc[size + 1]):
        arc_counts[arc] += gamma[graph.target[arc]]
    if len(beliefs) > 1:
        pairs = np.dot(beliefs[:-1].T, gains[1:])
        for source in range(size):
            for target in range(size):
                arc_counts[source * size + target] += matrix[source, target] * pairs[source, target]
