"""Made-up noise, for training. Each kind has a mean power of 1."""

from collections.abc import Sequence

import numpy as np
import scipy.fft

from kanosa.arrays import Floats


def unit_power(samples: Floats) -> Floats:
    """Return the samples scaled to a mean square of 1, as float32."""
    return np.asarray(samples / np.sqrt(np.mean(np.square(samples)) + 1e-20), np.float32)


def colouring(bins: int, decibels: float, random: np.random.Generator) -> Floats:
    """Draw (bins,) gains that wander over a spectrum, about as smoothly as a microphone's.

    `decibels` is their standard deviation.
    """
    octaves = np.log2(1 + 30 * np.linspace(0, 1, bins))
    heights = np.interp(octaves, np.linspace(0, octaves[-1], 8), random.normal(0, decibels, 8))
    return np.asarray(10 ** (heights / 20), np.float32)


def steady_noise(count: int, random: np.random.Generator) -> Floats:
    """Draw `count` samples of coloured Gaussian noise: anything from a rumble to a hiss."""
    size = scipy.fft.next_fast_len(count, real=True)
    spectrum = scipy.fft.rfft(random.standard_normal(size, np.float32))
    slope = np.linspace(1, 100, len(spectrum), dtype=np.float32) ** -random.uniform(0, 1.2)
    spectrum *= slope * colouring(len(spectrum), 5, random)
    return unit_power(scipy.fft.irfft(spectrum, size)[:count])


def clatter(count: int, rate: int, random: np.random.Generator) -> Floats:
    """Draw `count` samples of knocks, rings and puffs, which start at once and die away."""
    samples = np.zeros(count, np.float32)
    for start in random.integers(0, count * 3 // 4, 1 + random.poisson(2 * count / rate)):
        seconds = np.arange(min(count - start, rate), dtype=np.float32) / rate
        if random.random() < 0.3:
            pitches = np.exp(random.uniform(np.log(150), np.log(0.4 * rate), (3, 1)))
            burst = np.sin(2 * np.pi * pitches.astype(np.float32) * seconds).sum(axis=0)
        else:
            burst = steady_noise(len(seconds), random)
        rise, fall = np.exp(random.uniform(np.log([0.001, 0.01]), np.log([0.05, 0.25])))
        shape = -np.expm1(-seconds / rise) * np.exp(-seconds / fall)
        samples[start : start + len(burst)] += random.uniform(0.2, 1) * shape * burst
    return unit_power(samples)


def excerpt(samples: Floats, count: int, random: np.random.Generator) -> Floats:
    """Draw `count` samples from anywhere in a recording, wrapping round if it ends."""
    start = random.integers(len(samples))
    return unit_power(samples.take(np.arange(start, start + count), mode="wrap"))


def babble(voices: Sequence[Floats], count: int, random: np.random.Generator) -> Floats:
    """Draw `count` samples of 4 to 11 recordings at once, so that no word can be made out."""
    drawn = random.integers(len(voices), size=random.integers(4, 12))
    return unit_power(np.sum([excerpt(voices[each], count, random) for each in drawn], axis=0))
