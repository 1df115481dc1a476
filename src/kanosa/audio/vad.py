"""Cutting an endless stream into utterances, against a background that is measured as it goes."""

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
    """More of an utterance."""

    samples: Floats
    start: float
    """Of the utterance, in seconds of the stream."""
    is_last: bool


class VoiceActivityDetector:
    """It decides at fixed times, so the sizes of chunks change nothing."""

    def __init__(self, rate: int, pause: float) -> None:
        self._rate, self._block = rate, max(round(_BLOCK_SECONDS * rate), 2)
        self._lag = max(round(_VOWEL_LAG_SECONDS * rate), 1)
        self._pause = pause / _BLOCK_SECONDS
        self._unheard = self._held = np.empty(0, np.float32)
        self._levels, self._gathered = np.empty(0), list[Floats]()
        self._start = self._length = 0  # Of the utterance, or of what may lead into one; in blocks.
        self.is_speaking = False

    @property
    def start(self) -> float:
        return self._start * self._block / self._rate

    def feed(self, samples: Floats) -> Iterator[Portion]:
        samples, step = np.concatenate((self._unheard, samples)), _STEP * self._block
        whole = len(samples) // step * step
        self._unheard = samples[whole:].copy()
        for first in range(0, whole, step):
            yield from self._hear(samples[first : first + step])

    def utterances(self, samples: Floats) -> Iterator[Sound]:
        """Instead of `feed`: those that have now ended, each whole."""
        for portion in self.feed(samples):
            self._gathered.append(portion.samples)
            if portion.is_last:
                sound, self._gathered = Sound(np.concatenate(self._gathered), self._rate), []
                yield sound

    def forget_utterance(self) -> None:
        """What comes next does not go on from what came before. The background is remembered."""
        self._unheard = self._held = self._held[:0]
        self._gathered = []
        self._start, self._length, self.is_speaking = self._start + self._length, 0, False

    def rest(self) -> Floats:
        """What has been fed, and is in no portion yet."""
        return np.concatenate((self._held, self._unheard))

    def _hear(self, samples: Floats) -> Iterator[Portion]:
        # As in files, differences ignore hum and rumble.
        changes = np.pad(samples[self._lag :] - samples[: -self._lag], (0, self._lag))
        levels = 10 * np.log10(block_powers(changes, self._block))
        self._length += _STEP
        self._levels = np.append(self._levels, levels)[-max(self._length, _BACKGROUND) :]
        self._held = np.concatenate((self._held, samples))

        loud = self._loud()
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

    def _loud(self) -> Integers:
        """The blocks of the utterance that stand out from the background as it is now."""
        recent, own = np.sort(self._levels[-_BACKGROUND:]), self._levels[-self._length :]
        floor, lower = recent[len(recent) // 10], recent[len(recent) * 3 // 10]
        rise = min(max(_WANDERING * (lower - floor), _LEAST_RISE), _MOST_RISE)
        return np.flatnonzero(own > max(floor + rise, own.max() - _SPEECH_RANGE, _ALWAYS_SILENT))
