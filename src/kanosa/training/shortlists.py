"""Which words are worth trying against each other, where trying all would take too long."""

from functools import partial

import numpy as np

from kanosa.arrays import Floats, unit_rows
from kanosa.hmm.initial import mean_and_spread
from kanosa.training.dataset import Dataset
from kanosa.training.feature_store import FeatureStore
from kanosa.training.shards import Shard
from kanosa.workers import chunks

_MANY_WORDS, _KEPT = 150, 40
_PARTS, _SAMPLES_A_PART = 6, 4


def shortlists(dataset: Dataset) -> dict[str, list[str]]:
    """Return for each word those whose outlines are most like its own. Few words need no lists."""
    if len(words := np.array(list(dataset.words), object)) <= _MANY_WORDS:
        return {}
    centre, spread = mean_and_spread(dataset.moments)
    by_word = dataset.map_words(partial(_outline, dataset.features))
    outlines = (np.array(list(by_word.values())) - centre) / (spread + 1e-6)
    points = unit_rows(outlines.reshape(len(words), -1).astype(np.float32))
    nearest = [
        np.argpartition(points[rows] @ points.T, -_KEPT)[:, -_KEPT:].copy()
        for rows in map(list, chunks(range(len(words)), 256))
    ]
    return dict(zip(words, words[np.concatenate(nearest)].tolist(), strict=True))


def _outline(features: FeatureStore, shard: Shard) -> Floats:
    """The mean frame of each of a few equal parts of the word."""
    takes, speech = features.takes(shard)
    shares = np.linspace(speech[:, 0], speech[:, 1], _PARTS * _SAMPLES_A_PART, endpoint=False)
    rows = takes.offsets[:-1] + (shares * takes.lengths).astype(int).clip(0, takes.lengths - 1)
    return np.asarray(takes.values[rows].reshape(_PARTS, -1, takes.values.shape[1]).mean(axis=1))
