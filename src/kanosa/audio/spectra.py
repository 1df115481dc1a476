"""Short spectra from which, once changed, samples can be made again."""

import numpy as np

from kanosa.arrays import Array, Floats

_WINDOW_SECONDS = 0.032


def _window(rate: int) -> Floats:
    size = 2 * int(_WINDOW_SECONDS * rate / 2)
    return np.sin(np.pi * (np.arange(size, dtype=np.float32) + 0.5) / size)


def spectra_of(samples: Floats, rate: int) -> Array:
    """(frames, bins), half overlapping. The bins are about 31 Hz apart at any rate."""
    half = len(window := _window(rate)) // 2
    padded = np.pad(samples, (half, 2 * half), "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * half)[::half]
    return np.asarray(np.fft.rfft(frames * window))


def powers_of(spectra: Array) -> Floats:
    return np.asarray(spectra.real**2 + spectra.imag**2)


def samples_of(spectra: Array, rate: int, count: int) -> Floats:
    firsts, seconds = np.hsplit(np.fft.irfft(spectra) * _window(rate), 2)
    return np.asarray((seconds[:-1] + firsts[1:]).ravel()[:count], np.float32)
