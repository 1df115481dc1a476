"""Where words start and end. A *span* is a row of a first frame and the one after the last."""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.features.speech import Speech
from kanosa.jit import inlined, kernel

_SPEECH_RANGE, _ALWAYS_SPEECH, _ABOVE_NOISE = 35.0, 15.0, 3.0  # Decibels.
_DECAY = 25.0  # Decibels. Less would cut into the ends of words that have no reverberation.
_NOISE_WITHIN, _MOST_GROWTH = 100, 25  # Frames.


def settled(spans: Integers, levels: Floats, whole_words: bool) -> Integers:
    """Move each edge that lies at a pause to where the sound starts or stops.

    A word's model sees it coming some frames ahead, and a pause's may take its faint consonants.
    Whole words, unlike phones, can also hide a short pause between them.
    """
    spans = np.array(spans, np.int64).reshape(-1, 2)
    assert spans.max(initial=0) <= len(levels)
    return _settled(spans, levels, whole_words)


@kernel
def _settled(spans: Integers, levels: Floats, whole_words: bool) -> Integers:
    moved = spans.copy()
    for index, (start, stop) in enumerate(spans):
        peak, noise = -np.inf, np.inf
        for frame in range(start, stop):
            peak = max(peak, levels[frame])
        for frame in range(
            max(start - _NOISE_WITHIN, 1), min(stop + _NOISE_WITHIN, len(levels) - 1)
        ):
            noise = min(noise, max(levels[frame - 1], levels[frame], levels[frame + 1]))
        quiet = min(max(peak - _SPEECH_RANGE, noise + _ABOVE_NOISE), peak - _ALWAYS_SPEECH)
        is_last = index + 1 == len(spans)
        if index == 0 or spans[index - 1, 1] < start or (whole_words and levels[start] < quiet):
            limit = moved[index - 1, 1] if index else 0
            moved[index, 0] = _edge(levels, quiet, start, -1, limit)
        if is_last or stop < spans[index + 1, 0] or (whole_words and levels[stop - 1] < quiet):
            limit = len(levels) if is_last else spans[index + 1, 0]
            moved[index, 1] = _edge(levels, quiet, stop - 1, 1, limit - 1) + 1
    return moved


@inlined
def _edge(levels: Floats, quiet: float, frame: int, outward: int, limit: int) -> int:
    """Return the word's outermost frame. It takes in adjoining sound only if that soon ends."""
    if levels[frame] < quiet:
        while levels[frame] < quiet:
            frame -= outward
        return frame
    for further in range(frame, frame + outward * _MOST_GROWTH, outward):
        if further == limit or levels[further + outward] < quiet:
            return further
    return frame


def ends_without_reverberation(spans: Integers, last_phones: Integers, levels: Floats) -> Integers:
    """Return the words' ends, with each before a pause moved back to where its sound has decayed.

    `last_phones` has the first frame of each word's last phone. The decay is measured from that
    phone's own peak, so that a faint consonant is kept.
    """
    ends = spans[:, 1].copy()
    for word in np.flatnonzero(np.append(ends[:-1] < spans[1:, 0], True)):
        own = levels[(start := max(last_phones[word], spans[word, 0])) : ends[word]]
        ends[word] = start + np.flatnonzero(own >= own.max() - _DECAY)[-1] + 1
    return ends


def in_seconds(spans: Integers, speech: Speech, frame_seconds: float) -> tuple[list[float], ...]:
    """Return the times at which the spans start, and those at which they end."""
    edges = speech.times[spans[:, 0]], speech.times[spans[:, 1] - 1] + frame_seconds
    # The nudge makes an end and the next start round alike, where they fall on a half.
    return tuple((each + 1e-7).round(3).tolist() for each in edges)
