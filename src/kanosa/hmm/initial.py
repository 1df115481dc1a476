"""First guesses for EM to start from."""

from collections.abc import Sequence
from typing import Literal, TypeVar

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Discrete, Emissions, Gaussians
from kanosa.emissions.codebook import kmeans, nearest

Kind = TypeVar("Kind", bound=Emissions)
Covariance = Literal["diagonal", "full"]

_FLOOR_SHARE = 1e-6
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


def fitted_to(emissions: Kind, frames: Array, owners: Integers) -> Kind:
    """Update emissions as if each frame were known to come from the state in `owners`."""
    statistics = np.zeros(emissions.statistics_shape)
    order = np.argsort(owners, kind="stable")
    states, starts = np.unique(owners[order], return_index=True)
    for state, own in zip(states[:, None], np.split(order, starts[1:]), strict=True):
        sums = emissions.collect(frames[own], state, np.ones((len(own), 1), np.float32))
        statistics[sums.rows] = sums.values
    return emissions.updated(statistics)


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
    frames: Floats, owners: Integers, states: int, gaussians: int, covariance: Covariance
) -> Gaussians:
    emissions = fitted_to(flat_gaussians(frames, states, _FLOOR_SHARE, covariance), frames, owners)
    while emissions.sizes[0] < gaussians:
        emissions = emissions.split(np.full(states, gaussians))
        for _ in range(_ROUNDS_AFTER_A_SPLIT):
            emissions = fitted_to(emissions, frames, owners)
    return emissions


def initial_table(
    frames: Array, owners: Integers | None, states: int, symbols: int, random: np.random.Generator
) -> Discrete:
    """Half chance, half evidence: EM cannot part equal states, nor revive a probability of 0."""
    chance = Discrete(random.dirichlet(np.ones(symbols), states))
    if owners is None:
        return chance
    return Discrete((chance.probabilities + fitted_to(chance, frames, owners).probabilities) / 2)
