"""Beam and histogram pruning, and trying again with a wider beam."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats
from kanosa.errors import require
from kanosa.jit import inlined

_SAMPLE_SIZE, _BISECTIONS = 64, 10


class Pruning(NamedTuple):
    """Which paths are too unlikely to follow into the next frame."""

    beam: float = np.inf
    """Beam pruning drops the paths that are this far behind the best, in log units."""
    most_active: int = 2**40
    """Histogram pruning drops all but about this many of the best paths."""
    least_active: int = 0
    """About this many paths go on whatever the beam, so that a small graph is searched exactly."""

    def checked(self) -> Pruning:
        """Return the same settings, in the types that kernels are compiled for."""
        require(self.beam > 0 and self.most_active > 0, "the beam and the cap must be positive")
        least = min(self.least_active, self.most_active)
        return Pruning(float(self.beam), int(self.most_active), int(least))


EXACT = Pruning()


def with_retries[Outcome](
    beams: Sequence[Pruning],
    attempt: Callable[[Pruning], Outcome],
    has_succeeded: Callable[[Outcome], object],
) -> Outcome:
    """Try the beams in turn, and return the first outcome that has succeeded, or else the last.

    A narrow beam is fast, but now and then it prunes every path that could have reached the end.
    """
    for pruning in beams:
        if has_succeeded(outcome := attempt(pruning)):
            break
    return outcome


@inlined
def cutoff(scores: Floats, best: float, pruning: Pruning) -> float:
    """Return the score that a path must beat to go on. This is where every beam is applied.

    It is best - beam, unless that would leave over `most_active` paths or under `least_active`.
    """
    threshold = best - pruning.beam
    if len(scores) <= pruning.least_active:
        return -np.inf
    if pruning.least_active:
        threshold = min(threshold, _score_at_rank(scores, best, pruning.least_active))
    if len(scores) > pruning.most_active:
        threshold = max(threshold, _score_at_rank(scores, best, pruning.most_active))
    return threshold


@inlined
def _score_at_rank(scores: Floats, best: float, rank: int) -> float:
    """Estimate the score that `rank` of the scores exceed."""
    # Bisect on a sample. Its stride is odd, so as not to fall in step with the graph's layout.
    sample, low, high = scores[:: len(scores) // _SAMPLE_SIZE | 1], best, best
    for score in sample:
        low = min(low, score) if score > -np.inf else low
    for _ in range(_BISECTIONS):
        middle, above = (low + high) / 2, 0
        for score in sample:
            above += score > middle
        crowded = above * len(scores) > rank * len(sample)
        low, high = (middle, high) if crowded else (low, middle)
    return low - 1e-6
