"""Array types, and `Ragged`: many sequences in one array, so that a kernel takes them at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]


def offsets_of(sizes: ArrayLike) -> Integers:
    """Return where each of some consecutive runs starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


def positions(sizes: Integers) -> Integers:
    """Return `range(size)` for each size, end to end: [2, 3] gives [0, 1, 0, 1, 2]."""
    return ranges(np.zeros_like(sizes), sizes)


def ranges(starts: Integers, sizes: Integers) -> Integers:
    """Return `range(start, start + size)` for each pair, end to end."""
    offsets = offsets_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def members(offsets: Integers, chosen: Integers) -> tuple[Integers, Integers]:
    """List the members of the `chosen` runs, of which run i is `offsets[i]:offsets[i + 1]`.

    Returns two arrays with an entry for each member: its run's index in `chosen`, and its own index
    in the whole.
    """
    starts = offsets[chosen]
    sizes = offsets[chosen + 1] - starts
    return np.arange(len(chosen)).repeat(sizes), ranges(starts, sizes)


def unit_rows(frames: Floats) -> Floats:
    """Return the rows scaled to length 1. A row of zeros stays as it is."""
    scaled: Floats = frames / np.sqrt(np.vecdot(frames, frames) + 1e-12)[:, None]
    return scaled


def with_prefix(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    """Return the arrays whose names start with `prefix`, under the rest of their names."""
    return {
        name.removeprefix(prefix): own for name, own in arrays.items() if name.startswith(prefix)
    }


class RowGroups(NamedTuple):
    """The rows of a table, grouped so that equal rows share a group."""

    firsts: Integers
    """The first row of each group. The groups are in the sorted order of their rows."""
    groups: Integers
    """The group of each row."""


def distinct(*columns: Integers) -> RowGroups:
    """Group the equal rows of a table whose columns hold whole numbers from 0."""
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    keys = np.ravel_multi_index(columns, sizes)
    return RowGroups(*np.unique(keys, return_index=True, return_inverse=True)[1:])


def runs_within(sizes: Iterable[int], budget: int) -> Iterator[slice]:
    """Cut a list into consecutive runs, closing each once its sizes reach `budget`."""
    start = stop = total = 0
    for stop, size in enumerate(sizes, 1):
        total += size
        if total >= budget:
            yield slice(start, stop)
            start, total = stop, 0
    if start < stop:
        yield slice(start, stop)


@dataclass(frozen=True, eq=False)
class Ragged:
    """Sequences of any lengths in one array: the i-th is `values[offsets[i]:offsets[i + 1]]`."""

    values: Array
    offsets: Integers

    @classmethod
    def of(cls, sequences: Sequence[Array]) -> Self:
        """Join one or more arrays along their first axis. A single one is not copied."""
        values = np.concatenate(sequences) if len(sequences) > 1 else sequences[0]
        return cls(values, np.array([0, *accumulate(map(len, sequences))]))

    @classmethod
    def joined(cls, parts: Sequence[Ragged]) -> Self:
        """Return the sequences of all the parts, in order."""
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    @property
    def lengths(self) -> Integers:
        """The number of rows in each sequence."""
        return self.offsets[1:] - self.offsets[:-1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[Array]:
        return (self.values[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def picked(self, indices: Integers) -> Ragged:
        """Return a copy of the sequences at these indices, which may repeat."""
        values = self.values[members(self.offsets, indices)[1]]
        return Ragged(values, offsets_of(self.lengths[indices]))

    def with_values(self, values: Array) -> Ragged:
        """Return sequences of the same lengths that hold other values."""
        return Ragged(values, self.offsets)

    def stretched_to(self, least: int) -> Ragged:
        """Repeat rows evenly in each sequence that has fewer than `least`. None may be empty."""
        if self.lengths.min() >= least:
            return self
        lengths = np.maximum(self.lengths, least)
        old, new, starts = (
            np.repeat(a, lengths) for a in (self.lengths, lengths, self.offsets[:-1])
        )
        rows = starts + positions(lengths) * old // new
        return Ragged(self.values.take(rows, axis=0), offsets_of(lengths))

    def batches(self, budget: int) -> list[Ragged]:
        """Return views of consecutive sequences, each of which holds about `budget` rows."""
        return [
            self.part(run.start, run.stop) for run in runs_within(self.lengths.tolist(), budget)
        ]

    def part(self, start: int, stop: int) -> Ragged:
        """Return a view of the sequences from `start` up to `stop`."""
        cuts = self.offsets[start : stop + 1]
        return Ragged(self.values[cuts[0] : cuts[-1]], cuts - cuts[0])
