"""Vector quantisation (VQ), by a flat or tree codebook and a Euclidean or Mahalanobis distance."""

from typing import Literal, NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions.clustering import kmeans, nearest
from kanosa.errors import require

Metric = Literal["euclidean", "diagonal", "full"]

_PERTURBATION = 0.01
_ROUNDS, _SETTLED = 10, 1e-3
_TRIES = 4


class VectorQuantiser(NamedTuple):
    """A codebook, which maps (frames, dimension) vectors to (frames,) symbols when called.

    Each array has a row for each entry of a flat codebook, or for each node of a tree, root first.
    """

    means: Floats
    precisions: Floats | None
    """The inverse variances or inverse covariance matrices, or None for Euclidean distance."""
    children: Integers | None
    """The two children of each node of a tree. A leaf has 0 for both."""
    symbols: Integers
    """The symbol of each entry or leaf."""

    def __call__(self, frames: Floats) -> Integers:
        if self.children is None:
            return self.symbols[self._nearest(frames, np.arange(len(self.means)))]
        at = np.zeros(len(frames), np.int64)
        for node, children in enumerate(self.children):  # Children come after their parents.
            if children[0] and (here := at == node).any():
                at[here] = children[self._nearest(frames[here], children)]
        return self.symbols[at]

    def _nearest(self, frames: Floats, nodes: Integers) -> Integers:
        if self.precisions is None:
            return nearest(frames, self.means[nodes])
        distances = []
        for mean, precision in zip(self.means[nodes], self.precisions[nodes], strict=True):
            off = frames - mean
            distances.append(
                np.vecdot(off * precision if precision.ndim == 1 else off @ precision, off)
            )
        chosen: Integers = np.argmin(distances, axis=0)
        return chosen


def split_clusters(frames: Floats, count: int) -> Integers:
    """Return each frame's cluster, out of `count`. It draws no random numbers.

    As in the LBG algorithm (Linde, Buzo and Gray, 1980), a centre is split by a small perturbation
    and k-means follows. Here only the cluster with the greatest mean distance is split each time.
    """
    centres = frames.mean(axis=0, keepdims=True)
    clusters: Integers = np.zeros(len(frames), np.int64)
    distances = np.linalg.norm(frames - centres, axis=1)
    for size in range(2, count + 1):
        sizes = np.bincount(clusters, minlength=size - 1)
        loosest = np.argmax(np.bincount(clusters, distances) / sizes * (sizes >= 6))
        perturbation = np.maximum(_PERTURBATION * np.abs(centres[loosest]), 1e-4)
        centres = np.vstack((centres, centres[loosest] - perturbation))
        centres[loosest] += perturbation
        cost = np.inf
        for _ in range(_ROUNDS):
            clusters = nearest(frames, centres)
            require(
                len(np.unique(clusters)) == size, f"too few different frames for {count} clusters"
            )
            distances, before = np.linalg.norm(frames - centres[clusters], axis=1), cost
            centres = np.array([frames[clusters == own].mean(axis=0) for own in range(size)])
            if before - (cost := distances.sum()) < _SETTLED * before:
                break
    return clusters


def build_quantiser(
    frames: Floats, size: int, metric: Metric = "euclidean", tree: bool = False
) -> VectorQuantiser:
    """Train a codebook of `size` symbols, which count from 0, by k-means.

    A tree is grown by splitting each cell in two, so its size must be a power of 2.
    """
    require(
        len(np.unique(frames[:: 1 + len(frames) // (20 * size)], axis=0)) >= 2 * size,
        f"too few different frames for {size} entries",
    )
    random, children = np.random.default_rng(0), None
    if tree:
        require(size & (size - 1) == 0, f"a tree's size must be a power of 2, not {size}")
        cells = [frames]
        for node in range(size - 1):
            require(len(cells[node]) >= 2, f"too few different frames for {size} entries")
            cells += _cells(cells[node], 2, random)
        inner = np.arange(len(cells)) < size - 1
        children = (2 * np.arange(len(cells))[:, None] + (1, 2)) * inner[:, None]
    else:
        cells = _cells(frames, size, random)

    means, precisions = np.array([cell.mean(axis=0) for cell in cells]), None
    if metric != "euclidean":
        # A little of the whole's variance keeps a thin cell's invertible.
        least = np.diag(1e-3 * frames.var(axis=0) + 1e-12)
        covariances = np.array([np.atleast_2d(np.cov(cell.T, bias=True)) + least for cell in cells])
        precisions = (
            np.linalg.inv(covariances) if metric == "full" else 1 / covariances.diagonal(0, 1, 2)
        )
    return VectorQuantiser(means, precisions, children, np.arange(len(cells)) - (len(cells) - size))


def _cells(frames: Floats, count: int, random: np.random.Generator) -> list[Floats]:
    """Return the frames of each cluster, by the best of a few tries of k-means."""
    tries = [kmeans(frames, count, random) for _ in range(_TRIES)]
    centres = min(tries, key=lambda own: float(np.square(frames - own[nearest(frames, own)]).sum()))
    clusters = nearest(frames, centres)
    return [
        frames[clusters == own] if own in clusters else centres[own : own + 1]
        for own in range(count)
    ]
