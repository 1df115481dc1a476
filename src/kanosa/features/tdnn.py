"""The hidden layers of a time-delay neural network: they give each frame its context."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged, positions, unit_rows
from kanosa.errors import require

MOST_STEP = 50


class TdnnLayer(NamedTuple):
    """Outputs are rectified, scaled to a mean square of 1, and added to inputs of their size."""

    matrix: Floats
    bias: Floats
    step: int
    """It also sees the frames this far before and after each; 0 for none."""


def output_size(layers: Sequence[TdnnLayer], size: int) -> int:
    """For frames of that size."""
    for matrix, bias, step in layers:
        fits = matrix.shape == (size * (3 if step else 1), *bias.shape) and bias.ndim == 1
        is_sound = np.isfinite(matrix).all() and np.isfinite(bias).all()
        require(fits and is_sound and step in range(MOST_STEP), "a layer of its network is wrong")
        size = len(bias)
    return size


def neighbours(lengths: Integers, step: int) -> Integers:
    """(frames, 3), for sequences end to end. A frame stands in for a neighbour that it lacks."""
    own, place = np.arange(lengths.sum()), positions(lengths)
    has_next = place + step < lengths.repeat(lengths)
    return np.column_stack((own - step * (place >= step), own, own + step * has_next))


def through(layers: Sequence[TdnnLayer], frames: Ragged) -> Ragged:
    values = frames.values
    for matrix, bias, step in layers:
        seen = values[neighbours(frames.lengths, step)].reshape(-1, len(matrix)) if step else values
        found = unit_rows(np.maximum(seen @ matrix + bias, 0)) * np.float32(np.sqrt(len(bias)))
        values = values + found if found.shape == values.shape else found
    return frames.with_values(values)
