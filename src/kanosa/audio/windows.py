"""An endless stream as overlapping windows, which depend on the samples alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr

from kanosa.arrays import Floats
from kanosa.audio.pieces import Piece, audible_piece


class Pace(NamedTuple):
    """The timing of sliding windows in seconds: a `step`, with context `before` and `after`."""

    before: float
    step: float
    after: float


class Window(NamedTuple):
    """One step of a stream, from `start` to `end` in seconds, with its context."""

    piece: Piece | None
    """The samples of the step and its context, or None if they hold no sound."""
    start: float
    end: float


class Windower:
    """It resamples a stream, and cuts it into overlapping windows."""

    def __init__(self, given_rate: int, rate: int, pace: Pace) -> None:
        self._resampler = None if given_rate == rate else soxr.ResampleStream(given_rate, rate, 1)
        self._before, self._step, self._after = (round(each * 50) * (rate // 50) for each in pace)
        self._rate, self._held = rate, np.empty(0, np.float32)
        self._dropped = self._done = 0

    def feed(self, samples: Floats, last: bool = False) -> Iterator[Window]:
        """Take more samples, and yield the windows that are now complete: if `last`, all."""
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        self._held = np.concatenate((self._held, samples))
        count = self._dropped + len(self._held)
        while (is_whole := self._done + self._step + self._after <= count) or (
            last and self._done < count
        ):
            stop = self._done + self._step if is_whole else count
            own = self._held[: stop + self._after - self._dropped]
            piece = audible_piece(own, self._dropped, self._rate)
            window = Window(piece, self._done / self._rate, stop / self._rate)
            spare = max(stop - self._before - self._dropped, 0)
            self._held, self._dropped, self._done = self._held[spare:], self._dropped + spare, stop
            yield window
