"""Data augmentation: a take as another throat, room and microphone might have given it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft
import soxr

from kanosa.arrays import Floats
from kanosa.audio.clips import Clip
from kanosa.audio.endpoints import Span
from kanosa.audio.noises import babble, clatter, colouring, excerpt, steady_noise, unit_power

_MOST_MARGIN = 0.2  # Seconds.


@dataclass(frozen=True, eq=False)
class Augmentation:
    """A random change of a clip, by speed perturbation, reverberation, noise and filtering."""

    rate: int
    voices: Sequence[Floats]
    """The recordings that babble is made of."""
    noises: Sequence[Floats] = ()
    """Recordings of real noise. If there are any, they give half of all the added noise."""
    speed: float = 0.1
    """The standard deviation of the log of the speed. Pitch and formants move with it."""
    reverberation: float = 0.3
    band_limiting: float = 0.3
    noise: float = 0.7
    """The probability of adding noise. The two fields above are probabilities too."""
    decibels: tuple[float, float] = (0, 25)
    """The range of the signal-to-noise ratio (SNR)."""

    def __call__(self, clip: Clip, random: np.random.Generator) -> Clip:
        speed = float(np.exp(self.speed * random.normal()).clip(0.75, 1.35))
        samples = soxr.resample(clip.samples, self.rate * speed, self.rate, "LQ")
        start, end = clip.speech.start / speed, clip.speech.end / speed
        # A tightly cut take would leave no room for noise and echoes round the word.
        lacking = random.uniform(0, _MOST_MARGIN, 2) - (start, len(samples) / self.rate - end)
        before, after = np.maximum(lacking * self.rate, 0).astype(int)
        samples = np.pad(samples, (before, after))
        speech = Span(start + before / self.rate, end + before / self.rate)
        if random.random() < self.reverberation:
            samples = self.in_a_room(samples, random)
        if random.random() < self.noise:
            spoken = samples[int(speech.start * self.rate) : int(speech.end * self.rate) + 1]
            level = np.sqrt(np.mean(spoken**2)) * 10 ** (-random.uniform(*self.decibels) / 20)
            samples = samples + np.float32(level) * self.background(len(samples), random)
        return Clip(self._through_a_microphone(samples, random), clip.start, speech)

    def background(self, count: int, random: np.random.Generator) -> Floats:
        """Draw `count` samples of recorded noise, babble, steady noise or clatter, of power 1."""
        if self.noises and random.random() < 0.5:
            return excerpt(self.noises[int(random.integers(len(self.noises)))], count, random)
        if (kind := random.random()) < 0.4 and self.voices:
            return babble(self.voices, count, random)
        return steady_noise(count, random) if kind < 0.8 else clatter(count, self.rate, random)

    def in_a_room(self, samples: Floats, random: np.random.Generator) -> Floats:
        """Convolve with a synthetic room impulse response, whose RT60 is 0.15 to 0.8 s."""
        length = int(self.rate * random.uniform(0.15, 0.8))  # In which echoes fall by 60 dB.
        echoes = unit_power(steady_noise(length, random) * np.geomspace(1, 1e-3, length))
        echoes *= 10 ** (random.uniform(-12, 4) / 20) / np.sqrt(length)
        echoes[0] = 1
        size = scipy.fft.next_fast_len(len(samples) + length, real=True)
        spectrum = scipy.fft.rfft(samples, size) * scipy.fft.rfft(echoes, size)
        return np.asarray(scipy.fft.irfft(spectrum, size)[: len(samples)])

    def _through_a_microphone(self, samples: Floats, random: np.random.Generator) -> Floats:
        size = scipy.fft.next_fast_len(len(samples) + self.rate // 50, real=True)
        spectrum = scipy.fft.rfft(samples, size)
        spectrum *= colouring(len(spectrum), 3, random)
        if random.random() < self.band_limiting:
            low, high = random.uniform(20, 350), float(random.choice([3400, 4000, 4000, 5500]))
            edges = (low / 2, low, 0.92 * high, high)
            spectrum *= np.interp(scipy.fft.rfftfreq(size, 1 / self.rate), edges, (0, 1, 1, 0))
        return np.asarray(scipy.fft.irfft(spectrum, size)[: len(samples)])
