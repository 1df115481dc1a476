"""All that graph algorithms know of how a state emits."""

from typing import NamedTuple, Protocol, Self

from kanosa.arrays import Array, Floats, Integers


class Sums(NamedTuple):
    """What some frames add to a table of statistics: `table[rows] += values`."""

    rows: Integers
    values: Floats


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
