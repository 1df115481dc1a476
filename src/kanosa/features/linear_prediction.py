"""All-pole models of a spectrum, for every frame at once."""

import numpy as np

from kanosa.arrays import Floats


def autocorrelations(frames: Floats, order: int) -> Floats:
    wide, size = frames.astype(np.float64), frames.shape[1]
    return np.column_stack(
        [np.vecdot(wide[:, lag:], wide[:, : size - lag]) for lag in range(order + 1)]
    )


def levinson(correlations: Floats) -> tuple[Floats, Floats, Floats]:
    """The coefficients of the filter 1 / (1 + Σ aᵢ z⁻ⁱ), its reflections, and its residue."""
    filters, reflections = (np.zeros_like(correlations[:, 1:]) for _ in range(2))
    error = correlations[:, 0]
    for i in range(filters.shape[1]):
        unexplained = correlations[:, i + 1] + np.vecdot(filters[:, :i], correlations[:, i:0:-1])
        k = reflections[:, i] = unexplained / np.where(error > 0, error, np.inf)
        filters[:, :i] -= k[:, None] * filters[:, :i][:, ::-1]
        filters[:, i], error = -k, error * (1 - k * k)
    return filters, reflections, error


def cepstra_of(filters: Floats, count: int) -> Floats:
    a, c = np.pad(filters, ((0, 0), (0, count))), np.zeros((len(filters), count))
    for n in range(1, count + 1):
        earlier = (np.arange(1, n) * c[:, : n - 1])[:, ::-1]
        c[:, n - 1] = -a[:, n - 1] - np.vecdot(a[:, : n - 1], earlier) / n
    return c


def auditory_correlations(powers: Floats, hertz: Floats, compression: float, order: int) -> Floats:
    """For PLP (Hermansky, 1990): of filter outputs, weighted for equal loudness and compressed."""
    squares = hertz**2
    loudness = (squares / (squares + 1.6e5)) ** 2 * (squares + 1.44e6) / (squares + 9.61e6)
    spectra = np.pad((np.maximum(powers, 1) * loudness) ** compression, ((0, 0), (1, 1)), "edge")
    return np.fft.irfft(spectra)[:, : order + 1]
