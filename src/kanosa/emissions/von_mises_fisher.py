"""States that emit frames of length 1, the likelier the smaller their angle to a mean direction."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kanosa.arrays import Array, Floats, Integers, offsets_of, ranges, unit_rows
from kanosa.emissions.accumulator import Accumulator, Posteriors
from kanosa.emissions.gaussians import Gaussians
from kanosa.emissions.interface import Emissions, TypicalFrames
from kanosa.errors import require
from kanosa.probability import STARVED


class VonMisesFisher(Emissions):
    """Von Mises-Fisher densities: log b(x) = concentration * (mean . x), less a constant.

    All share one fixed concentration, so that a single take can train a state. A state may have
    several mean directions, and a frame is then scored by the nearest.

    means: (directions, dimension) of length 1, state after state.
    sizes: (states,), how many directions each state has.
    """

    kind = "directions"
    map_prior = 5.0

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
        """Return the concentration times each frame's cosine to each state's nearest mean."""
        if 2 * len(states) > self.state_count:  # To pick out most of the means would cost more.
            nearest = np.maximum.reduceat(frames @ self.means.T, self.offsets[:-1], 1)[:, states]
        else:
            cosines = frames @ self.means[self.rows_of(states)].T
            nearest = np.maximum.reduceat(cosines, offsets_of(self.sizes[states])[:-1], axis=1)
        return np.ascontiguousarray(self.concentration * nearest, np.float32)

    def accumulate(self, frames: Array, posteriors: Posteriors) -> Accumulator:
        """Count and sum the frames of each direction. A frame goes to its state's nearest."""
        at, states, weights = posteriors.flattened()
        rows = self.offsets[states]
        for state in np.unique(states[self.sizes[states] > 1]):
            own, means = states == state, self.means[self.offsets[state] : self.offsets[state + 1]]
            rows[own] += (frames[at[own]] @ means.T).argmax(axis=1)
        used, row = np.unique(rows, return_inverse=True)
        terms = Accumulator(row, np.column_stack((weights, weights[:, None] * frames[at])))
        return Accumulator.total([terms], (len(used), 1 + self.dimension)).with_rows(used)

    def updated(self, statistics: Floats) -> VonMisesFisher:
        """Point each direction along the sum of its frames."""
        means = np.where(statistics[:, :1] < STARVED, self.means, unit_rows(statistics[:, 1:]))
        return VonMisesFisher(means, self.sizes, self.concentration)

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Store the concentration, the directions and the sizes."""
        settings = {"kind": self.kind, "concentration": self.concentration}
        return settings, {"directions": self.means, "sizes": self.sizes}

    @classmethod
    def from_stored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]
    ) -> VonMisesFisher:
        """Read what `stored` gave."""
        return cls(arrays["directions"], arrays["sizes"], settings["concentration"])

    def garbage_model(
        self, occupancy: Floats, pause_states: Integers, typical: TypicalFrames
    ) -> VonMisesFisher:
        """Score by the nearest typical frame. The model's own pauses count as noise too."""
        noise = np.concatenate((self.means[self.rows_of(pause_states)], typical.noise))
        sizes = np.array([len(typical.speech), len(noise)])
        return VonMisesFisher(np.concatenate((typical.speech, noise)), sizes, self.concentration)

    def rows_of(self, states: Integers) -> Integers:
        """Return the numbers of the states' directions."""
        return ranges(self.offsets[states], self.sizes[states])

    def selected(self, states: Integers) -> VonMisesFisher:
        """Keep the directions of these states."""
        means = self.means[self.rows_of(states)]
        return VonMisesFisher(means, self.sizes[states], self.concentration)

    def joined(self, other: VonMisesFisher) -> VonMisesFisher:
        """Append the other's directions."""
        means, sizes = np.vstack((self.means, other.means)), np.append(self.sizes, other.sizes)
        return VonMisesFisher(means, sizes, self.concentration)

    @property
    def adaptation_methods(self) -> tuple[str, ...]:
        """A linear transform would take the means off the sphere."""
        return ("shift", "map")

    def expected_statistics(self, occupancy: Floats) -> Floats:
        """Take every frame to lie on its mean."""
        return np.column_stack((occupancy, self.means * occupancy[:, None].astype(float)))

    def shifted(
        self, frames: Floats, alignment: Integers, prior_count: float, pause_states: Integers
    ) -> VonMisesFisher:
        """Add the mean part of the frames that is at right angles to their states' means."""
        aligned = self.means[self.offsets[alignment]]
        cosines = np.vecdot(frames, aligned)
        offset = (frames - cosines[:, None] * aligned).sum(axis=0) / (cosines.sum() + prior_count)
        means, pauses = unit_rows(self.means + offset), self.rows_of(pause_states)
        means[pauses] = self.means[pauses]
        return VonMisesFisher(means, self.sizes, self.concentration)

    def as_gaussians(self) -> Gaussians:
        """On frames of length 1, a round Gaussian of variance 1 / concentration scores alike."""
        variances = np.full_like(self.means, 1 / self.concentration)
        return Gaussians(self.means, variances, sizes=self.sizes)
