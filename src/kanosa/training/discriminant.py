"""Linear transforms to spaces in which states are easier to tell apart."""

import numpy as np
import scipy.linalg

from kanosa.arrays import Floats, Integers, Ragged, offsets_of

_EMPHASIS = 0.25
_ROTATION_ROUNDS = 8
_PRIOR_FRAMES = 10


def _by_state(frames: Floats, owners: Integers) -> Ragged:
    sizes = np.bincount(owners)
    return Ragged(frames[owners.argsort(kind="stable")], offsets_of(sizes[sizes > 0]))


def discriminants(frames: Floats, owners: Integers, shrinkage: float) -> tuple[Floats, Floats]:
    """Linear discriminant analysis: the directions, best first, and their variances.

    Along each, the variance within states is 1. With few frames that scatter is singular, and its
    thinnest directions are accidents, so `shrinkage` lends it a share of each value's variance.
    """
    centred = frames - frames.mean(axis=0, dtype=float).astype(frames.dtype)
    by_state = _by_state(centred, owners)
    sums, sizes = np.array([own.sum(axis=0) for own in by_state], float), by_state.lengths
    total = (centred.T @ centred).astype(float)
    within = total - sums.T @ (sums / sizes[:, None]) + np.diag(shrinkage * total.diagonal() + 1e-6)
    ratios, directions = scipy.linalg.eigh(total / len(frames), within / len(frames))
    return directions[:, ::-1], np.maximum(ratios[::-1], 0)


def discriminant_transform(frames: Floats, owners: Integers) -> Floats:
    """A square matrix that makes each state's scatter round, and stretches where states differ."""
    directions, ratios = discriminants(frames, owners, shrinkage=0.1)
    return np.ascontiguousarray(directions * ratios**_EMPHASIS, np.float32)


def decorrelating_transform(frames: Floats, owners: Integers) -> Floats:
    """The square matrix under which diagonal covariances lose least: MLLT (Gales, 1999).

    The frames' scatter within states should be round already.
    """
    by_state, size = _by_state(frames, owners), frames.shape[1]
    sizes = by_state.lengths
    scatters = np.array([(off := own - own.mean(axis=0)).T @ off for own in by_state], float)
    scatters = (scatters + _PRIOR_FRAMES * np.eye(size)).reshape(len(sizes), -1)
    covariances, rows, inverse = (
        scatters / (sizes[:, None] + _PRIOR_FRAMES),
        np.eye(size),
        np.eye(size),
    )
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
