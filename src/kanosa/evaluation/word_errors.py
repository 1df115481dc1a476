"""Aligning what was heard with what was said, as NIST's sclite does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Integers
from kanosa.jit import kernel

_SUBSTITUTION, _GAP = 4, 3
_PAIRED, _INSERTED, _DELETED = range(3)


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


def paired(said: Sequence[str], heard: Sequence[str]) -> list[Pair]:
    if len(said) == len(heard) == 1:
        return [Pair(*said, *heard)]
    numbers = {word: number for number, word in enumerate({*said, *heard})}
    moves = _moves(*(np.array([numbers[w] for w in words], np.int64) for words in (said, heard)))
    pairs, row, column = [], len(said), len(heard)
    while row or column:
        move = moves[row, column]
        row, column = row - (move != _INSERTED), column - (move != _DELETED)
        pairs.append(
            Pair(
                None if move == _INSERTED else said[row],
                None if move == _DELETED else heard[column],
            )
        )
    return pairs[::-1]


@kernel
def _moves(said: Integers, heard: Integers) -> Integers:
    moves = np.full((len(said) + 1, len(heard) + 1), _INSERTED, np.int8)
    costs = _GAP * np.arange(len(heard) + 1)
    for row in range(1, len(said) + 1):
        diagonal, costs[0], moves[row, 0] = costs[0], _GAP * row, _DELETED
        for column in range(1, len(costs)):
            cost, move = diagonal + _SUBSTITUTION * (said[row - 1] != heard[column - 1]), _PAIRED
            if costs[column - 1] + _GAP < cost:
                cost, move = costs[column - 1] + _GAP, _INSERTED
            if costs[column] + _GAP < cost:
                cost, move = costs[column] + _GAP, _DELETED
            diagonal, costs[column], moves[row, column] = costs[column], cost, move
    return moves
