"""Refining a codebook by maximum mutual information (MMI) between codewords and states.

K-means spends codewords on whatever varies, be it the voice or the word. From there, this climbs
the gradient of I(state; codeword) = sum over s and k of P(s, k) log(P(s | k) / P(s)). To give it a
gradient, a frame x belongs to codeword c_k in proportion to exp(sharpness * closeness(x, c_k)).
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions.clustering import closeness
from kanosa.hmm.initial import AlignedFrames
from kanosa.workers import Workers

_BLOCKS = 8  # It is fixed, so that the number of threads changes no sum.
_SCALE_FRAMES = 3000  # Enough to measure the usual distances by.


@dataclass(frozen=True)
class MmiSettings:
    """The settings of the gradient ascent. Distances are relative, so any features suit them."""

    rounds: int = 30
    """The step falls to nothing over so many rounds, each of which costs a pass of k-means."""
    sharpness: float = 4.0
    """Over the usual margin between the nearest two codewords, so only frames at a border pull."""
    step: float = 0.1
    """The first step, as a share of the quantisation error in one dimension."""
    momentum: float = 0.8
    """It evens out the gradient, which jumps as frames change sides."""
    prior_frames: float = 6.0
    """So many frames are added to each state, spread over all codewords, so that no P is 0."""


class _Block(NamedTuple):
    points: Floats
    states: Integers
    """The state of each point, in ascending order."""
    memberships: Floats
    """A (points, codewords) array, which every round overwrites."""


def refine_codebook(
    codewords: Floats, sample: AlignedFrames, settings: MmiSettings, workers: Workers
) -> Floats:
    """Return (codewords, dimension) codewords that tell the sample's states apart better."""
    from scipy.spatial.distance import cdist  # It is slow to import.

    points, alignment = sample
    closest = np.sort(cdist(points[:_SCALE_FRAMES], codewords, "sqeuclidean"), axis=1)
    error, margin = closest[:, 0].mean(), (closest[:, 1] - closest[:, 0]).mean()
    if min(error, margin) < 1e-6:  # Each point has its own codeword already.
        return codewords
    sharpness = float(settings.sharpness / margin)
    step = settings.step * np.sqrt(error / points.shape[1])
    by_state = np.argsort(alignment, kind="stable")
    blocks = [
        _Block(points[rows], alignment[rows], np.empty((len(rows), len(codewords)), np.float32))
        for rows in np.array_split(by_state, min(_BLOCKS, len(points)))
    ]

    velocity = np.zeros_like(codewords)
    for done in range(settings.rounds):
        workers.progress("Refining the codebook", done, settings.rounds)
        joint = np.zeros((alignment.max() + 1, len(codewords)))
        for states, counts in workers.map(partial(_share_out, codewords, sharpness), blocks):
            joint[states] += counts
        joint += settings.prior_frames * joint.sum(axis=0) / joint.sum()
        log_posteriors = np.log(joint / joint.sum(axis=0)).astype(np.float32)
        gradient = sum(workers.map(partial(_gradient, codewords, log_posteriors), blocks))
        velocity = settings.momentum * velocity + gradient
        direction = velocity / np.sqrt(np.mean(velocity**2, axis=1, keepdims=True) + 1e-9)
        codewords = codewords + np.float32(step * (1 - done / settings.rounds)) * direction
    return codewords


def _share_out(codewords: Floats, sharpness: float, block: _Block) -> tuple[Integers, Floats]:
    """Fill in the memberships, and return the block's states with their totals."""
    scores = sharpness * closeness(block.points, codewords)
    soft = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    np.divide(soft, soft.sum(axis=1, keepdims=True), out=block.memberships)
    states, firsts = np.unique(block.states, return_index=True)
    return states, np.add.reduceat(block.memberships, firsts)


def _gradient(codewords: Floats, log_posteriors: Floats, block: _Block) -> Floats:
    """Let each point pull the codewords that predict its state well, and push the others."""
    gains = block.memberships * log_posteriors[block.states]
    gains -= block.memberships * gains.sum(axis=1, keepdims=True)
    pull: Floats = gains.T @ block.points - gains.sum(axis=0)[:, None] * codewords
    return pull
