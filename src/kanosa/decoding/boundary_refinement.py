"""Boundary refinement: placing the edges of phones more finely than a model's frames.

The stretch between the middles of two phones, or of a phone and a pause, is segmented again on log
mel spectra 2.5 ms apart. A cut that leaves n spectra with the mean a, and then m with the mean b,
explains

    D = |a - b|^2 n m / (n + m)

of their squared deviation. The boundary is the mean of the cuts, each weighted by a power of its D
and by a Gaussian round the model's boundary. So it follows a sharp change, and hardly moves in a
gradual one. The constants were chosen on synthetic speech, whose boundaries are known.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.clips import working_rate
from kanosa.audio.sound import Sound
from kanosa.corpus.analysis import Source
from kanosa.decoding.results import Alignment, Interval, Tier
from kanosa.features import FrontEnd
from kanosa.model.model import Model

_COARSE_FRAME_SECONDS = 0.02
_WINDOW_SECONDS, _SHIFT_SECONDS, _CHANNELS = 0.015, 0.0025, 20
# These count spectra: on each side of a boundary, in its longest move, and left on a cut's side.
_CONTEXT, _MOST_MOVE, _LEAST_SIDE = 24, 16, 2
_REACH_SECONDS = _CONTEXT * _SHIFT_SECONDS + _WINDOW_SECONDS
_PRIOR_SECONDS, _SHARPNESS = 0.015, 4  # The Gaussian's standard deviation, and the power of D.
_BLOCK_SAMPLES = 1 << 20


def needs_refining(model: Model) -> bool:
    """Tell whether a model has phones, and frames that are too coarse for their boundaries."""
    return model.kind.has_phones and model.acoustic.front_end.frame_seconds >= _COARSE_FRAME_SECONDS


def refine_boundaries(alignment: Alignment, source: Source) -> Alignment:
    """Move the edges of the phones, and the words and states with them."""
    if not (isinstance(source, Sound) or source.audio.is_file()):
        return alignment  # A pipe cannot be read again.
    old = np.unique([phone[1:] for phone in alignment.phones])
    halves = np.diff(old, prepend=0, append=alignment.seconds) / 2
    has_room = np.minimum(halves[:-1], halves[1:]) >= _LEAST_SIDE * _SHIFT_SECONDS
    movable, new = np.flatnonzero(has_room), old.copy()
    for run, sound, offset in _surroundings(source, old[movable]):
        own = movable[run]
        new[own] += _moves(sound, old[own] - offset, halves[own], halves[own + 1])

    def moved(intervals: tuple[Interval, ...]) -> Tier:
        labels, *edges = zip(*intervals, strict=True)
        return Tier(list(labels), *np.interp(edges, old, new).round(3).tolist())

    return alignment._replace(
        words=moved(alignment.words)[:],
        phones=moved(alignment.phones)[:],
        states=moved(tuple(alignment.states[:])),
    )


def _surroundings(source: Source, times: Floats) -> Iterator[tuple[slice, Sound, float]]:
    """Yield runs of the times, each with a sound that surrounds it and that sound's start.

    A long recording is so never held whole. Zeros stand for what lies beyond its ends.
    """
    held, first, done = np.empty(0, np.float32), 0, 0
    for samples, rate in _padded_blocks(source):
        held, offset = np.concatenate((held, samples)), first / rate - 2 * _REACH_SECONDS
        stop = int(times.searchsorted(offset + len(held) / rate - _REACH_SECONDS))
        if stop > done:
            yield slice(done, stop), Sound(held, rate).resampled(working_rate(rate)), offset
        spent = max(len(held) - round(3 * _REACH_SECONDS * rate), 0)
        held, first, done = held[spent:], first + spent, stop


def _padded_blocks(source: Source) -> Iterator[Sound]:
    padding = None
    for samples, rate in [source] if isinstance(source, Sound) else source.blocks():
        if padding is None:
            yield (padding := Sound(np.zeros(round(2 * _REACH_SECONDS * rate), np.float32), rate))
        for first in range(0, len(samples), _BLOCK_SAMPLES):
            yield Sound(samples[first : first + _BLOCK_SAMPLES], rate)
    if padding:
        yield padding


def _moves(sound: Sound, times: Floats, before: Floats, after: Floats) -> Floats:
    """Return how far to move each boundary. Its stretch reaches so far `before` and `after` it."""
    front_end = _fine_front_end(sound.rate)
    shift, period = front_end.shift_samples, front_end.frame_seconds
    length = (2 * _CONTEXT - 1) * shift + front_end.window_samples
    firsts = (times * sound.rate).round().astype(int) - length // 2
    snippets = Ragged.of([sound.samples[first : first + length] for first in firsts])
    spectra = front_end(snippets).values.reshape(len(times), 2 * _CONTEXT, _CHANNELS)
    sums = np.pad(spectra.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0), (0, 0)))

    # A row is a boundary, and a column is a cut, which lies before the spectrum of that number.
    steps, rows = np.arange(-_MOST_MOVE, _MOST_MOVE + 1), np.arange(len(times))[:, None]
    left, right = (
        (side[:, None] / period).round().astype(int).clip(_LEAST_SIDE, _CONTEXT)
        for side in (before, after)
    )
    is_allowed = np.minimum(left + steps, right - steps) >= _LEAST_SIDE
    n, m = np.maximum(left + steps, 1), np.maximum(right - steps, 1)
    at_cuts = sums[:, _CONTEXT + steps]
    a = (at_cuts - sums[rows, _CONTEXT - left]) / n[..., None]
    b = (sums[rows, _CONTEXT + right] - at_cuts) / m[..., None]
    explained = np.square(a - b).sum(axis=2) * n * m / (n + m) + 1e-6  # Silence explains nothing.

    moves = steps * period
    weights = is_allowed * explained**_SHARPNESS * np.exp(-0.5 * (moves / _PRIOR_SECONDS) ** 2)
    return np.asarray(weights @ moves / weights.sum(axis=1))


@cache
def _fine_front_end(rate: int) -> FrontEnd:
    return FrontEnd(
        rate,
        "fbank",
        _WINDOW_SECONDS,
        _SHIFT_SECONDS,
        power=True,
        channels=_CHANNELS,
        energy=False,
        delta_windows=(),
    )
