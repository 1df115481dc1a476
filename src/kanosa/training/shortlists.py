"""Which words are worth trying against each other, where trying all would take too long."""

import numpy as np

from kanosa.arrays import Floats, unit_rows
from kanosa.hmm.initial import mean_and_spread
from kanosa.training.takes import Frames, Handful
from kanosa.training.teaching import Teaching
from kanosa.workers import chunks

_MANY_WORDS, _KEPT = 150, 40
_PARTS, _SAMPLES_A_PART = 6, 4


def shortlists(teaching: Teaching) -> dict[str, list[str]]:
    """For each word, those whose outlines are most like its own; nothing, if words are few."""
    if len(words := np.array(list(teaching.words), object)) <= _MANY_WORDS:
        return {}
    centre, spread = mean_and_spread(teaching.moments)
    outlines = (np.array(list(teaching.each_word(_outline).values())) - centre) / (spread + 1e-6)
    points = unit_rows(outlines.reshape(len(words), -1).astype(np.float32))
    nearest = [
        np.argpartition(points[rows] @ points.T, -_KEPT)[:, -_KEPT:].copy()
        for rows in map(list, chunks(range(len(words)), 256))
    ]
    return dict(zip(words, words[np.concatenate(nearest)].tolist(), strict=True))


def _outline(frames: Frames, handful: Handful) -> Floats:
    """The mean frame of each of a few equal parts of the word."""
    takes, speech = frames.originals(handful)
    shares = np.linspace(speech[:, 0], speech[:, 1], _PARTS * _SAMPLES_A_PART, endpoint=False)
    rows = takes.offsets[:-1] + (shares * takes.lengths).astype(int).clip(0, takes.lengths - 1)
    return np.asarray(takes.values[rows].reshape(_PARTS, -1, takes.values.shape[1]).mean(axis=1))
