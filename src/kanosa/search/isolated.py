"""Which one word a recording holds."""

from collections.abc import Sequence

import numpy as np

from kanosa.arrays import Integers, Ragged
from kanosa.hmm.pruning import Pruning
from kanosa.hmm.viterbi import best_paths
from kanosa.language.network import SILENCE, one_word_of
from kanosa.model.model import Model
from kanosa.search.results import MOST_ALTERNATIVES, Alternative, Result, Word

_ALWAYS_ACTIVE = 1000  # Nodes: so a small vocabulary is searched exactly.


class WordSearch:
    """Holds nothing that changes, so threads can share it."""

    def __init__(self, model: Model, words: Sequence[str], count: int = MOST_ALTERNATIVES) -> None:
        self.model, self.words = model, words
        (self._graph,), marks, _ = model.compile([one_word_of(words)])
        self._words, self._pause = ["", *map(str, marks[1:])], marks.index(SILENCE)
        self._pruning = Pruning(most_active=max(_ALWAYS_ACTIVE, len(self._graph.column) // 4))
        self._count = min(count, len(words))
        self._least_frames = max(model.parameters.transitions.sizes)

    def __call__(self, utterances: Ragged, starts: Sequence[float]) -> list[Result]:
        """`utterances` holds frames; `starts`, the time of each one's first in its recording."""
        model, count = self.model, self._count
        # A word spoken too fast for its states must still be able to win.
        stretched = utterances.stretched_to(self._least_frames)
        scores, steps = best_paths(
            self._graph, model.parameters.emissions, stretched, self._pruning, count
        )

        scores = model.search.confidence_scale * scores
        shares = np.exp(scores - np.maximum(scores[:, :1], -1e300))
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
        # A frame stands for the middle of its window.
        front_end, (texts, edges) = model.front_end, self._spoken(steps)
        origins = np.add(starts, (front_end.window_seconds - front_end.shift_seconds) / 2)
        periods = front_end.frame_seconds * utterances.lengths / stretched.lengths
        times = origins[:, None] + periods[:, None] * edges[::count]

        guesses = list(map(Alternative, texts, shares.round(6).ravel().tolist()))
        results = []
        for index, (start, end) in enumerate(times.round(3).tolist()):
            ranked = tuple(g for g in guesses[index * count : (index + 1) * count] if g.text)
            if ranked:
                text, confidence = ranked[0]
                results.append(
                    Result(text, confidence, (Word(text, start, end, confidence),), ranked)
                )
            else:
                results.append(Result(None, reason="no word fits"))
        return results

    def _spoken(self, steps: Ragged) -> tuple[list[str], Integers]:
        """Each path's word, and its first frame and end frame; for no path, an empty word."""
        labels, frames = steps.values["label"], steps.values["frame"]
        at = np.flatnonzero(labels != self._pause)
        table = np.zeros((3, len(steps)), dtype=np.int64)
        # Each word follows a pause, be it of no length, and starts where that ends.
        table[:, steps.lengths > 0] = labels[at], frames[at - 1], frames[at]
        return [self._words[label] for label in table[0].tolist()], table[1:].T
