"""The textbook algorithms against enumeration and hmmlearn, and the kernels against them."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from hmmlearn import hmm as peer

from kanosa.hmm import HMM, Discrete, Gaussians, reference
from kanosa.hmm.alignment import align

SYMBOLS, DIMENSION = 5, 3

assert_close = partial(np.testing.assert_allclose, rtol=1e-8, atol=1e-9)


class Case(NamedTuple):
    """A random model, with some sequences that it has produced."""

    pi: np.ndarray
    a: np.ndarray
    emissions: tuple
    """A table, or means and variances."""
    model: HMM
    sequences: list

    @property
    def is_discrete(self):
        return len(self.emissions) == 1

    def log_b(self, sequence):
        log_b = reference.discrete_log_b if self.is_discrete else reference.gaussian_log_b
        return log_b(*self.emissions, sequence)

    def after_one_pass(self):
        one_pass = (
            reference.baum_welch_discrete if self.is_discrete else reference.baum_welch_gaussian
        )
        return one_pass(self.pi, self.a, *self.emissions, self.sequences)


@pytest.fixture(
    params=list(product(("discrete", "gaussian"), ("dense", "sparse", "left-to-right"), range(4))),
    ids=lambda each: "-".join(map(str, each)),
)
def case(request):
    kind, topology, seed = request.param
    random, states = np.random.default_rng(seed), 2 + seed
    pi, a = random.dirichlet(np.ones(states)), random.uniform(0.2, 1, (states, states))
    if topology == "sparse":  # A ring keeps every state in reach.
        a *= np.roll(np.eye(states, dtype=bool), 1, axis=1) | (random.random(a.shape) < 0.3)
        a[0, 0] = 0
    elif topology == "left-to-right":
        pi, a = np.eye(states)[0], np.tril(np.triu(a), 2)
    a /= a.sum(axis=1, keepdims=True)
    if kind == "discrete":
        emissions = (random.dirichlet(np.ones(SYMBOLS), states),)
    else:
        shape = states, DIMENSION
        emissions = random.normal(0, 1, shape), random.uniform(0.5, 2, shape)
    model = HMM(pi, a, (Discrete if kind == "discrete" else Gaussians)(*emissions))
    assert model._graph.dense == (topology == "dense")  # Each has kernels of its own.
    lengths = [1, 2, 5, *random.integers(10, 40, 9)]
    sequences = [model.sample(length, number)[0] for number, length in enumerate(lengths)]
    return Case(pi, a, emissions, model, sequences)


def log_probability_of(states, pi, a, log_b):
    moves = np.append(pi[states[0]], a[states[:-1], states[1:]])
    return np.log(moves).sum() + log_b[np.arange(len(states)), states].sum()


def test_the_reference_equals_enumeration(case):
    pi, a, states = case.pi, case.a, len(case.pi)
    for log_b in map(case.log_b, case.sequences[:3]):
        frames = len(log_b)
        paths = np.array(list(product(range(states), repeat=frames)))
        moves = np.column_stack((pi[paths[:, 0]], a[paths[:, :-1], paths[:, 1:]]))
        factors = moves * np.exp(log_b[np.arange(frames), paths])
        joint = factors.prod(axis=1)

        assert_close(reference.log_likelihood(pi, a, log_b), np.log(joint.sum()))
        best, log_probability = reference.viterbi(pi, a, log_b)
        assert_close(log_probability, np.log(joint.max()))
        assert_close(log_probability_of(best, pi, a, log_b), log_probability)

        alpha, beta = np.exp(reference.forward(pi, a, log_b)), np.exp(reference.backward(a, log_b))
        gamma, xi = reference.forward_backward(pi, a, log_b)
        for t, i in product(range(frames), range(states)):
            through = paths[:, t] == i
            # Each beginning is listed once for every ending, and the other way round.
            before, after = factors[through, : t + 1], factors[through, t + 1 :]
            beginnings, endings = states**t, states ** (frames - 1 - t)
            assert_close(alpha[t, i], before.prod(axis=1).sum() / endings, atol=0)
            assert_close(beta[t, i], after.prod(axis=1).sum() / beginnings, atol=0)
            assert_close(gamma[t, i], joint[through].sum() / joint.sum())
            if t + 1 < frames:
                onward = np.bincount(paths[through, t + 1], joint[through], states)
                assert_close(xi[t, i], onward / joint.sum())


def test_the_references_pass_equals_hmmlearns(case):
    common = {"n_components": len(case.pi), "n_iter": 1, "init_params": ""}
    if case.is_discrete:
        other = peer.CategoricalHMM(n_features=SYMBOLS, **common)
        (other.emissionprob_,) = case.emissions
    else:
        other = peer.GaussianHMM(covariance_type="diag", covars_prior=0, min_covar=0, **common)
        other.means_, other.covars_ = case.emissions
    other.startprob_, other.transmat_ = case.pi, case.a
    frames, lengths = np.concatenate(case.sequences), list(map(len, case.sequences))
    frames = frames.reshape(len(frames), -1)

    scores = [reference.log_likelihood(case.pi, case.a, case.log_b(own)) for own in case.sequences]
    assert_close(sum(scores), other.score(frames, lengths))
    other.fit(frames, lengths)
    emissions = (
        [other.emissionprob_]
        if case.is_discrete
        else [other.means_, other.covars_.diagonal(axis1=1, axis2=2)]
    )
    expected = other.startprob_, other.transmat_, *emissions
    for ours, theirs in zip(case.after_one_pass(), expected, strict=True):
        assert_close(ours, theirs)


def test_the_kernels_sum_over_paths_as_the_reference_does(case):
    pi, a, _, model, sequences = case
    for sequence, log_b in zip(sequences, map(case.log_b, sequences), strict=True):
        assert_close(model.score(sequence), reference.log_likelihood(pi, a, log_b))
        assert_close(model.forward(sequence), reference.forward(pi, a, log_b))
        assert_close(model.backward(sequence), reference.backward(a, log_b))
        assert_close(model.posteriors(sequence), reference.forward_backward(pi, a, log_b)[0])


def test_decoding_and_alignment_find_the_viterbi_path(case):
    pi, a, _, model, sequences = case
    for sequence, log_b in zip(sequences, map(case.log_b, sequences), strict=True):
        best, log_probability = reference.viterbi(pi, a, log_b)
        decoding = model.decode(sequence)
        alignment = align(model._graph, model.emissions, sequence.reshape(len(sequence), -1))
        assert_close(decoding.log_probability, log_probability)
        assert_close(alignment.log_likelihoods, [log_probability])
        assert_close(alignment.frame_scores, log_b[np.arange(len(best)), alignment.states])
        for states in (decoding.states, alignment.states):
            assert_close(log_probability_of(states, pi, a, log_b), log_probability)
            # Symbols repeat, so several paths may tie.
            assert case.is_discrete or states.tolist() == best.tolist()


def test_one_pass_of_the_kernels_equals_the_references(case):
    scores = [reference.log_likelihood(case.pi, case.a, case.log_b(own)) for own in case.sequences]
    model = case.model.fit(case.sequences, passes=1, jobs=1)
    assert_close(model.history, [sum(scores)])
    new = model.emissions
    emissions = [new.probabilities] if case.is_discrete else [new.means, new.covariances]
    found = model.start, model.transitions, *emissions
    for ours, expected in zip(found, case.after_one_pass(), strict=True):
        assert_close(ours, expected)


def test_an_impossible_sequence_has_no_likelihood_and_no_alignment():
    pi, a, table, symbols = np.array([1.0, 0]), 1 - np.eye(2), np.eye(2), np.array([0, 1, 1])
    model, log_b = HMM(pi, a, Discrete(table)), reference.discrete_log_b(table, symbols)
    assert model.score(symbols) == reference.log_likelihood(pi, a, log_b) == -np.inf
    assert reference.viterbi(pi, a, log_b)[1] == -np.inf
    assert align(model._graph, model.emissions, symbols[:, None]) is None
