"""States scored by a neural network's last layer: their posteriors, divided by their priors."""

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.emissions.interface import Posteriors, Sums
from kanosa.errors import require

SCALE = 5.0
"""Brings the scores to the size of Gaussians', so that the same weights and beams suit both."""

_STIFFNESS = 300.0


class Softmax:
    """Sound in general scores 0, as the priors are the average of the posteriors.

    matrix: (states, dimension). biases and log_priors: (states,).
    """

    FIELDS = ("matrix", "biases", "log_priors")

    def __init__(self, matrix: Floats, biases: Floats, log_priors: Floats) -> None:
        self.matrix, self.biases, self.log_priors = (
            np.ascontiguousarray(each, np.float32) for each in (matrix, biases, log_priors)
        )
        fits = matrix.ndim == 2 and biases.shape == log_priors.shape == matrix.shape[:1]
        is_finite = all(np.isfinite(each).all() for each in (matrix, biases, log_priors))
        require(fits and is_finite, "the network's last layer is wrong")
        self.state_count, self.dimension = map(int, matrix.shape)
        self.statistics_shape = (self.state_count, 1 + self.dimension)

    def log_posteriors(self, frames: Array) -> Floats:
        logits: Floats = frames @ self.matrix.T
        logits += self.biases
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return logits

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        scores: Floats = self.log_posteriors(frames).take(states, axis=1) - self.log_priors[states]
        return scores * np.float32(SCALE)

    def collect(self, frames: Array, posteriors: Posteriors) -> Sums:
        """The gradient of the log posteriors of the given states."""
        at, states, weights = posteriors.listed()
        surprise = -np.exp(self.log_posteriors(frames[at]))
        surprise[np.arange(len(at)), states] += 1
        terms = weights[:, None] * np.column_stack((np.ones(len(at)), frames[at]))
        return Sums(np.arange(self.state_count), surprise.T @ terms)

    def updated(self, statistics: Floats) -> "Softmax":
        """One cautious step: no state moves far, however much was heard."""
        sizes = np.linalg.norm(statistics, axis=1, keepdims=True)
        step = statistics / (_STIFFNESS + 5 * sizes)
        return Softmax(self.matrix + step[:, 1:], self.biases + step[:, 0], self.log_priors)
