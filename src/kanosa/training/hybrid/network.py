"""Training a time-delay network with PyTorch. Nothing else in Kanosa needs that library."""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from kanosa.arrays import Array, Floats, Integers, runs_within
from kanosa.features.tdnn import TdnnLayer, neighbours
from kanosa.training.hybrid.examples import Example
from kanosa.training.hybrid.plan import Plan
from kanosa.workers import Workers

_SHARDS, _SHARD_FRAMES = 4, 512  # Fixed, so that the number of threads changes nothing.
_CROP_FRAMES = 64
_PROJECTED = 320
_RATE, _DECAY, _WARM_UP = 5e-3, 0.03, 0.03
_MASKED_SHARE, _MASKED_FRAMES = 0.15, 4


class Trained(NamedTuple):
    projection: Floats
    """Of centred frames. What it gives is scaled to length 1."""
    layers: list[TdnnLayer]
    matrix: Floats
    biases: Floats


class Shard(NamedTuple):
    crops: Sequence[Example]
    seed: int


class Network:
    """The same as `features.layers`, between a projection and a softmax, with gradients."""

    def __init__(self, plan: Plan, centre: Floats, spread: float, states: int) -> None:
        self._plan, self._device = plan, "cuda" if torch.cuda.is_available() else "cpu"
        self._centre, self._spread = torch.tensor(centre, device=self._device), spread
        self._steps = (*plan.steps, 0)
        first = [] if plan.masks_bands else [(len(centre), _PROJECTED)]
        sizes = [_PROJECTED if first else len(centre), *[plan.width] * len(plan.steps)]
        hidden = [
            (size * (3 if step else 1), out)
            for size, step, out in zip(
                sizes, self._steps, [*sizes[1:], plan.bottleneck], strict=True
            )
        ]
        random, shapes = np.random.default_rng(0), [*first, *hidden, (plan.bottleneck, states)]
        self.matrices = [self._tensor(random.normal(0, n**-0.5, (n, m))) for n, m in shapes]
        self.biases = [self._tensor(np.zeros(size)) for _, size in shapes[len(first) :]]
        # 16 bits are several times as fast where the processor has them, and slow elsewhere.
        halves = self._device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self._dtype = torch.bfloat16 if halves else torch.float32

    def _tensor(self, values: Floats) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device, requires_grad=True)

    def working_copy(self) -> list[torch.Tensor]:
        own = (*self.matrices, *self.biases)
        return [each.detach().to(self._dtype).requires_grad_() for each in own]

    def logits(
        self,
        weights: Sequence[torch.Tensor],
        frames: Floats,
        lengths: Integers,
        random: np.random.Generator | None = None,
    ) -> torch.Tensor:
        """With `random`, parts of the input and of each layer are hidden from the next."""
        matrices, biases = list(weights[: len(self.matrices)]), weights[len(self.matrices) :]
        values = (torch.from_numpy(frames).to(self._device) - self._centre) / self._spread
        if random:
            values *= torch.from_numpy(self._mask(lengths, frames.shape[1], random)).to(values)
        values = values.to(self._dtype)
        if not self._plan.masks_bands:
            values = _normalised(values @ matrices.pop(0))  # Here, to a mean square of 1.
        for matrix, bias, step in zip(matrices, biases, self._steps, strict=False):
            seen = values
            if step:
                rows = torch.from_numpy(neighbours(lengths, step).ravel()).to(self._device)
                seen = values.index_select(0, rows).view(len(values), -1)
            found = _normalised(torch.addmm(bias, seen, matrix).relu())
            if (
                random and step and self._plan.dropout
            ):  # The same units all through a crop, or its neighbours would tell.
                kept = random.random((len(lengths), len(bias)), np.float32) > self._plan.dropout
                gains = torch.from_numpy(kept / np.float32(1 - self._plan.dropout)).to(found)
                found = found * gains.repeat_interleave(
                    torch.from_numpy(lengths).to(self._device), 0
                )
            values = values + found if found.shape == values.shape else found
        return torch.addmm(biases[-1], values, matrices[-1])

    def _mask(self, lengths: Integers, size: int, random: np.random.Generator) -> Array:
        spans = random.random(-(-lengths.sum() // _MASKED_FRAMES)) > _MASKED_SHARE / 2
        mask: Array = spans.repeat(_MASKED_FRAMES)[: lengths.sum(), None]
        for _ in range(2 * self._plan.masks_bands):
            middles = random.uniform(0, size, (len(lengths), 1))
            reaches = random.uniform(0, size * _MASKED_SHARE / 2, middles.shape)
            mask = mask & (np.abs(np.arange(size) - middles) > reaches).repeat(lengths, axis=0)
        return mask

    def gradients(self, weights: Sequence[torch.Tensor], shard: Shard) -> Sequence[torch.Tensor]:
        torch.set_num_threads(1)
        frames, states = map(np.concatenate, zip(*shard.crops, strict=True))
        lengths = np.array([len(crop.states) for crop in shard.crops])
        logits = self.logits(weights, frames, lengths, np.random.default_rng(shard.seed))
        targets = torch.from_numpy(states).to(self._device, torch.int64)
        loss = functional.cross_entropy(logits.float(), targets)
        return list(torch.autograd.grad(loss, weights))

    def trained(self) -> Trained:
        matrices, biases = (
            [each.detach().cpu().numpy() for each in own] for own in (self.matrices, self.biases)
        )
        projection = matrices[0][:0] if self._plan.masks_bands else matrices.pop(0)
        if self._plan.masks_bands:  # The first layer takes over the centring and the scaling.
            matrices[0] = matrices[0] / self._spread
            biases[0] = biases[0] - np.tile(self._centre.cpu().numpy(), 3) @ matrices[0]
        else:
            matrices[0] = matrices[0] * math.sqrt(_PROJECTED)
        layers = list(map(TdnnLayer, matrices, biases, self._steps))
        return Trained(projection, layers, matrices[-1].T, biases[-1])


def _normalised(values: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(values, values.shape[1:], eps=1e-12)


def train_network(
    network: Network, examples: Sequence[Example], epochs: int, workers: Workers
) -> None:
    random = np.random.default_rng(0)
    shards = [shard for _ in range(epochs) for shard in _shards(examples, random)]
    steps, own = math.ceil(len(shards) / _SHARDS), [*network.matrices, *network.biases]
    *hidden, last = network.matrices
    optimisers = [  # In so few steps, Adam alone leaves a network worse than the Gaussians.
        torch.optim.Muon(hidden, _RATE, _DECAY, 0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(
            [last, *network.biases], _RATE, (0.9, 0.98), weight_decay=_DECAY, fused=True
        ),
    ]
    threads = torch.get_num_threads()
    try:
        for step in range(steps):
            torch.set_num_threads(1)
            share = (step + 0.5) / steps
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = _RATE * min(
                    share / _WARM_UP, (1 - share) / (1 - _WARM_UP)
                )
            work = partial(network.gradients, network.working_copy())
            gradients = workers.map(work, shards[step * _SHARDS : (step + 1) * _SHARDS])
            for tensor, parts in zip(own, zip(*gradients, strict=True), strict=True):
                tensor.grad = reduce(torch.add, parts).float()
            for optimiser in optimisers:
                optimiser.step()
            workers.progress("Training the network", step + 1, steps)
    finally:
        torch.set_num_threads(threads)


def _shards(examples: Sequence[Example], random: np.random.Generator) -> Iterator[Shard]:
    """One epoch's, of crops from all over the corpus."""
    crops: list[Example] = []
    for frames, states in examples:
        first = random.integers(_CROP_FRAMES // 2, _CROP_FRAMES * 3 // 2)
        cuts = range(first, len(states) - _CROP_FRAMES // 4, _CROP_FRAMES)
        crops += map(Example, np.split(frames, cuts), np.split(states, cuts))
    crops = [crops[index] for index in random.permutation(len(crops))]
    for run in runs_within((len(crop.states) for crop in crops), _SHARD_FRAMES):
        yield Shard(crops[run], int(random.integers(1 << 32)))
