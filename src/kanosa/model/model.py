"""Everything that recognition needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import index

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.emissions import Emissions
from kanosa.errors import require
from kanosa.features import FrontEnd
from kanosa.hmm.em import Parameters
from kanosa.hmm.graph import Graph
from kanosa.language.network import WordNetwork
from kanosa.model.inventory import Inventory


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    front_end: FrontEnd
    transform: Floats | None
    """A matrix that takes the front end's frames to those that the emissions read."""
    inventory: Inventory
    parameters: Parameters[Emissions]
    confidence_scale: float
    """Neighbouring frames repeat each other's evidence, so unscaled scores are far too sure."""
    occupancy: Floats
    """Training frames behind each Gaussian or table row. With the parameters, it restores the
    training statistics, so that new recordings can be weighed against the old."""
    takes: Mapping[str, int]
    """How many recordings taught each word."""

    def __post_init__(self) -> None:
        """Kernels check no index, so all that a file could get wrong is checked here."""
        emissions, sizes = self.parameters.emissions, self.parameters.transitions.sizes
        require(0 < self.confidence_scale <= 1, "the confidence scale must be above 0, up to 1")
        shape = (self.front_end.dimension, emissions.dimension)
        if self.transform is None:
            require(shape[0] == shape[1], "the front end does not fit the emissions")
        else:
            fits = self.transform.shape == shape and np.isfinite(self.transform).all()
            require(fits, "the transform does not fit the front end and the emissions")
        for name, (states, matrix) in self.inventory.units.items():
            require(
                matrix in range(len(sizes))
                and len(states) == sizes[matrix]
                and all(state in range(emissions.state_count) for state in map(index, states)),
                f"the unit {name} does not fit the states and transitions",
            )
        for word, pronunciations in self.inventory.lexicon.items():
            spelt = all(
                units and set(units) <= self.inventory.units.keys() for units, _ in pronunciations
            )
            require(pronunciations and spelt, f"the word {word} needs a unit that has no model")

    def frames(self, recordings: Ragged) -> Ragged:
        """From samples at the front end's rate to what the emissions read."""
        frames = self.front_end(recordings)
        return (
            frames if self.transform is None else frames.with_values(frames.values @ self.transform)
        )

    def compile(self, network: WordNetwork) -> Graph:
        return self.inventory.compile(network, self.parameters.transitions)
