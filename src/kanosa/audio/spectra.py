"""The short-time Fourier transform (STFT) and its inverse, for filtering a recording."""

import numpy as np

from kanosa.arrays import Array, Floats

_WINDOW_SECONDS = 0.032


def _window(rate: int) -> Floats:
    size = 2 * int(_WINDOW_SECONDS * rate / 2)
    return np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size)


def spectra_of(samples: Floats, rate: int) -> Array:
    """Return the complex (frames, bins) STFT, with sine windows of 32 ms that overlap by half.

    The bins are about 31 Hz apart at any rate.
    """
    half = len(window := _window(rate)) // 2
    padded = np.pad(samples, (half, 2 * half), "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * half)[::half]
    return np.asarray(np.fft.rfft(frames * window))


def powers_of(spectra: Array) -> Floats:
    """Return the squared magnitude of each bin."""
    return np.asarray(spectra.real**2 + spectra.imag**2)


def samples_of(spectra: Array, rate: int, count: int) -> Floats:
    """Invert `spectra_of` by overlap-add, and return the first `count` samples."""
    firsts, seconds = np.hsplit(np.fft.irfft(spectra) * _window(rate), 2)
    return np.asarray((seconds[:-1] + firsts[1:]).ravel()[:count], np.float32)
