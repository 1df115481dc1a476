"""Hidden Markov models over graphs, for any sequences. This package knows nothing of speech.

Start with `reference`, which has the textbook algorithms in plain NumPy. `forward_backward`,
`viterbi` and `em` are their fast forms, and all work on the arrays of `graph`.
"""

from kanosa.emissions import Discrete, Gaussians
from kanosa.hmm.general import HMM, Decoding

__all__ = ["HMM", "Decoding", "Discrete", "Gaussians"]
