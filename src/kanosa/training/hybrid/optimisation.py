"""Training a network by stochastic gradient descent on the cross-entropy of its states."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from kanosa.arrays import runs_within
from kanosa.hmm.initial import AlignedFrames
from kanosa.training.hybrid.muon import Muon
from kanosa.training.hybrid.network import TrainableTdnn
from kanosa.training.recipes.hybrid import HybridRecipe
from kanosa.workers import Workers, chunks

_THREAD_COUNT_LOCK = threading.Lock()


class _MicroBatch(NamedTuple):
    crops: Sequence[AlignedFrames]
    seed: int


def train_network(
    network: TrainableTdnn,
    examples: Sequence[AlignedFrames],
    recipe: HybridRecipe,
    workers: Workers,
) -> None:
    """Train the network in place, on this computer's threads."""
    random = np.random.default_rng(0)
    epochs = (_epoch(examples, recipe, random) for _ in range(recipe.epochs))
    steps = chunks([batch for epoch in epochs for batch in epoch], recipe.micro_batches)
    parameters, optimisers = [*network.matrices, *network.biases], _optimisers(network, recipe)
    with _single_threaded_torch():
        for done, batches in enumerate(steps):
            share = (done + 0.5) / len(steps)
            ramp = min(share / recipe.warm_up, (1 - share) / (1 - recipe.warm_up))
            gradients = workers.map(partial(_gradients, network, network.working_copy()), batches)
            for parameter, parts in zip(parameters, zip(*gradients, strict=True), strict=True):
                parameter.grad = reduce(torch.add, parts).float()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = recipe.learning_rate * ramp
                optimiser.step()
            workers.progress("Training the network", done + 1, len(steps))


def _optimisers(network: TrainableTdnn, recipe: HybridRecipe) -> list[torch.optim.Optimizer]:
    """Give the hidden matrices to Muon. In so few steps, Adam alone does worse than Gaussians."""
    *hidden, last = network.matrices
    rate, decay = recipe.learning_rate, recipe.weight_decay
    others = [last, *network.biases]
    return [
        Muon(hidden, rate, decay, network.dtype),
        torch.optim.AdamW(others, rate, (0.9, 0.98), weight_decay=decay, fused=True),
    ]


@contextmanager
def _single_threaded_torch() -> Iterator[None]:
    """Leave the cores to Kanosa's threads, and then restore PyTorch's count for the process.

    Trainings take turns, or one would note the other's count of 1 as the count to restore.
    """
    with _THREAD_COUNT_LOCK:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _gradients(
    network: TrainableTdnn, weights: Sequence[torch.Tensor], batch: _MicroBatch
) -> list[torch.Tensor]:
    torch.set_num_threads(1)  # Each thread has a count of its own too.
    frames, alignment = AlignedFrames.joined(batch.crops)
    lengths = np.array([len(crop.alignment) for crop in batch.crops])
    logits = network.logits(weights, frames, lengths, np.random.default_rng(batch.seed))
    targets = torch.from_numpy(alignment).to(logits.device, torch.int64)
    loss = functional.cross_entropy(logits.float(), targets)
    return list(torch.autograd.grad(loss, weights))


def _epoch(
    examples: Sequence[AlignedFrames], recipe: HybridRecipe, random: np.random.Generator
) -> Iterator[_MicroBatch]:
    """Cut the examples into crops at new places, and yield them all in a random order."""
    crops: list[AlignedFrames] = []
    size = recipe.crop_frames
    for frames, alignment in examples:
        first = random.integers(size // 2, size * 3 // 2)
        cuts = range(first, len(alignment) - size // 4, size)
        crops += map(AlignedFrames, np.split(frames, cuts), np.split(alignment, cuts), strict=True)
    crops = [crops[index] for index in random.permutation(len(crops))]
    for run in runs_within((len(crop.alignment) for crop in crops), recipe.micro_batch_frames):
        yield _MicroBatch(crops[run], int(random.integers(1 << 32)))
