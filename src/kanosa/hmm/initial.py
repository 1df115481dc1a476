"""First guesses for EM to start from."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Discrete, Emissions, Gaussians, Posteriors, Sums
from kanosa.emissions.codebook import kmeans, nearest
from kanosa.workers import Workers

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


class Assigned(NamedTuple):
    frames: Array
    owners: Integers
    """The state that each frame is taken to come from."""


def statistics_of(emissions: Emissions, pieces: Sequence[Assigned], workers: Workers) -> Floats:
    """As if the state behind each frame were known."""

    def collect(piece: Assigned) -> Sums:
        return emissions.collect(piece.frames, Posteriors.certain(piece.owners))

    statistics = np.zeros(emissions.statistics_shape)
    for sums in workers.map(collect, pieces):
        sums.add_to(statistics)
    return statistics


def fitted_to(emissions: Kind, pieces: Sequence[Assigned], workers: Workers) -> Kind:
    return emissions.updated(statistics_of(emissions, pieces, workers))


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
    workers = Workers(1)
    emissions = fitted_to(flat, [data], workers)
    while emissions.sizes[0] < gaussians:
        emissions = emissions.split(np.full(states, gaussians))
        for _ in range(_ROUNDS_AFTER_A_SPLIT):
            emissions = fitted_to(emissions, [data], workers)
    return emissions


def initial_table(
    frames: Array, owners: Integers | None, states: int, symbols: int, random: np.random.Generator
) -> Discrete:
    """Half chance, half evidence: EM cannot part equal states, nor revive a probability of 0."""
    chance = Discrete(random.dirichlet(np.ones(symbols), states))
    if owners is None:
        return chance
    evidence = fitted_to(chance, [Assigned(frames, owners)], Workers(1))
    return Discrete((chance.probabilities + evidence.probabilities) / 2)
