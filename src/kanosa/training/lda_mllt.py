"""Learning a model's feature transform from a dataset: LDA over spliced frames, and then MLLT."""

from dataclasses import dataclass

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import Accumulator
from kanosa.features.splicing import spliced
from kanosa.hmm.initial import AlignedFrames
from kanosa.training.dataset import Dataset
from kanosa.training.forced_alignment import ForcedAlignment
from kanosa.training.lda import class_sums, lda
from kanosa.training.mllt import class_scatters, mllt
from kanosa.training.shards import Shard


@dataclass(frozen=True)
class LdaMlltSettings:
    """The settings of the learnt transform."""

    dimension: int = 39
    """It is that of cepstra with their deltas, so that the model costs no more than before."""
    sample_frames: int = 500_000
    """So many frames are plenty for one matrix, however large the corpus is."""
    shrinkage: float = 1e-4
    """It only keeps the covariance within states invertible, as there are many frames."""


def learn_lda_mllt(
    dataset: Dataset, alignment: ForcedAlignment, width: int, settings: LdaMlltSettings
) -> tuple[Floats, Floats]:
    """Return the transform from `width` spliced frames, and its least-squares inverse.

    The transform is (width * the front end's dimension, settings.dimension).
    """
    features, states = dataset.features, alignment.parameters.emissions.state_count
    stride = 1 + dataset.frame_count // settings.sample_frames

    def sample(shard: Shard) -> AlignedFrames:
        frames = alignment.aligned_only(shard, features(shard).frames)
        rows = np.arange(0, len(frames.values), stride)
        return AlignedFrames(spliced(frames, rows, width), alignment.states(shard)[rows])

    def moments(shard: Shard) -> tuple[Accumulator, Floats]:
        own = sample(shard)
        return class_sums(own), (own.frames.T @ own.frames).astype(float)

    size = width * dataset.front_end.dimension
    sums, squares = np.zeros((states, 1 + size)), np.zeros((size, size))
    for own_sums, own_squares in dataset.map(moments):
        sums[own_sums.rows] += own_sums.sums
        squares += own_squares
    directions = lda(sums, squares, settings.shrinkage)[0][:, : settings.dimension]
    directions = directions.astype(np.float32)
    means = (sums[:, 1:] / np.maximum(sums[:, :1], 1) @ directions).astype(np.float32)

    def scatters(shard: Shard) -> Accumulator:
        frames, own_states = sample(shard)
        return class_scatters(frames @ directions - means[own_states], own_states)

    kept = directions.shape[1]
    by_state = dataset.accumulate(scatters, (states, kept * kept)).reshape(states, kept, kept)
    transform = directions @ mllt(sums[:, 0], by_state)
    inverse = np.linalg.solve(transform.T @ squares @ transform, transform.T @ squares)
    return np.ascontiguousarray(transform, np.float32), inverse.astype(np.float32)
