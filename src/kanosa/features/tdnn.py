"""The hidden layers of a time-delay neural network (TDNN; Waibel and others, 1989)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged, positions, unit_rows
from kanosa.errors import require

MOST_STEP = 50


class TdnnLayer(NamedTuple):
    """An affine layer with ReLU, whose outputs are scaled to a mean square of 1.

    If its input has the same size, that is added to the output, as a residual connection.
    """

    matrix: Floats
    bias: Floats
    step: int
    """The layer sees the frames t - step, t and t + step, or frame t alone if this is 0."""


def output_size(layers: Sequence[TdnnLayer], size: int) -> int:
    """Check that the layers fit frames of this size, and return the size of their output."""
    for matrix, bias, step in layers:
        fits = matrix.shape == (size * (3 if step else 1), *bias.shape) and bias.ndim == 1
        is_sound = np.isfinite(matrix).all() and np.isfinite(bias).all()
        require(fits and is_sound and step in range(MOST_STEP), "a layer of its network is wrong")
        size = len(bias)
    return size


def neighbours(lengths: Integers, step: int) -> Integers:
    """Return the (frames, 3) rows t - step, t and t + step, for sequences end to end.

    A frame stands in for a neighbour that it lacks.
    """
    own, place = np.arange(lengths.sum()), positions(lengths)
    has_next = place + step < lengths.repeat(lengths)
    return np.column_stack((own - step * (place >= step), own, own + step * has_next))


def through(layers: Sequence[TdnnLayer], frames: Ragged) -> Ragged:
    """Run the layers on each sequence, and return the last one's outputs."""
    values = frames.values
    for matrix, bias, step in layers:
        spliced = (
            values[neighbours(frames.lengths, step)].reshape(-1, len(matrix)) if step else values
        )
        outputs = unit_rows(np.maximum(spliced @ matrix + bias, 0)) * np.float32(np.sqrt(len(bias)))
        values = values + outputs if outputs.shape == values.shape else outputs
    return frames.with_values(values)
