"""Frames cut into independent parts, each with emissions and a weight of its own."""

from collections.abc import Sequence

import numpy as np

from kanosa.arrays import Array, Floats, Integers, offsets_of
from kanosa.emissions.interface import Emissions, Posteriors, Sums
from kanosa.errors import require


class Streams:
    """Each part reads the next `part.dimension` values of a frame; weighted log scores add up."""

    def __init__(self, parts: Sequence[Emissions], weights: Sequence[float]) -> None:
        require(len(parts) == len(weights) > 0, "each stream needs one weight")
        require(all(0 < weight < np.inf for weight in weights), "stream weights must be positive")
        require(len({part.state_count for part in parts}) == 1, "streams must share their states")
        self.parts = tuple(parts)
        self.weights = tuple(float(weight) for weight in weights)
        self._columns = offsets_of([part.dimension for part in parts])
        # The parts' tables of statistics are stacked, and padded to the widest.
        heights, widths = zip(*(part.statistics_shape for part in parts), strict=True)
        self._rows = offsets_of(heights)
        self.statistics_shape = (int(self._rows[-1]), int(max(widths)))
        self.state_count = parts[0].state_count
        self.dimension = int(self._columns[-1])

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        pieces = zip(self.parts, self.weights, self._split(frames), strict=True)
        scores: Floats = np.sum(
            [weight * part.log_scores(piece, states) for part, weight, piece in pieces], axis=0
        )
        return scores

    def collect(self, frames: Array, posteriors: Posteriors) -> Sums:
        rows, values = [], []
        for part, first_row, piece in zip(
            self.parts, self._rows, self._split(frames), strict=False
        ):
            sums = part.collect(piece, posteriors)
            padding = self.statistics_shape[1] - part.statistics_shape[1]
            rows.append(sums.rows + first_row)
            values.append(np.pad(sums.values, ((0, 0), (0, padding))))
        return Sums(np.concatenate(rows), np.concatenate(values))

    def updated(self, statistics: Floats) -> "Streams":
        tables = zip(self.parts, self.tables(statistics), strict=True)
        return Streams([part.updated(table) for part, table in tables], self.weights)

    def tables(self, statistics: Floats) -> list[Floats]:
        """Each part's statistics."""
        tables = zip(self.parts, np.split(statistics, self._rows[1:-1]), strict=True)
        return [table[:, : part.statistics_shape[1]] for part, table in tables]

    def _split(self, frames: Array) -> list[Array]:
        return np.split(frames, self._columns[1:-1], axis=1)
