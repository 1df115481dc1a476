"""Cutting an aligned recording at its pauses into segments that are short enough to train on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import numpy as np

from kanosa.arrays import Floats
from kanosa.corpus import Recording
from kanosa.corpus.manifest import ScoredSegment
from kanosa.decoding.results import Alignment

_MARGIN_SECONDS = 0.25  # Training learns silence from these.
_LONG_GAP_SECONDS = 1.0  # Such a gap may hold speech that the transcript lacks, so none is kept.
_OFF_CENTRE_COST = 0.1  # In seconds of pause, for a cut at the very end of a run of words.


def cut_at_pauses(
    recording: Recording, alignment: Alignment, most_seconds: float
) -> list[ScoredSegment]:
    """Return segments that hold each aligned word once, in order, and that do not overlap.

    Only a segment of one word can last longer than `most_seconds`.
    """
    labels = [word.label for word in alignment.words]
    starts, ends = np.array([word[1:] for word in alignment.words]).T
    middles = np.concatenate(([0], (ends[:-1] + starts[1:]) / 2, [alignment.seconds]))
    openings = np.maximum(starts - _MARGIN_SECONDS, middles[:-1])
    closings = np.minimum(ends + _MARGIN_SECONDS, middles[1:])

    gaps, segments = starts[1:] - ends[:-1], []
    # A word that was left out may have been said after all, and no segment's text should lack it.
    breaks = [*(np.flatnonzero(gaps >= _LONG_GAP_SECONDS) + 1).tolist(), *alignment.omissions]
    for run in _short_runs(openings, closings, gaps, breaks, most_seconds):
        times = recording.start + np.array([openings[run][0], closings[run][-1]])
        start, end = times.round(3).tolist()
        segment = replace(recording, text=" ".join(labels[run]), start=start, end=end)
        segments.append(ScoredSegment(segment, fmean(alignment.word_fits[run])))
    return segments


def _short_runs(
    openings: Floats, closings: Floats, gaps: Floats, breaks: Sequence[int], most_seconds: float
) -> Iterator[slice]:
    """Split the words at the `breaks`, and then each run that is too long at its longest pause.

    A segment would open at its first word's entry of `openings`, and close at its last word's.
    """
    waiting = list(pairwise(sorted({0, *breaks, len(openings)})))[::-1]
    while waiting:
        first, stop = waiting.pop()
        seconds = closings[stop - 1] - openings[first]
        if seconds <= most_seconds or stop - first == 1:
            yield slice(first, stop)
            continue
        # Of pauses that are about equal, the one in the middle leaves the fewest scraps.
        off_centre = np.abs(2 * (closings[first : stop - 1] - openings[first]) / seconds - 1)
        cut = first + 1 + int(np.argmax(gaps[first : stop - 1] - _OFF_CENTRE_COST * off_centre))
        waiting += [(cut, stop), (first, cut)]
