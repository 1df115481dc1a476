"""The public HMM, against hmmlearn and on awkward input."""

import numpy as np
import pytest
from hmmlearn import hmm as peer

from kanosa.errors import KanosaError
from kanosa.hmm import HMM, Discrete, Gaussians

KINDS = ["discrete", "diagonal", "full", "diagonal mixture", "full mixture"]


def random_pair(kind, seed, banded=False, states=4, size=3):
    """The same random model in Kanosa and in hmmlearn."""
    random = np.random.default_rng(seed)
    start, moves = random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states)
    if banded:
        moves = np.triu(moves) / np.triu(moves).sum(axis=1, keepdims=True)
    common = {"n_components": states, "n_iter": 1, "init_params": ""}
    gaussians = 2 if "mixture" in kind else 1
    means = random.normal(0, 1.5, (states * gaussians, size))
    roots = random.normal(size=(len(means), size, size))
    full = kind.startswith("full")
    spreads = roots @ roots.mT + np.eye(size) / 2 if full else random.uniform(0.5, 2, means.shape)
    shape = {"covariance_type": "full" if full else "diag", "min_covar": 0}

    if kind == "discrete":
        emissions = Discrete(random.dirichlet(np.ones(5), states))
        other = peer.CategoricalHMM(n_features=5, **common)
        other.emissionprob_ = emissions.probabilities.copy()
    elif gaussians == 1:
        emissions = Gaussians(means, spreads)
        other = peer.GaussianHMM(covars_prior=0, **shape, **common)
        other.means_, other.covars_ = means, spreads
    else:
        weights = random.dirichlet(np.full(2, 4), states)
        emissions = Gaussians(means, spreads, weights.ravel(), sizes=2)
        other = peer.GMMHMM(n_mix=2, **shape, **common)
        other.weights_, other.means_ = weights, means.reshape(states, 2, size)
        other.covars_ = spreads.reshape(states, 2, *spreads.shape[1:])
    other.startprob_, other.transmat_ = start, moves
    return HMM(start, moves, emissions), other


@pytest.mark.parametrize("banded", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_inference_equals_hmmlearn(kind, banded):
    model, other = random_pair(kind, 1, banded)
    frames = model.sample(700, seed=2)[0].reshape(700, -1)
    assert model.score(frames) == pytest.approx(other.score(frames), rel=1e-10)
    np.testing.assert_allclose(model.posteriors(frames), other.predict_proba(frames), atol=1e-8)
    log_probability, states = other.decode(frames)
    assert model.decode(frames).log_probability == pytest.approx(log_probability, rel=1e-10)
    assert model.decode(frames).states.tolist() == states.tolist()


@pytest.mark.parametrize("banded", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_one_pass_equals_hmmlearn(kind, banded):
    model, other = random_pair(kind, 3, banded)
    sequences = [model.sample(20, seed)[0].reshape(20, -1) for seed in range(150)]
    old = model.emissions
    new = model.fit(sequences, passes=1).emissions
    other.fit(np.concatenate(sequences), [20] * 150)

    pairs = [(model.start, other.startprob_), (model.transitions, other.transmat_)]
    if kind == "discrete":
        pairs.append((new.probabilities, other.emissionprob_))
    elif "mixture" in kind:
        # hmmlearn's mixtures measure their spread around the old means.
        shift = new.means - old.means
        extra = shift[:, :, None] * shift[:, None, :] if new.full else shift**2
        pairs += [(new.means, other.means_), (new.weights, other.weights_)]
        pairs.append((new.covariances + extra, other.covars_))
    else:
        covariances = other.covars_ if new.full else other.covars_.diagonal(axis1=1, axis2=2)
        pairs += [(new.means, other.means_), (new.covariances, covariances)]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours.ravel(), theirs.ravel(), atol=1e-6)


def guess(kind, sequences, states, **options):
    if kind == "discrete":
        return HMM.from_data(sequences, states, "discrete", **options)
    gaussians = 3 if "mixture" in kind else 1
    return HMM.from_data(
        sequences, states, gaussians=gaussians, covariance=kind.split()[0], **options
    )


def assert_never_falls(history):
    assert np.isfinite(history).all()
    assert (np.diff(history) >= -1e-9 * np.abs(history[1:]) - 1e-6).all()


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"topology": "left-to-right"},
        {"topology": "left-to-right", "skips": 1},
        {"topology": "parallel"},
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_likelihood_never_falls_and_zeros_stay(kind, shape, method):
    source, _ = random_pair(kind, 5)
    sequences = [source.sample(10 + 7 * seed, seed)[0] for seed in range(8)]
    model = guess(kind, sequences, 6, **shape)
    possible = model.transitions > 0
    model.fit(sequences, passes=30, tolerance=-np.inf, method=method)
    assert_never_falls(model.history)
    assert model.history[-1] > model.history[0]
    assert np.array_equal(model.transitions > 0, possible)


