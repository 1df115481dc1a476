"""What a model of single words needs to tell them from everything else."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import Emissions
from kanosa.errors import require

UNSET = (1.0, 0.0)


class Evidence(NamedTuple):
    """For and against the best word of each recording. Scores are per frame of that word."""

    fit: Floats
    """The word's score above the background's."""
    background: Floats
    stray: Floats
    """The background's score above the pauses', outside the word: sound left unexplained."""
    lead: Floats
    """The word's score above that of the best other."""
    aimlessness: Floats
    """From 0 where the sound takes a course, as speech does, to about 0.4 for steady noise."""
    solitude: Floats
    """One over the number of words. Among few, a lead is easily had."""

    def terms(self, handicap: float) -> Floats:
        """The background runs as a rival too, so that even a lone word has one."""
        lead = np.minimum(self.lead, self.fit - self.stray + handicap)
        return np.column_stack(self._replace(lead=lead))


class Refusal(NamedTuple):
    """The log odds of a word are its weighted evidence, times its scale, less its threshold."""

    background: Emissions
    """One state, for any sound."""
    handicap: float
    weights: tuple[float, ...]
    thresholds: Mapping[str, Sequence[float]]
    """For each word: its scale, and its threshold."""

    def check(self, dimension: int, words: list[str]) -> None:
        table = np.array([self.thresholds[word] for word in words]).reshape(len(words), 2)
        numbers = [self.handicap, *self.weights, *table.flat]
        is_sound = len(self.weights) == len(Evidence._fields) and np.isfinite(numbers).all()
        require(is_sound and self.background.dimension == dimension, "its thresholds are wrong")

    def probabilities(self, evidence: Evidence, words: list[str]) -> Floats:
        scales, thresholds = np.array([self.thresholds.get(word, (0, np.inf)) for word in words]).T
        log_odds = scales * (evidence.terms(self.handicap) @ self.weights) - thresholds
        probabilities: Floats = 0.5 + 0.5 * np.tanh(log_odds / 2)
        return probabilities
