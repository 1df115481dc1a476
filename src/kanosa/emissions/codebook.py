"""Vector quantisation (VQ): a frame stands for its nearest codeword, which is a symbol."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.emissions.accumulator import Accumulator, Posteriors
from kanosa.emissions.clustering import nearest
from kanosa.emissions.discrete import Discrete
from kanosa.emissions.gaussians import Gaussians
from kanosa.emissions.interface import Emissions, TypicalFrames
from kanosa.errors import require


class Codebook(Emissions):
    """A discrete HMM's table behind a vector quantiser: b_j(x) = table_j(nearest codeword to x).

    `codewords` is (symbols, dimension). Training changes the table and keeps the codewords.
    """

    kind = "codebook"
    map_prior = 15.0

    def __init__(self, codewords: Floats, table: Discrete) -> None:
        require(
            codewords.ndim == 2 and len(codewords) == table.symbol_count,
            "there must be one codeword for each symbol",
        )
        require(np.isfinite(codewords).all(), "codewords must be finite")
        self.codewords = codewords
        self.table = table
        self.dimension = codewords.shape[1]
        self.state_count = table.state_count
        self.statistics_shape = table.statistics_shape

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """Quantise the frames, and look their symbols up in the table."""
        return self.table.scores_of(nearest(frames, self.codewords), states)

    def accumulate(self, frames: Array, posteriors: Posteriors) -> Accumulator:
        """Quantise the frames, and count the symbols of each state."""
        return self.table.accumulate(nearest(frames, self.codewords), posteriors)

    def updated(self, statistics: Floats) -> Codebook:
        """Re-estimate the table."""
        return Codebook(self.codewords, self.table.updated(statistics))

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Store the table, with the codewords beside it."""
        settings, arrays = self.table.stored()
        return settings | {"kind": self.kind}, arrays | {"codewords": self.codewords}

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Codebook:
        """Read what `stored` gave."""
        return cls(arrays["codewords"], Discrete.from_stored(settings, arrays))

    def garbage_model(
        self, occupancy: Floats, pause_states: Integers, typical: TypicalFrames
    ) -> Codebook:
        """Average the model's own rows, and mix in the symbols of the typical frames."""
        is_pause = np.isin(np.arange(self.state_count), pause_states)

        def row(chosen: Array, centres: Floats) -> Floats:
            own: Floats = np.average(self.table.probabilities, 0, (occupancy + 1.0) * chosen)
            if not len(centres):
                return own
            counts = np.bincount(nearest(centres, self.codewords), minlength=len(own))
            return (own + counts / len(centres)) / 2

        return self._with_table(
            np.vstack((row(~is_pause, typical.speech), row(is_pause, typical.noise)))
        )

    def occupancy(self, statistics: Floats) -> Floats:
        """Add up the counts of each state's symbols."""
        return self.table.occupancy(statistics)

    def selected(self, states: Integers) -> Codebook:
        """Keep the table's rows for these states."""
        return self._with_table(self.table.probabilities[states])

    def joined(self, other: Codebook) -> Codebook:
        """Append the rows of another table over the same codewords."""
        return self._with_table(np.vstack((self.table.probabilities, other.table.probabilities)))

    @property
    def adaptation_methods(self) -> tuple[str, ...]:
        """The codewords can be shifted, and the table re-estimated."""
        return ("shift", "map")

    def expected_statistics(self, occupancy: Floats) -> Floats:
        """Share each state's count out by its probabilities."""
        return np.asarray(self.table.probabilities * occupancy[:, None], float)

    def shifted(
        self, frames: Floats, alignment: Integers, prior_count: float, pause_states: Integers
    ) -> Codebook:
        """Move the codewords. A state's mean is that of the codewords that it emits."""
        gaps = frames - (self.table.probabilities @ self.codewords)[alignment]
        offset = gaps.sum(axis=0) / np.float32(len(gaps) + prior_count)
        return Codebook(self.codewords + offset, self.table)

    def transformed(self, matrix: Floats) -> Codebook:
        """Multiply the codewords."""
        return Codebook(self.codewords @ matrix, self.table)

    def speech_mixture(self, occupancy: Floats, pause_states: Integers, size: int) -> Gaussians:
        """Put a Gaussian at each codeword. The model's transform has made their variance 1."""
        return Gaussians(self.codewords, np.ones_like(self.codewords), sizes=len(self.codewords))

    def _with_table(self, probabilities: Floats) -> Codebook:
        table = Discrete(probabilities.astype(np.float32), self.table.floor)
        return Codebook(self.codewords, table)
