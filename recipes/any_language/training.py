"""Training a multilingual hybrid over a fixed encoder, by cross-entropy on an alignment.

Each frame's softmax is weighted by the priors of its own language (logit adjustment; Menon and
others, 2021). So the network gains nothing by guessing the language, and its logits are log
likelihood ratios that hold for a language that it never met.
"""

import json
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from recipes.any_language.alignment import FRAME, UNKNOWN, aligned, scores_of_pool
from recipes.small_encoder.networks import BOTTLENECK, Tdnn
from recipes.small_encoder.training import Batches, optimisers_for, replayed, update

SPEECH_SHARES = {
    "librispeech": 13,
    "speechocean": 8,
    "an4": 2,
    "commands": 2,
    "piper": 3,
    "malayalam": 8,
    "asterisk": 10,
    "tuxpaint": 26,
    "klettres": 8,
    "espeak": 20,
}
"""How often each source is drawn, in percent."""

_FIRST_STEPS = 700
_FOREIGN_SHARE = 0.02  # Of each language's prior, spread evenly, so that no state goes unchecked.
_LETTER_DROPOUT, _INPUT_DROPOUT = 0.4, 0.1


class Sizes(NamedTuple):
    """The sizes of a network, in the order of `Tdnn`'s arguments."""

    inputs: int
    projection: int
    steps: Sequence[int]
    width: int


LARGE, SMALL = Sizes(1536, 320, (1, 2, 3), 384), Sizes(384, 256, (1, 2), 256)


class Network(nn.Module):  # type: ignore[misc]
    """A TDNN whose last layer is composed: a state's row is the sum of rows for its features.

    A row for its letter is added, but is often dropped, so that the features must do alone too.
    """

    def __init__(self, sizes: Sizes, features: Tensor, letters: Tensor) -> None:
        super().__init__()
        self.hidden, self._features, self._letters = Tdnn(*sizes), features, letters
        self.by_feature, self.by_letter = (
            nn.Parameter(torch.zeros(own.shape[1], BOTTLENECK + 1)) for own in (features, letters)
        )

    def last_layer(self) -> tuple[Tensor, Tensor]:
        """Return the (states, BOTTLENECK) matrix and the biases."""
        kept = functional.dropout(
            torch.ones(len(self.by_letter), 1), _LETTER_DROPOUT, self.training
        )
        # A state has some twenty features, whose steps would otherwise add up to a leap.
        rows = self._features @ self.by_feature / 4 + self._letters @ (kept * self.by_letter)
        return rows[:, 1:], rows[:, 0]

    def forward(self, frames: Tensor) -> Tensor:
        """Map an encoder's (examples, frames, size) frames to the logits of the states."""
        # The same values are dropped all through an example, or a frame's neighbours would tell.
        kept = functional.dropout(torch.ones_like(frames[:, :1]), _INPUT_DROPOUT, self.training)
        with torch.autocast("cuda", torch.bfloat16, frames.is_cuda, cache_enabled=False):
            hidden = self.hidden(frames * kept)
        return functional.linear(hidden, *self.last_layer())


class Targets(NamedTuple):
    """For each frame of the pool, its state and the number of its language."""

    states: Tensor
    languages: Tensor
    log_priors: Tensor
    """(languages, states). Row 0, which pauses between excerpts have, is the mean of the others."""


class Corpus:
    """The transcribed speech, which is aligned by the large encoder."""

    def __init__(self, folder: Path, shares: dict[str, int], rows: int) -> None:
        self.batches, device = Batches(folder, shares, rows), str(torch.get_default_device())
        self.tables = safetensors.torch.load_file(folder / "states.safetensors", device)
        listings = (json.loads((folder / f"states/{name}.json").read_text()) for name in shares)
        self._codes, self._sequences = zip(*(row for own in listings for row in own), strict=True)

    def large_frames(self, powers: Tensor) -> Tensor:
        """Return the large encoder's frames, less their mean."""
        return self.batches.teacher.layers(powers).float() - self.batches.arrays["en_centre"]

    def network(self, sizes: Sizes) -> Network:
        """Return a new network."""
        return Network(sizes, self.tables["features"], self.tables["letters"])

    def alignment(self, steps: int = _FIRST_STEPS) -> Tensor:
        """Align by the nearest English states, train on that, and align again."""
        nearest, priors = self.tables["nearest"].T, self.tables["english_priors"]

        def by_english(powers: Tensor) -> Tensor:
            posteriors = self.batches.teacher(powers).states.float().softmax(2)
            return (posteriors @ nearest / (priors @ nearest) + 1e-6).log()

        targets = self.targets(self._aligned(by_english))
        network = self.trained(LARGE, self.large_frames, targets, steps)

        def by_network(powers: Tensor) -> Tensor:
            logits = network(self.large_frames(powers))
            return logits - (logits + targets.log_priors[0]).logsumexp(2, keepdim=True)

        return self._aligned(by_network)

    def _aligned(self, score: Callable[[Tensor], Tensor]) -> Tensor:
        with torch.no_grad():
            return aligned(self.batches, scores_of_pool(self.batches, score), self._sequences)

    def targets(self, states: Tensor, without: Collection[str] = ()) -> Targets:
        """Return the targets of an alignment, less those of some languages."""
        codes, starts = ["", *sorted(set(self._codes))], self.batches.speech.starts // FRAME
        recordings = torch.searchsorted(starts, torch.arange(len(states)), right=True)
        languages = torch.tensor([0, *(codes.index(own, 1) for own in self._codes)])[recordings]
        states = states.masked_fill(torch.tensor([c in without for c in codes])[languages], UNKNOWN)
        known, size = states != UNKNOWN, len(self.tables["features"])
        pairs = languages[known] * size + states[known]
        counts = pairs.bincount(minlength=len(codes) * size).view(-1, size).float()
        priors = functional.normalize(counts, 1)
        priors[0] = priors[1:].sum(0) / priors[1:].sum()
        smoothed = (1 - _FOREIGN_SHARE) * priors + _FOREIGN_SHARE / size
        return Targets(states, languages, smoothed.log())

    def trained(
        self, sizes: Sizes, encode: Callable[[Tensor], Tensor], targets: Targets, steps: int
    ) -> Network:
        """Return a network that has learnt the targets from what `encode` makes of mel powers."""
        network = self.network(sizes)

        def backpropagate() -> Tensor:
            with torch.no_grad():
                frames, *rest = self.batches.rows_of(
                    lambda own: (encode(own.heard), own.origins, own.weights)
                )
            return gradient_step(network, frames, targets, *rest)

        gradients, optimisers = replayed(backpropagate), optimisers_for(network)
        for step in range(1, steps + 1):
            loss = gradients()
            update(optimisers, step, steps)
            if step % 500 == 0:
                print(f"{step} of {steps}: loss {loss:.3f}", flush=True)
        network.eval()
        return network


def gradient_step(
    network: Network, frames: Tensor, targets: Targets, origins: Tensor, weights: Tensor
) -> Tensor:
    """Set the network's gradients from one batch, and return its mean cross-entropy."""
    network.zero_grad()
    places = origins // FRAME
    logits = network(frames) + targets.log_priors[targets.languages[places]]
    states, weights = targets.states[places].flatten(), weights.flatten()
    entropies = functional.cross_entropy(logits.flatten(0, 1), states, reduction="none")
    loss = (entropies * weights).sum() / (weights * (states != UNKNOWN)).sum().clamp(min=1)
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 1)
    return loss.detach()
