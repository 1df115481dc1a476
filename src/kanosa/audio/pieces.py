"""Running speech cut at its pauses into pieces, each of which is normalised on its own.

The cuts depend on the samples alone, so a stream gives the same pieces as a file.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import soxr

from kanosa.arrays import Floats
from kanosa.audio.clips import LEAST_SECONDS
from kanosa.audio.endpoints import find_speech
from kanosa.audio.sound import Sound

_MOST_SECONDS = 20
_CUT_BETWEEN = (1000, 1700)  # Hundredths of a second.
_PAUSE_BLOCKS = 20


class Piece(NamedTuple):
    samples: Floats
    start: float
    """Seconds into the recording."""


class Cutter:
    """Takes samples in chunks of any size. Pieces that hold no sound are left out."""

    def __init__(self, given_rate: int, rate: int) -> None:
        self.given_rate, self._rate = given_rate, rate
        self._resampler = None if given_rate == rate else soxr.ResampleStream(given_rate, rate, 1)
        self._chunks: list[Floats] = []
        self._cut_off = self._held = 0

    @property
    def seconds(self) -> float:
        return (self._cut_off + self._held) / self._rate

    def feed(self, samples: Floats, last: bool = False) -> list[Piece]:
        """The pieces that are now complete."""
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        self._chunks.append(samples)
        self._held += len(samples)
        pieces = []
        while self._held > _MOST_SECONDS * self._rate:
            held = self._joined()
            pieces += self._heard(held[: (cut := self._quietest(held))])
            self._chunks, self._cut_off, self._held = (
                [held[cut:]],
                self._cut_off + cut,
                len(held) - cut,
            )
        return pieces + self.unfinished() if last else pieces

    def unfinished(self) -> list[Piece]:
        """What has come since the last cut, if it holds any sound."""
        return self._heard(self._joined()) if self._chunks else []

    def _joined(self) -> Floats:
        if len(self._chunks) > 1:
            self._chunks = [np.concatenate(self._chunks)]
        return self._chunks[0]

    def _heard(self, samples: Floats) -> list[Piece]:
        sound = Sound(samples, self._rate)
        audible = sound.seconds >= LEAST_SECONDS and find_speech(sound)
        return [Piece(samples, self._cut_off / self._rate)] if audible else []

    def _quietest(self, samples: Floats) -> int:
        block, (first, last) = self._rate // 100, _CUT_BETWEEN
        powers = block_powers(samples[first * block : last * block], block)
        pauses = np.convolve(powers, np.ones(_PAUSE_BLOCKS), "valid")
        return (first + int(pauses.argmin()) + _PAUSE_BLOCKS // 2) * block


def block_powers(samples: Floats, block: int) -> Floats:
    """About each block's own mean, which holds no speech."""
    blocks = samples[: len(samples) // block * block].reshape(-1, block)
    means = blocks @ np.full(block, 1 / block, np.float32)
    powers: Floats = np.maximum(np.vecdot(blocks, blocks) / block - means * means, 1e-12)
    return powers


def cut_up(sounds: Iterable[Sound], rate: int) -> Iterator[tuple[list[Piece], Cutter]]:
    """After each of a recording's consecutive parts: the new pieces, and the cutter."""
    cutter = None
    for samples, given_rate in sounds:
        cutter = cutter or Cutter(given_rate, rate)
        yield cutter.feed(samples), cutter
    if cutter:
        yield cutter.feed(np.empty(0, np.float32), last=True), cutter
