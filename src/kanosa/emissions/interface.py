"""All that graph algorithms know of how a state emits."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.jit import kernel


class Sums(NamedTuple):
    """What some frames add to some rows of a table of statistics."""

    rows: Integers
    values: Floats

    def add_to(self, table: Floats) -> None:
        """A row may be named more than once."""
        _add_rows(table, self.rows, np.ascontiguousarray(self.values))


@kernel
def _add_rows(table: Floats, rows: Integers, values: Floats) -> None:
    for index, row in enumerate(rows):
        for column in range(table.shape[1]):
            table[row, column] += values[index, column]


class Emissions(Protocol):
    """Immutable: an update returns new emissions, so threads can share the old."""

    @property
    def state_count(self) -> int: ...

    @property
    def dimension(self) -> int:
        """How many values a frame holds."""

    @property
    def statistics_shape(self) -> tuple[int, int]: ...

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """(frames, dimension) in, (frames, len(states)) out."""

    def collect(self, frames: Array, states: Integers, posteriors: Floats) -> Sums:
        """Statistics of frames that belong to distinct `states` with these posteriors."""

    def updated(self, statistics: Floats) -> Self:
        """The likeliest emissions for the summed statistics; starved states stay as they are."""
