"""Codebooks, flat or a tree, with distances that are plain or scaled by each cell's spread."""

from typing import Literal, NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions.clustering import kmeans, nearest
from kanosa.errors import require

Metric = Literal["euclidean", "diagonal", "full"]

_NUDGE = 0.01
_ROUNDS, _SETTLED = 10, 1e-3
_TRIES = 4


class Quantiser(NamedTuple):
    """A tree's nodes, with the root first; or a flat codebook's entries."""

    means: Floats
    precisions: Floats | None
    """Inverse variances or covariance matrices."""
    children: Integers | None
    """For each node of a tree, its two children; a leaf has 0 for both."""
    symbols: Integers
    """For each entry or leaf."""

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
    """Each frame's cluster, by halving the loosest in turn. It draws no random numbers."""
    centres = frames.mean(axis=0, keepdims=True)
    owners: Integers = np.zeros(len(frames), np.int64)
    distances = np.linalg.norm(frames - centres, axis=1)
    for size in range(2, count + 1):
        sizes = np.bincount(owners, minlength=size - 1)
        loosest = np.argmax(np.bincount(owners, distances) / sizes * (sizes >= 6))
        nudge = np.maximum(_NUDGE * np.abs(centres[loosest]), 1e-4)
        centres = np.vstack((centres, centres[loosest] - nudge))
        centres[loosest] += nudge
        cost = np.inf
        for _ in range(_ROUNDS):
            owners = nearest(frames, centres)
            require(
                len(np.unique(owners)) == size, f"too few different frames for {count} clusters"
            )
            distances, before = np.linalg.norm(frames - centres[owners], axis=1), cost
            centres = np.array([frames[owners == own].mean(axis=0) for own in range(size)])
            if before - (cost := distances.sum()) < _SETTLED * before:
                break
    return owners


def build_quantiser(
    frames: Floats, size: int, metric: Metric = "euclidean", tree: bool = False
) -> Quantiser:
    """Symbols count from 0. A tree's size must be a power of 2."""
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
        spreads = np.array([np.atleast_2d(np.cov(cell.T, bias=True)) + least for cell in cells])
        precisions = np.linalg.inv(spreads) if metric == "full" else 1 / spreads.diagonal(0, 1, 2)
    return Quantiser(means, precisions, children, np.arange(len(cells)) - (len(cells) - size))


def _cells(frames: Floats, count: int, random: np.random.Generator) -> list[Floats]:
    """The best of a few tries of k-means."""
    tries = [kmeans(frames, count, random) for _ in range(_TRIES)]
    centres = min(tries, key=lambda own: float(np.square(frames - own[nearest(frames, own)]).sum()))
    owners = nearest(frames, centres)
    return [
        frames[owners == own] if own in owners else centres[own : own + 1] for own in range(count)
    ]
