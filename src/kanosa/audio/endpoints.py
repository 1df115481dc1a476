"""Endpoint detection: where the speech in a whole recording starts and ends, from its energy.

`kanosa.audio.vad` is the voice activity detection (VAD) for streams.
"""

from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats
from kanosa.audio.sound import Sound
from kanosa.jit import kernel

_BLOCK_SECONDS = 0.01
_VOWEL_LAG_SECONDS = 0.0005

# Levels, in decibels. Full scale is 0.
_NOTHING, _BEYOND_ANYTHING = -120, 240
_ALWAYS_SILENT = -80
_HISS_AT_MOST = -40  # A steady sound below this is a quiet room, not a held vowel.
_STEADY_WITHIN = 5
_SPEECH_RANGE = 35  # Weak consonants lie this far below the loudest vowel.
_ABOVE_NOISE, _JUST_ABOVE_NOISE = 8, 4
_ALWAYS_SPEECH_WITHIN = 10  # Of the peak: a tightly cut word has no noise to measure.
_WEAK_BURST = 15  # Below the energy of the greatest burst.

# Durations, in blocks.
_BACKGROUND_BLOCKS = 50
_WITHIN_A_BURST = 4
_WITHIN_A_WORD = 20  # A weak burst this near a strong one is a consonant; further off, a noise.


class Span(NamedTuple):
    """A stretch of time, in seconds."""

    start: float
    end: float


def find_speech(sound: Sound) -> Span | None:
    """Return the span from the first strong burst of sound to the last, or None in silence.

    A burst is a run of 10 ms blocks that stand above the noise and within 35 dB of the peak. Weak
    bursts within 0.2 s of the strong ones are included, as they are likely to be consonants.
    """
    block = max(round(_BLOCK_SECONDS * sound.rate), 2)
    first, stop = _speech_blocks(sound.samples, block, round(_VOWEL_LAG_SECONDS * sound.rate))
    return Span(first * block / sound.rate, stop * block / sound.rate) if first < stop else None


@kernel
def _speech_blocks(samples: Floats, block: int, vowel_lag: int) -> tuple[int, int]:
    strength = np.zeros(len(samples) // block)
    audible = False
    # Differences ignore hum and rumble. A long lag shows vowels, and a short one hisses.
    for lag in (max(vowel_lag, 1), 1):
        powers = _block_powers(samples, block, lag)
        peak, noise = _peak_and_noise(powers)
        steady = peak - noise < _STEADY_WITHIN
        if peak <= (_HISS_AT_MOST if steady else _ALWAYS_SILENT) or (steady and audible):
            continue
        audible = True
        above_noise = min(noise + _ABOVE_NOISE, peak - _ALWAYS_SPEECH_WITHIN)
        if not steady:
            above_noise = max(above_noise, noise + _JUST_ABOVE_NOISE)
        threshold, top = 10.0 ** (max(peak - _SPEECH_RANGE, above_noise) / 10), 10.0 ** (peak / 10)
        for index, power in enumerate(powers):
            strength[index] += power / top if power > threshold else 0.0
    return _strong_bursts(strength)


@kernel
def _block_powers(samples: Floats, block: int, lag: int) -> Floats:
    powers = np.empty(len(samples) // block)
    for index in range(len(powers)):
        earlier, later = samples[index * block :], samples[index * block + lag :]
        total = np.float32(0)
        for i in range(block - lag):
            total += (later[i] - earlier[i]) * (later[i] - earlier[i])
        powers[index] = total / block
    # Take each block's median with its neighbours, so that a click is not the loudest sound.
    before = 0.0
    for index in range(len(powers)):
        here, after = powers[index], powers[index + 1] if index + 1 < len(powers) else before
        powers[index], before = max(min(before, here), min(max(before, here), after)), here
    return powers


@kernel
def _peak_and_noise(powers: Floats) -> tuple[int, int]:
    """Return the peak level and the noise floor (at least the 10th percentile), in decibels."""
    histogram = np.zeros(_BEYOND_ANYTHING - _NOTHING, np.int64)
    peak, heard = _NOTHING, 0
    for power in powers:
        if power > 10.0 ** (_NOTHING / 10):
            level = min(int(np.floor(10 * np.log10(power))), _BEYOND_ANYTHING - 1)
            histogram[level - _NOTHING] += 1
            peak, heard = max(peak, level), heard + 1
    noise, below = _NOTHING, histogram[0]
    while below * 10 < heard:
        noise += 1
        below += histogram[noise - _NOTHING]
    # A recorder may start quieter than the room. A level that is held for long is the room's.
    for level in range(noise + 3, peak - _STEADY_WITHIN):
        held = histogram[level - _NOTHING - 1 : level - _NOTHING + 2].sum()
        if held >= max(_BACKGROUND_BLOCKS, heard / 4):
            return peak, level
    return peak, noise


@kernel
def _strong_bursts(strength: Floats) -> tuple[int, int]:
    count = len(strength)
    starts, stops, energies = np.empty(count, np.int64), np.empty(count, np.int64), np.zeros(count)
    bursts, greatest = 0, 0.0
    for index in range(count):
        if strength[index] > 0:
            if bursts == 0 or index - stops[bursts - 1] > _WITHIN_A_BURST:
                starts[bursts], bursts = index, bursts + 1
            stops[bursts - 1] = index + 1
            energies[bursts - 1] += strength[index]
            greatest = max(greatest, energies[bursts - 1])

    strong_start, strong_stop = count, 0
    for burst in range(bursts):
        if energies[burst] >= greatest * 10.0 ** (-_WEAK_BURST / 10):
            strong_start, strong_stop = min(strong_start, starts[burst]), stops[burst]
    first, stop = count, 0
    for burst in range(bursts):
        if max(strong_start - stops[burst], starts[burst] - strong_stop) <= _WITHIN_A_WORD:
            first, stop = min(first, starts[burst]), stops[burst]
    return first, stop
