"""One front end, whose settings can express every kind of HTK's features exactly.

Each frame is pre-emphasised and windowed, and then analysed as the HTK Book describes:

    melspec      m_j = sum_k H_j(k) |X(k)|, for triangular mel filters H_j
    fbank        log m_j
    mfcc         the liftered cosine transform of log m_j (MFCC; Davis and Mermelstein, 1980)
    lpc          the coefficients of an all-pole filter (LPC), from the frame's autocorrelation
    reflection   that filter's reflection coefficients
    lp-cepstra   that filter's cepstrum
    plp          the cepstrum of an all-pole fit to compressed m_j (PLP; Hermansky, 1990)

Then come the log energy, deltas, and cepstral mean and variance normalisation (CMVN) of each
utterance. `kanosa.features.mel`, `linear_prediction` and `kernels` have the equations.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged, offsets_of, positions
from kanosa.audio.denoising import denoised
from kanosa.errors import require
from kanosa.features.kernels import (
    add_floors,
    cut_frames,
    filter_spectra,
    remove_means,
    with_deltas,
)
from kanosa.features.linear_prediction import (
    auditory_correlations,
    autocorrelations,
    cepstra_of,
    levinson,
)
from kanosa.features.mel import cepstral_transform, liftering, mel_corners, mel_filters, warped

_SAMPLE_SCALE = 32768  # Features are those of 16-bit samples, as in HTK and Kaldi.
_LOG_OF_NOTHING = -1e10
# Frames and their spectra stay in the cache. Rows a power of two long would collide in it.
_BLOCK_SAMPLES = 480 * 512

Analysis = Literal["mfcc", "fbank", "melspec", "lpc", "reflection", "lp-cepstra", "plp"]
_FROM_CORRELATIONS = ("lpc", "reflection", "lp-cepstra")


@dataclass(frozen=True)
class FrontEnd:
    """How samples become frames. The defaults give HTK's MFCC_E_D_A: 39 values."""

    rate: int
    kind: Analysis = "mfcc"

    window_seconds: float = 0.025
    shift_seconds: float = 0.010
    remove_dc: bool = False
    preemphasis: float = 0.97
    hamming: bool = True

    double_fft: bool = False
    power: bool = False
    channels: int = 26
    low_hertz: float = 0.0
    high_hertz: float | None = None
    whole_period: bool = False
    """Whether to place the filters as if a sample lasted a whole number of 100 ns, as HTK does."""
    warp: float = 1.0
    """The VTLN factor. It divides the filters' frequencies, between about the two below."""
    warp_low_hertz: float = 0.0
    warp_high_hertz: float = 0.0
    range_decibels: float | None = None
    """A floor is added this far below the loudest frame, so that faint noise looks like none."""

    poles: int = 12
    compression: float = 0.33
    """The exponent that turns intensity into loudness, in PLP."""

    cepstra: int = 12
    lifter: float = 22.0
    c0: bool = False

    energy: bool = True
    raw_energy: bool = True
    """Whether to take the energy before pre-emphasis and windowing."""
    normalise_energy: bool = True
    """Whether to make the peak's log energy 1, and scale the fall from it by `energy_scale`."""
    energy_scale: float = 0.1
    silence_decibels: float = 50.0

    mean_removal: float = 0.0
    """The share of each utterance's mean to subtract from all but the energy: 1 is full CMN.

    In a single word, the mean tells as much of the word as of the microphone.
    """
    mean_of_speech: bool = False
    """Whether that mean leaves out the frames more than `silence_decibels` below the peak."""
    normalise_variance: bool = False
    """Whether to scale each value to unit variance in each utterance, which completes CMVN."""
    delta_windows: tuple[int, ...] = (2, 2)
    """The regression's frames to each side, for deltas, delta-deltas and so on."""
    simple_deltas: bool = False
    denoise: bool = False

    def __post_init__(self) -> None:
        require(self.kind in get_args(Analysis), f"unknown kind of feature: {self.kind}")
        require(1 <= self.rate <= 1_000_000, f"the rate cannot be {self.rate} Hz")
        require(
            2 <= self.window_samples <= 32_768 and self.shift_samples >= 1,
            "a window must hold 2 to 32,768 samples, and move by at least 1",
        )
        require(1 <= self.channels <= 1000, "there must be 1 to 1,000 channels")
        require(
            self.kind != "mfcc" or 1 <= self.cepstra <= self.channels,
            "there must be at least 1 cepstrum, and no more than channels",
        )
        require(
            0 <= self.low_hertz < (self.high_hertz or self.rate / 2) <= self.rate / 2,
            "the band must lie between 0 and half the rate",
        )
        require(
            1 <= self.poles < min(self.window_samples, 1000) and 1 <= self.cepstra <= 1000,
            "there must be 1 to 1,000 cepstra and poles, and fewer poles than samples in a window",
        )
        require(self.kind != "plp" or self.poles <= 2 * self.channels, "PLP needs more channels")
        require(0.5 <= self.warp <= 2 and self.compression > 0, "the warp must be 0.5 to 2")
        _ = self.corners
        require(0 <= self.mean_removal <= 1, "the share of the mean to remove must be 0 to 1")
        require(self.silence_decibels >= 0, "silence must lie below the peak")
        require(all(1 <= w <= 100 for w in self.delta_windows), "delta windows must be 1 to 100")

    @property
    def window_samples(self) -> int:
        """The number of samples that one frame is computed from."""
        return int(self.window_seconds * self.rate + 1e-6)

    @property
    def shift_samples(self) -> int:
        """The number of samples from one frame to the next."""
        return int(self.shift_seconds * self.rate + 1e-6)

    @property
    def frame_seconds(self) -> float:
        """The frame period: `shift_seconds`, rounded down to whole samples."""
        return self.shift_samples / self.rate

    @property
    def dimension(self) -> int:
        """The number of values in a frame, with its energy and deltas."""
        sizes = {"fbank": self.channels, "melspec": self.channels, "lp-cepstra": self.cepstra}
        sizes |= {"lpc": self.poles, "reflection": self.poles}
        statics = sizes.get(self.kind, self.cepstra + self.c0)
        return (statics + self.energy) * (1 + len(self.delta_windows))

    def prepare(self) -> None:
        """Do nothing: unlike the encoder, this front end has no weights to find."""

    def __call__(self, recordings: Ragged) -> Ragged:
        """Return the float32 (frames, dimension) features of each recording at `rate`.

        Only whole windows give frames.
        """
        recordings = denoised(recordings, self.rate) if self.denoise else recordings
        counts = np.maximum((recordings.lengths - self.window_samples) // self.shift_samples + 1, 0)
        offsets = offsets_of(counts)
        starts = np.repeat(recordings.offsets[:-1], counts)
        starts += positions(counts) * self.shift_samples
        statics, energies = self._analyse(recordings.values, starts)
        energies = np.log(energies, out=np.full_like(energies, _LOG_OF_NOTHING), where=energies > 0)
        below_peak = _over_utterances(np.maximum, energies, counts) - energies
        silence = self.silence_decibels / 10 * math.log(10)

        if self.range_decibels is not None:
            add_floors(statics, offsets, 10 ** (-self.range_decibels / (10 if self.power else 20)))
        if self.kind in (*_FROM_CORRELATIONS, "plp"):
            statics = self._linear_prediction(statics).astype(np.float32)
        elif self.kind != "melspec":
            statics = np.log(np.maximum(statics, 1, out=statics), out=statics)
        if self.kind == "mfcc":
            statics = statics @ self.cepstral_transform
        if self.mean_removal:
            counted = below_peak <= (silence if self.mean_of_speech else np.inf)
            remove_means(statics, offsets, counted, float(self.mean_removal))
        if self.normalise_energy:
            energies = 1 - self.energy_scale * np.minimum(below_peak, silence)
        if self.energy:
            statics = np.column_stack((statics, energies))
        windows = np.array(self.delta_windows, dtype=np.int64)
        frames = with_deltas(statics, offsets, windows, self.simple_deltas)
        if self.normalise_variance:
            for utterance in Ragged(frames, np.unique(offsets)):
                utterance /= np.maximum(utterance.std(axis=0), 1e-5)
        return Ragged(frames, offsets)

    def _linear_prediction(self, outputs: Floats) -> Floats:
        if self.kind == "plp":
            outputs = auditory_correlations(
                outputs, self.corners[1:-1], self.compression, self.poles
            )
        filters, reflections, errors = levinson(outputs)
        if self.kind in ("lpc", "reflection"):
            return filters if self.kind == "lpc" else reflections
        orders = np.arange(1, self.cepstra + 1)
        cepstra = cepstra_of(filters, self.cepstra) * liftering(orders, self.lifter)
        return (
            np.column_stack((cepstra, np.log(errors)))
            if self.kind == "plp" and self.c0
            else cepstra
        )

    def _analyse(self, samples: Floats, starts: Integers) -> tuple[Floats, Floats]:
        """Return the filter outputs or autocorrelations, and the energy, at each start."""
        samples = np.ascontiguousarray(samples, np.float32)
        correlating = self.kind in _FROM_CORRELATIONS
        shape = len(starts), self.poles + 1 if correlating else self.channels
        outputs = np.empty(shape, np.float64 if correlating else np.float32)
        energies = np.empty(len(starts), np.float32)
        import scipy.fft  # Slow to import, and tools that read ready frames have no use for it.

        block = _BLOCK_SAMPLES // self._fft_size
        padded = np.zeros((min(block, len(starts)), self._fft_size), np.float32)
        for first in range(0, len(starts), block):
            rows = slice(first, first + block)
            frames = padded[: len(starts) - first]
            shaping = (self._window, float(self.preemphasis), self.remove_dc, self.raw_energy)
            cut_frames(samples, starts[rows], *shaping, frames, energies[rows])
            if correlating:
                outputs[rows] = autocorrelations(frames[:, : self.window_samples], self.poles)
            else:
                spectra = scipy.fft.rfft(frames.T, axis=0)
                filter_spectra(spectra, self.power, self._filters, outputs[rows])
        return outputs, energies * _SAMPLE_SCALE**2 if self.raw_energy else energies

    @property
    def _fft_size(self) -> int:
        return (2 if self.double_fft else 1) << (self.window_samples - 1).bit_length()

    @cached_property
    def _window(self) -> Floats:
        shape = np.hamming if self.hamming else np.ones
        return (_SAMPLE_SCALE * shape(self.window_samples)).astype(np.float32)

    @property
    def _band(self) -> tuple[float, float, float]:
        """The rate as the filters take it, and their lowest and highest frequency."""
        rate = 1e7 / int(1e7 / self.rate) if self.whole_period else self.rate
        return rate, self.low_hertz, self.high_hertz or rate / 2

    @cached_property
    def corners(self) -> Floats:
        """The (channels + 2,) corners of the mel filters in hertz, after any warp."""
        corners = mel_corners(self.channels, *self._band[1:])
        knees = (self.warp_low_hertz, self.warp_high_hertz)
        return corners if self.warp == 1 else warped(corners, self.warp, knees)

    @cached_property
    def _filters(self) -> Floats:
        filters = mel_filters(self.corners, self._fft_size, *self._band)
        return np.ascontiguousarray(filters.T, np.float32)

    @cached_property
    def cepstral_transform(self) -> Floats:
        """The (channels, cepstra + c0) matrix from log filter outputs to MFCCs."""
        transform = cepstral_transform(self.channels, self.cepstra, self.lifter, self.c0)
        return transform.astype(np.float32)


def _over_utterances(reduction: np.ufunc, values: Floats, counts: Integers) -> Floats:
    """Reduce each utterance's rows, and repeat the outcome for every one of them."""
    counts = counts[counts > 0]
    return np.repeat(reduction.reduceat(values, offsets_of(counts)[:-1]), counts, axis=0)
