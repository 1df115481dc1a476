"""What a microphone hears besides the speaker: rooms, noises, knocks and other people."""

from functools import cache

import numpy as np

from benchmarks.data import DATA
from kanosa.arrays import Floats
from kanosa.audio.augmentation import Augmentation
from kanosa.audio.clips import Clip
from kanosa.audio.endpoints import Span
from kanosa.audio.noises import babble, clatter, excerpt, steady_noise, unit_power
from kanosa.corpus import Recording
from recipes.english import split

CONDITIONS = {
    "quiet": 0.42,
    "room": 0.16,
    "knock": 0.14,
    "talk": 0.12,
    "noise": 0.1,
    "babble": 0.06,
}
"""The share of each among the trials."""


@cache
def read_sentences() -> list[Recording]:
    """Return LibriSpeech's sentences by the speakers whom no bundled model has heard."""
    return [recording for recording in split()[1] if "librispeech" in recording.audio.parts]


@cache
def talkers(rate: int) -> list[Floats]:
    """Return the samples of the `read_sentences`."""
    return [recording.read().resampled(rate).samples for recording in read_sentences()]


@cache
def noises(rate: int) -> list[Floats]:
    """Return the recordings of real noise that no benchmark tests with."""
    paths = (DATA / "corpora/noise" / f"{name}.opus" for name in ("dishes", "bike", "tap"))
    return [Recording(path).read().resampled(rate).samples for path in paths]


def knock(rate: int, random: np.random.Generator) -> Floats:
    """Return one short sound that is no speech, whose loudest 50 ms have a power of 1."""
    count = int(rate * random.uniform(0.15, 0.5))
    sound: Floats
    if (kind := random.random()) < 0.3:  # The loudest moment of some washing up.
        some = excerpt(noises(rate)[0], 3 * rate, random)
        start = max(int(np.abs(some[:-count]).argmax()) - rate // 100, 0)
        sound = some[start : start + count] * np.linspace(1, 0, count)
    elif kind < 0.5:  # A puff of air.
        sound = steady_noise(count, random) * np.hanning(count)
    elif kind < 0.65:  # Something heavy.
        seconds = np.arange(count) / rate
        sound = np.sin(2 * np.pi * random.uniform(50, 250) * seconds)
        sound = (sound + 0.2 * steady_noise(count, random)) * np.geomspace(1, 1e-3, count)
    else:
        sound = clatter(count, rate, random) * np.minimum(np.linspace(6, 0, count), 1)
    return np.asarray(sound / peak_level(sound, rate), np.float32)


def peak_level(samples: Floats, rate: int) -> float:
    """Return the root mean square of the loudest 50 ms."""
    energies = np.append(0, np.square(samples, dtype=float).cumsum())
    width = min(rate // 20, len(samples))
    return float(np.sqrt((energies[width:] - energies[:-width]).max() / width + 1e-20))


def no_speech(rate: int, random: np.random.Generator) -> Floats:
    """Return a noise with nobody speaking."""
    count = int(rate * random.uniform(0.4, 2.5))
    sounds = (
        excerpt(noises(rate)[random.integers(3)], count, random),
        steady_noise(count, random),
        clatter(count, rate, random) + 0.01 * steady_noise(count, random),
        np.pad(knock(rate, random), rate // 4),
    )
    return np.asarray(0.05 * sounds[random.integers(len(sounds))], np.float32)


def in_condition(speech: Floats, rate: int, random: np.random.Generator) -> tuple[Floats, str]:
    """Return the speech between pauses, under one of the CONDITIONS, and that one's name."""
    condition = str(random.choice(list(CONDITIONS), p=list(CONDITIONS.values())))
    before, after = (rate * random.uniform(0.2, 1.0 if condition == "talk" else 0.5, 2)).astype(int)
    if condition == "quiet" and random.random() < 0.5:
        return speech, condition
    samples, level = np.pad(speech, (before, after)), float(speech.std())

    def at(decibels: float, sound: Floats) -> Floats:
        return sound * np.float32(level * 10 ** (-decibels / 20))

    if condition == "room":
        room = Augmentation(rate, [], speed=0.04, reverberation=0.7, decibels=(12, 35))
        span = Span(before / rate, (before + len(speech)) / rate)
        return room(Clip(samples, 0, span), random).samples, condition
    if condition == "knock":
        sound = knock(rate, random) * peak_level(speech, rate) * 10 ** (random.uniform(-12, 0) / 20)
        gap = np.zeros(int(rate * random.uniform(0, 0.7)))
        parts = (samples, gap, sound) if random.random() < 0.5 else (sound, gap, samples)
        samples = np.pad(np.concatenate(parts).astype(np.float32), rate // 10)
    elif condition == "talk":
        talk = talkers(rate)[random.integers(len(talkers(rate)))]
        samples = samples + at(random.uniform(8, 20), excerpt(talk, len(samples), random))
    elif condition == "noise":
        noise = noises(rate)[random.integers(3)]
        samples = samples + at(random.uniform(0, 20), excerpt(noise, len(samples), random))
    elif condition == "babble":
        samples = samples + at(random.uniform(0, 15), babble(talkers(rate), len(samples), random))
    hiss = at(random.uniform(30, 55), unit_power(steady_noise(len(samples), random)))
    return samples + hiss, condition
