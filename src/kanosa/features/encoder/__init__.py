"""A front end from a pretrained multilingual encoder: its frames say what, and not who."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import safetensors.numpy

from kanosa.arrays import Floats, Ragged, unit_rows
from kanosa.audio.denoising import denoised
from kanosa.audio.sound import Sound
from kanosa.errors import require
from kanosa.features.encoder.weights import Pretrained, prepared

BASIS_FILE = Path(__file__).with_name("basis.safetensors")
LAYER_SIZE = 768


class Basis(NamedTuple):
    """What was learnt once from much speech, by `recipes/encoder_basis`."""

    centre: Floats
    projection: Floats
    """It maps the encoder's layers to the directions in which words differ more than voices."""
    speech: Floats
    """Typical projected frames of speech."""
    pauses: Floats
    """Typical projected frames of pauses."""


@cache
def bundled_basis() -> Basis:
    """Return the basis that comes with Kanosa, which is read once."""
    arrays = safetensors.numpy.load_file(BASIS_FILE)
    return Basis(**{name: array.astype(np.float32) for name, array in arrays.items()})


def encoded(samples: Floats, pretrained: Pretrained, folder: Path | None = None) -> Floats:
    """Return the encoder's chosen layers, side by side, for each whole 20 ms of 16 kHz samples."""
    from kanosa.features.encoder.spectrogram import FLOOR, SHIFT, log_mels

    count = len(samples) // (2 * SHIFT)
    # One frame of padding follows, as Whisper expects.
    mels = np.pad(log_mels(samples)[: 2 * count], ((0, 2), (0, 0)), constant_values=FLOOR)
    inputs = {"mels": np.ascontiguousarray(mels.T[None])}
    frames: Floats = prepared(pretrained, folder).run(None, inputs)[0][:count]
    return frames


@dataclass(frozen=True, eq=False)
class Encoder:
    """A front end whose frames are Whisper's hidden layers, centred and projected.

    Each frame has length 1, whatever the loudness.
    """

    rate: int
    """It is 8,000 to hear only the telephone's band, or else 16,000."""
    pretrained: Pretrained
    centre: Floats
    projection: Floats
    denoise: bool = False
    folder: Path | None = None
    """The folder that holds the pretrained weights, if the user has them."""

    kind: ClassVar = "encoder"
    frame_seconds: ClassVar = 0.02

    def __post_init__(self) -> None:
        require(self.rate in (8_000, 16_000), f"the rate cannot be {self.rate} Hz")
        size = LAYER_SIZE * len(self.pretrained.layers)
        fits = self.centre.shape == (size,) and self.projection.shape[:-1] == (size,)
        require(
            fits and np.isfinite(self.centre @ self.projection).all(), "its projection is wrong"
        )

    @property
    def shift_samples(self) -> int:
        """The number of samples from one frame to the next."""
        return round(self.rate * self.frame_seconds)

    window_samples = shift_samples

    @property
    def dimension(self) -> int:
        """The number of values in a frame."""
        return int(self.projection.shape[1])

    def prepare(self) -> None:
        """Find the weights now, so that their lack is not blamed on some recording."""
        prepared(self.pretrained, self.folder)

    def __call__(self, recordings: Ragged) -> Ragged:
        """Return the (frames, dimension) features of each recording.

        They are encoded one at a time, for the rounding to 8 bits must not depend on their company.
        """
        return Ragged.of(
            [unit_rows((self.layers(own) - self.centre) @ self.projection) for own in recordings]
        )

    def layers(self, samples: Floats) -> Floats:
        """Return the encoder's own frames, before the projection."""
        if self.denoise:
            samples = denoised(Ragged.of([samples]), self.rate).values
        wide = Sound(samples, self.rate).resampled(16_000)
        return encoded(wide.samples, self.pretrained, self.folder)
