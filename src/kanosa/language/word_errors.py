"""The word error rate (WER), from aligning hypothesis and reference as NIST's sclite does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Integers
from kanosa.jit import kernel

PAIRED, INSERTED, DELETED = range(3)


class EditCosts(NamedTuple):
    """The costs of an alignment's errors. A `gap` is an insertion or a deletion."""

    substitution: int
    gap: int
    ties: tuple[int, int, int]
    """The moves in the order in which they win a tie, going back from the end."""


SCLITE = EditCosts(4, 3, (PAIRED, INSERTED, DELETED))


class WordPair(NamedTuple):
    """One place in an alignment: the word that was said, and the word that was recognised."""

    reference: str | None
    """It is None for an insertion."""
    hypothesis: str | None
    """It is None for a deletion."""


class WordErrors(NamedTuple):
    """The counts from which the word error rate is computed."""

    words: int = 0
    """The number of words in the reference."""
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @classmethod
    def of(cls, pairs: Sequence[WordPair]) -> WordErrors:
        """Count the errors of an alignment."""
        insertions = sum(reference is None for reference, _ in pairs)
        deletions = sum(hypothesis is None for _, hypothesis in pairs)
        wrong = sum(reference != hypothesis for reference, hypothesis in pairs)
        return cls(len(pairs) - insertions, wrong - insertions - deletions, deletions, insertions)

    @property
    def errors(self) -> int:
        """The number of substitutions, deletions and insertions together."""
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        """The WER, (S + D + I) / N, which insertions can take above 1."""
        return self.errors / max(self.words, 1)

    def as_json(self) -> dict[str, float]:
        """Return the counts by name, and the rate as `word_error`."""
        return {"word_error": self.rate} | self._asdict()


def paired(
    reference: Sequence[str], hypothesis: Sequence[str], costs: EditCosts = SCLITE
) -> list[WordPair]:
    """Return the alignment of least cost, by the weighted Levenshtein distance.

    The least cost of the first i words of the reference against j of the hypothesis is:

        D(i, j) = min(D(i-1, j-1) + substitution * (they differ), D(i, j-1) + gap, D(i-1, j) + gap)
    """
    if len(reference) == len(hypothesis) == 1:
        return [WordPair(*reference, *hypothesis)]
    numbers = {word: number for number, word in enumerate({*reference, *hypothesis})}
    coded = [
        np.array([numbers[word] for word in words], np.int64) for words in (reference, hypothesis)
    ]
    moves = _moves(coded[0], coded[1], costs)
    pairs, row, column = [], len(reference), len(hypothesis)
    while row or column:
        move = moves[row, column]
        row, column = row - (move != INSERTED), column - (move != DELETED)
        pairs.append(
            WordPair(
                None if move == INSERTED else reference[row],
                None if move == DELETED else hypothesis[column],
            )
        )
    return pairs[::-1]


@kernel
def _moves(reference: Integers, hypothesis: Integers, costs: EditCosts) -> Integers:
    """Return the table of back-pointers: the best last move into each pair of prefixes."""
    moves = np.full((len(reference) + 1, len(hypothesis) + 1), INSERTED, np.int8)
    totals = costs.gap * np.arange(len(hypothesis) + 1)
    for row in range(1, len(reference) + 1):
        diagonal, totals[0], moves[row, 0] = totals[0], costs.gap * row, DELETED
        for column in range(1, len(totals)):
            unlike = reference[row - 1] != hypothesis[column - 1]
            by_move = (
                diagonal + costs.substitution * unlike,
                totals[column - 1] + costs.gap,
                totals[column] + costs.gap,
            )
            best = costs.ties[0]
            for move in costs.ties:
                best = move if by_move[move] < by_move[best] else best
            diagonal, totals[column], moves[row, column] = totals[column], by_move[best], best
    return moves
