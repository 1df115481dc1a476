"""Linear transforms to spaces in which states are easier to tell apart.

They take sums over frames, so that all need never be in memory at once.
"""

import numpy as np
import scipy.linalg

from kanosa.arrays import Floats, Integers, Ragged, offsets_of
from kanosa.emissions import Accumulator

_EMPHASIS = 0.25
_ROTATION_ROUNDS = 8
_PRIOR_FRAMES = 10


def grouped(owners: Integers) -> Ragged:
    """For each state that has any, the indices of its frames."""
    sizes = np.bincount(owners)
    return Ragged(owners.argsort(kind="stable"), offsets_of(sizes[sizes > 0]))


def state_sums(frames: Floats, owners: Integers) -> Accumulator:
    """For each state that has any: the number of its frames, and their sum."""
    states, rows, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    sums = Accumulator.total([Accumulator(rows, frames)], (len(states), frames.shape[1])).sums
    return Accumulator(states, np.column_stack((sizes, sums)))


def scatters_of(offsets: Floats, owners: Integers) -> Accumulator:
    """From each frame's offset from its state's mean: each state's scatter matrix, flattened."""
    scatters = [(own.T @ own).ravel() for own in map(offsets.__getitem__, grouped(owners))]
    return Accumulator(np.unique(owners), np.reshape(scatters, (-1, offsets.shape[1] ** 2)))


def discriminants(sums: Floats, squares: Floats, shrinkage: float) -> tuple[Floats, Floats]:
    """Linear discriminant analysis: the directions, best first, and their variances.

    Along each, the variance within states is 1. With few frames that scatter is singular, and its
    thinnest directions are accidents, so `shrinkage` lends it a share of each value's variance.
    """
    sums, count = sums[sums[:, 0] > 0], sums[:, 0].sum()
    mean = sums[:, 1:].sum(axis=0) / count
    total = squares / count - np.outer(mean, mean)
    within = (squares - (sums[:, 1:] / sums[:, :1]).T @ sums[:, 1:]) / count
    within += np.diag(shrinkage * total.diagonal() + 1e-9)
    ratios, directions = scipy.linalg.eigh(total, within)
    return directions[:, ::-1], np.maximum(ratios[::-1], 0)


def discriminant_transform(frames: Floats, owners: Integers) -> Floats:
    """A square matrix that makes each state's scatter round, and stretches where states differ."""
    centred = frames - frames.mean(axis=0)
    squares = (centred.T @ centred).astype(float)
    directions, ratios = discriminants(state_sums(centred, owners).sums, squares, shrinkage=0.1)
    return np.ascontiguousarray(directions * ratios**_EMPHASIS, np.float32)


def decorrelating_transform(sizes: Floats, scatters: Floats) -> Floats:
    """The square matrix under which diagonal covariances lose least: MLLT (Gales, 1999).

    The frames' scatter within states should be round already.
    """
    size = scatters.shape[1]
    rows, inverse = np.eye(size), np.eye(size)
    covariances = (scatters + _PRIOR_FRAMES * rows).reshape(len(sizes), -1)
    covariances /= sizes[:, None] + _PRIOR_FRAMES
    for _ in range(_ROTATION_ROUNDS):
        variances = covariances @ (rows[:, :, None] * rows[:, None, :]).reshape(size, -1).T
        weighted = (sizes[:, None] / variances).T @ covariances / sizes.sum()
        precisions = np.linalg.inv(weighted.reshape(size, size, size))
        for index in [*range(size)] * 3:
            cofactors = inverse[:, index]
            row = precisions[index] @ cofactors
            change = row / np.sqrt(cofactors @ row) - rows[index]
            rows[index] += change
            inverse = inverse - np.outer(cofactors, change @ inverse) / (1 + change @ cofactors)
    return rows.T
