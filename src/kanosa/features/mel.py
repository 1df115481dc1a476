"""The fixed matrices between a spectrum and its cepstrum."""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.errors import require


def mel(hertz: Floats | float) -> Floats:
    return np.asarray(1127 * np.log1p(hertz / 700))


def mel_corners(channels: int, low: float, high: float) -> Floats:
    """In hertz, evenly spaced in mel: the band's edges, and between them each filter's centre."""
    return 700 * np.expm1(np.linspace(mel(low), mel(high), channels + 2) / 1127)


def warped(corners: Floats, factor: float, knees: tuple[float, float]) -> Floats:
    """Divided by `factor` between the knees, and straight on from those to the band's edges."""
    inner = np.array(knees) * 2 / (1 + 1 / factor)
    points = np.array([[corners[0], *own, corners[-1]] for own in (inner, inner / factor)])
    require((np.diff(points) > 0).all(), "the warp's two frequencies must lie well inside the band")
    return np.asarray(np.interp(corners, points[0], points[1]))


def mel_filters(hertz: Floats, fft_size: int, rate: float, low: float, high: float) -> Floats:
    """(channels, bins) triangles in mel, with their corners at `hertz`."""
    corners, channels = mel(hertz), len(hertz) - 2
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
    transform: Floats = np.sqrt(2 / channels) * cosines * liftering(orders, lifter)
    return transform


def liftering(orders: Integers, lifter: float) -> Floats:
    return 1 + lifter / 2 * np.sin(np.pi * orders / (lifter or 1))


def warping(channels: int, low: float, high: float, factor: float) -> Floats:
    """The matrix that takes log filter outputs to those of a spectrum stretched by `factor`."""
    hertz = mel_corners(channels, low, high)[1:-1]
    centres, sources = mel(hertz), mel(hertz / factor)
    return np.array([np.interp(sources, centres, channel) for channel in np.eye(channels)])
