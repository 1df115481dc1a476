"""Taking steady noise out of a recording, with a Wiener filter."""

import numpy as np

from kanosa.arrays import Floats, Ragged

_WINDOW_SECONDS = 0.032
_QUIET_SHARE = 0.15  # Of the frames, taken to hold noise alone.
_LEAST_GAIN = 0.25  # Removing more leaves twittering, which harms more than the noise did.


def denoised(recordings: Ragged, rate: int) -> Ragged:
    return Ragged.of([_denoised(samples, rate) for samples in recordings])


def _denoised(samples: Floats, rate: int) -> Floats:
    from scipy.ndimage import uniform_filter  # Slow to import, and most models have no use for it.

    half = int(_WINDOW_SECONDS * rate / 2)
    window = np.sin(np.pi * (np.arange(2 * half) + 0.5) / (2 * half))
    padded = np.pad(samples, (half, 2 * half), "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * half)[::half]
    spectra = np.fft.rfft(frames * window)
    powers = np.abs(spectra) ** 2
    quietest = powers.sum(axis=1).argsort()[: 1 + int(_QUIET_SHARE * len(powers))]
    noise = uniform_filter(powers[quietest].mean(axis=0), 3)
    gains = np.maximum(1 - noise / (np.abs(uniform_filter(powers, 3)) + 1e-20), _LEAST_GAIN)
    frames = np.fft.irfft(spectra * gains) * window
    return (frames[:-1, half:] + frames[1:, :half]).ravel()[: len(samples)].astype(np.float32)
