"""Emission distributions: how each HMM state scores a frame, and how it is re-estimated."""

from kanosa.emissions.accumulator import Accumulator, Posteriors
from kanosa.emissions.codebook import Codebook
from kanosa.emissions.discrete import Discrete
from kanosa.emissions.gaussians import Gaussians
from kanosa.emissions.interface import Emissions, Scorer, TypicalFrames
from kanosa.emissions.softmax import Softmax
from kanosa.emissions.streams import Streams
from kanosa.emissions.von_mises_fisher import VonMisesFisher

__all__ = [
    "Accumulator",
    "Codebook",
    "Discrete",
    "Emissions",
    "Gaussians",
    "Posteriors",
    "Scorer",
    "Softmax",
    "Streams",
    "TypicalFrames",
    "VonMisesFisher",
]
