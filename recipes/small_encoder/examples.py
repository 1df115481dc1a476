"""Training examples: the teacher hears a clean voice, and the student hears it in a real room.

All is computed on tensors of fixed shapes, so that a GPU can replay the work as one graph.
Rows are examples, and each random choice is a column with one value for each row.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from recipes.small_encoder.pools import RATE, Pool

SHIFT, WINDOW, BINS = 160, 400, 201
_FASTEST = 1.3
_FADE = 130  # Samples.
_ACTIVE = 1e-3  # The least power of speech, as a share of its peak.
_MOST_TALKERS = 8
_ENVELOPE_CEPSTRA = 30  # They stop short of the pitch period of a child.
_PAUSE_WEIGHT = 0.3


class Shape(NamedTuple):
    """The make-up of one kind of example. All lengths but the first are in seconds."""

    frames: int
    """Its length in frames of 10 ms."""
    lead: float
    """The longest pause before the first excerpt."""
    excerpt: tuple[float, float]
    """The range of lengths to which a recording is cut, if it does not fit whole."""
    chances: tuple[float, ...]
    """The probability of each excerpt in turn. An example with none holds noise alone."""


WORDS = Shape(128, 0.4, (0.3, 1.1), (0.97, 0.15))
SENTENCES = Shape(384, 1.0, (0.8, 4.5), (0.98, 0.75, 0.6))


class Examples(NamedTuple):
    """Mel powers, shaped (examples, frames, channels), and the weight of each 20 ms in the loss."""

    clean: Tensor
    heard: Tensor
    weights: Tensor
    origins: Tensor
    """For each 20 ms, the number of its middle sample in the pool of speech, or 0 in a pause."""


class ExampleMaker:
    """Draws speech, changes its voice and its tempo, and puts it in a room with noise."""

    def __init__(self, speech: Pool, noises: Pool, mel_filters: Tensor) -> None:
        self._speech, self._noises, self._filters = speech, noises, mel_filters
        self._window, self._hertz = torch.hann_window(WINDOW), torch.linspace(0, RATE / 2, BINS)
        cepstra = torch.fft.irfft(torch.eye(BINS))
        quefrencies = torch.fft.fftfreq(WINDOW, 1 / WINDOW).abs()
        lifter = (2 - 2 * quefrencies / _ENVELOPE_CEPSTRA).clamp(0, 1)
        self._smoothing = torch.fft.rfft(cepstra * lifter).real

    def __call__(self, count: int, shape: Shape) -> Examples:
        """Return so many new examples."""
        tempo = _log_normal(count, 0.13).clamp(0.72, _FASTEST)
        length = (math.ceil(shape.frames * _FASTEST) + 3) * SHIFT
        voice, origins = self._excerpts(count, length, shape, shape.frames * SHIFT * tempo)
        powers = voice.view(count, -1, SHIFT).square().mean(2)
        active = powers > _ACTIVE * powers.amax(1, keepdim=True)
        level = ((powers * active).sum(1, keepdim=True) / (active.sum(1, keepdim=True) + 1)).sqrt()
        voice = voice / (level + 1e-9)

        talk, is_intelligible = self._talk(count, length)
        room = _reverberated(voice) + talk + self._noise(count, length)
        drive = _uniform(count, 0.3, 1.5)
        room = torch.where(_chance(count, 0.05), (drive * room).tanh(), room)
        room = room * _cut_like_a_file(active).repeat_interleave(SHIFT, 1)

        starts = (torch.arange(shape.frames) * SHIFT * tempo).long()
        clean = self._spectra(voice + _decibels(-55) * torch.randn_like(voice), starts)
        clean, heard = self._in_other_voices(clean, self._spectra(room, starts))
        heard = (
            heard * self._microphone(count)[:, None] * _decibels(_uniform(count, -10, 10))[:, None]
        )

        active = active.gather(1, starts // SHIFT).float()
        weights = _PAUSE_WEIGHT + (1 - _PAUSE_WEIGHT) * _spread(active, 4, 4)
        # Far from the main voice, nothing can tell that another is only in the background.
        weights = weights * torch.where(is_intelligible, _spread(active, 50, 8), 1)
        origins = origins.gather(1, starts[:, 1::2] // SHIFT)
        return Examples(clean @ self._filters, heard @ self._filters, weights[:, ::2], origins)

    def _excerpts(
        self, count: int, length: int, shape: Shape, room: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Join recordings, or parts of them, so that the teacher meets sounds in new orders.

        Return the samples, and the place in the pool that the middle of each 10 ms came from.
        """
        time, total = torch.arange(length), torch.zeros(count, length)
        place = (_uniform(count, -0.3, 1).clamp(min=0) * shape.lead * RATE).long()
        is_wanted, middles = torch.ones(count, 1, dtype=torch.bool), time[SHIFT // 2 :: SHIFT]
        origins = torch.zeros(count, len(middles), dtype=torch.int64)
        for chance in shape.chances:
            starts, lengths = self._speech.draw(count)
            part = (_uniform(count, *shape.excerpt) * RATE).long().minimum(lengths)
            size = torch.where(place + lengths < room + 0.3 * RATE, lengths, part)
            starts = starts + ((lengths - size) * _uniform(count, -0.15, 1.15).clamp(0, 1)).long()
            fades = ((time - place).minimum(place + size - time) / _FADE).clamp(0, 1)
            is_wanted = is_wanted & _chance(count, chance)
            gain = is_wanted * _decibels(_uniform(count, -4, 4))
            total += gain * fades * self._speech.samples_from(starts - place, length)
            is_within = is_wanted & (fades[:, SHIFT // 2 :: SHIFT] > 0) & (middles < room)
            origins = torch.where(is_within, starts - place + middles, origins)
            place = (place + size + (0.7 * RATE * torch.rand(count, 1) ** 2).long()).clamp(
                max=length
            )
        return total * (time < room), origins

    def _talk(self, count: int, length: int) -> tuple[Tensor, Tensor]:
        """Return other people's voices, and whether they are few enough to be understood."""
        talkers = torch.where(
            _chance(count, 0.35), 1, _uniform(count, 2, _MOST_TALKERS + 1).floor()
        )
        total = torch.zeros(count, length)
        for number in range(_MOST_TALKERS):
            total += (talkers > number) * _unit_power(self._speech.anywhere(count, length))
        least = torch.where(talkers == 1, 5, torch.where(talkers == 2, 2, -4))
        is_there = _chance(count, 0.36)
        gain = is_there * _decibels(-least - 20 * torch.rand(count, 1) ** 1.3)
        return gain * _unit_power(total), is_there & (talkers < 3)

    def _noise(self, count: int, length: int) -> Tensor:
        """Return steady noise of any colour, and knocks, clatter or other sounds."""
        spectrum = torch.fft.rfft(torch.randn(count, length))
        slope = torch.linspace(1, 100, spectrum.shape[1]) ** -_uniform(count, 0, 1.3)
        colour = slope * _decibels(6 * _wandering(count, spectrum.shape[1]))
        steady = _unit_power(torch.fft.irfft(spectrum * colour, length))
        below = torch.where(_chance(count, 0.27), _uniform(count, -2, 25), _uniform(count, 25, 80))
        sounds = _unit_power(self._noises.anywhere(count, length))
        gain = _chance(count, 0.25) * _decibels(-_uniform(count, 0, 24))
        return steady * _decibels(-below) + gain * sounds

    def _spectra(self, samples: Tensor, starts: Tensor) -> Tensor:
        """Return the power spectra of the windows that end one shift after these samples."""
        windows = functional.pad(samples, (WINDOW - SHIFT, 0)).unfold(1, WINDOW, 1)
        chosen = windows[torch.arange(len(samples))[:, None], starts]
        return torch.fft.rfft(chosen * self._window).abs().square()

    def _in_other_voices(self, clean: Tensor, heard: Tensor) -> tuple[Tensor, Tensor]:
        """Move the formants and the pitch of both, and the student's on towards a child's."""
        count = len(clean)
        is_moved = _chance(count, 0.7)
        formants = is_moved * (0.07 * torch.randn(count, 1) + 0.035 * _wandering(count, BINS))
        pitch = is_moved * 0.15 * torch.randn(count, 1)
        further = is_moved * _chance(count, 0.7) * _uniform(count, -0.14, 0.2)
        higher = is_moved * (1.5 * further + 0.12 * torch.randn(count, 1))
        return (
            self._warped(clean, formants, pitch),
            self._warped(heard, formants + further, pitch + higher),
        )

    def _warped(self, powers: Tensor, formants: Tensor, pitch: Tensor) -> Tensor:
        """Stretch the spectral envelope and the harmonics by these two log factors."""
        bins = torch.arange(BINS)

        def interpolation(log_factors: Tensor) -> Tensor:
            sources = (bins * (-log_factors).exp()).clamp(max=BINS - 1)
            return (1 - (bins[:, None] - sources[:, None]).abs()).clamp(min=0)

        # High harmonics go with the envelope, or the edge of a narrow band would leave a spike.
        harmonics = torch.lerp(pitch, formants, (self._hertz / 3000).clamp(max=1) ** 2)
        ripple = torch.eye(BINS) - self._smoothing
        matrices = self._smoothing @ interpolation(formants) + ripple @ interpolation(harmonics)
        peaks = powers.amax(2, keepdim=True)
        return peaks * ((powers / (peaks + 1e-20) + 1e-9).log() @ matrices).exp()

    def _microphone(self, count: int) -> Tensor:
        """Return the (count, bins) power response of a microphone or a telephone."""
        low = torch.where(_chance(count, 0.3), _uniform(count, 100, 400), 20)
        high = torch.where(_chance(count, 0.22), _uniform(count, 3400, 4100), 9000)
        high = torch.where(_chance(count, 0.1), _uniform(count, 4500, 7800), high)
        band = ((high - self._hertz) / 250).clamp(0, 1) / (1 + (low / (self._hertz + 1)) ** 3)
        return (band * _decibels(4 * _wandering(count, BINS))).square()


def _reverberated(voice: Tensor) -> Tensor:
    """Convolve some of the examples with impulse responses, whose RT60 is 0.12 to 0.8 s."""
    count, length = voice.shape
    seconds = torch.arange(RATE // 2) / RATE
    echoes = torch.randn(count, len(seconds)) * 1e-3 ** (seconds / _uniform(count, 0.12, 0.8))
    gain = _chance(count, 0.3) * _decibels(_uniform(count, -16, 4))
    size = 1 << (length + len(seconds)).bit_length()
    response = 1 + torch.fft.rfft(gain * functional.normalize(echoes), size)
    wet = torch.fft.irfft(torch.fft.rfft(voice, size) * response, size)[:, :length]
    return wet / (1 + gain**2).sqrt()


def _cut_like_a_file(active: Tensor) -> Tensor:
    """Return which 10 ms to keep. A file starts and ends near its speech, amid digital silence."""
    count, blocks = active.shape
    time, marks = torch.arange(blocks), active.float()
    before, after = (_uniform(count, -8, 40).clamp(min=0) for _ in range(2))
    first = marks.argmax(1, keepdim=True) - before
    last = blocks - marks.flip(1).argmax(1, keepdim=True) + after
    return _chance(count, 0.45) | ((time >= first) & (time <= last))


def _spread(marks: Tensor, later: int, earlier: int) -> Tensor:
    """Extend each run of ones by so many frames at its end and at its start."""
    return functional.max_pool1d(functional.pad(marks, (later, earlier)), later + earlier + 1, 1)


def _wandering(count: int, bins: int) -> Tensor:
    """Return smooth random curves over a spectrum, which vary about once an octave."""
    places = 7 * (1 + 30 * torch.linspace(0, 1, bins)).log() / math.log(31)
    return torch.randn(count, 8) @ (1 - (torch.arange(8)[:, None] - places).abs()).clamp(min=0)


def _unit_power(samples: Tensor) -> Tensor:
    return samples * (samples.square().mean(1, keepdim=True) + 1e-10).rsqrt()


def _decibels(gain: Tensor | float) -> Tensor:
    return 10 ** (gain / 20)


def _uniform(count: int, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(count, 1)


def _log_normal(count: int, deviation: float) -> Tensor:
    return (deviation * torch.randn(count, 1)).exp()


def _chance(count: int, probability: float) -> Tensor:
    return torch.rand(count, 1) < probability
