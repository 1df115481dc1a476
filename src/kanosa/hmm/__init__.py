"""Hidden Markov models over graphs, for any sequences. Knows nothing of speech."""

from kanosa.emissions import Discrete, Gaussians
from kanosa.hmm.general import HMM, Decoding

__all__ = ["HMM", "Decoding", "Discrete", "Gaussians"]
