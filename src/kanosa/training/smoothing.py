"""Smoothing of trained emissions. It lowers the likelihood, so it comes after the last pass."""

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import Discrete, Gaussians
from kanosa.model.model import Model
from kanosa.training.trainer import gaussians_of


def average_variance(model: Model) -> Floats:
    """Return the (dimension,) average of the Gaussians' variances, weighted by their occupancy."""
    variances, occupancy = gaussians_of(model).covariances, model.acoustic.occupancy
    average: Floats = np.average(variances, axis=0, weights=occupancy)
    return average


def smoothed_variances(model: Model, share: float) -> Gaussians:
    """Return the model's Gaussians with variance = (1 - share) * own + share * average.

    Without this, the broadest state wins any unfamiliar sound.
    """
    gaussians = gaussians_of(model)
    own = gaussians.covariances
    return gaussians.replace(covariances=own + share * (average_variance(model) - own))


def smoothed_table(
    table: Discrete, occupancy: Floats, codewords: Floats, prior_frames: float
) -> Discrete:
    """Lend each symbol's probability to the codewords near it, the more so in a state seldom seen.

    A state of n frames gets (1 - w) own + w own K, with w = prior_frames / (prior_frames + n).
    Row i of the (symbols, symbols) matrix K is a Gaussian kernel over the codewords other than i.
    """
    from scipy.spatial.distance import cdist  # It is slow to import.

    distances = cdist(codewords, codewords, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    to_nearest = distances.min(axis=1, keepdims=True)
    neighbours = np.exp(2 * (to_nearest - distances) / (to_nearest.mean() + 1e-9))
    neighbours /= neighbours.sum(axis=1, keepdims=True)
    own, lent = table.probabilities, prior_frames / (prior_frames + occupancy[:, None])
    return Discrete(((1 - lent) * own + lent * (own @ neighbours)).astype(np.float32), table.floor)
