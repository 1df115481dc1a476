"""First estimates for EM to start from: flat starts, first alignments and mixture splitting."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.blas import single_threaded_blas
from kanosa.emissions import Accumulator, Discrete, Emissions, Gaussians, Posteriors
from kanosa.emissions.clustering import kmeans, nearest

Covariance = Literal["diagonal", "full"]

# As low as rounding allows, which is less far where a matrix must be inverted.
_FLOOR_SHARES = {"diagonal": 1e-9, "full": 1e-6}
_PASSES_AFTER_A_SPLIT = 4  # The halves of a Gaussian start close together, and part slowly.


class AlignedFrames(NamedTuple):
    """Some frames, each with the state that it is taken to come from."""

    frames: Array
    alignment: Integers

    @classmethod
    def joined(cls, parts: Sequence[AlignedFrames]) -> AlignedFrames:
        """Put the parts end to end."""
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def statistics(self, emissions: Emissions) -> Accumulator:
        """Return the sufficient statistics of the frames, for these emissions."""
        return emissions.accumulate(self.frames, Posteriors.from_alignment(self.alignment))


def flat_gaussians(
    frames: Floats, states: int, floor_share: float, covariance: Covariance = "diagonal"
) -> Gaussians:
    """Give every state the frames' mean and variance, and a floor at a share of that variance."""
    mean, variance = frames.mean(axis=0, dtype=float), frames.var(axis=0, dtype=float)
    # A constant feature has no scale of its own, and says nothing: any fixed variance will do.
    variance = np.where(frames.max(axis=0) > frames.min(axis=0), variance, 1.0)
    spread = np.diag(variance) if covariance == "full" else variance
    means = np.tile(mean, (states, 1)).astype(frames.dtype)
    return Gaussians(means, np.stack([spread] * states), floor=floor_share * variance)


def moments_of(frames: Floats) -> Floats:
    """Return the (3, dimension) counts, sums and sums of squares. Those of parts add up."""
    wide = frames.astype(float)
    return np.stack([np.full(wide.shape[1], len(wide)), wide.sum(axis=0), (wide**2).sum(axis=0)])


def mean_and_spread(moments: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the standard deviation of the frames that have these moments."""
    mean, square = moments[1:] / moments[0]
    return mean, np.sqrt(np.maximum(square - mean**2, 0))


def flat_from(moments: Floats, states: int, floor_share: float) -> Gaussians:
    """Return the `flat_gaussians`, in float32, of the frames that have these moments."""
    mean, spread = mean_and_spread(moments)
    return flat_gaussians(np.array([mean - spread, mean + spread], np.float32), states, floor_share)


def fitted_to[Kind: Emissions](emissions: Kind, data: AlignedFrames) -> Kind:
    """Re-estimate the emissions once, on frames that are in memory."""
    with single_threaded_blas:
        total = Accumulator.total([data.statistics(emissions)], emissions.statistics_shape)
        return emissions.updated(total.sums)


def spread_evenly(route: Sequence[int], frames: int) -> Integers:
    """Give each state on the route an equal run of frames."""
    return np.asarray(route)[np.arange(frames) * len(route) // frames]


def equal_alignment(routes: Sequence[Sequence[int]], sequences: Ragged) -> Integers:
    """Spread each sequence evenly over a route of states. The sequences take the routes in turn."""
    lengths = enumerate(sequences.lengths.tolist())
    return np.concatenate([spread_evenly(routes[i % len(routes)], n) for i, n in lengths])


def kmeans_alignment(frames: Floats, states: int, random: np.random.Generator) -> Integers:
    """Cluster the frames by k-means, and give each cluster to a state."""
    return nearest(frames, kmeans(frames, states, random))


def grow_mixtures(
    gaussians: Gaussians, sizes: Integers, reestimate: Callable[[Gaussians], Gaussians]
) -> Gaussians:
    """Grow each state's mixture to its size by splitting, which HTK calls mixing up.

    Each round at most doubles a mixture, and `reestimate` then lets the new halves move apart.
    """
    while (gaussians.sizes < sizes).any():
        gaussians = reestimate(gaussians.split(sizes))
    return gaussians


def initial_gaussians(
    data: AlignedFrames, states: int, gaussians: int, covariance: Covariance
) -> Gaussians:
    """Fit a mixture of so many Gaussians to the frames of each state."""

    def reestimate(emissions: Gaussians) -> Gaussians:
        for _ in range(_PASSES_AFTER_A_SPLIT):
            emissions = fitted_to(emissions, data)
        return emissions

    flat = flat_gaussians(data.frames, states, _FLOOR_SHARES[covariance], covariance)
    return grow_mixtures(fitted_to(flat, data), np.full(states, gaussians), reestimate)


def initial_table(
    frames: Array,
    alignment: Integers | None,
    states: int,
    symbols: int,
    random: np.random.Generator,
) -> Discrete:
    """Return a random table, averaged with the symbols' frequencies if there is an alignment.

    The random half is there since EM cannot part equal states, nor revive a probability of 0.
    """
    chance = Discrete(random.dirichlet(np.ones(symbols), states))
    if alignment is None:
        return chance
    counted = fitted_to(chance, AlignedFrames(frames, alignment))
    return Discrete((chance.probabilities + counted.probabilities) / 2)
