"""Linear transforms to spaces in which states are easier to tell apart.

They take frames state by state, so that all need never be in memory at once.
"""

from collections.abc import Iterable

import numpy as np
import scipy.linalg

from kanosa.arrays import Floats, Integers, Ragged, offsets_of

_EMPHASIS = 0.25
_ROTATION_ROUNDS = 8
_PRIOR_FRAMES = 10


def grouped(owners: Integers) -> Ragged:
    """For each state that has any, the indices of its frames."""
    sizes = np.bincount(owners)
    return Ragged(owners.argsort(kind="stable"), offsets_of(sizes[sizes > 0]))


def _spread(frames: Floats) -> tuple[int, Floats, Floats]:
    """Their number, their mean, and their scatter about it."""
    centred = frames - (mean := np.full(len(frames), 1 / len(frames), frames.dtype) @ frames)
    return len(frames), mean, (centred.T @ centred).astype(float)


def discriminants(by_state: Iterable[Floats], shrinkage: float) -> tuple[Floats, Floats]:
    """Linear discriminant analysis: the directions, best first, and their variances.

    Along each, the variance within states is 1. With few frames that scatter is singular, and its
    thinnest directions are accidents, so `shrinkage` lends it a share of each value's variance.
    """
    sizes, means, within = [], [], np.zeros(())
    for size, mean, scatter in map(_spread, by_state):
        sizes.append(size)
        means.append(mean)
        within = within + scatter
    within /= sum(sizes)
    total = within + np.cov(means, rowvar=False, bias=True, fweights=sizes)
    within += np.diag(shrinkage * total.diagonal() + 1e-9)
    ratios, directions = scipy.linalg.eigh(total, within)
    return directions[:, ::-1], np.maximum(ratios[::-1], 0)


def discriminant_transform(frames: Floats, owners: Integers) -> Floats:
    """A square matrix that makes each state's scatter round, and stretches where states differ."""
    directions, ratios = discriminants((frames[own] for own in grouped(owners)), shrinkage=0.1)
    return np.ascontiguousarray(directions * ratios**_EMPHASIS, np.float32)


def decorrelating_transform(by_state: Iterable[Floats]) -> Floats:
    """The square matrix under which diagonal covariances lose least: MLLT (Gales, 1999).

    The frames' scatter within states should be round already.
    """
    sizes, _, scatters = map(np.array, zip(*map(_spread, by_state), strict=True))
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
