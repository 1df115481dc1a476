"""Voice activity detection (VAD): cutting an endless stream into utterances, by energy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.audio.clips import MOST_SECONDS
from kanosa.audio.pieces import block_powers
from kanosa.audio.sound import Sound

_BLOCK_SECONDS = 0.025
_VOWEL_LAG_SECONDS = 0.0005

# In blocks.
_STEP = 2
_BACKGROUND = 160
_LEAD_IN = 40
_LEAST_SOUND = 3

# In decibels; full scale is 0.
_ALWAYS_SILENT = -75
_LEAST_RISE, _MOST_RISE = 5, 14
_SPEECH_RANGE = 30
_WANDERING = 4.5  # How far the background may rise, in its own lower spreads.


class Portion(NamedTuple):
    """The next samples of an utterance that is under way, or that ends with them."""

    samples: Floats
    start: float
    """When the utterance began, in seconds of the stream."""
    is_last: bool


class VoiceActivityDetector:
    """An energy-based VAD, which tracks the noise floor as it goes.

    The floor is the 10th percentile of the levels of the last 4 s. Three blocks of 25 ms that stand
    5 to 14 dB above it, the more the less steady the noise is, begin an utterance, which includes
    up to 1 s of lead-in. `pause` seconds without such a block end it.

    It decides at fixed times, so the sizes of chunks change nothing.
    """

    def __init__(self, rate: int, pause: float) -> None:
        self._rate, self._block = rate, max(round(_BLOCK_SECONDS * rate), 2)
        self._lag = max(round(_VOWEL_LAG_SECONDS * rate), 1)
        self._pause = pause / _BLOCK_SECONDS
        self._pending = self._held = np.empty(0, np.float32)
        self._levels, self._gathered = np.empty(0), list[Floats]()
        self._start = self._length = 0  # Of the utterance, or of what may lead into one; in blocks.
        self.is_speaking = False

    @property
    def start(self) -> float:
        """When the present utterance, or what may lead into one, began, in seconds."""
        return self._start * self._block / self._rate

    def feed(self, samples: Floats) -> Iterator[Portion]:
        """Take more samples, and yield those that belong to utterances."""
        samples, step = np.concatenate((self._pending, samples)), _STEP * self._block
        whole = len(samples) // step * step
        self._pending = samples[whole:].copy()
        for first in range(0, whole, step):
            yield from self._take_step(samples[first : first + step])

    def utterances(self, samples: Floats) -> Iterator[Sound]:
        """Take more samples instead of `feed`, and yield each utterance that ends, whole."""
        for portion in self.feed(samples):
            self._gathered.append(portion.samples)
            if portion.is_last:
                sound, self._gathered = Sound(np.concatenate(self._gathered), self._rate), []
                yield sound

    def forget_utterance(self) -> None:
        """Drop the utterance that is under way, but remember the noise floor."""
        self._pending = self._held = self._held[:0]
        self._gathered = []
        self._start, self._length, self.is_speaking = self._start + self._length, 0, False

    def rest(self) -> Floats:
        """Return the samples that are being held, and are in no portion yet."""
        return np.concatenate((self._held, self._pending))

    def _take_step(self, samples: Floats) -> Iterator[Portion]:
        # As in files, differences ignore hum and rumble.
        changes = np.pad(samples[self._lag :] - samples[: -self._lag], (0, self._lag))
        levels = 10 * np.log10(block_powers(changes, self._block))
        self._length += _STEP
        self._levels = np.append(self._levels, levels)[-max(self._length, _BACKGROUND) :]
        self._held = np.concatenate((self._held, samples))

        loud = self._loud_blocks()
        self.is_speaking |= len(loud) >= _LEAST_SOUND
        if not self.is_speaking:
            spare = max(self._length - _LEAD_IN, 0)
            self._held = self._held[spare * self._block :]
            self._start, self._length = self._start + spare, self._length - spare
            return
        quiet = self._length - 1 - loud.max(initial=-1)
        has_ended = quiet >= self._pause or self._length * _BLOCK_SECONDS >= MOST_SECONDS
        portion, self._held = Portion(self._held, self.start, has_ended), self._held[:0]
        if has_ended:
            self._start, self._length, self.is_speaking = self._start + self._length, 0, False
        yield portion

    def _loud_blocks(self) -> Integers:
        """Return the blocks of the utterance that stand out from the noise as it is now."""
        recent, own = np.sort(self._levels[-_BACKGROUND:]), self._levels[-self._length :]
        floor, lower = recent[len(recent) // 10], recent[len(recent) * 3 // 10]
        rise = min(max(_WANDERING * (lower - floor), _LEAST_RISE), _MOST_RISE)
        return np.flatnonzero(own > max(floor + rise, own.max() - _SPEECH_RANGE, _ALWAYS_SILENT))
