"""Moving codewords so that they tell states apart.

Plain k-means spends codewords on whatever varies, be it the voice or the word. From there, this
climbs the mutual information between codeword and state, with soft memberships to give it a slope.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from kanosa.arrays import Floats, Integers
from kanosa.emissions.clustering import closeness
from kanosa.workers import Workers

_ROUNDS = 30
_SHARDS = 8
_SHARPNESS = 4.0
_STEP, _MOMENTUM = 0.1, 0.8
_PRIOR_FRAMES = 6.0


class _Shard(NamedTuple):
    points: Floats
    owners: Integers
    """Each point's state, in ascending order."""
    memberships: Floats
    """(points, codewords), rewritten every round."""


def refined(codewords: Floats, points: Floats, owners: Integers, workers: Workers) -> Floats:
    closest = np.sort(cdist(points[:3000], codewords, "sqeuclidean"), axis=1)
    error, margin = closest[:, 0].mean(), (closest[:, 1] - closest[:, 0]).mean()
    if min(error, margin) < 1e-6:  # Each point has its own codeword already.
        return codewords
    sharpness, step = float(_SHARPNESS / margin), _STEP * np.sqrt(error / points.shape[1])
    shards = [
        _Shard(points[rows], owners[rows], np.empty((len(rows), len(codewords)), np.float32))
        for rows in np.array_split(np.argsort(owners, kind="stable"), min(_SHARDS, len(owners)))
    ]

    velocity = np.zeros_like(codewords)
    for done in range(_ROUNDS):
        workers.progress("Refining the codebook", done, _ROUNDS)
        joint = np.zeros((owners.max() + 1, len(codewords)))
        for states, counts in workers.map(partial(_share_out, codewords, sharpness), shards):
            joint[states] += counts
        joint += _PRIOR_FRAMES * joint.sum(axis=0) / joint.sum()
        log_posteriors = np.log(joint / joint.sum(axis=0)).astype(np.float32)
        slope = sum(workers.map(partial(_slope, codewords, log_posteriors), shards))
        velocity = _MOMENTUM * velocity + slope
        direction = velocity / np.sqrt(np.mean(velocity**2, axis=1, keepdims=True) + 1e-9)
        codewords = codewords + np.float32(step * (1 - done / _ROUNDS)) * direction
    return codewords


def _share_out(codewords: Floats, sharpness: float, shard: _Shard) -> tuple[Integers, Floats]:
    """Fill in the memberships, and total them for each state."""
    scores = sharpness * closeness(shard.points, codewords)
    soft = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    np.divide(soft, soft.sum(axis=1, keepdims=True), out=shard.memberships)
    states, firsts = np.unique(shard.owners, return_index=True)
    return states, np.add.reduceat(shard.memberships, firsts)


def _slope(codewords: Floats, log_posteriors: Floats, shard: _Shard) -> Floats:
    """A point pulls the codewords that predict its state well, and pushes the others."""
    gains = shard.memberships * log_posteriors[shard.owners]
    gains -= shard.memberships * gains.sum(axis=1, keepdims=True)
    pull: Floats = gains.T @ shard.points - gains.sum(axis=0)[:, None] * codewords
    return pull
