"""LDA and MLLT over spliced frames, from statistics that add up over shards."""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions import Accumulator
from kanosa.features.splicing import spliced
from kanosa.training.course import Course, Labels, labelled
from kanosa.training.discriminant import (
    decorrelating_transform,
    discriminants,
    scatters_of,
    state_sums,
)
from kanosa.training.shards import Shard

_SAMPLE_FRAMES, _SIZE = 500_000, 39


def learnt_transform(
    course: Course, labels: Labels, states: int, width: int
) -> tuple[Floats, Floats]:
    """And its inverse, by least squares."""
    stride, size = 1 + course.frame_count // _SAMPLE_FRAMES, width * course.front_end.dimension

    def sample(shard: Shard) -> tuple[Floats, Integers]:
        has_states, owners = labels.of(shard)
        rows = np.arange(0, len(owners), stride)
        return spliced(labelled(shard.frames(), has_states), rows, width), owners[rows]

    def moments(shard: Shard) -> tuple[Accumulator, Floats]:
        frames, owners = sample(shard)
        return state_sums(frames, owners), (frames.T @ frames).astype(float)

    sums, squares = np.zeros((states, 1 + size)), np.zeros((size, size))
    for own_sums, own_squares in course.each(moments):
        sums[own_sums.rows] += own_sums.sums
        squares += own_squares
    directions = discriminants(sums, squares, 1e-4)[0][:, :_SIZE].astype(np.float32)
    means = (sums[:, 1:] / np.maximum(sums[:, :1], 1) @ directions).astype(np.float32)

    def scatters(shard: Shard) -> Accumulator:
        frames, owners = sample(shard)
        return scatters_of(frames @ directions - means[owners], owners)

    count = directions.shape[1]
    by_state = course.summed(scatters, (states, count * count)).reshape(states, count, count)
    transform = directions @ decorrelating_transform(sums[:, 0], by_state)
    inverse = np.linalg.solve(transform.T @ squares @ transform, transform.T @ squares)
    return np.ascontiguousarray(transform, np.float32), inverse.astype(np.float32)
