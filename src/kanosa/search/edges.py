"""Where words start and end. A *span* is a row of a first frame and the one after the last."""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.features.speech import Speech
from kanosa.jit import kernel

SPEECH_RANGE = 35.0
ABOVE_NOISE = 6.0
REACH = 100


def tightened(spans: Integers, levels: Floats) -> Integers:
    """Give back the quiet frames at a word's ends.

    A frame's deltas see a word coming some frames ahead, so its model claims those of the pause.
    """
    return _tightened(np.array(spans, np.int64).reshape(-1, 2), levels, SPEECH_RANGE, ABOVE_NOISE)


@kernel
def _tightened(
    spans: Integers, levels: Floats, speech_range: float, above_noise: float
) -> Integers:
    for span in spans:
        start, stop = span
        peak, noise = -np.inf, np.inf
        for frame in range(start, stop):
            peak = max(peak, levels[frame])
        for frame in range(max(start - REACH, 1), min(stop + REACH, len(levels) - 1)):
            noise = min(noise, max(levels[frame - 1], levels[frame], levels[frame + 1]))
        quiet = min(max(peak - speech_range, noise + above_noise), peak - 15)
        while levels[start] < quiet:
            start += 1
        while levels[stop - 1] < quiet:
            stop -= 1
        span[0], span[1] = start, stop
    return spans


def in_seconds(spans: Integers, speech: Speech, frame_seconds: float) -> tuple[list[float], ...]:
    """The starts, and the ends."""
    edges = speech.times[spans[:, 0]], speech.times[spans[:, 1] - 1] + frame_seconds
    return tuple(each.round(3).tolist() for each in edges)
