"""Recordings held end to end on the device that trains, from which excerpts are drawn."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

RATE = 16_000
_GUARD = 12 * RATE  # Zeros at both ends, so that no excerpt reaches outside the pool.


class Pool:
    """Sources of sound, each with its share of the draws. Within one, each second is as likely."""

    def __init__(self, folder: Path, shares: Mapping[str, float]) -> None:
        device = str(torch.get_default_device())
        files = [safetensors.torch.load_file(folder / f"{n}.safetensors", device) for n in shares]
        guard = torch.zeros(_GUARD, dtype=torch.int16)
        self.samples = torch.cat([guard, *(file["samples"] for file in files), guard])
        self.lengths = torch.cat([file["lengths"] for file in files])
        self.starts = _GUARD + self.lengths.cumsum(0) - self.lengths
        chances = [
            share * file["lengths"].double() / file["lengths"].sum()
            for file, share in zip(files, shares.values(), strict=True)
        ]
        self._cumulative = torch.cat(chances).cumsum(0) / sum(shares.values())

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        """Return the starts and the lengths of some recordings, each shaped (count, 1)."""
        chosen = torch.searchsorted(self._cumulative[:-1], torch.rand(count, 1).double())
        return self.starts[chosen], self.lengths[chosen]

    def samples_from(self, starts: Tensor, length: int) -> Tensor:
        """Return (count, length) samples within ±1, which may run on into later recordings."""
        return self.samples.unfold(0, length, 1)[starts[:, 0]] / 32768

    def anywhere(self, count: int, length: int) -> Tensor:
        """Return (count, length) samples from random places."""
        starts, lengths = self.draw(count)
        return self.samples_from(starts + (lengths * torch.rand(count, 1)).long(), length)