def test_topologies():
    def possible(states, **shape):
        model = HMM.from_data(np.arange(20.0), states, **shape)
        return ["".join(str(int(p > 0)) for p in row) for row in (model.start, *model.transitions)]

    assert possible(2) == ["11", "11", "11"]
    assert possible(3, topology="left-to-right") == ["100", "110", "011", "001"]
    assert possible(4, topology="left-to-right", skips=1) == [
        "1000",
        "1110",
        "0111",
        "0011",
        "0001",
    ]
    assert possible(4, topology="parallel") == ["1000", "1110", "0101", "0011", "0001"]


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize(
    "frames",
    [
        np.full((50, 2), 7.0),
        np.column_stack((np.arange(50.0), np.full(50, 0.1))),
        np.column_stack((np.arange(50.0), np.arange(50.0))),
        np.array([[1.0, 2.0], [3.0, 4.0]]),
        np.random.default_rng(0).normal(1e9, 1e-2, (50, 2)),
    ],
    ids=["constant", "one constant", "collinear", "fewer frames than states", "far from zero"],
)
def test_degenerate_data_gives_no_nan(kind, frames):
    model = guess(kind, frames, 4).fit(frames, passes=10, tolerance=-np.inf)
    assert_never_falls(model.history)
    np.testing.assert_allclose(model.posteriors(frames).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("emissions", "mixing"),
    [
        (Gaussians([[0], [1e-6]], [[1e-14]] * 2, floor=1e-12), [[1]]),
        (Gaussians([[0], [1e-6]], [[[1e-14]]] * 2, floor=1e-12), [[1]]),
        (Gaussians(np.float32([[0], [1e4]]), [[1]] * 2), [[1]]),
        (Gaussians([[0, 0], [3, 3]], [np.eye(2)] * 2), [[1, 1], [0, 0]]),
    ],
    ids=["below the floor", "full, below the floor", "float32 far apart", "a repeated column"],
)
def test_likelihood_never_falls_from_awkward_starts(emissions, mixing):
    model = HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], emissions)
    frames = model.sample(400, seed=0)[0] @ mixing
    assert_never_falls(model.fit(frames, passes=10, tolerance=-np.inf).history)


def test_parameters_cannot_be_changed_behind_the_models_back():
    for array in (CHAIN.transitions, CHAIN.emissions.probabilities, Gaussians([[0]], [[1]]).means):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 0.5


def test_a_starved_state_keeps_its_values():
    moves = [[0.8, 0.2], [0.3, 0.7]]
    model = HMM([0.5, 0.5], moves, Gaussians([[0.0], [1e4]], [[1.0], [2.0]]))
    model.fit(np.random.default_rng(0).normal(size=200), passes=5)
    assert (model.emissions.means[1, 0], model.emissions.covariances[1, 0]) == (1e4, 2.0)
    np.testing.assert_allclose(model.transitions[1], moves[1])


@pytest.mark.parametrize("banded", [False, True])
def test_a_long_sequence_with_an_outlier(banded):
    model, other = random_pair("diagonal", 7, banded)
    frames, _ = model.sample(100_000, seed=1)
    frames[50_000] = 500
    assert model.score(frames) == pytest.approx(other.score(frames), rel=1e-10)
    assert model.decode(frames).states.tolist() == other.predict(frames).tolist()
    np.testing.assert_allclose(model.posteriors(frames).sum(axis=1), 1, atol=1e-6)
    assert_never_falls(model.fit(frames, passes=3).history)


