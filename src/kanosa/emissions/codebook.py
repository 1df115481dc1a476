"""Vector quantisation: a frame stands for its nearest codeword, which states emit as a symbol."""

import warnings

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.emissions.discrete import Discrete
from kanosa.emissions.interface import Posteriors, Sums
from kanosa.errors import require

_KMEANS_ROUNDS = 20
_KMEANS_FRAMES = 50_000


def kmeans(frames: Floats, count: int, random: np.random.Generator) -> Floats:
    """`count` centres, found on a sample of the frames. Too few distinct frames give repeats."""
    from scipy.cluster.vq import kmeans2  # Slow to import, and recognition has no use for it.

    sample = frames[random.permutation(len(frames))[:_KMEANS_FRAMES]]
    with warnings.catch_warnings(action="ignore"):  # An empty cluster keeps its centre: harmless.
        centres, _ = kmeans2(sample, count, _KMEANS_ROUNDS, minit="++", rng=random)
    return centres.astype(frames.dtype)


def closeness(frames: Floats, codewords: Floats) -> Floats:
    """(frames, codewords): minus half the squared distance, but for a constant in each row."""
    centre = codewords.mean(axis=0)  # Far from the origin, the expanded square loses its digits.
    codewords = codewords - centre
    scores: Floats = (frames - centre) @ codewords.T
    scores -= 0.5 * np.square(codewords).sum(axis=1)
    return scores


def nearest(frames: Floats, codewords: Floats) -> Integers:
    indices: Integers = closeness(frames, codewords).argmax(axis=1)
    return indices


class Codebook:
    """`codewords` is (symbols, dimension). Training changes the table and keeps the codewords."""

    def __init__(self, codewords: Floats, table: Discrete) -> None:
        require(
            codewords.ndim == 2 and len(codewords) == table.symbol_count,
            "there must be one codeword for each symbol",
        )
        require(np.isfinite(codewords).all(), "codewords must be finite")
        self.codewords = codewords
        self.table = table
        self.dimension: int = codewords.shape[1]
        self.state_count = table.state_count
        self.statistics_shape = table.statistics_shape

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        return self.table.scores_of(nearest(frames, self.codewords), states)

    def collect(self, frames: Array, posteriors: Posteriors) -> Sums:
        return self.table.collect(nearest(frames, self.codewords), posteriors)

    def updated(self, statistics: Floats) -> "Codebook":
        return Codebook(self.codewords, self.table.updated(statistics))
