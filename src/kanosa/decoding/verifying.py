"""Whether a sentence's words were said at all, or only fitted better than the grammar's others."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from kanosa.arrays import Floats, Integers, Ragged
from kanosa.decoding.isolated import WordSearch
from kanosa.decoding.tracing import trace
from kanosa.language.network import SILENCE, transcript
from kanosa.model.model import Model

_CONTEXT_ODDS = 20  # By which a sentence may overrule a word's own sound.
_BLOCK_FRAMES = 500
# Each method's shortfall at even odds, and the change in it that changes the odds by e.
_SHORTFALLS = {"gmm": (7.5, 1.2), "encoder": (20.0, 4.0), "hybrid": (16.0, 3.0)}


class Verifier(Protocol):
    def __call__(self, frames: Floats, words: Sequence[str], spans: Integers) -> Floats:
        """For each word, the probability that it is more than a forced fit."""


def verifier_for(model: Model) -> Verifier | None:
    if model.refusal:
        return _AsSingleWords(model)
    return _AgainstAnyStates(model) if model.kind.method in _SHORTFALLS else None


class _AsSingleWords:
    """Each word, with the pauses round it, is heard again as if it stood alone."""

    def __init__(self, model: Model) -> None:
        self._search = WordSearch(model, model.inventory.words)

    def __call__(self, frames: Floats, words: Sequence[str], spans: Integers) -> Floats:
        cuts = np.array([0, *(spans[:-1, 1] + spans[1:, 0]) // 2, len(frames)])
        results = self._search(Ragged(frames, cuts), np.zeros(len(words)).tolist())
        guesses = [dict(result.alternatives) for result in results]
        return np.array(
            [
                min(sum(own.values()), _CONTEXT_ODDS * own.get(word, 0))
                for word, own in zip(words, guesses, strict=True)
            ]
        )


class _AgainstAnyStates:
    """The *shortfall* is how far a frame's state scores below the best of all the model's."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def __call__(self, frames: Floats, words: Sequence[str], spans: Integers) -> Floats:
        (graph,), symbols, _ = self._model.compile([transcript(words)])
        emissions = self._model.acoustic.emissions
        if not (path := trace(graph, emissions, frames, self._model.search.beam)):
            return np.zeros(len(words))
        owners, shortfalls = path.states.repeat(path.durations), np.empty(len(frames))
        for first in range(0, len(frames), _BLOCK_FRAMES):
            block = slice(first, first + _BLOCK_FRAMES)
            scores = emissions.log_scores(frames[block], np.arange(emissions.state_count))
            shortfalls[block] = scores.max(axis=1) - scores[np.arange(len(scores)), owners[block]]
        said = np.flatnonzero(path.labels != symbols.index(SILENCE))
        sums = np.append(0, shortfalls.cumsum())
        starts, stops = path.ends[said - 1], path.ends[said]
        even, scale = _SHORTFALLS[self._model.kind.method]
        lengths = stops - starts
        # Half of it is the whole utterance's, since speech can hide in the pauses too.
        mean = ((sums[stops] - sums[starts]) / lengths + sums[-1] / lengths.sum()) / 2
        probabilities: Floats = 0.5 + 0.5 * np.tanh((even - mean) / scale / 2)
        return probabilities
