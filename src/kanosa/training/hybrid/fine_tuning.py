"""Fine-tuning a trained hybrid's layers in NumPy, so that users need no PyTorch for it.

The targets mix the aligned states with the old network's posteriors, which is the same as adding
the Kullback-Leibler divergence from that network to the loss (Yu and others, 2013). It keeps a few
minutes of speech from undoing what hours have taught.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged
from kanosa.emissions import Softmax
from kanosa.features.tdnn import TdnnLayer, neighbours, through
from kanosa.hmm.initial import AlignedFrames
from kanosa.workers import Workers

_CROP_FRAMES, _CROPS_A_PART, _PARTS_A_STEP = 64, 8, 2
_MOMENTUM, _MEMORY = 0.9, 0.98  # Adam's two betas.


class FineTuning(NamedTuple):
    """How far the network may move."""

    epochs: float = 3
    most_steps: int = 800
    """It bounds the time, however much speech there is."""
    learning_rate: float = 1e-3
    """At its peak, a step moves each weight by about this share of its matrix's typical size."""
    old_share: float = 0.2
    """The share of the old network's posteriors in the targets."""


def fine_tuned(
    layers: Sequence[TdnnLayer],
    softmax: Softmax,
    examples: Sequence[AlignedFrames],
    settings: FineTuning,
    workers: Workers,
) -> tuple[TdnnLayer, ...]:
    """Return hidden layers that suit the examples, by Adam on the cross-entropy of their states.

    The softmax stays as it is, and so does the likeness of phones that its rows hold.
    """
    random, (frames, states) = np.random.default_rng(0), AlignedFrames.joined(examples)
    size = min(_CROP_FRAMES, len(states))
    needed = settings.epochs * len(states) / (size * _CROPS_A_PART * _PARTS_A_STEP)
    steps = min(round(needed) + 1, settings.most_steps)
    weights = [own.copy() for layer in layers for own in layer[:2]]
    new = tuple(
        map(TdnnLayer, weights[::2], weights[1::2], (own.step for own in layers), strict=True)
    )
    means, squares = ([np.zeros_like(own) for own in weights] for _ in range(2))
    scales = [np.sqrt(np.mean(layer.matrix**2)) for layer in layers for _ in range(2)]

    def gradients_at(starts: Integers) -> list[Floats]:
        rows = (starts[:, None] + np.arange(size)).ravel()
        crops = Ragged(frames[rows].astype(np.float32), np.arange(len(starts) + 1) * size)
        targets = settings.old_share * np.exp(softmax.log_posteriors(through(layers, crops).values))
        targets[np.arange(len(rows)), states[rows]] += 1 - settings.old_share
        return gradients(new, softmax, crops, targets)

    for step in range(1, steps + 1):
        starts = random.integers(len(states) - size + 1, size=(_PARTS_A_STEP, _CROPS_A_PART))
        parts = zip(*workers.map(gradients_at, list(starts)), strict=True)
        rate = settings.learning_rate * min(10 * step / steps, 1.1 * (1 - (step - 1) / steps))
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
    layers: Sequence[TdnnLayer], softmax: Softmax, frames: Ragged, targets: Floats
) -> list[Floats]:
    """Return the gradient of the summed cross-entropy for each layer's matrix and then its bias.

    `targets` holds a distribution over the states for each frame.
    """
    values, kept = frames.values, []
    for matrix, bias, step in layers:
        rows = neighbours(frames.lengths, step) if step else np.arange(len(values))[:, None]
        spliced = values[rows].reshape(-1, len(matrix))
        active = np.maximum(spliced @ matrix + bias, 0)
        sizes = np.sqrt(np.mean(active**2, axis=1, keepdims=True)) + 1e-12
        outputs, is_residual = active / sizes, active.shape == values.shape
        kept.append((rows, spliced, outputs, sizes, is_residual))
        values = values + outputs if is_residual else outputs

    error: Floats = (np.exp(softmax.log_posteriors(values)) - targets) @ softmax.matrix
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
