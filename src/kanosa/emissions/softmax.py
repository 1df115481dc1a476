"""States scored by a neural network's last layer: their posteriors, divided by their priors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.emissions.accumulator import Accumulator, Posteriors
from kanosa.emissions.interface import Emissions
from kanosa.errors import require

SCALE = 5.0
"""Brings the scores to the size of Gaussians', so that the same weights and beams suit both."""

_STIFFNESS = 300.0


class Softmax(Emissions):
    """A hybrid's scaled likelihoods: log b_j(x) = SCALE * (log P(j | x) - log P(j)).

    See Bourlard and Morgan (1994). The frames are the outputs of the network's hidden layers.

    matrix: (states, dimension). biases and log_priors: (states,).
    """

    kind = "softmax"
    map_rounds = 3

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
        """Return log P(j | x), shaped (frames, states)."""
        logits: Floats = frames @ self.matrix.T
        logits += self.biases
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return logits

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """Return the scaled likelihoods."""
        scores: Floats = self.log_posteriors(frames).take(states, axis=1) - self.log_priors[states]
        return scores * np.float32(SCALE)

    def accumulate(self, frames: Array, posteriors: Posteriors) -> Accumulator:
        """Sum the gradient of the log posteriors of the given states."""
        at, states, weights = posteriors.flattened()
        surprise = -np.exp(self.log_posteriors(frames[at]))
        surprise[np.arange(len(at)), states] += 1
        terms = weights[:, None] * np.column_stack((np.ones(len(at)), frames[at]))
        return Accumulator(np.arange(self.state_count), surprise.T @ terms)

    def updated(self, statistics: Floats) -> Softmax:
        """Take one cautious step up the gradient: no state moves far, however much was heard."""
        sizes = np.linalg.norm(statistics, axis=1, keepdims=True)
        step = statistics / (_STIFFNESS + 5 * sizes)
        return Softmax(self.matrix + step[:, 1:], self.biases + step[:, 0], self.log_priors)

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Store the `FIELDS`."""
        return {"kind": self.kind}, {name: getattr(self, name) for name in self.FIELDS}

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Softmax:
        """Read what `stored` gave."""
        return cls(*(arrays[name] for name in cls.FIELDS))

    @property
    def adaptation_methods(self) -> tuple[str, ...]:
        """Only the last layer is adapted."""
        return ("map",)

    def map_updated(self, statistics: Floats, prior_counts: Floats) -> Softmax:
        """Take a step of `updated`, whose caution stands in for a prior."""
        return self.updated(statistics)
