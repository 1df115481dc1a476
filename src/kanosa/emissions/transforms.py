"""MLLR and CMLLR: linear transforms that fit diagonal Gaussians to a speaker (Gales, 1998).

A transform is (dimension, 1 + dimension): a bias, then a matrix. `blocks` are the sizes along the
matrix's diagonal; all else in it stays 0.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from kanosa.arrays import Array, Floats, Integers, members, offsets_of
from kanosa.emissions.accumulator import Accumulator, Posteriors
from kanosa.emissions.gaussians import Gaussians
from kanosa.emissions.interface import Emissions
from kanosa.jit import kernel

_ROUNDS = 10


def applied(transform: Floats, vectors: Floats) -> Floats:
    """Return matrix @ vector + bias for each of the (count, dimension) vectors."""
    moved: Floats = vectors @ transform[:, 1:].T + transform[:, 0]
    return moved.astype(vectors.dtype)


def _extended(vectors: Floats) -> Floats:
    return np.column_stack((np.ones(len(vectors)), vectors))


def _rows(blocks: Sequence[int], bias: bool) -> Iterator[tuple[int, Integers]]:
    """Yield each row of a transform, and its free columns."""
    for first, size in zip(offsets_of(blocks).tolist(), blocks, strict=False):
        columns = np.array([*[0] * bias, *range(first + 1, first + size + 1)])
        yield from ((row, columns) for row in range(first, first + size))


def mean_transform(
    emissions: Gaussians,
    statistics: Floats,
    chosen: Array,
    blocks: Sequence[int],
    bias: bool = True,
) -> Floats:
    """Return the MLLR transform of the `chosen` Gaussians' means (Leggetter and Woodland, 1995).

    With xi a mean that has a 1 before it, row i solves G_i w_i = k_i, where G_i is the sum of
    count * xi xi' / variance_i over the Gaussians, and k_i that of frame_sum_i * xi / variance_i.
    """
    counts, sums = emissions.occupancy(statistics)[chosen], emissions.frame_sums(statistics)[chosen]
    means, precisions = _extended(emissions.means[chosen]), 1 / emissions.covariances[chosen]
    transform = np.zeros((emissions.dimension, 1 + emissions.dimension))
    for row, columns in _rows(blocks, bias):
        weighted = means[:, columns].T * precisions[:, row]
        square = (weighted * counts) @ means[:, columns]
        transform[row, columns] = np.linalg.lstsq(square, weighted @ sums[:, row])[0]
    return transform


class CmllrEstimator(Emissions):
    """An estimator of constrained MLLR (CMLLR, or fMLLR), which transforms the frames.

    It scores as the Gaussians do, so an ordinary E-step collects its statistics. With z_t a frame
    that has a 1 before it, and sums over frames t and Gaussians m, row i of the table holds:

        G_i = sum gamma_t(m) z_t z_t' / variance_mi
        k_i = sum gamma_t(m) mean_mi z_t / variance_mi

    The number of frames follows them.
    """

    def __init__(self, gaussians: Gaussians) -> None:
        self._gaussians, size = gaussians, gaussians.dimension
        self.state_count = gaussians.state_count
        self.dimension, self.statistics_shape = size, (size, (size + 1) * (size + 2) + 1)

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """Score as the Gaussians do."""
        return self._gaussians.log_scores(frames, states)

    def accumulate(self, frames: Array, posteriors: Posteriors) -> Accumulator:
        """Sum the statistics G_i and k_i of each row i of the transform."""
        (at, states, weights), own = posteriors.flattened(), self._gaussians
        entry, gaussian = members(own.offsets, states)
        means, precisions = own.means[gaussian], 1 / own.covariances[gaussian]
        distances = np.vecdot(np.square(frames[at[entry]] - means), precisions)
        constants = np.log(own.weights + 1e-30) - np.log(own.covariances).sum(axis=1) / 2
        scores, firsts = constants[gaussian] - distances / 2, offsets_of(own.sizes[states])[:-1]
        likelihoods = np.exp(scores - np.maximum.reduceat(scores, firsts)[entry])
        precisions *= (likelihoods * (weights / np.add.reduceat(likelihoods, firsts))[entry])[
            :, None
        ]
        linear = np.add.reduceat(precisions * means, firsts)
        count = float(weights.sum())
        table = self._table(frames[at], np.add.reduceat(precisions, firsts), linear, count)
        return Accumulator(np.arange(self.dimension), table)

    def _table(self, points: Floats, precisions: Floats, linear: Floats, count: float) -> Floats:
        points = _extended(points)  # In float32, the transform would depend on the processor.
        across = np.ascontiguousarray(points.T)
        squares = [((across * column) @ points).ravel() for column in precisions.T.copy()]
        return np.column_stack((squares, linear.T @ points, np.full(self.dimension, count)))

    def expected_statistics(self, occupancy: Floats) -> Floats:
        """Return the statistics of frames from each Gaussian itself: a prior for no change."""
        own, size = self._gaussians, self.dimension
        precisions = occupancy[:, None] / own.covariances
        table = self._table(own.means, precisions, precisions * own.means, float(occupancy.sum()))
        table[:, np.arange(1, size + 1) * (size + 2)] += precisions.T @ own.covariances
        return table

    def updated(self, statistics: Floats) -> CmllrEstimator:
        """Leave the Gaussians as they are: the estimate is that of `transform`."""
        return self

    def transform(self, statistics: Floats, blocks: Sequence[int], bias: bool = True) -> Floats:
        """Return the likeliest transform of the frames, found row by row.

        With A its matrix and w_i its rows, it maximises:

            frames * log |det A| + sum_i (w_i . k_i - w_i' G_i w_i / 2)
        """
        size = self.dimension
        squares = statistics[:, : (size + 1) ** 2].reshape(size, size + 1, size + 1)
        inverses = np.zeros_like(squares)
        for row, columns in _rows(blocks, bias):
            free = np.ix_(columns, columns)
            inverses[row][free] = np.linalg.inv(squares[row][free])
        linear = np.ascontiguousarray(statistics[:, (size + 1) ** 2 : -1])
        return _row_by_row(inverses, linear, float(statistics[0, -1]), np.eye(size, size + 1, 1))


@kernel
def _row_by_row(inverses: Floats, linear: Floats, count: float, transform: Floats) -> Floats:
    """From the identity, each row in turn becomes the best for the others as they stand."""
    size, cofactors = (
        len(linear),
        transform.copy(),
    )  # Its rows: the columns of the matrix's inverse.
    for turn in range(_ROUNDS * size):
        row = turn % size
        own = cofactors[row].copy()
        towards = np.dot(inverses[row], own)
        a, b = np.dot(towards, own), np.dot(towards, linear[row])
        # Of the quadratic's two roots, that with the larger determinant is the likelier.
        step = (np.copysign(np.sqrt(b * b + 4 * a * count), b) - b) / (2 * a)
        best = np.dot(inverses[row], linear[row])
        for i in range(size + 1):
            best[i] += step * towards[i]
            transform[row, i] = best[i]
        overlaps = np.dot(cofactors, best)
        for other in range(size):
            share = (overlaps[other] - (other == row)) / overlaps[row]
            for i in range(size + 1):
                cofactors[other, i] -= share * own[i]
    return transform
