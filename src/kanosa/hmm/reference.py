"""The textbook algorithms of hidden Markov models, in plain NumPy, to read and to test against.

Nothing in Kanosa runs these: its kernels give the same answers, faster and on any graph. The
notation is that of Rabiner (1989), "A tutorial on hidden Markov models and selected applications
in speech recognition", but indices count from 0. A model of N states, for a sequence of T
observations o_t, is:

    pi    (N,)      pi_i = P(state i at time 0)
    a     (N, N)    a_ij = P(state j at t + 1 | state i at t)
    b     (T, N)    b_j(o_t) = P(o_t | state j at t)

A sequence may end in any state. Products of many probabilities underflow, so the recursions work
on logarithms, where a product is a sum and a sum is `np.logaddexp.reduce`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.probability import log_of


def discrete_log_b(table: Floats, symbols: Integers) -> Floats:
    """Return log b_j(o_t), shaped (T, N), for (T,) symbols and an (N, symbols) table."""
    return log_of(table[:, symbols].T)


def gaussian_log_b(means: Floats, variances: Floats, frames: Floats) -> Floats:
    """Return log b_j(o_t), shaped (T, N), for (T, D) frames and (N, D) diagonal Gaussians.

    The density is a product over the dimensions d:

        log b_j(o) = -1/2 sum_d [log(2 pi variance_jd) + (o_d - mean_jd)^2 / variance_jd]
    """
    squares = (frames[:, None, :] - means) ** 2
    log_b: Floats = -0.5 * (np.log(2 * np.pi * variances) + squares / variances).sum(axis=2)
    return log_b


def forward(pi: Floats, a: Floats, log_b: Floats) -> Floats:
    """Return log alpha, shaped (T, N), where alpha_t(i) = P(o_0 ... o_t, state i at t).

    The recursion runs from the first observation to the last:

        alpha_0(i) = pi_i b_i(o_0)
        alpha_t(j) = [sum_i alpha_{t-1}(i) a_ij] b_j(o_t)
    """
    log_a, log_alpha = log_of(a), np.empty(log_b.shape)
    log_alpha[0] = log_of(pi) + log_b[0]
    for t in range(1, len(log_b)):
        log_alpha[t] = np.logaddexp.reduce(log_alpha[t - 1, :, None] + log_a, axis=0) + log_b[t]
    return log_alpha


def backward(a: Floats, log_b: Floats) -> Floats:
    """Return log beta, shaped (T, N), where beta_t(i) = P(o_{t+1} ... o_{T-1} | state i at t).

    The recursion runs from the last observation to the first:

        beta_{T-1}(i) = 1
        beta_t(i) = sum_j a_ij b_j(o_{t+1}) beta_{t+1}(j)
    """
    log_a, log_beta = log_of(a), np.zeros(log_b.shape)
    for t in reversed(range(len(log_b) - 1)):
        log_beta[t] = np.logaddexp.reduce(log_a + log_b[t + 1] + log_beta[t + 1], axis=1)
    return log_beta


def log_likelihood(pi: Floats, a: Floats, log_b: Floats) -> float:
    """Solve the evaluation problem: return log P(O), where P(O) = sum_i alpha_{T-1}(i)."""
    return float(np.logaddexp.reduce(forward(pi, a, log_b)[-1]))


def viterbi(pi: Floats, a: Floats, log_b: Floats) -> tuple[Integers, float]:
    """Solve the decoding problem: return the likeliest (T,) states Q, and log P(O, Q).

    This is the forward recursion with a maximum for the sum, and back-pointers psi:

        delta_0(i) = pi_i b_i(o_0)
        delta_t(j) = [max_i delta_{t-1}(i) a_ij] b_j(o_t)
        psi_t(j) = argmax_i delta_{t-1}(i) a_ij

    The path ends in the state with the greatest delta, and q_{t-1} = psi_t(q_t).
    """
    log_a, psi = log_of(a), np.zeros(log_b.shape, int)
    log_delta = log_of(pi) + log_b[0]
    for t in range(1, len(log_b)):
        candidates = log_delta[:, None] + log_a
        psi[t] = candidates.argmax(axis=0)
        log_delta = candidates.max(axis=0) + log_b[t]

    states = np.empty(len(log_b), int)
    states[-1] = log_delta.argmax()
    for t in reversed(range(1, len(log_b))):
        states[t - 1] = psi[t, states[t]]
    return states, float(log_delta.max())


def forward_backward(pi: Floats, a: Floats, log_b: Floats) -> tuple[Floats, Floats]:
    """Return the posteriors of states, gamma (T, N), and of transitions, xi (T - 1, N, N).

    Both are given the whole sequence O, which must be possible:

        gamma_t(i) = P(state i at t | O) = alpha_t(i) beta_t(i) / P(O)
        xi_t(i, j) = P(i at t, j at t + 1 | O) = alpha_t(i) a_ij b_j(o_{t+1}) beta_{t+1}(j) / P(O)
    """
    log_alpha, log_beta = forward(pi, a, log_b), backward(a, log_b)
    log_p = np.logaddexp.reduce(log_alpha[-1])
    gamma = np.exp(log_alpha + log_beta - log_p)
    xi = np.exp(log_alpha[:-1, :, None] + log_of(a) + (log_b + log_beta)[1:, None, :] - log_p)
    return gamma, xi


class Reestimate(NamedTuple):
    """The part of a Baum-Welch pass that is the same for every kind of emission."""

    pi: Floats
    a: Floats
    gamma: Floats
    """The (frames, N) state posteriors of all sequences end to end, which re-estimate b."""


def baum_welch(pi: Floats, a: Floats, log_bs: Sequence[Floats]) -> Reestimate:
    """Take one EM pass at the training problem, given each sequence's (T, N) log b.

    The new parameters are ratios of expected counts, with sums over all the sequences:

        pi_i = sum gamma_0(i) / number of sequences
        a_ij = sum_t xi_t(i, j) / sum_t sum_k xi_t(i, k)

    Nothing is floored, so every state must be visited, and not only at a sequence's end.
    """
    gammas, xis = zip(*(forward_backward(pi, a, log_b) for log_b in log_bs), strict=True)
    new_pi = np.mean([gamma[0] for gamma in gammas], axis=0)
    counts = np.concatenate(xis).sum(axis=0)
    return Reestimate(new_pi, counts / counts.sum(axis=1, keepdims=True), np.concatenate(gammas))


def baum_welch_discrete(
    pi: Floats, a: Floats, table: Floats, sequences: Sequence[Integers]
) -> tuple[Floats, Floats, Floats]:
    """Return pi, a and the (N, symbols) table after one pass over sequences of (T,) symbols.

    A symbol's new probability is its share of a state's expected frames:

        b_j(k) = sum of gamma_t(j) where o_t = k / sum_t gamma_t(j)
    """
    pi, a, gamma = baum_welch(pi, a, [discrete_log_b(table, symbols) for symbols in sequences])
    is_symbol = np.concatenate(sequences)[:, None] == np.arange(table.shape[1])
    occupancy = gamma.sum(axis=0)[:, None]
    return pi, a, gamma.T @ is_symbol / occupancy


def baum_welch_gaussian(
    pi: Floats, a: Floats, means: Floats, variances: Floats, sequences: Sequence[Floats]
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return pi, a, and the (N, D) means and variances after one pass over (T, D) sequences.

    Each frame counts towards each state with the weight gamma:

        mean_j = sum_t gamma_t(j) o_t / sum_t gamma_t(j)
        variance_j = sum_t gamma_t(j) (o_t - mean_j)^2 / sum_t gamma_t(j)
    """
    log_bs = [gaussian_log_b(means, variances, frames) for frames in sequences]
    pi, a, gamma = baum_welch(pi, a, log_bs)
    frames, occupancy = np.concatenate(sequences), gamma.sum(axis=0)[:, None]
    means = gamma.T @ frames / occupancy
    squares = (frames[:, None, :] - means) ** 2
    variances = (gamma[:, :, None] * squares).sum(axis=0) / occupancy
    return pi, a, means, variances
