"""Mono samples with their rate."""

from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import soxr
from numpy.typing import ArrayLike

from kanosa.arrays import Floats
from kanosa.errors import require

NO_SAMPLES = "holds no samples, or its header was never finished"

_MOST_HOURS = 2
_MOST_SAMPLES = 1 << 30
_MOST_CHANNELS = 64
_TOO_LONG = f"is longer than the limit of {_MOST_HOURS} hours or 2^30 samples; cut it up"


class Sound(NamedTuple):
    samples: Floats
    """float32, with full scale at ±1."""
    rate: int

    @classmethod
    def of(cls, samples: ArrayLike, rate: int, whole: bool = True) -> Self:
        """From (frames,) or (frames, channels) floats, or integers that use their type's range.

        What is not `whole`, but a chunk, may be too short to show how its channels are wired.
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
        mono = _mixed(array, whole) if array.ndim == 2 else array
        return cls(np.ascontiguousarray(mono, np.float32), int(rate))

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def resampled(self, rate: int) -> "Sound":
        if rate == self.rate:
            return self
        return Sound(soxr.resample(self.samples, self.rate, rate), rate)


def require_rate(rate: int) -> None:
    require(
        isinstance(rate, int | Real) and rate >= 1 and rate % 1 == 0,
        "give (samples, rate), in that order, with the rate a whole number",
    )


def require_short_enough(frames: int, rate: int, channels: int = 1) -> None:
    require(frames <= _MOST_HOURS * 3600 * rate and frames * channels <= _MOST_SAMPLES, _TOO_LONG)


def _mixed(channels: Floats, turning: bool) -> Floats:
    """The average; if `turning`, with any channel that is wired in opposite phase turned over."""
    sizes = np.sqrt(np.einsum("ij,ij->j", channels, channels))
    opposed = turning & (channels[:, 0] @ channels < -0.5 * sizes[0] * sizes)
    return channels @ (np.where(opposed, -1, 1) / len(opposed)).astype(np.float32)
