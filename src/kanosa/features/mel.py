"""The fixed matrices between a spectrum and its mel-frequency cepstral coefficients (MFCC)."""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.errors import require


def mel(hertz: Floats | float) -> Floats:
    """Convert frequencies to the mel scale: 1127 ln(1 + hertz / 700)."""
    return np.asarray(1127 * np.log1p(hertz / 700))


def mel_corners(channels: int, low: float, high: float) -> Floats:
    """Return, in hertz and evenly spaced in mel, the band's edges and the filters' centres."""
    return 700 * np.expm1(np.linspace(mel(low), mel(high), channels + 2) / 1127)


def warped(corners: Floats, factor: float, knees: tuple[float, float]) -> Floats:
    """Return the filters' corners after HTK's piecewise linear warp for VTLN.

    They are divided by `factor` between about the two knees, and run straight on from those to the
    band's edges, which stay where they are.
    """
    inner = np.array(knees) * 2 / (1 + 1 / factor)
    points = np.array([[corners[0], *own, corners[-1]] for own in (inner, inner / factor)])
    require((np.diff(points) > 0).all(), "the warp's two frequencies must lie well inside the band")
    return np.asarray(np.interp(corners, points[0], points[1]))


def mel_filters(hertz: Floats, fft_size: int, rate: float, low: float, high: float) -> Floats:
    """Return the (channels, bins) filter bank: triangles in mel, with corners at `hertz`."""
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
    """Return the (channels, cepstra + c0) matrix of the liftered discrete cosine transform.

    For the log outputs m_j of N filters, and before liftering:

        c_i = sqrt(2 / N) sum_{j=1..N} m_j cos(pi i (j - 0.5) / N)

    As in HTK, c_0 comes last.
    """
    orders = np.array([*range(1, cepstra + 1), *[0] * c0])
    cosines = np.cos(np.pi / channels * np.outer(np.arange(channels) + 0.5, orders))
    transform: Floats = np.sqrt(2 / channels) * cosines * liftering(orders, lifter)
    return transform


def liftering(orders: Integers, lifter: float) -> Floats:
    """Return the weight 1 + (L / 2) sin(pi n / L) of each order n, for the lifter L."""
    return 1 + lifter / 2 * np.sin(np.pi * orders / (lifter or 1))


def warping(channels: int, low: float, high: float, factor: float) -> Floats:
    """Return the matrix from log filter outputs to those of a spectrum stretched by `factor`."""
    hertz = mel_corners(channels, low, high)[1:-1]
    centres, sources = mel(hertz), mel(hertz / factor)
    return np.array([np.interp(sources, centres, channel) for channel in np.eye(channels)])
