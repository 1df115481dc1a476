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
    """Fill `terms` with 1, the centred frame, and its squares or, if `full`, its products."""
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
def _sum_exponentials(scores: Floats, top: Floats, total: Floats, keep: bool) -> None:
    """Find each frame's top score and its sum of exp(score - top), for log-sum-exp.

    If `keep`, the exponentials replace the (gaussians, frames) scores. The loops run along frames,
    so that any mixture size vectorises.
    """
    for frame in range(scores.shape[1]):
        top[frame], total[frame] = scores[0, frame], 0
    for row in range(1, len(scores)):
        for frame in range(scores.shape[1]):
            top[frame] = max(top[frame], scores[row, frame])
    for row in range(len(scores)):
        for frame in range(scores.shape[1]):
            likelihood = exp(scores[row, frame] - top[frame])
            total[frame] += likelihood
            if keep:
                scores[row, frame] = likelihood


@kernel
def score_states(
    frames: Floats,
    centre: Floats,
    full: bool,
    coefficients: Floats,
    starts: Integers,
    sizes: Integers,
) -> Floats:
    """Return the (frames, states) log densities of Gaussian mixtures (GMMs).

        log b_j(x) = log sum_m exp(coefficients_m . terms(x))

    The sum is over the `sizes[j]` rows from `starts[j]`, whose constants hold the mixture weights.
    """
    dtype, width = coefficients.dtype, coefficients.shape[1]
    scores = np.empty((len(frames), len(sizes)), dtype)
    tiles = max(round(len(frames) / _TILE_FRAMES - 0.3), 1)  # None is left with a few frames only.
    terms = np.zeros((min((len(frames) // tiles // 16 + 1) * 16, len(frames) + 1), width), dtype)
    tile = np.empty((min(sizes.sum(), _TILE_GAUSSIANS + sizes.max()), width), dtype)
    top, total = np.empty(len(terms), dtype), np.empty(len(terms), dtype)

    for begin in range(0, len(frames), len(terms)):
        count = min(len(terms), len(frames) - begin)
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
                    _sum_exponentials(gaussian_scores[row : row + sizes[state]], top, total, False)
                    for frame in range(count):
                        gaussian_scores[np.uintp(row), frame] = top[frame] + log(total[frame])
                for frame in range(count):
                    scores[np.uintp(begin + frame), state] = gaussian_scores[np.uintp(row), frame]
                row += sizes[state]
            first, filled = last + 1, 0
    return scores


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
    """Return the Gaussians of the states that have frames, and the statistics of each.

    Frame `at[i]` belongs to `states[i]` with the weight `posteriors[i]`. A Gaussian's statistics
    are sum_t gamma_t(m) terms(x_t), where gamma_t(m) is that weight times its responsibility within
    the mixture. A frame of speech belongs to one or two states, so each state is shown only its own
    frames.
    """
    first, order = _by_state(states, posteriors, negligible, len(offsets) - 1)
    gaussians, rows = np.empty(offsets[-1], np.int64), 0
    for state in range(len(offsets) - 1):
        for gaussian in range(
            offsets[state], offsets[state + 1] * (first[state] < first[state + 1])
        ):
            gaussians[rows], rows = gaussian, rows + 1

    width, dtype, row = coefficients.shape[1], coefficients.dtype, 0
    sums, terms = np.zeros((rows, width)), np.zeros((_TILE_FRAMES, width), dtype)
    weights, top, total = np.empty((3, _TILE_FRAMES), dtype)
    for state in range(len(offsets) - 1):
        own, least = coefficients[offsets[state] : offsets[state + 1]], dtype.type(negligible)
        for begin in range(first[state], first[state + 1], _TILE_FRAMES):
            count = min(_TILE_FRAMES, first[state + 1] - begin)
            for i in range(count):
                _expand(frames[at[order[begin + i]]], centre, full, terms[i])
                weights[i] = posteriors[order[begin + i]]
            responsibilities = np.dot(own, terms[:count].T)
            _sum_exponentials(responsibilities, top, total, True)
            for gaussian in range(len(own)):
                for i in range(count):
                    responsibility = responsibilities[gaussian, i] * (weights[i] / total[i])
                    responsibilities[gaussian, i] = responsibility if responsibility > least else 0
            added, target = (
                np.dot(responsibilities, terms[:count]).reshape(-1),
                sums[row:].reshape(-1),
            )
            for i in range(len(added)):
                target[i] += added[i]
        row += len(own) * (first[state] < first[state + 1])
    return gaussians[:rows], sums


@kernel
def _by_state(
    states: Integers, posteriors: Floats, negligible: float, count: int
) -> tuple[Integers, Integers]:
    """Sort by counting, so that state s has the entries `order[first[s]:first[s + 1]]`."""
    first, order = np.zeros(count + 2, np.int64), np.empty(len(states), np.int64)
    for index, state in enumerate(states):
        first[state + 2] += posteriors[index] > negligible
    for state in range(count):
        first[state + 2] += first[state + 1]
    for index, state in enumerate(states):
        if posteriors[index] > negligible:
            order[first[state + 1]] = index
            first[state + 1] += 1
    return first, order


@kernel
def sum_terms_densely(
    frames: Floats, centre: Floats, full: bool, responsibilities: Floats, width: int
) -> Floats:
    """Return the (gaussians, width) statistics for known (frames, gaussians) responsibilities."""
    sums, terms = np.zeros((responsibilities.shape[1], width)), np.zeros((_TILE_FRAMES, width))
    for begin in range(0, len(frames), _TILE_FRAMES):
        count = min(_TILE_FRAMES, len(frames) - begin)
        for frame in range(count):
            _expand(frames[begin + frame], centre, full, terms[frame])
        sums += np.dot(responsibilities[begin : begin + count].T, terms[:count])
    return sums
