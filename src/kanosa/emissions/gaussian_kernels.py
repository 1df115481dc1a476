"""The inner loops of Gaussian mixtures.

A Gaussian's log density is linear in the *terms* of a frame: 1, x, and the squares of x (all its
products, for a full covariance). So scoring is a matrix product of terms and *coefficients*, and
the statistics are weighted sums of the same terms.
"""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.jit import inlined, kernel
from kanosa.vector_math import exp, log

# A tile of scores this large stays in the second-level cache between the product and the sum.
_TILE_FRAMES = 256
_TILE_GAUSSIANS = 256


@inlined
def _expand(frame: Floats, centre: Floats, full: bool, terms: Floats) -> None:
    size = len(centre)
    linear, quadratic = terms[1 : 1 + size], terms[1 + size :]
    terms[0] = 1
    for i in range(size):
        linear[i] = frame[i] - centre[i]
        quadratic[i] = linear[i] * linear[i]
    if full:
        for i in range(size):
            row = quadratic[i * (i + 1) // 2 :]
            for j in range(i + 1):
                row[j] = linear[i] * linear[j]


@inlined
def _log_sum_rows(scores: Floats, total: Floats) -> None:
    """Put the log-sum-exp of all rows in the first. Along frames, any mixture size vectorises."""
    top = total[1]
    for frame in range(scores.shape[1]):
        top[frame], total[0, frame] = scores[0, frame], 0
    for row in range(1, len(scores)):
        for frame in range(scores.shape[1]):
            top[frame] = max(top[frame], scores[row, frame])
    for row in range(len(scores)):
        for frame in range(scores.shape[1]):
            total[0, frame] += exp(scores[row, frame] - top[frame])
    for frame in range(scores.shape[1]):
        scores[0, frame] = top[frame] + log(total[0, frame])


@kernel
def score_states(
    frames: Floats,
    centre: Floats,
    full: bool,
    coefficients: Floats,
    starts: Integers,
    sizes: Integers,
) -> Floats:
    """(frames, states) log densities. A state owns `sizes` rows of coefficients from `starts`."""
    dtype, width = coefficients.dtype, coefficients.shape[1]
    scores = np.empty((len(frames), len(sizes)), dtype)
    terms = np.zeros((min(_TILE_FRAMES, len(frames)), width), dtype)
    tile = np.empty((min(sizes.sum(), _TILE_GAUSSIANS + sizes.max()), width), dtype)
    scratch = np.empty((2, len(terms)), dtype)

    for begin in range(0, len(frames), _TILE_FRAMES):
        count = min(_TILE_FRAMES, len(frames) - begin)
        for frame in range(count):
            _expand(frames[begin + frame], centre, full, terms[frame])

        first = filled = 0
        for last in range(len(sizes)):
            source = coefficients[starts[last] : starts[last] + sizes[last]].reshape(-1)
            target = tile[filled:].reshape(-1)
            for i in range(len(source)):
                target[i] = source[i]
            filled += sizes[last]
            if filled < _TILE_GAUSSIANS and last < len(sizes) - 1:
                continue

            gaussian_scores = np.dot(tile[:filled], terms[:count].T)
            row = 0
            for state in range(first, last + 1):
                if sizes[state] > 1:
                    _log_sum_rows(gaussian_scores[row : row + sizes[state]], scratch)
                for frame in range(count):
                    scores[np.uintp(begin + frame), state] = gaussian_scores[np.uintp(row), frame]
                row += sizes[state]
            first, filled = last + 1, 0
    return scores


@inlined
def _share_out(terms: Floats, coefficients: Floats, posterior: float, shares: Floats) -> None:
    """Divide a state's posterior among its Gaussians."""
    top, total = -np.inf, 0.0
    for gaussian in range(len(shares)):
        score = terms[0] - terms[0]
        for i in range(len(terms)):
            score += coefficients[gaussian, i] * terms[i]
        shares[gaussian] = score
        top = max(top, score)
    for gaussian in range(len(shares)):
        shares[gaussian] -= top
        shares[gaussian] = exp(shares[gaussian])
        total += shares[gaussian]
    for gaussian in range(len(shares)):
        shares[gaussian] *= posterior / total


@kernel
def sum_terms(
    frames: Floats,
    centre: Floats,
    full: bool,
    coefficients: Floats,
    offsets: Integers,
    at: Integers,
    states: Integers,
    posteriors: Floats,
    negligible: float,
) -> tuple[Integers, Floats]:
    """The states' Gaussians, and for each the terms of the frames, summed by its share in them.

    A frame of speech belongs to one or two states, so visiting those beats a dense matrix product.
    """
    first_row, gaussians, rows = np.full(len(offsets), -1), np.empty(offsets[-1], np.int64), 0
    for index, state in enumerate(states):
        if first_row[state] < 0 and posteriors[index] > negligible:
            first_row[state] = rows
            for gaussian in range(offsets[state], offsets[state + 1]):
                gaussians[rows], rows = gaussian, rows + 1

    width, dtype, expanded = coefficients.shape[1], coefficients.dtype, -1
    sums, terms, shares = np.zeros((rows, width)), np.zeros(width, dtype), np.empty(rows + 1, dtype)
    for index, state in enumerate(states):
        shares[0], size = posteriors[index], offsets[state + 1] - offsets[state]
        if posteriors[index] <= negligible:
            continue
        if at[index] != expanded:
            expanded = at[index]
            _expand(frames[expanded], centre, full, terms)
        if size > 1:
            _share_out(terms, coefficients[offsets[state] :], shares[0], shares[:size])
        for gaussian in range(size):
            share, row = np.float64(shares[gaussian]), np.uintp(first_row[state] + gaussian)
            if share > negligible:
                for i in range(width):
                    sums[row, i] += share * terms[i]
    return gaussians[:rows], sums


@kernel
def sum_terms_densely(
    frames: Floats, centre: Floats, full: bool, shares: Floats, width: int
) -> Floats:
    """The same sums from known (frames, gaussians) shares, as a matrix product."""
    sums, terms = np.zeros((shares.shape[1], width)), np.zeros((_TILE_FRAMES, width))
    for begin in range(0, len(frames), _TILE_FRAMES):
        count = min(_TILE_FRAMES, len(frames) - begin)
        for frame in range(count):
            _expand(frames[begin + frame], centre, full, terms[frame])
        sums += np.dot(shares[begin : begin + count].T, terms[:count])
    return sums
