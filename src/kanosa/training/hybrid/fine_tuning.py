"""Fine-tuning a trained hybrid's layers in NumPy, so that users need no PyTorch for it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged
from kanosa.emissions import Softmax
from kanosa.features.tdnn import TdnnLayer, neighbours
from kanosa.hmm.initial import AlignedFrames
from kanosa.workers import Workers

_CROP_FRAMES, _CROPS_A_PART, _PARTS_A_STEP = 64, 8, 2
_MOMENTUM, _MEMORY = 0.9, 0.98  # Adam's two betas.
_EPOCHS, _MOST_STEPS = 3, 800
_RATE = 0.1  # At its peak, a step moves a weight by about this share of its matrix's typical size.


def fine_tuned(
    layers: Sequence[TdnnLayer],
    softmax: Softmax,
    examples: Sequence[AlignedFrames],
    workers: Workers,
) -> tuple[TdnnLayer, ...]:
    """Return hidden layers that suit the examples, by Adam on the cross-entropy of their states.

    The softmax stays as it is, and so does the likeness of phones that its rows hold.
    """
    random, (frames, states) = np.random.default_rng(0), AlignedFrames.joined(examples)
    size = min(_CROP_FRAMES, len(states))
    needed = _EPOCHS * len(states) / (size * _CROPS_A_PART * _PARTS_A_STEP)
    steps = min(round(needed) + 1, _MOST_STEPS)
    weights = [own.copy() for layer in layers for own in layer[:2]]
    new = tuple(
        map(TdnnLayer, weights[::2], weights[1::2], (own.step for own in layers), strict=True)
    )
    means, squares = ([np.zeros_like(own) for own in weights] for _ in range(2))
    scales = [np.sqrt(np.mean(layer.matrix**2)) for layer in layers for _ in range(2)]

    def gradients_at(starts: Integers) -> list[Floats]:
        rows = (starts[:, None] + np.arange(size)).ravel()
        crops = Ragged(frames[rows].astype(np.float32), np.arange(len(starts) + 1) * size)
        return gradients(new, softmax, crops, states[rows])

    for step in range(1, steps + 1):
        starts = random.integers(len(states) - size + 1, size=(_PARTS_A_STEP, _CROPS_A_PART))
        parts = zip(*workers.map(gradients_at, list(starts)), strict=True)
        rate = _RATE * min(10 * step / steps, 1.1 * (1 - (step - 1) / steps))
        rate *= (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
        totals = map(partial(np.sum, axis=0), parts)
        for weight, gradient, mean, square, scale in zip(
            weights, totals, means, squares, scales, strict=True
        ):
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _MEMORY) * (gradient**2 - square)
            weight -= np.float32(rate * scale) * mean / (np.sqrt(square) + 1e-8)
        workers.progress("Learning the language", step, steps)
    return new


def gradients(
    layers: Sequence[TdnnLayer], softmax: Softmax, frames: Ragged, states: Integers
) -> list[Floats]:
    """Return the summed cross-entropy's gradient for each layer's matrix, and then its bias."""
    values, kept = frames.values, []
    for matrix, bias, step in layers:
        rows = neighbours(frames.lengths, step) if step else np.arange(len(values))[:, None]
        spliced = values[rows].reshape(-1, len(matrix))
        active = np.maximum(spliced @ matrix + bias, 0)
        sizes = np.sqrt(np.mean(active**2, axis=1, keepdims=True)) + 1e-12
        outputs, is_residual = active / sizes, active.shape == values.shape
        kept.append((rows, spliced, outputs, sizes, is_residual))
        values = values + outputs if is_residual else outputs

    excess = np.exp(softmax.log_posteriors(values))
    excess[np.arange(len(states)), states] -= 1
    error: Floats = excess @ softmax.matrix
    found: list[Floats] = []
    for layer, (rows, spliced, outputs, sizes, is_residual) in zip(
        layers[::-1], kept[::-1], strict=True
    ):
        along = np.mean(error * outputs, axis=1, keepdims=True)  # Normalising removes this part.
        inner = (error - along * outputs) / sizes * (outputs > 0)
        found = [spliced.T @ inner, inner.sum(axis=0), *found]
        if layer is not layers[0]:
            parts = (inner @ layer.matrix.T).reshape(rows.size, -1)
            error = _summed_by_row(parts, rows.ravel(), len(rows)) + (error if is_residual else 0)
    return found


def _summed_by_row(parts: Floats, rows: Integers, count: int) -> Floats:
    from scipy.sparse import csr_array  # It is slow to import, and far quicker than np.add.at.

    ones = np.ones(len(rows), parts.dtype)
    return np.asarray(csr_array((ones, (rows, np.arange(len(rows)))), (count, len(rows))) @ parts)
