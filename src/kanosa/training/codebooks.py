"""The `vq` method: one codebook, and a discrete HMM a word."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from kanosa.arrays import Floats, Integers
from kanosa.emissions import Codebook, Discrete
from kanosa.emissions.codebook import closeness, kmeans, nearest
from kanosa.hmm.em import Parameters
from kanosa.training.discriminant import discriminant_transform
from kanosa.training.options import TrainingOptions
from kanosa.training.whole_words import SILENCE_STATE, Lesson
from kanosa.workers import Workers

_CODEWORDS = 64
_PASSES = 6
_SILENCE_KEPT = 0.2  # Pauses need few codewords, however many frames they fill.
_PROBABILITY_FLOOR = 1e-4
_SMOOTHING_FRAMES = 3.0

_REFINING_ROUNDS = 30
_REFINING_CELLS = 4_000_000  # Frames times codewords.
_REFINING_SHARDS = 8
_SHARPNESS = 2.0
_STEP, _MOMENTUM = 0.1, 0.8
_PRIOR_FRAMES = 6.0


class Quantiser(NamedTuple):
    transform: Floats
    parameters: Parameters[Codebook]
    occupancy: Floats


def train_codebook(
    lesson: Lesson, options: TrainingOptions, random: np.random.Generator
) -> Quantiser:
    # Gaussians find which frames belong to which state; the codebook is built to tell those apart.
    guide, _ = lesson.start(options.init)
    alignment = lesson.align(guide)
    frames, owners = np.concatenate(lesson.frames), np.concatenate(alignment)
    kept = (owners != SILENCE_STATE) | (random.random(len(owners)) < _SILENCE_KEPT)
    count = options.codewords or _CODEWORDS
    sample = random.permutation(np.flatnonzero(kept))[: _REFINING_CELLS // count]
    transform = discriminant_transform(frames[kept], owners[kept])
    points = frames[sample] @ transform
    codewords = _refined(kmeans(points, count, random), points, owners[sample], lesson.workers)

    lesson = lesson.converted(lambda frames: nearest(frames @ transform, codewords))
    even = Discrete(np.full((lesson.state_count, count), 1 / count, np.float32), _PROBABILITY_FLOOR)
    start = Parameters(guide.transitions, lesson.fit(even, alignment))
    parameters, statistics = lesson.train(start, _PASSES, "Training the words")
    occupancy = statistics.emissions.sum(axis=1)
    emissions = Codebook(codewords, _smoothed(parameters.emissions, occupancy, codewords))
    return Quantiser(transform, Parameters(parameters.transitions, emissions), occupancy)


def _refined(codewords: Floats, points: Floats, owners: Integers, workers: Workers) -> Floats:
    """Move the codewords uphill on the mutual information between codeword and state.

    Plain k-means spends codewords on whatever varies, be it the voice or the word.
    """
    closest = np.sort(cdist(points[:3000], codewords, "sqeuclidean"), axis=1)
    error, margin = closest[:, 0].mean(), (closest[:, 1] - closest[:, 0]).mean()
    if min(error, margin) < 1e-6:  # Each point has its own codeword already.
        return codewords
    sharpness, step = float(2 * _SHARPNESS / margin), _STEP * np.sqrt(error / points.shape[1])

    order = np.argsort(owners, kind="stable")
    points, owners = points[order], owners[order]
    shards = [
        slice(*ends)
        for ends in pairwise(np.linspace(0, len(points), _REFINING_SHARDS + 1, dtype=int))
    ]
    memberships = np.empty((len(points), len(codewords)), np.float32)
    joint = np.empty((owners[-1] + 1, len(codewords)))

    def share_out(shard: slice) -> tuple[Integers, Floats]:
        scores = sharpness * closeness(points[shard], codewords)
        soft = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        np.divide(soft, soft.sum(axis=1, keepdims=True), out=memberships[shard])
        states, firsts = np.unique(owners[shard], return_index=True)
        return states, np.add.reduceat(memberships[shard], firsts)

    def slope(shard: slice) -> Floats:
        gains = memberships[shard] * log_posteriors[owners[shard]]
        gains -= memberships[shard] * gains.sum(axis=1, keepdims=True)
        pull: Floats = gains.T @ points[shard] - gains.sum(axis=0)[:, None] * codewords
        return pull

    velocity = np.zeros_like(codewords)
    for done in range(_REFINING_ROUNDS):
        workers.progress("Refining the codebook", done, _REFINING_ROUNDS)
        joint[:] = 0
        for states, counts in workers.map(share_out, shards):
            joint[states] += counts
        joint += _PRIOR_FRAMES * joint.sum(axis=0) / joint.sum()
        log_posteriors = np.log(joint / joint.sum(axis=0)).astype(np.float32)
        velocity = _MOMENTUM * velocity + sum(workers.map(slope, shards))
        direction = velocity / np.sqrt(np.mean(velocity**2, axis=1, keepdims=True) + 1e-9)
        codewords = codewords + np.float32(step * (1 - done / _REFINING_ROUNDS)) * direction
    return codewords


def _smoothed(table: Discrete, occupancy: Floats, codewords: Floats) -> Discrete:
    """Lend probability to neighbouring codewords; the more, the fewer frames a state has seen."""
    distances = cdist(codewords, codewords, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    to_nearest = distances.min(axis=1, keepdims=True)
    neighbours = np.exp(2 * (to_nearest - distances) / (to_nearest.mean() + 1e-9))
    neighbours /= neighbours.sum(axis=1, keepdims=True)
    own, lent = table.probabilities, _SMOOTHING_FRAMES / (_SMOOTHING_FRAMES + occupancy[:, None])
    return Discrete(((1 - lent) * own + lent * (own @ neighbours)).astype(np.float32), table.floor)
