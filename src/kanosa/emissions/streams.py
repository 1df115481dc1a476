"""Frames cut into independent parts, each with emissions and a weight of its own."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from kanosa.arrays import Array, Floats, Integers, offsets_of, with_prefix
from kanosa.emissions.accumulator import Accumulator, Posteriors
from kanosa.emissions.interface import Emissions, TypicalFrames
from kanosa.errors import require


class Streams(Emissions):
    """HTK's streams: log b_j(x) is the weighted sum of the log scores of the parts.

    Each part reads the next `part.dimension` values of a frame.
    """

    kind = "streams"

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
        """Add up the parts' weighted log scores."""
        pieces = zip(self.parts, self.weights, self._split(frames), strict=True)
        scores: Floats = np.sum(
            [weight * part.log_scores(piece, states) for part, weight, piece in pieces], axis=0
        )
        return scores

    def accumulate(self, frames: Array, posteriors: Posteriors) -> Accumulator:
        """Stack the parts' statistics."""
        rows, values = [], []
        for part, first_row, piece in zip(
            self.parts, self._rows, self._split(frames), strict=False
        ):
            own = part.accumulate(piece, posteriors)
            padding = self.statistics_shape[1] - part.statistics_shape[1]
            rows.append(own.rows + first_row)
            values.append(np.pad(own.sums, ((0, 0), (0, padding))))
        return Accumulator(np.concatenate(rows), np.concatenate(values))

    def updated(self, statistics: Floats) -> Streams:
        """Update each part on its own."""
        tables = zip(self.parts, self.split_by_stream(statistics), strict=True)
        return Streams([part.updated(table) for part, table in tables], self.weights)

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Store each part, with its number before the names of its arrays."""
        parts, arrays = zip(*(part.stored() for part in self.parts), strict=True)
        named = {
            f"{i}.{name}": array for i, own in enumerate(arrays) for name, array in own.items()
        }
        return {"kind": self.kind, "weights": self.weights, "parts": parts}, named

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Streams:
        """Read what `stored` gave."""
        parts = [
            Emissions.from_stored(part, with_prefix(arrays, f"{number}."))
            for number, part in enumerate(settings["parts"])
        ]
        return cls(parts, settings["weights"])

    def garbage_model(
        self, occupancy: Floats, pause_states: Integers, typical: TypicalFrames
    ) -> Streams:
        """Combine the parts' garbage models as the parts are combined."""
        counts = np.split(occupancy, self._rows[1:-1])
        centres = map(TypicalFrames, *map(self._split, typical), strict=True)
        parts = [
            cast(Emissions, part.garbage_model(own, pause_states, frames))
            for part, own, frames in zip(self.parts, counts, centres, strict=True)
        ]
        return Streams(parts, self.weights)

    @property
    def streams(self) -> Sequence[Emissions]:
        """The parts."""
        return self.parts

    def split_by_stream(self, statistics: Floats) -> list[Floats]:
        """Cut the stacked statistics into each part's table."""
        tables = zip(self.parts, np.split(statistics, self._rows[1:-1]), strict=True)
        return [table[:, : part.statistics_shape[1]] for part, table in tables]

    def _split(self, frames: Array) -> list[Array]:
        return np.split(frames, self._columns[1:-1], axis=1)
