"""Altered excerpts of the speech, which each encoder hears once, as that is most of the work."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kanosa.encoder_sizes import EncoderSize
from kanosa.features.encoder import small
from kanosa.features.encoder.weights import prepared
from recipes.small_encoder.networks import STACKED, whisper_input
from recipes.small_encoder.training import Batches

ROWS = 16
"""The rows of a batch, which so holds about a minute."""

_CROP_FRAMES = 64


class Crop(NamedTuple):
    """Some 20 ms frames of an encoder, with the fields of `Examples` that go with them."""

    frames: Tensor
    origins: Tensor
    weights: Tensor


def crops(batches: Batches, count: int, size: EncoderSize, folder: Path) -> Iterator[Crop]:
    """Yield the crops of so many batches, which are kept in the folder once they are made."""
    folder.mkdir(exist_ok=True)

    def large_frames(powers: Tensor) -> Tensor:
        mels = whisper_input(powers).contiguous().numpy()
        rows = [prepared(None).run(None, {"mels": own[None]})[0] for own in mels]
        return (torch.tensor(np.array(rows)) - batches.arrays["en_centre"]).half()

    for number in range(count):
        if not (path := folder / f"{number}.pt").exists():
            torch.manual_seed(number)
            made = batches.rows_of(lambda e: (large_frames(e.heard), e.heard, e.origins, e.weights))
            torch.save(made, folder / "saving")
            (folder / "saving").replace(path)
        large, powers, *rest = torch.load(path, mmap=True)
        tensors = (large if size == "large" else _small_frames(powers), *rest)
        cut = (own.unflatten(1, (-1, _CROP_FRAMES)).flatten(0, 1) for own in tensors)
        yield from map(Crop, *cut, strict=True)


def _small_frames(powers: Tensor) -> Tensor:
    session, state = small.network()
    padded = np.pad(powers.numpy(), ((0, 0), (0, STACKED * small.DELAY_STEPS), (0, 0)))
    rows = [session.run(None, {"powers": own, "state": state})[0] for own in padded]
    return torch.tensor(np.array(rows))[:, 2 * small.DELAY_STEPS :].half()
