"""Mono samples with their rate."""

from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import soxr
from numpy.typing import ArrayLike

from kanosa.arrays import Array, Floats
from kanosa.errors import require

NO_SAMPLES = "holds no samples, or its header was never finished"

_MOST_HOURS = 2
_MOST_SAMPLES = 1 << 30
_MOST_CHANNELS = 64
_TOO_LONG = f"is longer than the limit of {_MOST_HOURS} hours or 2^30 samples; cut it up"


class Sound(NamedTuple):
    """A mono waveform, and its sampling rate in hertz."""

    samples: Floats
    """They are float32, with full scale at ±1."""
    rate: int

    @classmethod
    def of(cls, samples: ArrayLike, rate: int, whole: bool = True) -> Self:
        """Check and convert (frames,) or (frames, channels) floats or integers.

        Integers are taken to use their type's range, and channels are averaged. What is not
        `whole`, but a chunk, may be too short to show how its channels are wired, so none is
        inverted.
        """
        array = np.asarray(samples)
        require_rate(rate)
        require(array.size, NO_SAMPLES)
        shaped = array.ndim == 1 or (array.ndim == 2 and array.shape[1] <= _MOST_CHANNELS)
        require(
            shaped and array.dtype.kind in "iuf",
            "samples must be numbers, shaped (frames,) or (frames, channels)",
        )
        require_short_enough(len(array), rate)
        if array.dtype.kind == "f":
            require(np.abs(array).max() < 1e10, "holds NaN or infinite samples; export it again")
        else:
            # Plain Python integers have no width of their own: take them for 16-bit samples.
            half = 2 ** (15 if array.itemsize == 8 else 8 * array.itemsize - 1)
            scaled = np.multiply(array, 1 / half, dtype=np.float32)
            array = scaled - 1 if array.dtype.kind == "u" else scaled
        mono = _downmix(array, whole) if array.ndim == 2 else array
        return cls(np.ascontiguousarray(mono, np.float32), int(rate))

    @property
    def seconds(self) -> float:
        """The duration."""
        return len(self.samples) / self.rate

    def resampled(self, rate: int) -> Sound:
        """Return the sound at another rate, or itself if it has that rate already."""
        if rate == self.rate:
            return self
        return Sound(soxr.resample(self.samples, self.rate, rate), rate)


def channel_of(samples: Array, channel: int | None) -> Array:
    """Return one channel of (frames, channels) samples, or all if it is None or they are mono."""
    if channel is None or samples.ndim == 1 or samples.shape[1] == 1:
        return samples
    require(channel < samples.shape[1], f"has only {samples.shape[1]} channels, numbered from 0")
    return samples[:, channel]


def require_rate(rate: int) -> None:
    """Refuse a sampling rate that is not a positive whole number."""
    require(
        isinstance(rate, int | Real) and rate >= 1 and rate % 1 == 0,
        "give (samples, rate), in that order, with the rate a whole number",
    )


def require_short_enough(frames: int, rate: int, channels: int = 1) -> None:
    """Refuse a recording of more than two hours, or of more than 2^30 samples in all."""
    require(frames <= _MOST_HOURS * 3600 * rate and frames * channels <= _MOST_SAMPLES, _TOO_LONG)


def _downmix(channels: Floats, fix_polarity: bool) -> Floats:
    """Average the channels. With `fix_polarity`, first invert any that oppose the first."""
    if channels.shape[1] == 1:
        return channels[:, 0]
    # A constant offset that the channels share would hide that their sound is opposed.
    centred = channels - channels.mean(axis=0) if fix_polarity else channels
    sizes = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    opposed = fix_polarity & (centred[:, 0] @ centred < -0.5 * sizes[0] * sizes)
    return channels @ (np.where(opposed, -1, 1) / len(opposed)).astype(np.float32)
