"""The front end's inner loops."""

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.jit import inlined, kernel


@inlined
def _energy(samples: Floats) -> float:
    total = np.float32(0)
    for i in range(len(samples)):
        total += samples[i] * samples[i]
    return float(total)


@kernel
def cut_frames(
    samples: Floats,
    starts: Integers,
    window: Floats,
    preemphasis: float,
    remove_dc: bool,
    raw_energy: bool,
    frames: Floats,
    energies: Floats,
) -> None:
    """Fill the first len(window) columns of `frames` with pre-emphasised, windowed samples.

    A frame is y[n] = (x[n] - preemphasis * x[n - 1]) * window[n], with x[-1] taken as x[0].
    `energies` gets the sum of the squares of x if `raw_energy`, and else of y.
    """
    size, factor = len(window), np.float32(preemphasis)
    for row, start in enumerate(starts):
        source, frame = samples[start : start + size], frames[row, :size]
        if remove_dc:
            source = source - np.float32(source.mean())
        frame[0] = source[0] * (1 - factor) * window[0]
        for i in range(size - 1):
            frame[i + 1] = (source[i + 1] - factor * source[i]) * window[i + 1]
        energies[row] = _energy(source if raw_energy else frame)


@kernel
def filter_spectra(spectra: Array, power: bool, filters: Floats, outputs: Floats) -> None:
    """Fill (frames, channels) `outputs` with the filter bank's sums of magnitudes or powers.

    `spectra` is (bins, frames) and `filters` is (bins, channels). A bin feeds two channels at most,
    so skipping the zeros beats a matrix product.
    """
    frames, channels = outputs.shape
    strengths, sums = np.empty(frames, np.float32), np.zeros((channels, frames), np.float32)
    for index in range(len(spectra)):
        for i in range(frames):
            value = spectra[index, i]
            squared = value.real * value.real + value.imag * value.imag
            strengths[i] = squared if power else np.sqrt(squared)
        for channel in range(channels):
            weight = filters[index, channel]
            if weight:
                for i in range(frames):
                    sums[channel, i] += weight * strengths[i]
    for i in range(frames):
        for channel in range(channels):
            outputs[i, channel] = sums[channel, i]


@kernel
def add_floors(outputs: Floats, offsets: Integers, share: float) -> None:
    """Add to each sequence a share of its loudest frame's root mean square."""
    for index in range(len(offsets) - 1):
        own, loudest = outputs[offsets[index] : offsets[index + 1]], 0.0
        for frame in own:
            loudest = max(loudest, _energy(frame))
        floor, flat = np.float32(share * np.sqrt(loudest / outputs.shape[1])), own.reshape(-1)
        for i in range(len(flat)):
            flat[i] += floor


@kernel
def remove_means(statics: Floats, offsets: Integers, counted: Array, share: float) -> None:
    """Apply cepstral mean normalisation (CMN), in place, to each sequence.

    From every frame it subtracts `share` times the mean of the sequence's `counted` frames.
    """
    size = statics.shape[1]
    for index in range(len(offsets) - 1):
        frames, total, count = range(offsets[index], offsets[index + 1]), np.zeros(size), 0
        for frame in frames:
            if counted[frame]:
                count += 1
                for i in range(size):
                    total[i] += statics[frame, i]
        for frame in frames:
            for i in range(size):
                statics[frame, i] -= share / count * total[i]


@kernel
def with_deltas(statics: Floats, offsets: Integers, windows: Integers, simple: bool) -> Floats:
    """Return the (frames, size) statics followed by one order of deltas for each window.

    Each order is the regression slope (Furui, 1986) of the one before, over W frames to each side:

        d_t = sum_{k=1..W} k (c_{t+k} - c_{t-k}) / (2 sum_{k=1..W} k^2)

    If `simple`, it is (c_{t+W} - c_{t-W}) / 2W. A sequence's edge frames repeat beyond it.
    """
    size = statics.shape[1]
    frames = np.empty((len(statics), len(windows) + 1, size), np.float32)
    for index in range(len(offsets) - 1):  # One at a time, so that the work stays in the cache.
        own = frames[offsets[index] : offsets[index + 1]]
        orders = np.zeros((len(windows) + 1, len(own) * size), np.float32)
        source = statics[offsets[index] : offsets[index + 1]].reshape(-1)
        for i in range(len(source)):
            orders[0, i] = source[i]
        for order, window in enumerate(windows):
            squares = window * (window + 1) * (2 * window + 1) / 3
            for lag in range(window if simple else 1, window + 1):
                scale = 2 * window if simple else squares / lag
                _add_slope(orders[order], size, lag, scale, orders[order + 1])
        for frame in range(len(own)):
            for order in range(len(orders)):
                for i in range(size):
                    own[frame, order, i] = orders[order, np.uintp(frame * size + i)]
    return frames.reshape(len(statics), (len(windows) + 1) * size)


@inlined
def _add_slope(values: Floats, size: int, lag: int, scale: float, slopes: Floats) -> None:
    """Add (values[t + lag] - values[t - lag]) / scale to slopes[t], for flat rows of `size`."""
    weight, reach = np.float32(1 / scale), min(lag * size, len(values))
    inner = len(values) - reach
    later, shifted = values[reach:], slopes[reach:]
    for i in range(inner):
        slopes[i] += weight * later[i]
    for i in range(inner):
        shifted[i] -= weight * values[i]
    for row in range(0, reach, size):
        for i in range(size):
            slopes[inner + row + i] += weight * values[len(values) - size + i]
            slopes[row + i] -= weight * values[i]
