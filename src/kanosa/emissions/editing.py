"""Cutting, joining and summarising the emissions of whole-word models, without their recordings."""

from functools import partial

import numpy as np

from kanosa.arrays import Floats, Integers, ranges
from kanosa.emissions.codebook import Codebook, nearest
from kanosa.emissions.directions import Directions
from kanosa.emissions.discrete import Discrete
from kanosa.emissions.gaussians import Gaussians

Editable = Gaussians | Directions | Codebook

_MERGING_ROUNDS = 5


def rows_of(emissions: Editable, states: Integers) -> Integers:
    """Those that the states have in a table of statistics."""
    if isinstance(emissions, Codebook):
        return states
    return ranges(emissions.offsets[states], emissions.sizes[states])


def gathered(*parts: tuple[Editable, Integers]) -> Editable:
    """Some states of each, in that order. All are of one kind, and the first's settings hold."""

    def field(name: str, by_state: bool = False) -> Floats:
        return np.concatenate(
            [
                getattr(getattr(own, "table", own), name)[
                    states if by_state else rows_of(own, states)
                ]
                for own, states in parts
            ]
        )

    first, sizes = parts[0][0], partial(field, "sizes", by_state=True)
    if isinstance(first, Codebook):
        return Codebook(first.codewords, Discrete(field("probabilities"), first.table.floor))
    if isinstance(first, Directions):
        return Directions(field("means"), sizes().astype(int), first.concentration)
    return Gaussians(field("means"), field("covariances"), field("weights"), sizes(), first.floor)


def restored(emissions: Editable, occupancy: Floats) -> Floats:
    """The statistics from which an update would make these emissions again."""
    if isinstance(emissions, Gaussians):
        return emissions.expected_terms() * occupancy[:, None]
    if isinstance(emissions, Codebook):
        return np.asarray(emissions.table.probabilities * occupancy[:, None], float)
    return np.column_stack((occupancy, emissions.means * occupancy[:, None].astype(float)))


def blended(emissions: Gaussians | Codebook, occupancy: Floats, size: int) -> Editable:
    """One state that emits what all of them do, with at most `size` Gaussians."""
    weights = (occupancy + 1e-3).astype(float) / (occupancy + 1e-3).astype(float).sum()
    if isinstance(emissions, Codebook):
        row = (weights @ emissions.table.probabilities).astype(np.float32)
        return Codebook(emissions.codewords, Discrete(row[None], emissions.table.floor))

    means, variances = emissions.means.astype(float), emissions.covariances
    points = means / np.sqrt(weights @ variances)
    centres = points[np.linspace(0, len(points) - 1, min(size, len(points))).astype(int)]
    for _ in range(_MERGING_ROUNDS):
        groups = nearest(points, centres)
        shares = (np.unique(groups)[:, None] == groups) * weights
        totals = shares.sum(axis=1)
        shares /= totals[:, None]
        centres = shares @ points
    merged = shares @ means
    spreads = shares @ (variances + means**2) - merged**2
    return Gaussians(merged.astype(np.float32), spreads, totals, len(totals), emissions.floor)
