"""The log mel spectrogram that Whisper reads, but with the same peak at any loudness."""

import numpy as np
import scipy.fft

from kanosa.arrays import Floats

RATE, CHANNELS, SHIFT = 16_000, 80, 160
PEAK = 1.0
FLOOR = PEAK - 2
"""The least log mel value. Whisper counts in steps of 40 dB, and keeps a range of 80."""

_WINDOW = np.hanning(401)[:-1].astype(np.float32)


def _filters() -> Floats:
    """Return (bins, channels) triangles of equal area on Slaney's scale, linear up to 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, CHANNELS + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    hertz = scipy.fft.rfftfreq(len(_WINDOW), 1 / RATE)
    triangles = np.lib.stride_tricks.sliding_window_view(corners, 3)
    filters = [np.interp(hertz, own, (0, 2 / (own[2] - own[0]), 0)) for own in triangles]
    return np.array(filters, np.float32).T


_FILTERS = _filters()


def log_mels(samples: Floats) -> Floats:
    """Return the (frames, 80) log mel spectrogram. Frame i is centred on sample i * SHIFT."""
    padded = np.pad(samples, len(_WINDOW) // 2, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(_WINDOW))[:-1:SHIFT]
    spectra = scipy.fft.rfft(windows * _WINDOW)
    logs = np.log10((spectra.real**2 + spectra.imag**2) @ _FILTERS + 1e-20) / 4
    levelled: Floats = np.maximum(logs + (PEAK - logs.max()), FLOOR)
    return levelled
