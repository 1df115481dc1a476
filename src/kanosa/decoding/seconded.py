"""One of a list of phrases, by its phones and by a model of its whole sound.

English phones miss what tells another language's words apart; synthetic takes keep much of it.
"""

import numpy as np

from kanosa.decoding.expectation import Expectation
from kanosa.decoding.isolated import WordSearch
from kanosa.decoding.results import Alternative, Result, Word
from kanosa.decoding.sentences import SentenceSearch
from kanosa.model.model import Model

_SECOND_WEIGHT = 0.1
_UNHEARD_SHARE = 1e-3


class Seconded(SentenceSearch):
    def __init__(self, model: Model, expected: Expectation, second: WordSearch) -> None:
        super().__init__(model, expected)
        self.second = second

    def combined(self, first: Result, scores: dict[str, float]) -> Result:
        """`scores` are the second search's. The phones still say whether any of it was said."""
        if not (first.words and scores):
            return first
        own = dict(first.alternatives)
        genuine = sum(own.values())
        shares = np.array([own.get(text, 0) for text in scores]) / max(genuine, 1e-6)
        levels = np.log(shares + _UNHEARD_SHARE) + _SECOND_WEIGHT * np.array(list(scores.values()))
        confidences = (genuine * np.exp(levels - np.logaddexp.reduce(levels))).round(6).tolist()
        order = np.argsort(-levels, kind="stable")[: self._expected.alternatives].tolist()
        texts = list(scores)
        (text, confidence), *_ = guesses = tuple(
            Alternative(texts[i], confidences[i]) for i in order
        )
        if text == first.text:
            words = tuple(word._replace(confidence=confidence) for word in first.words)
        else:
            edges = (
                np.linspace(first.words[0].start, first.words[-1].end, len(text.split()) + 1)
                .round(3)
                .tolist()
            )
            words = tuple(
                Word(*each, confidence)
                for each in zip(text.split(), edges, edges[1:], strict=False)
            )
        return Result(text, confidence, words, guesses)
