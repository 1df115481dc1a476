"""First guesses for EM to start from."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.blas import single_threaded_blas
from kanosa.emissions import Accumulator, Discrete, Emissions, Gaussians, Posteriors
from kanosa.emissions.clustering import kmeans, nearest

Kind = TypeVar("Kind", bound=Emissions)
Covariance = Literal["diagonal", "full"]

# As low as rounding allows, which is less far where a matrix must be inverted.
_FLOOR_SHARES = {"diagonal": 1e-9, "full": 1e-6}
_ROUNDS_AFTER_A_SPLIT = 4


def flat_gaussians(
    frames: Floats, states: int, floor_share: float, covariance: Covariance = "diagonal"
) -> Gaussians:
    """Every state has the frames' mean and variance, and a floor at a share of that variance."""
    mean, variance = frames.mean(axis=0, dtype=float), frames.var(axis=0, dtype=float)
    # A constant feature has no scale of its own, and says nothing: any fixed variance will do.
    variance = np.where(frames.max(axis=0) > frames.min(axis=0), variance, 1.0)
    spread = np.diag(variance) if covariance == "full" else variance
    means = np.tile(mean, (states, 1)).astype(frames.dtype)
    return Gaussians(means, np.stack([spread] * states), floor=floor_share * variance)


def moments_of(frames: Floats) -> Floats:
    """For each value: the count, the sum, and the sum of squares. Those of parts add up."""
    wide = frames.astype(float)
    return np.stack([np.full(wide.shape[1], len(wide)), wide.sum(axis=0), (wide**2).sum(axis=0)])


def mean_and_spread(moments: Floats) -> tuple[Floats, Floats]:
    mean, square = moments[1:] / moments[0]
    return mean, np.sqrt(np.maximum(square - mean**2, 0))


def flat_from(moments: Floats, states: int, floor_share: float) -> Gaussians:
    mean, spread = mean_and_spread(moments)
    return flat_gaussians(np.array([mean - spread, mean + spread], np.float32), states, floor_share)


class Assigned(NamedTuple):
    frames: Array
    owners: Integers
    """The state that each frame is taken to come from."""

    def sums(self, emissions: Emissions) -> Accumulator:
        return emissions.accumulate(self.frames, Posteriors.from_alignment(self.owners))


def statistics_of(emissions: Emissions, pieces: Iterable[Assigned]) -> Floats:
    return Accumulator.total(
        (piece.sums(emissions) for piece in pieces), emissions.statistics_shape
    ).sums


def fitted_to(emissions: Kind, data: Assigned) -> Kind:
    with single_threaded_blas:
        return emissions.updated(statistics_of(emissions, [data]))


def spread_evenly(route: Sequence[int], frames: int) -> Integers:
    """Give each state on the route an equal run of frames."""
    return np.asarray(route)[np.arange(frames) * len(route) // frames]


def owners_along(routes: Sequence[Sequence[int]], sequences: Ragged) -> Integers:
    """Sequences take the routes in turn."""
    lengths = enumerate(sequences.lengths.tolist())
    return np.concatenate([spread_evenly(routes[i % len(routes)], n) for i, n in lengths])


def owners_by_clustering(frames: Floats, states: int, random: np.random.Generator) -> Integers:
    return nearest(frames, kmeans(frames, states, random))


def initial_gaussians(
    data: Assigned, states: int, gaussians: int, covariance: Covariance
) -> Gaussians:
    flat = flat_gaussians(data.frames, states, _FLOOR_SHARES[covariance], covariance)
    emissions = fitted_to(flat, data)
    while emissions.sizes[0] < gaussians:
        emissions = emissions.split(np.full(states, gaussians))
        for _ in range(_ROUNDS_AFTER_A_SPLIT):
            emissions = fitted_to(emissions, data)
    return emissions


def initial_table(
    frames: Array, owners: Integers | None, states: int, symbols: int, random: np.random.Generator
) -> Discrete:
    """Half chance, half evidence: EM cannot part equal states, nor revive a probability of 0."""
    chance = Discrete(random.dirichlet(np.ones(symbols), states))
    if owners is None:
        return chance
    evidence = fitted_to(chance, Assigned(frames, owners))
    return Discrete((chance.probabilities + evidence.probabilities) / 2)
