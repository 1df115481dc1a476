"""All that graph algorithms know of how a state emits."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol, Self

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.jit import kernel

ONLY_STATE = np.zeros(1, np.int64)
"""The states to ask of emissions that have just one, such as a background."""


class Posteriors(NamedTuple):
    """With what weight frames belong to states. The three arrays broadcast together."""

    frames: Integers
    states: Integers
    weights: Floats

    @classmethod
    def certain(cls, owners: Integers) -> Self:
        return cls(np.arange(len(owners)), owners, np.ones(len(owners)))

    @classmethod
    def of_all(cls, states: Integers, weights: Floats) -> Self:
        """From a full (frames, states) matrix."""
        return cls(np.arange(len(weights))[:, None], states, weights)

    def listed(self) -> "Posteriors":
        """As flat arrays, of the types that kernels are compiled for."""
        frames, states, weights = np.broadcast_arrays(*self)
        return Posteriors(
            frames.astype(np.int64).ravel(),
            states.astype(np.int64).ravel(),
            weights.astype(float).ravel(),
        )


class Sums(NamedTuple):
    """What some frames add to some rows of a table of statistics."""

    rows: Integers
    values: Floats

    def add_to(self, table: Floats) -> None:
        """A row may be named more than once."""
        _add_rows(table, self.rows, np.ascontiguousarray(self.values))

    def plus(self, other: "Sums") -> "Sums":
        """Each row is named once."""
        rows = np.union1d(self.rows, other.rows)
        parts = (Sums(rows.searchsorted(own.rows), own.values) for own in (self, other))
        return Sums(rows, table_of(parts, (len(rows), self.values.shape[1])))


def table_of(parts: Iterable[Sums], shape: tuple[int, int]) -> Floats:
    table = np.zeros(shape)
    for sums in parts:
        sums.add_to(table)
    return table


@kernel
def _add_rows(table: Floats, rows: Integers, values: Floats) -> None:
    for index, row in enumerate(rows):
        for column in range(table.shape[1]):
            table[row, column] += values[index, column]


class Scorer(Protocol):
    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """(frames, dimension) in, (frames, len(states)) out."""


class Emissions(Scorer, Protocol):
    """Immutable: an update returns new emissions, so threads can share the old."""

    @property
    def state_count(self) -> int: ...

    @property
    def dimension(self) -> int:
        """How many values a frame holds."""

    @property
    def statistics_shape(self) -> tuple[int, int]: ...

    def collect(self, frames: Array, posteriors: Posteriors) -> Sums: ...

    def updated(self, statistics: Floats) -> Self:
        """The likeliest emissions for the summed statistics; starved states stay as they are."""
