"""Linear discriminant analysis (LDA), with HMM states as its classes.

It works from sums over frames, so that the frames need never all be in memory.
"""

import numpy as np
import scipy.linalg

from kanosa.arrays import Floats
from kanosa.emissions import Accumulator
from kanosa.hmm.initial import AlignedFrames


def class_sums(aligned: AlignedFrames) -> Accumulator:
    """Return a row for each state that has frames: their number, and then their sum."""
    frames, alignment = aligned
    states, rows, counts = np.unique(alignment, return_inverse=True, return_counts=True)
    sums = Accumulator.total([Accumulator(rows, frames)], (len(states), frames.shape[1])).sums
    return Accumulator(states, np.column_stack((counts, sums)))


def lda(sums: Floats, squares: Floats, shrinkage: float) -> tuple[Floats, Floats]:
    """Return the discriminant directions as columns, best first, and the variance along each.

    They solve T v = variance * W v, with T the covariance of all frames and W that within states,
    and are scaled so that v' W v = 1. `sums` is the (states, 1 + dimension) table of `class_sums`,
    and `squares` is the (dimension, dimension) sum of x x'. With few frames W is singular, and its
    thinnest directions are accidents, so it is lent `shrinkage` times the diagonal of T.
    """
    sums, count = sums[sums[:, 0] > 0], sums[:, 0].sum()
    mean = sums[:, 1:].sum(axis=0) / count
    total = squares / count - np.outer(mean, mean)
    within = (squares - (sums[:, 1:] / sums[:, :1]).T @ sums[:, 1:]) / count
    within += np.diag(shrinkage * total.diagonal() + 1e-9)
    variances, directions = scipy.linalg.eigh(total, within)
    return directions[:, ::-1], np.maximum(variances[::-1], 0)


def weighted_lda(sample: AlignedFrames, shrinkage: float, emphasis: float) -> Floats:
    """Return a square matrix that makes each state's scatter round, for Euclidean distances.

    Each direction is then stretched by its variance to the power of `emphasis`.
    """
    centred = sample.frames - sample.frames.mean(axis=0)
    sums = class_sums(AlignedFrames(centred, sample.alignment)).sums
    directions, variances = lda(sums, (centred.T @ centred).astype(float), shrinkage)
    return np.ascontiguousarray(directions * variances**emphasis, np.float32)
