"""The mel spectrogram that both encoders read, which is Whisper's."""

import numpy as np

from kanosa.arrays import Floats

RATE, CHANNELS, SHIFT, WINDOW = 16_000, 80, 160, 400
PEAK = 1.0
FLOOR = PEAK - 2
"""The least log mel value. Whisper counts in steps of 40 dB, and keeps a range of 80."""

_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def _filters() -> Floats:
    """Return (bins, channels) triangles of equal area on Slaney's scale, linear up to 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, CHANNELS + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = np.lib.stride_tricks.sliding_window_view(corners, 3)
    filters = [np.interp(hertz, own, (0, 2 / (own[2] - own[0]), 0)) for own in triangles]
    return np.array(filters, np.float32).T


MEL_FILTERS = _filters()


def mel_powers(samples: Floats) -> Floats:
    """Return the (frames, 80) powers of the whole windows, which start SHIFT samples apart."""
    import scipy.fft  # Slow to import, and models without an encoder may have no use for it.

    windows = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::SHIFT]
    spectra = scipy.fft.rfft(windows * _HANN)
    powers: Floats = (spectra.real**2 + spectra.imag**2) @ MEL_FILTERS
    return powers


def log_mels(samples: Floats) -> Floats:
    """Return the (frames, 80) log mel spectrogram. Frame i is centred on sample i * SHIFT.

    Unlike Whisper's, it has the same peak at any loudness.
    """
    logs = np.log10(mel_powers(np.pad(samples, WINDOW // 2, "reflect")[:-1]) + 1e-20) / 4
    levelled: Floats = np.maximum(logs + (PEAK - logs.max()), FLOOR)
    return levelled
