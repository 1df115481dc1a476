"""Running speech as frames, each with its time and its loudness."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.pieces import Piece, block_powers
from kanosa.features import FeatureExtractor


class Speech(NamedTuple):
    """The (frames, dimension) features of running speech, with each frame's time and level."""

    frames: Floats
    times: Floats
    """Where each frame starts in its recording. A frame stands for the middle of its window."""
    levels: Floats
    """Each frame's power in decibels, where full scale is 0."""

    @classmethod
    def joined(cls, parts: Sequence[Speech]) -> Speech:
        """Return the frames of all the parts, in order."""
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


def analyse(
    pieces: Sequence[Piece], front_end: FeatureExtractor, frames_of: Callable[[Ragged], Ragged]
) -> list[Speech]:
    """Return each piece's speech, with frames from `frames_of` and timing from `front_end`."""
    if not pieces:
        return []
    shift, lead = front_end.shift_samples, (front_end.window_samples - front_end.shift_samples) // 2
    lead, analysed = max(lead, 0), []
    for piece, frames in zip(
        pieces, frames_of(Ragged.of([p.samples for p in pieces])), strict=True
    ):
        times = piece.times(lead + shift * np.arange(len(frames)), front_end.rate)
        powers = np.resize(block_powers(piece.samples[lead:], shift), len(frames))
        analysed.append(Speech(frames, times, 10 * np.log10(powers)))
    return analysed
