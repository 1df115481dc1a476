"""The priors of a multilingual hybrid, whose phones are very unequally common."""

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import Softmax

PRIOR_SCALE = 1.3
"""A network underrates the phones that it has seldom heard, so they are divided by less."""


def with_scaled_priors(matrix: Floats, biases: Floats, priors: Floats) -> Softmax:
    """Return the softmax of a last layer whose logits are log likelihood ratios.

    The priors are added to the biases to give posteriors. In the division that takes them out
    again, those of the phones are spread about their mean. State 0, the pause, keeps its own.
    """
    logs = np.log(priors)
    mean = logs[1:].mean()
    return Softmax(
        matrix, biases + logs, np.append(logs[0], mean + PRIOR_SCALE * (logs[1:] - mean))
    )
