"""States that emit symbols 0, 1, 2…, from a table of probabilities."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kanosa.arrays import Array, Floats, Integers
from kanosa.emissions.accumulator import Accumulator, Posteriors
from kanosa.emissions.interface import Emissions
from kanosa.errors import require
from kanosa.probability import estimate_distributions, log_of, require_distributions


class Discrete(Emissions):
    """A table of probabilities: b_j(k) is that of symbol k in state j.

    `probabilities` is (states, symbols). Training takes none of them below `floor`. Each row
    must sum to within `slack` of 1. A row of statistics counts the symbols of one state.
    """

    kind = "discrete"
    dimension = 1

    def __init__(self, probabilities: ArrayLike, floor: float = 0.0, slack: float = 1e-4) -> None:
        table = np.array(probabilities)
        require(table.ndim == 2 and table.size, "emission probabilities must be (states, symbols)")
        self.probabilities: Floats = table if table.dtype == np.float32 else table.astype(float)
        self.probabilities.flags.writeable = False  # Scoring works from a cache of them.
        self.floor = float(floor)
        self.state_count, self.symbol_count = self.statistics_shape = table.shape
        self._offsets = np.arange(0, table.size + 1, self.symbol_count)
        require_distributions(
            self.probabilities.ravel(), self._offsets, "emission probabilities", slack
        )

    @cached_property
    def _scores_by_symbol(self) -> Floats:
        return np.ascontiguousarray(log_of(self.probabilities).T)

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """Return the log probability of each frame's symbol in each state."""
        return self.scores_of(self._symbols(frames), states)

    def scores_of(self, symbols: Integers, states: Integers) -> Floats:
        """Do the same as `log_scores`, for symbols that are known to be in the table."""
        table = self._scores_by_symbol
        is_all = len(states) == self.state_count and (states[1:] > states[:-1]).all()
        return (table if is_all else table.take(states, axis=1)).take(symbols, axis=0)

    def accumulate(self, frames: Array, posteriors: Posteriors) -> Accumulator:
        """Count the symbols of each state."""
        at, states, weights = posteriors.flattened()
        used = np.bincount(states) > 0
        cells = (used.cumsum() - 1)[states] * self.symbol_count + self._symbols(frames)[at]
        counts = np.bincount(cells, weights, int(used.sum()) * self.symbol_count)
        return Accumulator(
            np.flatnonzero(used), counts.reshape(-1, self.symbol_count).astype(float)
        )

    def updated(self, statistics: Floats) -> Discrete:
        """Take the M-step: b_j(k) is the share of state j's frames that were k, with a floor."""
        old = self.probabilities
        new = estimate_distributions(statistics.ravel(), old.ravel(), self._offsets, self.floor)
        return Discrete(new.reshape(old.shape), self.floor)

    def sample(self, states: Integers, random: np.random.Generator) -> Integers:
        """Draw one symbol from each of the states."""
        symbols = np.empty(len(states), dtype=np.int64)
        for state in np.unique(states):
            row, here = self.probabilities[state].astype(float), states == state
            symbols[here] = random.choice(len(row), here.sum(), p=row / row.sum())
        return symbols

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Store the floor and the table."""
        return {"kind": self.kind, "floor": self.floor}, {"probabilities": self.probabilities}

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Discrete:
        """Read what `stored` gave."""
        return cls(arrays["probabilities"], settings["floor"])

    def occupancy(self, statistics: Floats) -> Floats:
        """Add up the counts of each state's symbols."""
        counts: Floats = statistics.sum(axis=1)
        return counts

    def _symbols(self, frames: Array) -> Integers:
        require(frames.size == len(frames), "each frame must be one symbol")
        given = frames.reshape(len(frames))
        symbols = given.clip(0, self.symbol_count - 1).astype(np.int64)
        require(
            np.array_equal(symbols, given),
            f"symbols must be whole numbers from 0 to {self.symbol_count - 1}",
        )
        return symbols
