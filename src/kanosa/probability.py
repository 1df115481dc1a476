"""Checking and estimating probability distributions that are stored end to end."""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.errors import require

STARVED = 1e-6
"""Below this many expected observations, a distribution keeps its old values."""


def log_of(probabilities: Floats) -> Floats:
    """Return the natural logarithm, with log 0 = -inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def require_distributions(
    values: Floats, offsets: Integers, name: str, slack: float = 1e-4
) -> None:
    """Refuse the values unless each run between `offsets` is a distribution, within `slack`."""
    require((values >= 0).all(), f"{name} must be probabilities: none negative or NaN")
    totals = np.add.reduceat(values, offsets[:-1], dtype=np.float64)
    worst = int(np.abs(totals - 1).argmax())
    require(
        abs(totals[worst] - 1) < slack,
        f"{name} must sum to 1, but row {worst} sums to {totals[worst]:.5g}",
    )


def estimate_distributions(counts: Floats, old: Floats, offsets: Integers, floor: float) -> Floats:
    """Return the likeliest distributions for `counts` in which nothing falls below `floor`.

    Each run between `offsets` is one distribution, with p_i = max(floor_i, c * count_i), where c
    makes it sum to 1.

    What was impossible stays so, and what lay below the floor need not rise. So the old values are
    among the candidates, and an EM pass cannot lower the likelihood.
    """
    sizes = np.diff(offsets)

    def totals(values: Floats) -> Floats:
        return np.repeat(np.add.reduceat(values, offsets[:-1], dtype=np.float64), sizes)

    floors = np.minimum(old, floor)
    counts = np.where(totals(counts) < STARVED, old, counts)
    floored = np.zeros(len(counts), dtype=bool)
    while True:
        free_counts = np.where(floored, 0, counts)
        scale = (1 - totals(floors * floored)) / np.maximum(totals(free_counts), 1e-300)
        estimate = np.where(floored, floors, free_counts * scale)
        if not (too_low := estimate < floors).any():
            return estimate.astype(old.dtype)
        floored |= too_low
