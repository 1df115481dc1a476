"""Transition matrices, and the usual topologies.

The matrix of a model with n emitting states is (n + 2, n + 2). Its first row is the non-emitting
entry and its last column the non-emitting exit; a value in both lets the model be skipped whole.
"""

import copy
from collections.abc import Sequence

import numpy as np

from kanosa.arrays import Floats, Integers, offsets_of
from kanosa.errors import require
from kanosa.probability import estimate_distributions, log_of, require_distributions


class Transitions:
    """Matrices stored end to end, so that one index, a transition id, names any probability.

    sizes: each matrix's number of emitting states. The exit's row, all zeros, is not stored.
    floor: training takes no possible transition below it.
    """

    def __init__(self, probabilities: Floats, sizes: Sequence[int], floor: float = 1e-30) -> None:
        self.probabilities = probabilities
        self.sizes = tuple(sizes)
        self.floor = floor
        require(
            min(sizes, default=0) >= 1
            and probabilities.shape == (sum((size + 1) * (size + 2) for size in sizes),),
            "transition matrices must match their numbers of states",
        )
        widths = np.array(sizes) + 2
        self.first_ids = offsets_of(widths * (widths - 1))
        self._rows = offsets_of(np.repeat(widths, widths - 1))
        require_distributions(probabilities, self._rows, "transition probabilities")
        self.weights = np.append(log_of(probabilities.astype(np.float64)), 0)
        """The log probability of each transition id. A last 0 serves the id -1, for none."""

    @classmethod
    def of(cls, matrices: Sequence[Floats], floor: float = 1e-30) -> Transitions:
        """Pack square matrices, each of which has rows and columns for its entry and exit."""
        probabilities = np.concatenate([matrix[:-1].ravel() for matrix in matrices])
        return cls(probabilities, [len(matrix) - 2 for matrix in matrices], floor)

    def matrix(self, index: int) -> Floats:
        """Return a read-only copy of one whole (n + 2, n + 2) matrix."""
        rows = self.probabilities[self.first_ids[index] : self.first_ids[index + 1]]
        width = self.sizes[index] + 2
        matrix = np.append(rows, np.zeros(width)).reshape(width, width)
        matrix.flags.writeable = False  # It is a copy: a change to it would be lost.
        return matrix

    def possible(self) -> tuple[Integers, Integers, Integers, Integers]:
        """Return the matrix, row, column and transition id of each probability that is not 0."""
        transition_ids = np.flatnonzero(self.probabilities)
        matrices = self.first_ids.searchsorted(transition_ids, side="right") - 1
        widths = np.take(self.sizes, matrices) + 2
        rows, columns = np.divmod(transition_ids - self.first_ids[matrices], widths)
        return matrices, rows, columns, transition_ids

    def backwards(self) -> tuple[Transitions, Integers]:
        """Return the transitions of the models in reverse, and each transition id's id there.

        With their states reversed too, those models give reversed frames the same likelihood. Their
        rows do not sum to 1.
        """
        matrices, rows, columns, transition_ids = self.possible()
        last = np.take(self.sizes, matrices) + 1
        places, mirror = np.arange(len(self.probabilities)), copy.copy(self)
        mirrored = self.first_ids[matrices] + (last - columns) * (last + 1) + last - rows
        places[transition_ids], places[mirrored] = mirrored, transition_ids
        mirror.probabilities = self.probabilities[places]
        mirror.weights = np.append(self.weights[places], 0)
        return mirror, places

    def updated(self, counts: Floats) -> Transitions:
        """Re-estimate from each transition id's count: a_ij = count_ij / sum_k count_ik."""
        estimate = estimate_distributions(counts, self.probabilities, self._rows, self.floor)
        return Transitions(estimate, self.sizes, self.floor)


def ergodic(states: int) -> Floats:
    """Return a matrix in which any state may come first, follow any other, or come last."""
    allowed = np.zeros((states + 2, states + 2))
    allowed[:-1, 1:-1] = allowed[1:-1, -1] = 1
    return _normalise_rows(allowed)


def left_to_right(states: int, skips: int = 0) -> Floats:
    """Return a Bakis matrix: a state repeats, leads to the next, or jumps over up to `skips`."""
    allowed = np.sum([np.eye(states + 2, k=step) for step in range(skips + 2)], axis=0)
    allowed[0], allowed[-1] = np.eye(states + 2)[1], 0
    return _normalise_rows(allowed)


def parallel_routes(states: int, paths: int) -> list[list[int]]:
    """Return the states along each of some paths that share only the first and the last."""
    require(1 <= paths <= states - 2, f"{paths} parallel paths need at least {paths + 2} states")
    middles = np.array_split(np.arange(1, states - 1), paths)
    return [[0, *middle.tolist(), states - 1] for middle in middles]


def parallel(states: int, paths: int = 2) -> Floats:
    """Return a matrix that runs left to right along any one of the `parallel_routes`."""
    allowed = np.diag([0.0, *[1.0] * states, 0.0])
    for route in parallel_routes(states, paths):
        stops = np.array([-1, *route, states]) + 1
        allowed[stops[:-1], stops[1:]] = 1
    return _normalise_rows(allowed)


def _normalise_rows(allowed: Floats) -> Floats:
    probabilities: Floats = allowed / np.maximum(allowed.sum(axis=1, keepdims=True), 1)
    return probabilities
