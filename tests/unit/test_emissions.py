import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from scipy.stats import norm

from kanosa.emissions import Codebook, Discrete, Gaussians, Posteriors, Streams
from kanosa.probability import estimate_distributions


def random_mixtures(random, sizes, size=39, dtype=np.float32, centre=100):
    means = random.normal(centre, 3, (sum(sizes), size)).astype(dtype)
    weights = np.concatenate([random.dirichlet(np.ones(count)) for count in sizes])
    return Gaussians(means, random.uniform(1, 9, means.shape), weights, sizes)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-4), (np.float64, 1e-10)])
def test_mixtures_of_any_sizes_score_as_scipy_does(seed, dtype, tolerance):
    random = np.random.default_rng(seed)
    emissions = random_mixtures(random, [300, *random.integers(1, 20, 30)], dtype=dtype)
    frames = random.normal(100, 3, (random.integers(250, 300), 39)).astype(dtype)
    states = random.permutation(31)[:25]

    means, deviations = emissions.means.astype(float), np.sqrt(emissions.covariances, dtype=float)
    each = norm.logpdf(frames[:, None], means, deviations).sum(axis=2) + np.log(emissions.weights)
    by_state = [logsumexp(own, axis=1) for own in np.split(each, emissions.offsets[1:-1], axis=1)]
    np.testing.assert_allclose(
        emissions.log_scores(frames, states), np.transpose(by_state)[:, states], atol=tolerance
    )


def updated(emissions, frames, states, posteriors):
    table = np.zeros(emissions.statistics_shape)
    sums = emissions.accumulate(frames, Posteriors.from_matrix(states, posteriors))
    table[sums.rows] += sums.sums
    return emissions.updated(table)


def test_float32_training_agrees_with_float64():
    random = np.random.default_rng(0)
    single = random_mixtures(random, [3, 1, 2], size=5)
    frames, posteriors = random.normal(100, 3, (4_000, 5)), random.dirichlet(np.ones(2), 4_000)
    ours, exact = (
        updated(emissions, frames, np.array([2, 0]), posteriors)
        for emissions in (single, single.replace(means=single.means.astype(float)))
    )
    for name in ("means", "covariances", "weights"):
        np.testing.assert_allclose(getattr(ours, name), getattr(exact, name), rtol=2e-3)
    assert np.array_equal(ours.means[3], single.means[3])


def test_splitting_halves_the_heaviest():
    before = Gaussians([[0.0], [10], [20]], [[4.0], [1], [9]], [0.25, 0.75, 1], sizes=[2, 1])
    after = before.split(np.array([3, 8]))
    assert after.sizes.tolist() == [3, 2]
    np.testing.assert_allclose(after.means[:, 0], [0, 10.2, 9.8, 20.6, 19.4])
    np.testing.assert_allclose(after.weights, [0.25, 0.375, 0.375, 0.5, 0.5])


def test_the_variance_floor_holds_in_every_direction():
    frames = np.outer(np.linspace(-5, 5, 100), [1, 1])
    emissions = Gaussians([[0.0, 0.0]], [np.eye(2)], floor=0.5)
    covariance = updated(emissions, frames, np.array([0]), np.ones((100, 1))).covariances[0]
    np.testing.assert_allclose(np.linalg.eigvalsh(covariance), [0.5, 2 * frames[:, 0].var()])


@pytest.mark.parametrize("seed", range(5))
def test_floored_distributions_are_the_likeliest_allowed(seed):
    counts, even = np.random.default_rng(seed).exponential(size=6) ** 4, np.full(6, 1 / 6)
    best = minimize(
        lambda p: -counts @ np.log(p) / counts.sum(),
        even,
        bounds=[(0.08, 1)] * 6,
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(
        estimate_distributions(counts, even, np.array([0, 6]), 0.08), best.x, atol=1e-4
    )


def test_streams_weigh_and_train_their_parts_apart():
    random, states = np.random.default_rng(0), np.array([1, 0])
    mixtures = random_mixtures(random, [2, 1], size=3, dtype=np.float64, centre=0)
    codebook = Codebook(random.normal(size=(4, 2)), Discrete(random.dirichlet(np.ones(4), 2)))
    streams, frames = Streams([mixtures, codebook], [0.5, 2]), random.normal(size=(200, 5))

    symbols = cdist(frames[:, 3:], codebook.codewords).argmin(axis=1)
    discrete = np.log(codebook.table.probabilities[states][:, symbols].T)
    expected = 0.5 * mixtures.log_scores(frames[:, :3], states) + 2 * discrete
    np.testing.assert_allclose(streams.log_scores(frames, states), expected)

    posteriors = random.dirichlet(np.ones(2), 200)
    first, second = updated(streams, frames, states, posteriors).parts
    np.testing.assert_allclose(
        first.means, updated(mixtures, frames[:, :3], states, posteriors).means
    )
    counts = np.bincount(symbols, posteriors[:, 0])
    np.testing.assert_allclose(second.table.probabilities[1], counts / counts.sum())
