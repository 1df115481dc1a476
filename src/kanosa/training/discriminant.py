"""Linear discriminant analysis: a space in which distance tells states apart."""

import numpy as np
import scipy.linalg

from kanosa.arrays import Floats, Integers

_SHRINKAGE = 0.1
_EMPHASIS = 0.25


def discriminant_transform(frames: Floats, owners: Integers) -> Floats:
    """A square matrix that makes each state's scatter round, and stretches where states differ."""
    centred = frames - frames.mean(axis=0, dtype=float)
    sums = np.stack([np.bincount(owners, column) for column in centred.T], axis=1)
    counts = np.maximum(np.bincount(owners), 1)[:, None]
    total = centred.T @ centred
    within = total - sums.T @ (sums / counts)
    # With few frames the scatter is singular, and its thinnest directions are accidents.
    within += np.diag(_SHRINKAGE * total.diagonal() + 1e-6)
    ratios, directions = scipy.linalg.eigh(total / len(frames), within / len(frames))
    transform: Floats = directions * np.maximum(ratios, 0) ** _EMPHASIS
    return np.ascontiguousarray(transform[:, ::-1], np.float32)