@pytest.mark.parametrize("kind", ["diagonal", "full"])
def test_learning_recovers_what_was_sampled(kind):
    spreads = [[[1, 0.6], [0.6, 1]], [[2, -1], [-1, 1]]] if kind == "full" else [[1, 0.5], [2, 1]]
    source = HMM([1, 0], [[0.9, 0.1], [0.3, 0.7]], Gaussians([[0, 0], [4, 4]], spreads))
    frames, _ = source.sample(20_000, seed=0)
    model = guess(kind, frames, 2).fit(frames)
    order = model.emissions.means[:, 0].argsort()
    np.testing.assert_allclose(model.transitions[order][:, order], source.transitions, atol=0.02)
    np.testing.assert_allclose(model.emissions.covariances[order], spreads, atol=0.1)


def test_samples_follow_the_mixture_weights():
    emissions = Gaussians([[0], [10], [20], [30]], [[0.1]] * 4, [1, 0.2, 0.3, 0.5], sizes=[1, 3])
    frames, _ = HMM([0.5, 0.5], [[0.5, 0.5]] * 2, emissions).sample(20_000, seed=0)
    shares = np.bincount(np.rint(frames[:, 0] / 10).astype(int)) / 20_000
    np.testing.assert_allclose(shares, [0.5, 0.1, 0.15, 0.25], atol=0.01)


def test_a_markov_chain_learns_by_counting():
    chain = HMM([0.5, 0.5], [[0.5, 0.5], [0.5, 0.5]]).fit([[0, 0, 0, 1, 1, 0], [0, 1]])
    np.testing.assert_allclose(chain.transitions, [[0.5, 0.5], [0.5, 0.5]])
    chain.fit([0, 0, 0, 0, 1, 0])
    np.testing.assert_allclose(chain.transitions, [[0.75, 0.25], [1, 0]], atol=1e-12)


def test_jobs_do_not_change_the_model():
    source, _ = random_pair("diagonal mixture", 0)
    sequences = [source.sample(2_000, seed)[0] for seed in range(12)]
    one, three = (guess("diagonal mixture", sequences, 3).fit(sequences, 3, jobs=n) for n in (1, 3))
    assert np.array_equal(one.emissions.means, three.emissions.means)
    assert one.history == three.history


CHAIN = HMM([1, 0], [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HMM([0.5, 0.6], np.eye(2)), "start probabilities must sum to 1"),
        (lambda: HMM([1, 0], [[1, 0], [0.5, 0.6]]), "row 1 sums to 1.1"),
        (lambda: HMM([1, 0], np.eye(3)), r"must be \(2, 2\)"),
        (lambda: HMM([1, 0], np.eye(2), Discrete([[1.0]])), "for 2 states"),
        (lambda: Gaussians([[0.0]], [[0.0]]), "positive"),
        (lambda: Gaussians([[0, 0]], [[[2, 1], [0, 2]]]), "symmetric"),
        (lambda: HMM([1], [[1]], np.ones((1, 1))), "wrap emissions"),
        (lambda: HMM.from_data([[0.0, 1], [2, 3], [4, 5]], 2), "could be one sequence"),
        (lambda: HMM.from_data(np.arange(9) * 1e200, 2), "infinity"),
        (lambda: CHAIN.score([0, 2]), "from 0 to 1"),
        (lambda: CHAIN.score([0, -1]), "from 0 to 1"),
        (lambda: CHAIN.score([0.5]), "whole numbers"),
        (lambda: CHAIN.score([[0, 1], [1, 0]]), "one symbol"),
        (lambda: CHAIN.score([]), "not empty"),
        (lambda: CHAIN.score([np.nan]), "NaN"),
        (lambda: CHAIN.decode([0, 0]), "no path"),
        (lambda: CHAIN.posteriors([1]), "no path"),
        (lambda: CHAIN.fit([[0, 1], [1, 1]]), "1 of the sequences"),
        (lambda: random_pair("full", 0)[0].score(np.zeros((5, 2))), "3 values"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(KanosaError, match=message):
        call()
