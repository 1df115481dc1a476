"""States that emit frames of length 1, the likelier the smaller their angle to a mean."""

import numpy as np

from kanosa.arrays import Array, Floats, Integers, offsets_of, ranges, unit_rows
from kanosa.emissions.interface import Posteriors, Sums, table_of
from kanosa.errors import require
from kanosa.probability import STARVED


class Directions:
    """Von Mises-Fisher densities of one concentration, so that a single take can train a state.

    means: (directions, dimension) of length 1, state after state.
    sizes: how many each state has. A frame is scored by the nearest of them.
    """

    def __init__(self, means: Floats, sizes: Integers, concentration: float) -> None:
        self.means: Floats = np.ascontiguousarray(means, np.float32)
        self.sizes, self.concentration = np.array(sizes, np.int64), float(concentration)
        require(
            means.ndim == 2 and self.sizes.ndim == 1 and self.sizes.min() >= 1,
            "each state needs at least one direction",
        )
        require(sum(self.sizes.tolist()) == len(means), "sizes must add up to the directions")
        require(np.abs(means).max() < 1.01 and 0 < concentration < 1e4, "a direction is wrong")
        self.offsets = offsets_of(self.sizes)
        self.state_count, self.dimension = len(self.sizes), int(means.shape[1])
        self.statistics_shape = (len(means), 1 + self.dimension)

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        sizes = self.sizes[states]
        cosines = frames @ self.means[ranges(self.offsets[states], sizes)].T
        nearest = np.maximum.reduceat(cosines, offsets_of(sizes)[:-1], axis=1)
        return np.ascontiguousarray(self.concentration * nearest, np.float32)

    def collect(self, frames: Array, posteriors: Posteriors) -> Sums:
        at, states, weights = posteriors.listed()
        rows = self.offsets[states]
        for state in np.unique(states[self.sizes[states] > 1]):
            own, means = states == state, self.means[self.offsets[state] : self.offsets[state + 1]]
            rows[own] += (frames[at[own]] @ means.T).argmax(axis=1)
        used, row = np.unique(rows, return_inverse=True)
        terms = Sums(row, np.column_stack((weights, weights[:, None] * frames[at])))
        return Sums(used, table_of([terms], (len(used), 1 + self.dimension)))

    def updated(self, statistics: Floats) -> "Directions":
        means = np.where(statistics[:, :1] < STARVED, self.means, unit_rows(statistics[:, 1:]))
        return Directions(means, self.sizes, self.concentration)
