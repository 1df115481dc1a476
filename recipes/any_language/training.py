"""Training a multilingual hybrid over a fixed encoder, by cross-entropy on an alignment.

Each frame's softmax is weighted by the priors of its own language (logit adjustment; Menon and
others, 2021). So the network gains nothing by guessing the language, and its logits are log
likelihood ratios that hold for a language that it never met.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kanosa.arrays import Integers
from kanosa.training.hybrid.muon import Muon
from kanosa.workers import chunks
from recipes.any_language.alignment import FRAME, UNKNOWN
from recipes.any_language.examples import Crop
from recipes.any_language.network import Network
from recipes.any_language.states import STATES
from recipes.any_language.transcripts import Transcript
from recipes.small_encoder.pools import Pool

_FOREIGN_SHARE = 0.02  # Of each language's prior, spread evenly, so that no state goes unchecked.
_CROPS_A_STEP, _WARM_UP = 32, 40
_LEAST_SPOKEN, _PAUSES_KEPT = 5, 0.3  # A crop with fewer frames of speech is mostly passed over.


class Targets(NamedTuple):
    """For each frame of the pool, its state and the number of its language."""

    states: Tensor
    languages: Tensor
    log_priors: Tensor
    """(languages, states). Row 0, which pauses between excerpts have, is the mean of the others."""

    @classmethod
    def of(
        cls,
        pool: Pool,
        transcripts: Sequence[Transcript],
        alignment: Integers,
        without: Collection[str] = (),
    ) -> Self:
        """Return the targets of an alignment, less those of some languages."""
        codes = ["", *sorted({each.language for each in transcripts})]
        numbers = torch.tensor([0, *(codes.index(each.language, 1) for each in transcripts)])
        starts = torch.arange(len(alignment)) * FRAME
        languages = numbers[torch.searchsorted(pool.starts, starts, right=True)]
        is_left_out = torch.tensor([code in without for code in codes])[languages]
        states = torch.tensor(alignment).masked_fill(is_left_out, UNKNOWN)
        pairs = (languages * STATES + states)[states != UNKNOWN]
        counts = pairs.bincount(minlength=len(codes) * STATES).view(-1, STATES)
        priors = functional.normalize(counts.float(), 1)
        priors[0] = priors[1:].sum(0) / priors[1:].sum()
        return cls(
            states, languages, ((1 - _FOREIGN_SHARE) * priors + _FOREIGN_SHARE / STATES).log()
        )


def train(
    network: Network, crops: Sequence[Crop], targets: Targets, epochs: int, rate: float
) -> None:
    """Train the network in place, at a rate that rises to `rate` and then falls in a line."""
    random = np.random.default_rng(0)
    spoken = np.array([int((targets.states[own.origins // FRAME] > 0).sum()) for own in crops])
    kept = np.flatnonzero((spoken >= _LEAST_SPOKEN) | (random.random(len(crops)) < _PAUSES_KEPT))
    order = np.concatenate([random.permutation(kept) for _ in range(epochs)]).tolist()
    steps, hidden, others = chunks(order, _CROPS_A_STEP), list[Tensor](), list[Tensor]()
    for name, parameter in network.train().named_parameters():
        (hidden if name.endswith("weight") else others).append(parameter)
    optimisers = (
        Muon(hidden, rate, 0.05, torch.float32),
        torch.optim.AdamW(others, rate, (0.9, 0.98), weight_decay=0.01, fused=True),
    )
    losses = []
    for step, chosen in enumerate(steps, 1):
        batch = Crop(*map(torch.stack, zip(*(crops[index] for index in chosen), strict=True)))
        network.zero_grad()
        (loss := cross_entropy(network, batch, targets)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for optimiser in optimisers:
            ramp = min(step / _WARM_UP, 1, 1.1 * (1 - step / len(steps)))
            optimiser.param_groups[0]["lr"] = rate * ramp
            optimiser.step()
        losses.append(loss.item())
        if step % 500 == 0 or step == len(steps):
            print(f"{step} of {len(steps)}: loss {np.mean(losses[-100:]):.3f}", flush=True)


def cross_entropy(network: Network, batch: Crop, targets: Targets) -> Tensor:
    """Return the weighted mean over the frames whose states are known."""
    places = batch.origins // FRAME
    logits = network(batch.frames.float()) + targets.log_priors[targets.languages[places]]
    states, weights = targets.states[places].flatten(), batch.weights.flatten()
    entropies = functional.cross_entropy(logits.flatten(0, 1), states, reduction="none")
    return (entropies * weights).sum() / (weights * (states != UNKNOWN)).sum().clamp(min=1)
