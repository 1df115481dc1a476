"""Linear predictive coding (LPC; Makhoul, 1975) and PLP, for every frame at once."""

import numpy as np

from kanosa.arrays import Floats


def autocorrelations(frames: Floats, order: int) -> Floats:
    """Return r_k = sum_n x[n] x[n + k] for k = 0 to `order`, shaped (frames, order + 1)."""
    wide, size = frames.astype(np.float64), frames.shape[1]
    return np.column_stack(
        [np.vecdot(wide[:, lag:], wide[:, : size - lag]) for lag in range(order + 1)]
    )


def levinson(correlations: Floats) -> tuple[Floats, Floats, Floats]:
    """Fit the all-pole filter 1 / (1 + sum_i a_i z^-i) by the Levinson-Durbin recursion.

    From (frames, order + 1) autocorrelations r, and with E_0 = r_0, step i is:

        k_i = (r_i + sum_{j<i} a_j r_{i-j}) / E_{i-1}
        a_j -= k_i a_{i-j} for j < i;  a_i = -k_i;  E_i = (1 - k_i^2) E_{i-1}

    Returns the coefficients a and the reflection coefficients k, each (frames, order), and the
    (frames,) energy E of the prediction error.
    """
    filters, reflections = (np.zeros_like(correlations[:, 1:]) for _ in range(2))
    error = correlations[:, 0]
    for i in range(filters.shape[1]):
        unexplained = correlations[:, i + 1] + np.vecdot(filters[:, :i], correlations[:, i:0:-1])
        k = reflections[:, i] = unexplained / np.where(error > 0, error, np.inf)
        filters[:, :i] -= k[:, None] * filters[:, :i][:, ::-1]
        filters[:, i], error = -k, error * (1 - k * k)
    return filters, reflections, error


def cepstra_of(filters: Floats, count: int) -> Floats:
    """Return the (frames, count) cepstra c_1, c_2, ... of (frames, order) all-pole filters.

    The recursion is c_n = -a_n - sum_{i=1..n-1} (n - i) a_i c_{n-i} / n.
    """
    a, c = np.pad(filters, ((0, 0), (0, count))), np.zeros((len(filters), count))
    for n in range(1, count + 1):
        earlier = (np.arange(1, n) * c[:, : n - 1])[:, ::-1]
        c[:, n - 1] = -a[:, n - 1] - np.vecdot(a[:, : n - 1], earlier) / n
    return c


def auditory_correlations(powers: Floats, hertz: Floats, compression: float, order: int) -> Floats:
    """Return the (frames, order + 1) autocorrelations for PLP (Hermansky, 1990).

    They are the inverse Fourier transform of (E(f) * power) ^ compression, for (frames, channels)
    filter outputs centred at the frequencies f in `hertz`, where E is the equal-loudness curve.
    """
    squares = hertz**2
    loudness = (squares / (squares + 1.6e5)) ** 2 * (squares + 1.44e6) / (squares + 9.61e6)
    spectra = np.pad((np.maximum(powers, 1) * loudness) ** compression, ((0, 0), (1, 1)), "edge")
    return np.fft.irfft(spectra)[:, : order + 1]
