"""Back-off n-gram language models, as sorted arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers, offsets_of
from kanosa.errors import require
from kanosa.hmm.backoff import BackoffAutomaton
from kanosa.hmm.graph import NONE

START, END = "<s>", "</s>"
NEVER = -99 * np.log(10)
"""What ARPA files give for the log of 0."""


class Order(NamedTuple):
    """All the n-grams of one length, each with its log probability and log back-off weight."""

    grams: Integers
    """The (count, n) word numbers, sorted. Every gram's first n - 1 words are a gram too."""
    log_probabilities: Floats
    backoffs: Floats


@dataclass(frozen=True, eq=False)
class NGram:
    """A back-off n-gram. Its logarithms are natural, and row k of its first order is word k."""

    words: Sequence[str]
    orders: Sequence[Order]

    def check(self) -> None:
        """Refuse arrays that contradict each other, as a file's may: kernels check no index."""
        size = len(self.words)
        require(self.orders and len(self.orders[0].grams) == size, "the n-gram lacks words")
        for length, (grams, *weights) in enumerate(self.orders, 1):
            require(
                grams.shape[1:] == (length,)
                and grams.dtype.kind == "i"
                and ((grams >= 0) & (grams < size)).all()
                and all(
                    each.shape == grams.shape[:1] and np.isfinite(each).all() for each in weights
                )
                and (np.diff(self._keys[length - 1], prepend=-1) > 0).all(),
                "the n-gram contradicts itself",
            )

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number of each word."""
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def _keys(self) -> list[Integers]:
        keys: list[Integers] = []
        for order in self.orders:
            rows = self._find(order.grams[:, :-1], keys)
            keys.append(rows * len(self.words) + order.grams[:, -1])
        return keys

    def _find(self, grams: Integers, keys: Sequence[Integers]) -> Integers:
        """Return each gram's row in its order, or NONE."""
        rows = np.zeros(len(grams), np.int64)
        for known, words in zip(keys, grams.T, strict=False):
            wanted = rows * len(self.words) + words
            rows = known.searchsorted(wanted)
            rows[rows == len(known)] = 0
            rows = np.where(known[rows] == wanted, rows, NONE) if len(known) else rows + NONE
        return rows

    def log_probabilities(self, grams: Integers) -> Floats:
        """Return log P(last word | the others) for each row of (count, n) word numbers.

        For a gram that is not listed, P(w | h) = backoff(h) P(w | h without its first word).
        """
        grams = grams[:, -len(self.orders) :]
        length, rows = grams.shape[1], self._find(grams, self._keys)
        weights = np.append(self.orders[length - 1].log_probabilities, 0.0)[rows]
        if length > 1:
            unseen = grams[rows == NONE]
            histories = self._find(unseen[:, :-1], self._keys)
            backoffs = np.append(self.orders[length - 2].backoffs, 0.0)[histories]
            weights[rows == NONE] = backoffs + self.log_probabilities(unseen[:, 1:])
        return weights

    def log_probability(self, word: str, before: Sequence[str] = ()) -> float:
        """Return the log probability of a word after those that a sentence has begun with."""
        return float(self.log_probabilities(self._gram([START, *before, word]))[0])

    def _gram(self, words: Sequence[str]) -> Integers:
        """Return the last of the words, as far back as the n-gram sees and knows them."""
        numbers = [self.numbers.get(word, NONE) for word in words[-len(self.orders) :]]
        unknown = [index for index, number in enumerate(numbers) if number == NONE]
        return np.array([numbers[max(unknown, default=-1) + 1 :]], np.int64)

    @cached_property
    def _history_numbers(self) -> list[Integers]:
        """For each gram, its number as a history; NONE if it has no longer grams to tell apart."""
        numbers, count = [], 1
        for order, longer in zip(self.orders, self._keys[1:], strict=False):
            useful = np.bincount(longer // len(self.words), minlength=len(order.grams)) > 0
            numbers.append(np.where(useful, count + useful.cumsum() - 1, NONE))
            count += int(useful.sum())
        return numbers

    def _histories_after(self, grams: Integers) -> tuple[Integers, Floats]:
        """Return each gram's longest suffix that is a history, and the back-offs down to it."""
        if not (length := grams.shape[1]):
            return np.zeros(len(grams), np.int64), np.zeros(len(grams))
        histories, weights = self._histories_after(grams[:, 1:])
        if length < len(self.orders):
            rows = self._find(grams, self._keys)
            own = np.append(self._history_numbers[length - 1], NONE)[rows]
            weights += np.append(self.orders[length - 1].backoffs, 0.0)[rows]
            histories[own != NONE], weights[own != NONE] = own[own != NONE], 0
        return histories, weights

    def history_after(self, words: Sequence[str]) -> int:
        """Return the automaton's history after a sentence has begun with these words."""
        return int(self._histories_after(self._gram([START, *words]))[0][0])

    def histories(self, symbol_of: Integers, look_ahead: Floats, scale: float) -> BackoffAutomaton:
        """Return the n-gram as an automaton for the search, with its weights times `scale`.

        For each label of a graph, `symbol_of` gives its word's number or NONE, and `look_ahead` the
        log probability that the lexical tree has charged for it in advance.
        """
        end, arcs, backoffs = self.numbers.get(END, NONE), [], [(np.zeros(1), np.zeros(1, int))]
        for index, (grams, log_probabilities, own_backoffs) in enumerate(self.orders):
            rows, symbols = np.divmod(self._keys[index], len(self.words))
            sources = self._history_numbers[index - 1][rows] if index else rows
            targets, skipped_backoffs = self._histories_after(grams)
            arcs.append(
                (sources, symbols, log_probabilities + skipped_backoffs * (symbols != end), targets)
            )
            if index < len(self._history_numbers):
                useful = self._history_numbers[index] != NONE
                targets, skipped_backoffs = self._histories_after(grams[useful, 1:])
                backoffs.append((own_backoffs[useful] + skipped_backoffs, targets))
        sources, symbols, weights, targets = map(np.concatenate, zip(*arcs, strict=True))
        backoff_weights, backoff_targets = map(np.concatenate, zip(*backoffs, strict=True))
        return BackoffAutomaton(
            start=self.history_after([]),
            first_arc=offsets_of(np.bincount(sources)).astype(np.int32),
            symbol=symbols.astype(np.int32),
            weight=(scale * weights).astype(np.float32),
            target=targets.astype(np.int32),
            backoff_weight=(scale * backoff_weights).astype(np.float32),
            backoff_target=backoff_targets.astype(np.int32),
            final_symbol=end,
            symbol_of=symbol_of.astype(np.int32),
            look_ahead=scale * look_ahead.astype(np.float64),
        )
