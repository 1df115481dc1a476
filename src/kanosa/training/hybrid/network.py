"""A time-delay neural network (TDNN) in PyTorch, which only the training of a hybrid needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from kanosa.arrays import Array, Floats, Integers
from kanosa.features.tdnn import TdnnLayer, neighbours
from kanosa.training.recipes.hybrid import HybridRecipe


class TdnnWeights(NamedTuple):
    """A trained network, in the form that `features.tdnn` and `Softmax` run without PyTorch."""

    projection: Floats
    """It takes centred frames, and what it gives is scaled to length 1. It may have no rows."""
    layers: list[TdnnLayer]
    matrix: Floats
    biases: Floats


class TrainableTdnn:
    """The layers of `features.tdnn`, between an optional projection and a softmax, with gradients.

    A hidden layer gives y_t = normalise(relu(W [x_(t-step); x_t; x_(t+step)] + b)), and adds x_t if
    that is of the same size. Frames first lose the `centre`, and are divided by the `spread`.
    """

    def __init__(self, recipe: HybridRecipe, centre: Floats, spread: float, states: int) -> None:
        self._recipe, self._device = recipe, "cuda" if torch.cuda.is_available() else "cpu"
        self._centre, self._spread = torch.tensor(centre, device=self._device), spread
        self._steps = (*recipe.steps, 0)
        has_bfloat16 = self._device == "cpu" and cpu_has_bfloat16()
        self.dtype = torch.bfloat16 if has_bfloat16 else torch.float32

        projection = [(len(centre), recipe.projection)] if recipe.projection else []
        widths = [recipe.width] * len(recipe.steps)
        inputs, outputs = [recipe.projection or len(centre), *widths], [*widths, recipe.bottleneck]
        hidden = [
            (size * (3 if step else 1), output)
            for size, step, output in zip(inputs, self._steps, outputs, strict=True)
        ]
        with_biases, random = [*hidden, (recipe.bottleneck, states)], np.random.default_rng(0)
        self.matrices = [
            self._parameter(random.normal(0, rows**-0.5, (rows, columns)))
            for rows, columns in (*projection, *with_biases)
        ]
        self.biases = [self._parameter(np.zeros(columns)) for _, columns in with_biases]

    def _parameter(self, values: Floats) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device, requires_grad=True)

    def _tensor(self, values: Array) -> torch.Tensor:
        return torch.from_numpy(values).to(self._device)

    def working_copy(self) -> list[torch.Tensor]:
        """Return the matrices and then the biases, in the precision that one step computes in."""
        own = (*self.matrices, *self.biases)
        return [each.detach().to(self.dtype).requires_grad_() for each in own]

    def logits(
        self,
        weights: Sequence[torch.Tensor],
        frames: Floats,
        lengths: Integers,
        random: np.random.Generator | None = None,
    ) -> torch.Tensor:
        """Return the (frames, states) logits of sequences of these lengths, which lie end to end.

        With `random`, parts of the input are masked and units drop out.
        """
        matrices, biases = list(weights[: len(self.matrices)]), weights[len(self.matrices) :]
        values = (self._tensor(frames) - self._centre) / self._spread
        if random:
            values *= self._tensor(self._input_mask(lengths, frames.shape[1], random)).to(values)
        values = values.to(self.dtype)
        if self._recipe.projection:
            values = _normalised(values @ matrices.pop(0))
        for matrix, bias, step in zip(matrices, biases, self._steps, strict=False):
            spliced = values
            if step:
                rows = self._tensor(neighbours(lengths, step).ravel())
                spliced = values.index_select(0, rows).view(len(values), -1)
            outputs = _normalised(torch.addmm(bias, spliced, matrix).relu())
            if random and step and self._recipe.dropout:
                outputs = self._with_dropout(outputs, lengths, random)
            values = values + outputs if outputs.shape == values.shape else outputs
        return torch.addmm(biases[-1], values, matrices[-1])

    def _input_mask(self, lengths: Integers, size: int, random: np.random.Generator) -> Array:
        """Return which values to keep, hiding runs of frames, and bands all through a sequence."""
        share, run, count = self._recipe.masked_share, self._recipe.masked_frames, lengths.sum()
        runs = random.random(math.ceil(count / run)) > share / 2
        mask: Array = runs.repeat(run)[:count, None]
        for _ in range(self._recipe.band_masks):
            middles = random.uniform(0, size, (len(lengths), 1))
            reaches = random.uniform(0, size * share / 2, middles.shape)
            mask = mask & (np.abs(np.arange(size) - middles) > reaches).repeat(lengths, axis=0)
        return mask

    def _with_dropout(
        self, outputs: torch.Tensor, lengths: Integers, random: np.random.Generator
    ) -> torch.Tensor:
        """Drop the same units all through a sequence, or a frame's neighbours would tell."""
        dropout = self._recipe.dropout
        kept = random.random((len(lengths), outputs.shape[1]), np.float32) > dropout
        gains = self._tensor(kept / np.float32(1 - dropout)).to(outputs)
        return outputs * gains.repeat_interleave(self._tensor(lengths), 0)

    def exported(self) -> TdnnWeights:
        """Return the weights, with the scaling of the input taken into the first layer."""
        matrices = [each.detach().cpu().numpy() for each in self.matrices]
        biases = [each.detach().cpu().numpy() for each in self.biases]
        if self._recipe.projection:
            projection = matrices.pop(0)
            # The encoder scales frames to length 1, and here they had a mean square of 1.
            matrices[0] = matrices[0] * math.sqrt(self._recipe.projection)
        else:
            projection = matrices[0][:0]
            matrices[0] = matrices[0] / self._spread
            biases[0] = biases[0] - np.tile(self._centre.cpu().numpy(), 3) @ matrices[0]
        layers = list(map(TdnnLayer, matrices[:-1], biases[:-1], self._steps, strict=True))
        return TdnnWeights(projection, layers, matrices[-1].T, biases[-1])


def cpu_has_bfloat16() -> bool:
    """Tell whether the processor computes in 16 bits, which is fast there and slow elsewhere."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _normalised(values: torch.Tensor) -> torch.Tensor:
    """Scale each row to a mean square of 1."""
    return functional.rms_norm(values, values.shape[1:], eps=1e-12)
