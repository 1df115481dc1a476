"""Finding cluster centres by k-means, and the centre nearest to each frame."""

import warnings

import numpy as np

from kanosa.arrays import Floats, Integers

_KMEANS_ROUNDS = 20
_KMEANS_FRAMES = 50_000


def kmeans(frames: Floats, count: int, random: np.random.Generator) -> Floats:
    """Find `count` centres on a sample of the frames. Too few distinct frames give repeats."""
    from scipy.cluster.vq import kmeans2  # Slow to import, and recognition has no use for it.

    sample = frames[random.permutation(len(frames))[:_KMEANS_FRAMES]]
    with warnings.catch_warnings(action="ignore"):  # An empty cluster keeps its centre: harmless.
        centres, _ = kmeans2(sample, count, _KMEANS_ROUNDS, minit="++", rng=random)
    return centres.astype(frames.dtype)


def closeness(frames: Floats, codewords: Floats) -> Floats:
    """Return minus half of each squared distance, (frames, codewords), up to a constant a row."""
    centre = codewords.mean(axis=0)  # Far from the origin, the expanded square loses its digits.
    codewords = codewords - centre
    scores: Floats = (frames - centre) @ codewords.T
    scores -= 0.5 * np.square(codewords).sum(axis=1)
    return scores


def nearest(frames: Floats, codewords: Floats) -> Integers:
    """Return the number of the nearest codeword to each frame."""
    indices: Integers = closeness(frames, codewords).argmax(axis=1)
    return indices
