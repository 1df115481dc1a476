"""The steps of forward-backward for a fully connected graph, as vectors of plain probabilities.

Every node is one likely-enough arc away from the best node, so what rescaling rounds away can
never matter later. In a sparse graph it could, and there the sums stay in logarithms.
"""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.hmm.graph import Graph
from kanosa.jit import kernel
from kanosa.vector_math import exp

_NEGLIGIBLE_GAP = -300.0  # Even beside a dense graph's least transition.


@kernel
def forward_backward(
    graph: Graph, scores: Floats, offsets: Integers
) -> tuple[Floats, Floats, Floats]:
    """Run scaled forward-backward on the (frames, states) log scores of some sequences.

    Sequence i is `scores[offsets[i]:offsets[i + 1]]`, and none may be empty. Returns each one's log
    likelihood, the posteriors in the shape of the scores, and each arc's expected count.
    """
    totals, posteriors = np.empty(len(offsets) - 1), np.zeros(scores.shape, scores.dtype)
    matrix, arc_counts = transition_matrix(graph), np.zeros(len(graph.target))
    for index in range(len(totals)):
        rows = slice(offsets[index], offsets[index + 1])
        trellis, totals[index] = forward(graph, matrix, scores[rows])
        if totals[index] > -np.inf:
            _backward(graph, matrix, trellis, posteriors[rows], arc_counts)
    return totals, posteriors, arc_counts


@kernel
def transition_matrix(graph: Graph) -> Floats:
    """Return the (nodes, nodes) probabilities a_ij of the arcs among the emitting nodes."""
    size = len(graph.column)
    matrix = np.empty((size, size))
    for source in range(size):
        for target in range(size):
            matrix[source, target] = np.exp(graph.weight[source * size + target])
    return matrix


@kernel
def forward(graph: Graph, matrix: Floats, scores: Floats) -> tuple[Floats, float]:
    """Return the (2, frames, nodes) trellis of the scaled forward pass, and the log likelihood.

    The trellis holds each node's probability given the frames before, and given this one too:

        predicted_t(j) = sum_i filtered_{t-1}(i) a_ij
        filtered_t(j) = predicted_t(j) b_j(x_t) / c_t

    Here c_t makes the second sum to 1, and the log likelihood is the sum of log c_t.
    """
    frames, size = len(scores), len(matrix)
    trellis = np.zeros((2, frames, size))
    predicted, filtered = trellis[0], trellis[1]
    total = _scaled_likelihoods(graph, scores, filtered)
    predicted[0] = 1.0
    for t in range(frames if total > -np.inf else 0):
        for source in range(size if t > 0 else 0):
            probability = filtered[t - 1, source]
            for target in range(size):
                predicted[t, target] += probability * matrix[source, target]
        mass = 0.0
        for node in range(size):
            mass += predicted[t, node] * filtered[t, node]
        for node in range(size):
            filtered[t, node] *= predicted[t, node] / mass
        total += np.log(mass)
    return trellis, total


@kernel
def _scaled_likelihoods(graph: Graph, scores: Floats, likelihoods: Floats) -> float:
    """Fill in each frame's likelihoods, the greatest at 1; return the log of all the scales."""
    frames, size = likelihoods.shape
    # Starting and ending may be impossible, so they join the scores while those are logarithms.
    likelihoods[0] = -np.inf
    for arc in range(graph.first_arc[size], graph.first_arc[size + 1]):
        likelihoods[0, graph.target[arc]] = graph.weight[arc]
    for node in range(size):
        likelihoods[frames - 1, node] += graph.final[node]

    total = 0.0
    for t in range(frames):
        top = -np.inf
        for node in range(size):
            likelihoods[t, node] += scores[t, graph.column[node]]
            top = max(top, likelihoods[t, node])
        for node in range(size):
            likelihoods[t, node] -= top
        total += top
    gaps = likelihoods.reshape(-1)
    for i in range(len(gaps)):
        gaps[i] = exp(gaps[i]) if gaps[i] > _NEGLIGIBLE_GAP else 0.0
    return total


@kernel
def _backward(
    graph: Graph, matrix: Floats, trellis: Floats, posteriors: Floats, arc_counts: Floats
) -> None:
    """Add to the posteriors and arc counts, and overwrite the trellis's predictions.

    It needs no scores, as it recurs on the posteriors themselves:

        gamma_{t-1}(i) = filtered_{t-1}(i) sum_j a_ij gamma_t(j) / predicted_t(j)
    """
    size, ratios, filtered = len(matrix), trellis[0], trellis[1]
    gamma = filtered[-1].copy()
    for t in range(len(posteriors) - 1, -1, -1):
        for node in range(size):
            posteriors[t, graph.column[node]] += gamma[node]
            ratios[t, node] = gamma[node] / ratios[t, node]
        for source in range(size if t > 0 else 0):
            onward = 0.0
            for target in range(size):
                onward += matrix[source, target] * ratios[t, target]
            gamma[source] = filtered[t - 1, source] * onward

    for arc in range(graph.first_arc[size], graph.first_arc[size + 1]):
        arc_counts[arc] += gamma[graph.target[arc]]
    if len(filtered) > 1:
        pairs = np.dot(filtered[:-1].T, ratios[1:])
        for source in range(size):
            for target in range(size):
                arc_counts[source * size + target] += matrix[source, target] * pairs[source, target]
