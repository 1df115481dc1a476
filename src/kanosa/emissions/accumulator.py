"""Sufficient statistics, and the state posteriors that they are accumulated from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.jit import kernel


class Posteriors(NamedTuple):
    """The weight gamma_t(j) with which frame t belongs to state j, where it is not negligible.

    The three arrays broadcast together, so they can be a sparse list or a full matrix.
    """

    frames: Integers
    states: Integers
    weights: Floats

    @classmethod
    def from_alignment(cls, alignment: Integers) -> Self:
        """Give each frame wholly to the state that the (frames,) alignment names."""
        return cls(np.arange(len(alignment)), alignment, np.ones(len(alignment)))

    @classmethod
    def from_matrix(cls, states: Integers, weights: Floats) -> Self:
        """Wrap a full (frames, len(states)) matrix."""
        return cls(np.arange(len(weights))[:, None], states, weights)

    def flattened(self) -> Posteriors:
        """Return three flat arrays, of the types that kernels are compiled for."""
        frames, states, weights = np.broadcast_arrays(*self)
        return Posteriors(
            frames.astype(np.int64).ravel(),
            states.astype(np.int64).ravel(),
            weights.astype(float).ravel(),
        )


@dataclass(frozen=True, eq=False)
class Accumulator:
    """What some frames contribute to an update. Accumulators for the same parameters add up.

    Threads, a cluster's workers, HTK's accumulator files, MAP and MLLR all use this one type. It
    holds only the rows of the table of statistics that the frames touched, since a few minutes of
    speech touch few of a large model's Gaussians, and accumulators are sent over networks.
    """

    rows: Integers
    """The rows of the emissions' table of statistics that `sums` belong to. They may repeat."""
    sums: Floats
    """A (len(rows), columns) array. Each kind of emission gives the columns their meaning."""
    transitions: Floats = field(default_factory=lambda: np.zeros(1))
    """The expected count of each transition id, or a single 0 if no graph was involved."""
    log_likelihoods: Floats = field(default_factory=lambda: np.empty(0))
    """One for each sequence. It is -inf if no path fits the sequence, which then adds nothing."""
    lengths: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """The number of frames in each sequence."""

    @classmethod
    def total(cls, parts: Iterable[Accumulator], shape: tuple[int, int]) -> Accumulator:
        """Add up the parts in order. The result has every row, so its `sums` are the table."""
        table, transitions = np.zeros(shape), np.zeros(1)
        log_likelihoods: list[Floats] = [np.empty(0)]
        lengths: list[Integers] = [np.empty(0, np.int64)]
        for part in parts:
            _add_rows(table, part.rows, np.ascontiguousarray(part.sums))
            transitions = transitions + part.transitions
            log_likelihoods.append(part.log_likelihoods)
            lengths.append(part.lengths)
        rows = np.arange(len(table))
        return cls(
            rows, table, transitions, np.concatenate(log_likelihoods), np.concatenate(lengths)
        )

    def __add__(self, other: Accumulator) -> Accumulator:
        rows = np.union1d(self.rows, other.rows)
        packed = (part.with_rows(rows.searchsorted(part.rows)) for part in (self, other))
        return Accumulator.total(packed, (len(rows), self.sums.shape[1])).with_rows(rows)

    def with_rows(self, rows: Integers) -> Accumulator:
        """Return the same sums, for other rows."""
        return Accumulator(rows, self.sums, self.transitions, self.log_likelihoods, self.lengths)

    @property
    def log_likelihood(self) -> float:
        """The total log likelihood of the sequences that some path fits."""
        return float(self.log_likelihoods[self.log_likelihoods > -np.inf].sum())

    @property
    def frames(self) -> int:
        """The number of frames in the sequences that some path fits."""
        return int(self.lengths[self.log_likelihoods > -np.inf].sum())

    @property
    def unfit(self) -> int:
        """The number of sequences that no path fits."""
        return int(np.count_nonzero(self.log_likelihoods == -np.inf))


@kernel
def _add_rows(table: Floats, rows: Integers, values: Floats) -> None:
    for index, row in enumerate(rows):
        for column in range(table.shape[1]):
            table[row, column] += values[index, column]
