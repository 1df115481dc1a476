"""Running speech cut at its pauses into pieces, each of which is normalised on its own.

The cuts depend on the samples alone, so a stream gives the same pieces as a file.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import soxr

from kanosa.arrays import Floats, Integers
from kanosa.audio.clips import LEAST_SECONDS
from kanosa.audio.endpoints import find_speech
from kanosa.audio.sound import Sound

MOST_SECONDS = 20
_CUT_BETWEEN = (1000, 1700)  # Hundredths of a second.
_PAUSE_BLOCKS = 20
_LEVELS = 10 ** (np.array([-110, -55, -15, 8]) / 10)
_DIGITAL_SILENCE, _BELOW_ANY_SPEECH, _ALWAYS_SPEECH, _ABOVE_NOISE = _LEVELS
_MARGIN_BLOCKS = 60


class Piece(NamedTuple):
    """Up to 20 s of running speech, in which long pauses have been shortened."""

    samples: Floats
    starts: Floats
    """The time in the recording, in seconds, of each hundredth of a second of the piece."""

    def times(self, samples: Integers, rate: int) -> Floats:
        """Return the time in the recording, in seconds, of each of some indices of samples."""
        blocks, within = np.divmod(samples, rate // 100)
        seconds: Floats = self.starts[blocks] + within / rate
        return seconds


def audible_piece(samples: Floats, start: int, rate: int) -> Piece | None:
    """Make a piece of samples that begin at index `start` of a recording, or None if silent."""
    sound = Sound(samples, rate)
    return (
        _piece(samples, start, rate)
        if sound.seconds >= LEAST_SECONDS and find_speech(sound)
        else None
    )


def _piece(samples: Floats, start: int, rate: int) -> Piece:
    """Make pauses as training knows them: too short to sway the mean, and never all zeros."""
    block = rate // 100
    powers, numbers = block_powers(samples, block), np.arange(len(samples) // block + 1)
    mute = powers < _DIGITAL_SILENCE
    audible = np.sort(powers[~mute] if not mute.all() else powers)
    noise, peak = audible[len(audible) // 10], audible[-1]
    if mute.any():
        samples, level = samples.copy(), np.sqrt(min(noise, peak * _BELOW_ANY_SPEECH))
        hiss = np.random.default_rng(0).normal(0, level, (len(mute), block))
        samples[: hiss.size].reshape(hiss.shape)[mute] = hiss[mute]
    loud = np.flatnonzero(
        powers >= np.clip(noise * _ABOVE_NOISE, peak * _BELOW_ANY_SPEECH * 2, peak * _ALWAYS_SPEECH)
    )
    near = loud.searchsorted(numbers - _MARGIN_BLOCKS) < loud.searchsorted(numbers + _MARGIN_BLOCKS)
    if not near.all():
        samples, numbers = samples[near.repeat(block)[: len(samples)]], numbers[near]
    return Piece(samples, (start + numbers * block) / rate)


class Cutter:
    """A segmenter, which resamples a stream and cuts it into pieces at its quietest places.

    It takes samples in chunks of any size. Pieces that hold no sound are left out.
    """

    def __init__(self, given_rate: int, rate: int) -> None:
        self.given_rate, self._rate = given_rate, rate
        self._resampler = None if given_rate == rate else soxr.ResampleStream(given_rate, rate, 1)
        self._chunks: list[Floats] = []
        self._cut_off = self._held = 0

    @property
    def seconds(self) -> float:
        """The duration of all that has been fed."""
        return (self._cut_off + self._held) / self._rate

    def feed(self, samples: Floats, last: bool = False) -> list[Piece]:
        """Take more samples, and return the pieces that are now complete: if `last`, all."""
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        self._chunks.append(samples)
        self._held += len(samples)
        pieces = []
        while self._held > MOST_SECONDS * self._rate:
            held = self._joined()
            pieces += self._pieces_of(held[: (cut := self._quietest_place(held))])
            self._chunks = [held[cut:]]
            self._cut_off = self._cut_off + cut
            self._held = len(held) - cut
        return pieces + self.unfinished() if last else pieces

    def unfinished(self) -> list[Piece]:
        """Return what has come since the last cut as one piece, or as none if it is silent."""
        return self._pieces_of(self._joined()) if self._chunks else []

    def _joined(self) -> Floats:
        if len(self._chunks) > 1:
            self._chunks = [np.concatenate(self._chunks)]
        return self._chunks[0]

    def _pieces_of(self, samples: Floats) -> list[Piece]:
        piece = audible_piece(samples, self._cut_off, self._rate)
        return [piece] if piece else []

    def _quietest_place(self, samples: Floats) -> int:
        block, (first, last) = self._rate // 100, _CUT_BETWEEN
        powers = block_powers(samples[first * block : last * block], block)
        pauses = np.convolve(powers, np.ones(_PAUSE_BLOCKS), "valid")
        return (first + int(pauses.argmin()) + _PAUSE_BLOCKS // 2) * block


def block_powers(samples: Floats, block: int) -> Floats:
    """Return the variance of each whole block of samples: its power without any DC offset."""
    blocks = samples[: len(samples) // block * block].reshape(-1, block)
    means = blocks @ np.full(block, 1 / block, np.float32)
    powers: Floats = np.maximum(np.vecdot(blocks, blocks) / block - means * means, 1e-12)
    return powers


def cut_up(sounds: Iterable[Sound], rate: int) -> Iterator[tuple[list[Piece], Cutter]]:
    """Yield the new pieces and the cutter after each block of a recording, and at its end."""
    cutter = None
    for samples, given_rate in sounds:
        cutter = cutter or Cutter(given_rate, rate)
        yield cutter.feed(samples), cutter
    if cutter:
        yield cutter.feed(np.empty(0, np.float32), last=True), cutter
