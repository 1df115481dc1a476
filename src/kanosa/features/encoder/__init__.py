"""A front end from a multilingual neural encoder: its frames say what, and not who.

The large encoder is Whisper's. The small one was distilled from it, and is part of the package.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import safetensors.numpy

from kanosa.arrays import Floats, Ragged, unit_rows
from kanosa.audio.denoising import denoised
from kanosa.audio.sound import Sound
from kanosa.encoder_sizes import SMALL_NAME, EncoderSize, size_named
from kanosa.errors import require
from kanosa.features.encoder import small
from kanosa.features.encoder.spectrogram import FLOOR, RATE, SHIFT, log_mels
from kanosa.features.encoder.weights import WHISPER, Pretrained, prepared

_LARGE_LAYER_SIZE = 768


class Basis(NamedTuple):
    """What was learnt once from much speech, for one encoder."""

    centre: Floats
    projection: Floats
    """It maps the encoder's layers to the directions in which words differ more than voices."""
    speech: Floats
    """Typical projected frames of speech."""
    pauses: Floats
    """Typical projected frames of pauses."""


def basis_file(size: EncoderSize) -> Path:
    """Return where the package keeps an encoder's basis."""
    return Path(__file__).with_name(f"{size}_basis.safetensors")


@cache
def bundled_basis(size: EncoderSize) -> Basis:
    """Return the basis that comes with Kanosa, which is read once."""
    arrays = safetensors.numpy.load_file(basis_file(size))
    return Basis(**{name: array.astype(np.float32) for name, array in arrays.items()})


def pretrained_of(size: EncoderSize) -> Pretrained:
    """Return the identity of one of the two encoders, as a model's file records it."""
    return WHISPER if size == "large" else Pretrained(SMALL_NAME, "1", small.digest(), ())


def encoded(samples: Floats, size: EncoderSize, folder: Path | None = None) -> Floats:
    """Return an encoder's own frames, one for each whole 20 ms of 16 kHz samples."""
    if size == "small":
        return small.SmallEncoderStream().feed(samples, last=True)
    count = len(samples) // (2 * SHIFT)
    # One frame of padding follows, as Whisper expects.
    mels = np.pad(log_mels(samples)[: 2 * count], ((0, 2), (0, 0)), constant_values=FLOOR)
    inputs = {"mels": np.ascontiguousarray(mels.T[None])}
    frames: Floats = prepared(folder).run(None, inputs)[0][:count]
    return frames


@dataclass(frozen=True, eq=False)
class Encoder:
    """A front end whose frames are an encoder's hidden layers, centred and projected.

    Each frame has length 1, whatever the loudness.
    """

    rate: int
    """It is 8,000 to hear only the telephone's band, or else 16,000."""
    pretrained: Pretrained
    centre: Floats
    projection: Floats
    denoise: bool = False
    folder: Path | None = None
    """The folder that holds the large encoder's weights, if the user has them."""

    kind: ClassVar = "encoder"
    frame_seconds: ClassVar = 0.02

    def __post_init__(self) -> None:
        require(self.rate in (8_000, RATE), f"the rate cannot be {self.rate} Hz")
        is_small = self.size == "small"
        width = small.SIZE if is_small else _LARGE_LAYER_SIZE * len(self.pretrained.layers)
        fits = self.centre.shape == (width,) and self.projection.shape[:-1] == (width,)
        require(
            fits and np.isfinite(self.centre @ self.projection).all(), "its projection is wrong"
        )

    @property
    def size(self) -> EncoderSize:
        """Which of the two encoders it is."""
        return size_named(self.pretrained.name)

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
        """Load the network now, so that its lack is not blamed on some recording."""
        self._require_known()
        if self.size == "small":
            small.network()
        else:
            prepared(self.folder)

    def __call__(self, recordings: Ragged) -> Ragged:
        """Return the (frames, dimension) features of each recording, each encoded on its own."""
        return Ragged.of([self.projected(self.layers(own)) for own in recordings])

    def layers(self, samples: Floats) -> Floats:
        """Return the encoder's own frames, before the projection."""
        self._require_known()
        if self.denoise:
            samples = denoised(Ragged.of([samples]), self.rate).values
        return encoded(Sound(samples, self.rate).resampled(RATE).samples, self.size, self.folder)

    def projected(self, layers: Floats) -> Floats:
        """Return the features for some of the encoder's own frames."""
        return unit_rows((layers - self.centre) @ self.projection)

    def _require_known(self) -> None:
        require(
            self.pretrained == pretrained_of(self.size),
            f"the model needs other weights of {self.pretrained.name}; upgrade Kanosa",
        )


def size_of(front_end: object) -> EncoderSize | None:
    """Return the size of the encoder, or None if the front end is of another kind."""
    return front_end.size if isinstance(front_end, Encoder) else None
