"""Frame splicing: frames side by side with their neighbours, for deltas or LDA as one matrix."""

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged
from kanosa.features.kernels import with_deltas
from kanosa.jit import kernel

_BLOCK_FRAMES = 1024


def projected(frames: Ragged, transform: Floats) -> Ragged:
    """Return the frames, spliced and multiplied by a (k * dimension, outputs) transform.

    The transform's shape gives k, the odd number of frames that it sees.
    """
    width, count = len(transform) // frames.values.shape[1], len(frames.values)
    if width == 1:
        return frames.with_values(frames.values @ transform)
    values = np.empty((count, transform.shape[1]), np.float32)
    for start in range(0, count, _BLOCK_FRAMES):
        rows = np.arange(start, min(start + _BLOCK_FRAMES, count))
        np.matmul(spliced(frames, rows, width), transform, out=values[start : start + len(rows)])
    return frames.with_values(values)


def spliced(frames: Ragged, rows: Integers, width: int) -> Floats:
    """Return the (len(rows), width * dimension) windows of frames centred on these rows.

    A sequence's edge frames repeat beyond it.
    """
    sequences = frames.offsets.searchsorted(rows, side="right")
    return _spliced(
        frames.values, rows, frames.offsets[sequences - 1], frames.offsets[sequences], width
    )


@kernel
def _spliced(
    frames: Floats, rows: Integers, starts: Integers, stops: Integers, width: int
) -> Floats:
    size, flat = frames.shape[1], frames.reshape(-1)
    wide = np.empty((len(rows), width * size), frames.dtype)
    for index, row in enumerate(rows):
        first, target = row - width // 2, wide[index]
        if starts[index] <= first <= stops[index] - width:
            source = flat[first * size :]
            for i in range(len(target)):
                target[i] = source[i]
        else:
            for step in range(width):
                near = min(max(first + step, starts[index]), stops[index] - 1)
                for i in range(size):
                    target[step * size + i] = frames[near, i]
    return wide


def delta_transform(size: int, windows: tuple[int, ...]) -> Floats:
    """Return the transform with which `projected` appends deltas to frames of this size.

    It is found by passing an impulse through them.
    """
    reach = sum(windows)
    impulse = np.eye(4 * reach + 1, 1, -2 * reach, np.float32)
    response = with_deltas(impulse, np.array([0, len(impulse)]), np.array(windows), False)
    return np.kron(response[3 * reach : reach - 1 : -1], np.eye(size)).astype(np.float32)
