"""The fixed matrices between a spectrum and its cepstrum."""

import numpy as np

from kanosa.arrays import Floats


def mel(hertz: Floats | float) -> Floats:
    return np.asarray(1127 * np.log1p(hertz / 700))


def mel_filters(channels: int, fft_size: int, rate: float, low: float, high: float) -> Floats:
    """(channels, bins) triangles, evenly spaced in mel between two frequencies."""
    corners = np.linspace(mel(low), mel(high), channels + 2)
    bins = np.arange(fft_size // 2 + 1)
    filters = np.array(
        [
            np.interp(mel(bins * rate / fft_size), corners[i : i + 3], (0, 1, 0))
            for i in range(channels)
        ]
    )
    # As in HTK, the bin nearest to each edge of the band is left out.
    first, stop = int(low * fft_size / rate + 1.5), int(high * fft_size / rate + 0.5)
    inside: Floats = filters * ((first <= bins) & (bins < min(stop, fft_size // 2)))
    return inside


def cepstral_transform(channels: int, cepstra: int, lifter: float, c0: bool) -> Floats:
    """(channels, cepstra + c0): the liftered cosine transform, ordered c1…cN and then c0."""
    orders = np.array([*range(1, cepstra + 1), *[0] * c0])
    cosines = np.cos(np.pi / channels * np.outer(np.arange(channels) + 0.5, orders))
    liftering = 1 + lifter / 2 * np.sin(np.pi * orders / lifter) if lifter else 1
    transform: Floats = np.sqrt(2 / channels) * cosines * liftering
    return transform


def warping(channels: int, low: float, high: float, factor: float) -> Floats:
    """The matrix that takes log filter outputs to those of a spectrum stretched by `factor`."""
    centres = np.linspace(mel(low), mel(high), channels + 2)[1:-1]
    sources = mel(700 * np.expm1(centres / 1127) / factor)
    return np.array([np.interp(sources, centres, channel) for channel in np.eye(channels)])
