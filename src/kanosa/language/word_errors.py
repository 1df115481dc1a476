"""Aligning what was heard with what was said, as NIST's sclite does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Integers
from kanosa.jit import kernel

PAIRED, INSERTED, DELETED = range(3)


class Costs(NamedTuple):
    substitution: int
    gap: int
    ties: tuple[int, int, int]
    """The moves in the order in which they win a tie, going back from the end."""


SCLITE = Costs(4, 3, (PAIRED, INSERTED, DELETED))


class Pair(NamedTuple):
    said: str | None
    """None for an insertion."""
    heard: str | None
    """None for a deletion."""


class WordErrors(NamedTuple):
    words: int = 0
    """That were said."""
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "WordErrors":
        insertions = sum(said is None for said, _ in pairs)
        deletions = sum(heard is None for _, heard in pairs)
        wrong = sum(said != heard for said, heard in pairs)
        return cls(len(pairs) - insertions, wrong - insertions - deletions, deletions, insertions)

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        return self.errors / max(self.words, 1)

    def as_json(self) -> dict[str, float]:
        return {"word_error": self.rate} | self._asdict()


def paired(said: Sequence[str], heard: Sequence[str], costs: Costs = SCLITE) -> list[Pair]:
    if len(said) == len(heard) == 1:
        return [Pair(*said, *heard)]
    numbers = {word: number for number, word in enumerate({*said, *heard})}
    coded = [np.array([numbers[word] for word in words], np.int64) for words in (said, heard)]
    moves = _moves(coded[0], coded[1], costs)
    pairs, row, column = [], len(said), len(heard)
    while row or column:
        move = moves[row, column]
        row, column = row - (move != INSERTED), column - (move != DELETED)
        pairs.append(
            Pair(
                None if move == INSERTED else said[row],
                None if move == DELETED else heard[column],
            )
        )
    return pairs[::-1]


@kernel
def _moves(said: Integers, heard: Integers, costs: Costs) -> Integers:
    moves = np.full((len(said) + 1, len(heard) + 1), INSERTED, np.int8)
    totals = costs.gap * np.arange(len(heard) + 1)
    for row in range(1, len(said) + 1):
        diagonal, totals[0], moves[row, 0] = totals[0], costs.gap * row, DELETED
        for column in range(1, len(totals)):
            unlike = said[row - 1] != heard[column - 1]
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
