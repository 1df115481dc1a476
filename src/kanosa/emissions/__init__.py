"""Frames to state scores, with each kind's statistics and update."""

from kanosa.emissions.codebook import Codebook
from kanosa.emissions.directions import Directions
from kanosa.emissions.discrete import Discrete
from kanosa.emissions.gaussians import Gaussians
from kanosa.emissions.interface import Emissions, Posteriors, Scorer, Sums
from kanosa.emissions.softmax import Softmax
from kanosa.emissions.streams import Streams

__all__ = [
    "Codebook",
    "Directions",
    "Discrete",
    "Emissions",
    "Gaussians",
    "Posteriors",
    "Scorer",
    "Softmax",
    "Streams",
    "Sums",
]
