"""The acoustic model: all that takes samples to the scores of HMM states."""

from dataclasses import dataclass

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.emissions import Emissions, Gaussians
from kanosa.errors import require
from kanosa.features import FeatureExtractor
from kanosa.features.splicing import projected
from kanosa.features.tdnn import TdnnLayer, output_size, through
from kanosa.hmm.em import Parameters
from kanosa.hmm.transitions import Transitions


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """Samples pass through the front end, the layers and the transform, to the emissions."""

    front_end: FeatureExtractor
    transitions: Transitions
    emissions: Emissions
    occupancy: Floats
    """The training frames behind each row of the emissions' statistics. With the emissions it
    restores those statistics, so that new recordings can be weighed against the old."""
    layers: tuple[TdnnLayer, ...] = ()
    """A hybrid's network, all but its last layer."""
    transform: Floats | None = None
    """A matrix that takes frames, perhaps with their neighbours, to those that the emissions read:
    deltas, or what LDA, MLLT or constrained MLLR have learnt."""
    inverse: Floats | None = None
    """For a learnt transform, which has none, the least-squares way back from its frames."""
    canonical: Gaussians | None = None
    """From speaker-adaptive training: the emissions for frames that are fitted to their speaker."""

    def __post_init__(self) -> None:
        """Check all that a file could get wrong, since kernels check no index."""
        given, read = output_size(self.layers, self.front_end.dimension), self.emissions.dimension
        if self.transform is None:
            require(given == read, "the front end does not fit the emissions")
        else:
            width = len(self.transform) // given | 1
            fits = self.transform.shape == (width * given, read)
            is_sound = self.transform.dtype == np.float32 and np.isfinite(self.transform).all()
            require(fits and is_sound, "the transform does not fit the front end and the emissions")
        if self.inverse is not None:
            fits = self.transform is not None and self.inverse.shape == self.transform.T.shape
            require(fits and np.isfinite(self.inverse).all(), "the transform's inverse is wrong")
        if second := self.canonical:
            fits = np.array_equal(second.sizes, self.emissions.as_gaussians().sizes)
            require(fits and second.dimension == read, "its two sets of Gaussians differ")

    @property
    def parameters(self) -> Parameters[Emissions]:
        """The transitions and emissions, as EM takes them."""
        return Parameters(self.transitions, self.emissions)

    @property
    def reach(self) -> int:
        """How many of the front end's frames to each side bear on one that the emissions read."""
        given = len(self.layers[-1].bias) if self.layers else self.front_end.dimension
        spliced = 0 if self.transform is None else len(self.transform) // given // 2
        return spliced + sum(layer.step for layer in self.layers)

    def frames(self, recordings: Ragged) -> Ragged:
        """Turn samples at the front end's rate into the frames that the emissions read."""
        return self.transformed(self.front_end(recordings))

    def transformed(self, frames: Ragged) -> Ragged:
        """Turn the front end's frames into those that the emissions read."""
        frames = through(self.layers, frames) if self.layers else frames
        return frames if self.transform is None else projected(frames, self.transform)
