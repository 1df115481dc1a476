"""The maximum likelihood linear transform (MLLT), also known as a semi-tied covariance."""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions import Accumulator

_ROUNDS, _SWEEPS_A_ROUND = 8, 3  # A sweep over the rows costs far less than a round's statistics.
_PRIOR_FRAMES = 10  # So many frames of round scatter keep a rare state's covariance invertible.


def class_scatters(offsets: Floats, alignment: Integers) -> Accumulator:
    """Return each state's flattened scatter matrix, from each frame's offset from its mean."""
    states, counts = np.unique(alignment, return_counts=True)
    by_state = np.split(offsets[alignment.argsort(kind="stable")], counts.cumsum())[:-1]
    scatters = [(own.T @ own).ravel() for own in by_state]
    return Accumulator(states, np.reshape(scatters, (-1, offsets.shape[1] ** 2)))


def mllt(counts: Floats, scatters: Floats) -> Floats:
    """Return the square matrix, for row vectors, under which diagonal covariances lose least.

    Its transpose A maximises the sum over states of n * (log |det A| - log det diag(A W A') / 2),
    where a state has n frames of covariance W. Row a_i is set in turn to c_i G_i^-1, scaled, with
    c_i its cofactors and G_i the mean of W / (a_i W a_i') (Gales, 1999). `scatters` is (states,
    dimension, dimension), and should be round on average, as it is after LDA.
    """
    size = scatters.shape[1]
    rows, inverse = np.eye(size), np.eye(size)
    covariances = (scatters + _PRIOR_FRAMES * rows).reshape(len(counts), -1)
    covariances /= counts[:, None] + _PRIOR_FRAMES
    for _ in range(_ROUNDS):
        variances = covariances @ (rows[:, :, None] * rows[:, None, :]).reshape(size, -1).T
        weighted = (counts[:, None] / variances).T @ covariances / counts.sum()
        precisions = np.linalg.inv(weighted.reshape(size, size, size))
        for index in [*range(size)] * _SWEEPS_A_ROUND:
            cofactors = inverse[:, index]
            row = precisions[index] @ cofactors
            change = row / np.sqrt(cofactors @ row) - rows[index]
            rows[index] += change
            # The Sherman-Morrison formula spares an inversion.
            inverse = inverse - np.outer(cofactors, change @ inverse) / (1 + change @ cofactors)
    return rows.T
